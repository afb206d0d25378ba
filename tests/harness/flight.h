/* Recordings by the JDK under test, and its `jfr` tool as the oracle for reading them. */
#ifndef TESTS_HARNESS_FLIGHT_H
#define TESTS_HARNESS_FLIGHT_H

#include "tests/harness/world.h"

#define JFR(...) process_run(WORDS(built("bin/omis"), "jfr", __VA_ARGS__))

/* Starts the workload Flight, which leaves its recording in `path`. `options` may be NULL. */
struct process *flight_start(const char *mode, const char *path, const char *const *options);
/* The same to its end. Gives the file. */
const char *flight_record(const char *mode);

/* Fails the test unless the counts and values that omis gives for the file are those that `jfr` gives. */
void flight_compare(const char *path, const char *depth);

#endif
