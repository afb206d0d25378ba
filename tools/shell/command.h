/* Lines of the shell that are commands of `omis`, such as `ps` or `omis threads 'cart*'`. */
#ifndef TOOLS_SHELL_COMMAND_H
#define TOOLS_SHELL_COMMAND_H

#include "tools/cli/cli.h"

/* Those of a system's shell. They are refused outside quotes, or the words after them would be taken for JVMs. */
#define COMMAND_OPERATORS "|<>&;"

bool command_is_line(const char *line);
/* Runs it as a tool of its own, on the shell's daemon, and waits. Quotes group words; nothing is expanded. */
void command_run(struct cli *cli, const char *line);

#endif
