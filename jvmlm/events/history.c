#include "jvmlm/events/history.h"

#include <pthread.h>

#include "protocol/limits.h"

/* For the ring. It comes last, after every other lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry {
	uint64_t tool, request, fired;
} ring[LIMIT_AGENT_TRAPS];
static size_t added;

static struct entry *find(const struct call *trap)
{
	for (size_t i = 0; i < added && i < LIMIT_AGENT_TRAPS; i++)
		if (ring[i].request == trap->request && ring[i].tool == trap->tool)
			return &ring[i];
	return NULL;
}

void history_add(const struct call *trap, uint64_t fired)
{
	pthread_mutex_lock(&lock);
	struct entry *entry = find(trap);

	if (entry)
		entry->fired += fired;
	else if (fired)
		ring[added++ % LIMIT_AGENT_TRAPS] = (struct entry){trap->tool, trap->request, fired};
	pthread_mutex_unlock(&lock);
}

uint64_t history_of(const struct call *trap)
{
	pthread_mutex_lock(&lock);
	const struct entry *entry = find(trap);
	uint64_t fired = entry ? entry->fired : 0;

	pthread_mutex_unlock(&lock);
	return fired;
}
