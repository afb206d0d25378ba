#include "jvmlm/vm/ticks.h"

#include <poll.h>
#include <string.h>

#include "protocol/base/file.h"
#include "protocol/limits.h"

enum {
	CALIBRATION_MS = 3,
	TRIES = 5,
};

uint64_t ticks_length;

#ifdef __x86_64__
struct reading {
	int64_t time, ticks;
};

/* The quickest of a few, since the thread may lose the CPU between the two clocks. */
static struct reading read_both(void)
{
	struct reading best = {0};
	int64_t least = INT64_MAX;

	for (int i = 0; i < TRIES; i++) {
		int64_t before = clock_steady();
		int64_t ticks = (int64_t)__builtin_ia32_rdtsc();
		int64_t took = clock_steady() - before;

		if (took < least) {
			least = took;
			best = (struct reading){before + took / 2, ticks};
		}
	}
	return best;
}
#endif

void ticks_calibrate(void)
{
#ifdef __x86_64__
	struct buffer source = {0};

	file_read("/sys/devices/system/clocksource/clocksource0/current_clocksource", &source, KIB);
	if (strcmp(buffer_string(&source), "tsc\n") == 0) {
		struct reading first = read_both();

		poll(NULL, 0, CALIBRATION_MS);
		struct reading second = read_both();

		if (second.ticks > first.ticks)
			ticks_length =
				(uint64_t)(((unsigned __int128)(second.time - first.time) << TICKS_FRACTION_BITS) /
			                   (uint64_t)(second.ticks - first.ticks));
	}
	buffer_free(&source);
#endif
}
