/* Profiles with known figures, made with no JVM. A program that uses them links $(STACKS). */
#ifndef TESTS_HARNESS_SKETCH_H
#define TESTS_HARNESS_SKETCH_H

#include "tests/harness/process.h"
#include "tools/profile/stacks.h"

#define SKETCH_TEST(name) cmocka_unit_test_setup_teardown(name, sketch_set_up, sketch_tear_down)

int sketch_set_up(void **state);
int sketch_tear_down(void **state);

/* A CPU profile, as these flags want it. They may be NULL. */
struct stacks *sketch_open(const char *const *flags);
/* Named j_1, j_2 and so on. */
struct stacks_source *sketch_jvm(const char *name, bool is_baseline);
/* `frames` is like "App.main:3;[GC Thread]", outermost first. A sample weighs 10 ms. */
void sketch_add(struct stacks_source *jvm, const char *frames, int64_t samples);
/* Shows and closes it. */
struct outcome sketch_show(void);

#endif
