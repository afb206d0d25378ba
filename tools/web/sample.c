#include "tools/web/sample.h"

#include <math.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"

/* Two collectors are asked their names, since ZGC without generations has only collector 2. */
const char sample_actions[] = "\n  jvm_get_counters([], \"sun.gc.collector.?.invocations\")"
			      "\n  jvm_get_counters([], \"sun.gc.generation.0.space.0.capacity\")"
			      "\n  jvm_get_counters([], \"sun.gc.collector.[02].name\")"
			      "\n  jvm_get_counters([], \"sun.gc.metaspace.used\")"
			      "\n  jvm_get_counters([], \"java.c[il]*\")";

void sample_add_counter(struct counters *counters, const char *name, const struct omis_value *value)
{
	int64_t number = omis_value_int(value);
	const char *text = omis_value_text(value);
	const char *space = text_after(name, "sun.gc.generation.");
	const char *collector = text_after(name, "sun.gc.collector.");

	counters->exist = true;
	if (text) {
		counters->is_zgc = text_starts_with(text, "Z");
		counters->is_shenandoah = text_starts_with(text, "Shenandoah");
		return;
	}
	if (space && strcmp(space, "0.space.0.used") == 0)
		counters->eden = number;
	else if (space && strcmp(space, "0.space.0.capacity") == 0)
		counters->eden_size = number;
	else if (space && strstr(space, ".used"))
		*(*space == '0' ? &counters->survivors : &counters->old) += number;
	else if (collector && *collector >= '0' && *collector < '0' + SAMPLE_COLLECTORS)
		(strstr(collector, ".time") ? counters->pause_time : counters->pauses)[*collector - '0'] = number;
	else if (strcmp(name, "sun.gc.metaspace.used") == 0)
		counters->metaspace = number;
	else if (strcmp(name, "java.ci.totalTime") == 0)
		counters->compile_time = number;
	else if (text_starts_with(name, "java.cls."))
		counters->classes += strstr(name, "nloaded") ? -number : number;
}

static float known(double figure)
{
	return figure < 0 ? NAN : (float)figure;
}

/*
 * Each young collection is taken to have emptied a full eden. With no eden, only the heap's rises are seen, and
 * ZGC's counters move only at its collections. Negative if it is unknown.
 */
static int64_t allocated(const struct counters *now, const struct counters *before)
{
	int64_t collections = now->pauses[0] - before->pauses[0];
	int64_t bytes = now->eden - before->eden + collections * before->eden_size;

	if (now->is_zgc)
		return -1;
	if (!now->eden_size)
		return now->old - before->old;
	return bytes > 0 || (!bytes && !collections) ? bytes : now->eden;
}

void sample_work_out(const struct vital *vital, const struct counters *now, const struct counters *before,
                     int64_t elapsed, float figures[FIGURE_END])
{
	for (int i = 0; i < FIGURE_END; i++)
		figures[i] = NAN;
	figures[FIGURE_HEAP] = known((double)vital->heap_used);
	figures[FIGURE_HEAP_MAX] = known((double)vital->heap_max);
	figures[FIGURE_CPU] = known(vital->cpu_share);
	figures[FIGURE_GC] = known(vital->gc_share);
	figures[FIGURE_THREADS] = known((double)vital->threads);
	if (!now->exist)
		return;
	figures[FIGURE_EDEN] = (float)now->eden;
	figures[FIGURE_SURVIVORS] = (float)now->survivors;
	figures[FIGURE_OLD] = (float)now->old;
	figures[FIGURE_METASPACE] = now->metaspace ? (float)now->metaspace : NAN;
	figures[FIGURE_CLASSES] = (float)now->classes;
	if (!before->exist || elapsed <= 0)
		return;
	figures[FIGURE_ALLOCATION] = known((double)allocated(now, before) * SECOND / (double)elapsed);
	figures[FIGURE_COMPILING] = known((double)(now->compile_time - before->compile_time) / (double)elapsed);
	/* Shenandoah counts the short pauses of its concurrent cycles where the others count full collections. */
	for (int i = 0; i < SAMPLE_COLLECTORS; i++)
		if (now->pauses[i] > before->pauses[i] && now->pause_time[i] > before->pause_time[i])
			figures[FIGURE_PAUSE + (now->is_shenandoah ? SAMPLE_COLLECTORS - 1 : i)] =
				known((double)(now->pause_time[i] - before->pause_time[i]) /
			              (double)(now->pauses[i] - before->pauses[i]));
}
