#ifndef TOOLS_CLI_COMPLETE_H
#define TOOLS_CLI_COMPLETE_H

#include <omis.h>

/*
 * `omis --complete WORD...`, for bash and zsh: prints what the last word could become, a line for each. It prints
 * nothing where a file is meant, starts no daemon and attaches nothing.
 */
int complete_run(int count, char **words);

/* The same for the shell, on its connection. `take` gets each word. */
void complete_words(struct omis *omis, int count, const char *const *words, void (*take)(const char *word, void *data),
                    void *data);

#endif
