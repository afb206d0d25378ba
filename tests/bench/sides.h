/* The two sides of a row, as commands or requests. */
#ifndef TESTS_BENCH_SIDES_H
#define TESTS_BENCH_SIDES_H

#include "tests/bench/bench.h"

enum {
	JVMS = 16,
	BUSY_THREADS = 200,
};

struct side {
	void (*run)(const struct side *side); /* one of those below */
	int repeats;                          /* how many more runs a sample is the mean of */
	int fd;                               /* of a relay */
	const char *const *commands[JVMS];
	size_t count;
	const char *const *filter; /* reads what the commands write */
	bool parallel;
	int status; /* that the filter must end with */
	struct omis *tool;
	const char *request;
	size_t rows;           /* the least that the request gives */
	struct puppet *poller; /* in place of `run`: it is told the request, and times itself */
};

void run_commands(const struct side *side);
/* On an open connection. */
void run_request(const struct side *side);

/* In milliseconds. */
double time_once(const struct side *side);
struct race race(const struct side *first, const struct side *second);
/* `target` is how many times as fast omis must be. */
bool compare(const char *work, const struct side *peer, const struct side *omis, double target);

const char *which(const char *program);
/* Starts a JmxPoller on these JVMs. */
struct puppet *poll_by_jmx(struct omis *tool, struct puppet **puppets, size_t count);

#endif
