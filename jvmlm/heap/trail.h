/* A way through objects, a step at a time, with no call into the application. The agent's threads, or an event's. */
#ifndef JVMLM_HEAP_TRAIL_H
#define JVMLM_HEAP_TRAIL_H

#include "jvmlm/heap/snapshot.h"
#include "protocol/base/problem.h"

struct trail {
	const char *name;       /* of the last step */
	const char *descriptor; /* as it is declared; NULL once only `plain` is left */
	jvalue value;           /* widened as by field_read */
	struct value plain;     /* a length, or a part of a collection's snapshot */
};

/* A step is a field, an index, a key of a map, or `length`. */
bool trail_step(struct snapshot *snapshot, struct trail *trail, const char *step, struct problem *problem);
struct value trail_value(struct snapshot *snapshot, const struct trail *trail);
/* NULL if it is at no object. */
jobject trail_object(const struct trail *trail);

#endif
