/* One round of the soak's load: a JVM and a tool come, work, and go. */
#ifndef TESTS_SOAK_ROUND_H
#define TESTS_SOAK_ROUND_H

#include "tests/harness/tool.h"

/* A JVM on the node "a" that gives events by itself. */
struct puppet *round_start_jvm(const char *name, const char *const *options);
/* The JVMs "steady" and "rejoining" must be attached. It closes every tool of the harness. */
void round_run(unsigned number);

#endif
