/* Requests from the command line, a file or standard input. */
#ifndef TOOLS_CLI_SCRIPT_H
#define TOOLS_CLI_SCRIPT_H

#include "tools/cli/cli.h"

void script_run(struct cli *cli);

#endif
