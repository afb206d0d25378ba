/*
 * The agent's half of deadlock_has_formed. A cycle closes when its last thread gets stuck, so the root is asked
 * to look whenever a thread has waited, with next to no CPU time, from one patrol to the next.
 */
#include "jvmlm/events/happening.h"
#include "jvmlm/events/reports.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/java/virtual.h"
#include "jvmlm/waits/look.h"
#include "protocol/base/clock.h"

#define LOOK_INTERVAL (400 * MILLISECOND)
#define STILL_CPU_TIME (1 * MILLISECOND)
#define RETELL_INTERVAL                                                                                                \
	(2 * SECOND) /* a thread that has stirred may be in another wait, or may only have woken to look */
#define VIRTUAL_INTERVAL (10 * SECOND) /* they are too costly to list at each patrol */

struct stall {
	int64_t id;
	int64_t cpu_time;
	int64_t told_at, told_cpu_time; /* 0 until the root has been told of this wait */
};

static struct buffer stalls; /* in order of id */
static int64_t looked_at, virtual_told_at;

void stall_events_restart(void)
{
	buffer_free(&stalls);
	looked_at = virtual_told_at = 0;
}

void stall_events_watch(JNIEnv *jni, bool on)
{
	(void)jni, (void)on;
	stall_events_restart();
}

static bool find_new_stalls(const struct look *look, struct buffer *now)
{
	const struct stall *before = (const void *)stalls.data;
	size_t count = stalls.length / sizeof(*before);
	size_t at = 0;
	bool any = false;

	for (const struct wait *wait = look->items; wait && wait < look->items + look->count; wait++) {
		if (!wait->via)
			continue;
		struct stall stall = {wait->id, thread_cpu_time(wait->ref)};

		while (at < count && before[at].id < stall.id)
			at++;
		if (at < count && before[at].id == stall.id && stall.cpu_time - before[at].cpu_time < STILL_CPU_TIME) {
			bool is_news = !before[at].told_at || (stall.cpu_time != before[at].told_cpu_time &&
			                                       looked_at - before[at].told_at >= RETELL_INTERVAL);

			stall.told_at = is_news ? looked_at : before[at].told_at;
			stall.told_cpu_time = is_news ? stall.cpu_time : before[at].told_cpu_time;
			any |= is_news;
		}
		buffer_add(now, &stall, sizeof(stall));
	}
	return any;
}

void stall_events_check(JNIEnv *jni)
{
	struct arena arena = ARENA(LIMIT_AGENT_CALL_MEMORY);
	struct look look = {jni, &arena};
	struct buffer now = {0};

	if (clock_steady() - looked_at < LOOK_INTERVAL)
		return;
	looked_at = clock_steady();
	look_at_states(&look);
	bool virtual_due = virtual_in_use() && (!virtual_told_at || looked_at - virtual_told_at > VIRTUAL_INTERVAL);

	if (virtual_due)
		virtual_told_at = looked_at;
	if ((find_new_stalls(&look, &now) || virtual_due) && !reports_raise_suspicion("deadlock_has_formed"))
		buffer_clear(&now);
	buffer_free(&stalls);
	stalls = now;
	arena_free(&arena);
}
