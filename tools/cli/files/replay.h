/* Printing traces, from files or from a rule. */
#ifndef TOOLS_CLI_FILES_REPLAY_H
#define TOOLS_CLI_FILES_REPLAY_H

#include "tools/cli/cli.h"

/* The last events of the rule that this row of rule_get_info describes, from its newest files. */
void replay_latest(struct cli *cli, const struct omis_row *rule, int64_t count);

#endif
