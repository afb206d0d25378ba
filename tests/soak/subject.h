/* A process whose use of memory, descriptors and threads must stay level. */
#ifndef TESTS_SOAK_SUBJECT_H
#define TESTS_SOAK_SUBJECT_H

#include "tests/harness/tool.h"

enum level {
	LEVEL_ALLOCATED,
	LEVEL_RESIDENT,
	LEVEL_JAVA_HEAP,
	LEVEL_DESCRIPTORS,
	LEVEL_THREADS,
	LEVELS
};

struct subject {
	const char *name;
	pid_t pid;
	const char *jvm;        /* its token, if it is one */
	int64_t due_gain;       /* bytes from malloc that are not omis's */
	struct buffer readings; /* LEVELS of int64_t each */
};

/* The words NAME=VALUE that it must be started with. */
const char *const *subject_environment(const struct subject *subject);
void subject_read(struct subject *subject, struct omis *tool);
/* Prints each level, and frees the readings. False if one has grown. */
bool subject_judge(struct subject *subject);

#endif
