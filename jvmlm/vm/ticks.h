/* The clock of probes: the CPU's counter where the kernel itself trusts it, and otherwise the steady clock. */
#ifndef JVMLM_VM_TICKS_H
#define JVMLM_VM_TICKS_H

#include "protocol/base/clock.h"

enum {
	TICKS_FRACTION_BITS = 32
};

/* Nanoseconds in a tick, in fixed point, since converting to a double and back is slow; 0 where a tick is one. */
extern uint64_t ticks_length;

/* Once, before the first reading. It takes some milliseconds. */
void ticks_calibrate(void);

static inline int64_t ticks_now(void)
{
#ifdef __x86_64__
	if (ticks_length)
		return (int64_t)__builtin_ia32_rdtsc();
#endif
	return clock_steady();
}

/* In nanoseconds. */
static inline int64_t ticks_since(int64_t start)
{
	int64_t ticks = ticks_now() - start;

	if (ticks < 0)
		return 0;
#ifdef __x86_64__
	if (ticks_length)
		return (int64_t)((unsigned __int128)(uint64_t)ticks * ticks_length >> TICKS_FRACTION_BITS);
#endif
	return ticks;
}

#endif
