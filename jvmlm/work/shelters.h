/* The application's threads that wait for the Java API. Suspending one would leave nobody to resume it. */
#ifndef JVMLM_WORK_SHELTERS_H
#define JVMLM_WORK_SHELTERS_H

#include <stdbool.h>
#include <stdint.h>

struct shelter;

/* NULL if memory is out, which shelters_remove takes too. */
struct shelter *shelters_add(int64_t thread_id);
void shelters_remove(struct shelter *shelter);
bool shelters_include(int64_t thread_id);

#endif
