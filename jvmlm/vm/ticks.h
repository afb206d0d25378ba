/* The clock of probes: the CPU's counter where the kernel itself trusts it, and otherwise the steady clock. */
#ifndef JVMLM_VM_TICKS_H
#define JVMLM_VM_TICKS_H

#include "protocol/base/clock.h"

/* Nanoseconds in a tick; 0 where a tick is one. */
extern double ticks_length;

/* Once, before the first reading. It takes some milliseconds. */
void ticks_calibrate(void);

static inline int64_t ticks_now(void)
{
#ifdef __x86_64__
	if (ticks_length > 0)
		return (int64_t)__builtin_ia32_rdtsc();
#endif
	return clock_steady();
}

/* In nanoseconds. */
static inline int64_t ticks_since(int64_t start)
{
	int64_t ticks = ticks_now() - start;

	return ticks < 0 ? 0 : ticks_length > 0 ? (int64_t)((double)ticks * ticks_length) : ticks;
}

#endif
