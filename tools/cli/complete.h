#ifndef TOOLS_CLI_COMPLETE_H
#define TOOLS_CLI_COMPLETE_H

/*
 * `omis --complete WORD...`, for bash and zsh: prints what the last word could become, a line for each. It prints
 * nothing where a file is meant, starts no daemon and attaches nothing.
 */
int complete_run(int count, char **words);

#endif
