/* A program on a real terminal, in a private tmux. */
#ifndef TESTS_HARNESS_TERMINAL_H
#define TESTS_HARNESS_TERMINAL_H

#include "tests/harness/process.h"

#define TMUX(...) process_must(WORDS("tmux", "-S", scratch("tmux"), __VA_ARGS__))

/* Once the command ends, the screen shows "ended with STATUS". */
void terminal_open(const char *command, int columns, int lines);
/* Both give the screen once it has the expected text. `last` is the name of a key. */
const char *terminal_await(const char *expected);
const char *terminal_type(const char *keys, const char *last, const char *expected);

#endif
