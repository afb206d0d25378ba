/* What the benchmarks share. Each says whether its targets were met. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include "tests/bench/race.h"
#include "tests/harness/tool.h"

/* speed.c */
bool measure_speed(void);
bool measure_jfr(void);

/* growth.c */
bool measure_growth(void);

/* relay.c */
bool measure_relay(void);

/* burden.c */
bool measure_pauses(void);
bool measure_footprint(void);
bool measure_polling(void);

/* probes.c. The first needs JDK 25, whose method timing is its peer. */
bool measure_timed_probe(void);
bool measure_events(void);

/* debugging.c. It has no target. */
bool measure_debugging(void);

/* profile.c */
bool measure_profile(void);

/* scale.c */
bool measure_scale(void);
bool measure_web(void);

#endif
