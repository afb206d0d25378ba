/* The private NDU and NLM that `omis` starts for its user when nothing is configured. */
#ifndef TOOLS_CLI_PRIVATE_H
#define TOOLS_CLI_PRIVATE_H

#include "tools/cli/cli.h"

/* Connects to whatever runs nearby, or else starts them. Exits on failure. */
void private_connect(struct cli *cli);
void private_down(struct cli *cli);

#endif
