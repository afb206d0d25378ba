/* What main.c's table runs. Each gets the words after its own name. */
#ifndef TOOLS_JFR_SUBCOMMANDS_H
#define TOOLS_JFR_SUBCOMMANDS_H

#include "tools/cli/cli.h"

void summary_run(struct cli *cli);
void print_run(struct cli *cli);
void report_run(struct cli *cli);
void flame_run(struct cli *cli);

#endif
