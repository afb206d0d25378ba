/* What Tab offers: commands and their words, services, selectors, $fields, and the tokens that are alive. */
#ifndef TOOLS_SHELL_COMPLETE_H
#define TOOLS_SHELL_COMPLETE_H

#include "tools/cli/editor.h"

void complete(struct cli *cli, const char *line, struct completions *found);

#endif
