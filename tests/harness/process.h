/* Processes that a test starts. Each dies with the test, and is signalled only by its pid. */
#ifndef TESTS_HARNESS_PROCESS_H
#define TESTS_HARNESS_PROCESS_H

#include <poll.h>
#include <signal.h>
#include <sys/types.h>

#include "protocol/base/clock.h"
#include "protocol/limits.h"
#include "tests/harness/test.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Only a failing test waits this long. */
#define PATIENCE (40 * SECOND)

/* Waits for a condition that nothing announces, by looking again and again. */
#define EVENTUALLY(condition)                                                                                          \
	for (int64_t give_up = clock_steady() + PATIENCE; !(condition); poll(NULL, 0, 2))                              \
		if (clock_steady() > give_up)                                                                          \
	FAIL("never came to hold: %s", #condition)

struct process {
	struct process *next;
	pid_t pid;
	int input;            /* its standard input */
	const char *out_file; /* its standard output and error */
	const char *err_file;
	size_t consumed; /* of its output, by puppet_await */
	bool ended;
	int status; /* the exit code, or 128 plus the signal */
};

struct outcome {
	int status;
	const char *out;
	const char *err;
};

/* Strings and processes last until the end of the test. */
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
void *keep(size_t size);
/* Two lists of words as one. Either may be NULL. */
const char *const *join_words(const char *const *first, const char *const *second);

/* A path in the test's own directory, or in the build. */
const char *scratch(const char *name);
const char *built(const char *name);
/* A path in the checkout, where the tests are started. */
const char *checkout(const char *name);
const char *read_file(const char *path);
const char *write_file(const char *name, const char *contents, size_t length);

/* Words like NAME=VALUE at the start set its environment. */
struct process *process_start(const char *const *words);
const char *process_output(const struct process *process);
const char *process_errors(const struct process *process);
/* The number after "KEY:" in a file of /proc/PID, on any line but its first. */
int64_t process_figure(pid_t pid, const char *file, const char *key);
bool process_is_running(struct process *process);
void process_signal(struct process *process, int signal);
/* Returns once it is stopped. */
void process_freeze(struct process *process);
void process_close_input(struct process *process);
/* Waits, and does not fail the test, so that a teardown gets to its end. */
bool process_ends(struct process *process);
int process_wait(struct process *process);
/* The same, with its outputs. */
struct outcome process_finish(struct process *process);
/* Starts it with no input, and waits. */
struct outcome process_run(const char *const *words);
/* The same, and fails the test unless it succeeds. */
const char *process_must(const char *const *words);

/* `out` and `err` must be parts of the outputs. An empty `out` means that there was none. Gives the output. */
const char *check_outcome(struct outcome outcome, int status, const char *out, const char *err);

void processes_open(void);
/* For a file or a directory outside the test's own. */
void remove_at_end(const char *path);
/* Kills what is left, with all that it has started, and removes the test's directory. */
void processes_close(void);

#endif
