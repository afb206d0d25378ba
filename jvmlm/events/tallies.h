/* What one trap has aggregated since its last report. Nothing here enters the JVM. */
#ifndef JVMLM_EVENTS_TALLIES_H
#define JVMLM_EVENTS_TALLIES_H

#include <pthread.h>
#include <stdatomic.h>

#include "lang/call/call.h"
#include "lang/tally/table.h"
#include "protocol/limits.h"

struct tallies {
	pthread_mutex_t lock; /* for the table; held only to add to it, or to take it whole */
	struct tally_table table;
	atomic_uint_least64_t fired;
};

#define TALLIES ((struct tallies){PTHREAD_MUTEX_INITIALIZER, TALLY_TABLE(LIMIT_SITE_TALLY_MEMORY)})

/* Any thread. */
void tallies_add(struct tallies *tallies, const struct sample *sample);
void tallies_adopt(struct tallies *tallies, const struct tally_table *other);
/* One caller at a time. All that was added before is then in the outbox. Gives how many events were lost instead. */
uint64_t tallies_send(struct tallies *tallies, const struct call *trap);

#endif
