/* What is kept of a stream of numbers: enough for every aggregating function, and two can be merged with no loss. */
#ifndef LANG_TALLY_SUMMARY_H
#define LANG_TALLY_SUMMARY_H

#include "protocol/base/arena.h"
#include "protocol/data/value.h"

/* Sixteen for each power of two, so a percentile is within about 3%. */
struct bucket {
	int32_t index;
	int64_t count;
};

enum {
	SUMMARY_HINTS = 32
};

/* Starts zeroed. */
struct summary {
	int64_t count;
	struct value sum, least, most; /* null until there is a number. A sum that overflows becomes a real */
	struct bucket *buckets;        /* in order, and only those in use */
	uint32_t bucket_count;
	uint16_t hints[SUMMARY_HINTS]; /* by the end of an index: where that bucket was last found */
};

/* The value is numeric, or null for a count. Failure shows in the arena. */
void summary_add(struct summary *summary, struct value value, bool with_buckets, struct arena *arena);
/* As a list that summary_merge takes. */
struct value summary_export(const struct summary *summary, struct arena *arena);
/* The list is untrusted. False, with nothing changed, if it makes no sense. */
bool summary_merge(struct summary *summary, const struct value *list, struct arena *arena);

/* These have the unit of the numbers, and are null if there are none. */
struct value summary_mean(const struct summary *summary);
struct value summary_percentile(const struct summary *summary, double share);
/* A record of from, to and count for each power of two that is in use. */
struct value summary_octaves(const struct summary *summary, struct arena *arena);

#endif
