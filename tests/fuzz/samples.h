/* Sound messages, for the seeds of frames and of trace files. All are in the arena. */
#ifndef TESTS_FUZZ_SAMPLES_H
#define TESTS_FUZZ_SAMPLES_H

#include "protocol/base/arena.h"
#include "protocol/wire/wire.pb-c.h"

/* A row that has every type of value, and one that failed. */
Wire__Rows *samples_rows(struct arena *arena);
Wire__Event *samples_event(struct arena *arena);
Wire__Event *samples_burst(struct arena *arena);
Wire__Tallies *samples_tallies(struct arena *arena);

#endif
