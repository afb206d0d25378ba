#ifndef JVMLM_PROFILE_DICE_H
#define JVMLM_PROFILE_DICE_H

#include "protocol/base/clock.h"

/* From 0 up to 1, with no state, for any thread. */
static inline double dice_roll(void)
{
	return (double)((uint64_t)clock_steady() * UINT64_C(0x9E3779B97F4A7C15) >> 32) / 0x1p32;
}

#endif
