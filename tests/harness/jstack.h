/* Reads a thread dump in jstack's layout, whether jstack or omis wrote it. */
#ifndef TESTS_HARNESS_JSTACK_H
#define TESTS_HARNESS_JSTACK_H

#include "tests/harness/world.h"

const char *jstack_of(pid_t pid);

/*
 * A thread's kernel id, state and frames, without what differs by JDK or by tool: modules, addresses and
 * lock lines. NULL if the dump has no such thread.
 */
const char *jstack_thread(const char *dump, const char *name);

#endif
