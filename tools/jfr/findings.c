#include "tools/jfr/findings.h"

#include <inttypes.h>

#include "protocol/limits.h"
#include "tools/cli/output/table.h"

/* Where each finding begins. docs/jfr-files.md lists them. */
#define PAUSED_SHARE 0.05
#define PAUSE_LONG (200 * MILLISECOND)
#define HEAP_SHARE 0.9
#define CODE_HEAP_SHARE 0.9
#define MACHINE_SHARE 0.9
#define LOADS_LEAST 3
#define OPERATION_LONG (100 * MILLISECOND)
#define BLOCKED_THREADS 0.1
#define BLOCKED_LEAST (100 * MILLISECOND)
#define ALLOCATION_RATE (100 * MIB) /* each second */
#define HOT_SHARE 0.2
#define HOT_SAMPLES_LEAST 10
#define DEOPTIMIZATIONS_LEAST 50

static const char *time_text(struct arena *arena, double time)
{
	return amount_text(arena, VALUE_DURATION, figures_whole(time));
}

static const char *size_text(struct arena *arena, double size)
{
	return amount_text(arena, VALUE_SIZE, figures_whole(size));
}

static double ratio(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

/* Each of these gives NULL, or a sentence about one file and how grave it is. */

static const char *full_heap(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = ratio(figures->heap_after, figures->heap_max);
	if (*gravity < HEAP_SHARE)
		return NULL;
	return arena_printf(arena,
	                    "The heap is nearly full: %s of %s was in use after the last collection. Look for a leak "
	                    "with `omis heap`, or raise -Xmx.",
	                    size_text(arena, (double)figures->heap_after), size_text(arena, (double)figures->heap_max));
}

static const char *much_paused(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = ratio(figures->paused, figures->file->duration);
	if (*gravity < PAUSED_SHARE)
		return NULL;
	return arena_printf(arena, "Garbage collection stopped the application for %s of the time, %s in %s.",
	                    share_text(arena, *gravity), time_text(arena, (double)figures->paused),
	                    time_text(arena, (double)figures->file->duration));
}

static const char *long_pause(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = figures->pause.amount;
	if (*gravity < PAUSE_LONG)
		return NULL;
	return arena_printf(arena, "One collection stopped the application for %s (%s).", time_text(arena, *gravity),
	                    figures->pause.name);
}

static const char *full_collections(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = (double)figures->full_time;
	if (!figures->full_count)
		return NULL;
	return arena_printf(arena, "The heap ran out of room, and %" PRId64 " full collection%s took %s.",
	                    figures->full_count, plural((size_t)figures->full_count), time_text(arena, *gravity));
}

static const char *explicit_collections(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = (double)figures->explicit_time;
	if (!figures->explicit_count)
		return NULL;
	return arena_printf(arena,
	                    "Calls of System.gc() caused %" PRId64 " collection%s, with %s of pauses. "
	                    "-XX:+DisableExplicitGC makes the JVM ignore them.",
	                    figures->explicit_count, plural((size_t)figures->explicit_count),
	                    time_text(arena, *gravity));
}

static const char *full_code_cache(struct arena *arena, const struct figures *figures, double *gravity)
{
	const char *remedy = "Raise -XX:ReservedCodeCacheSize.";

	*gravity = (double)figures->code_full_count + figures->code_heap.amount;
	if (figures->code_full_count)
		return arena_printf(arena, "The code cache has been full, which stops compilation. %s", remedy);
	if (*gravity < CODE_HEAP_SHARE)
		return NULL;
	return arena_printf(arena, "The code cache is nearly full: %s of %s is in use. %s", share_text(arena, *gravity),
	                    figures->code_heap.name, remedy);
}

static const char *long_operation(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = figures->operation.amount;
	if (*gravity < OPERATION_LONG)
		return NULL;
	return arena_printf(arena, "The VM operation %s stopped the application for %s.", figures->operation.name,
	                    time_text(arena, *gravity));
}

static const char *busy_machine(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = figures->load_count < LOADS_LEAST ? 0 : figures->machine_load / (double)figures->load_count;
	if (*gravity < MACHINE_SHARE)
		return NULL;
	return arena_printf(arena, "The machine's CPUs were %s busy, and this JVM used %s of them.",
	                    share_text(arena, *gravity),
	                    share_text(arena, figures->jvm_load / (double)figures->load_count));
}

static const char *lost_events(struct arena *arena, const struct figures *figures, double *gravity)
{
	*gravity = (double)figures->lost;
	if (!figures->lost)
		return NULL;
	return arena_printf(arena, "The recorder dropped %s of events, so these figures are too low.",
	                    size_text(arena, *gravity));
}

/* Each of these is about all files together. It is given the top of its tally, and their duration. */

static const char *contended_lock(struct arena *arena, const struct study *study, const struct sum *top,
                                  int64_t duration)
{
	(void)study;
	if (top->total < BLOCKED_LEAST || ratio(top->total, duration) < BLOCKED_THREADS)
		return NULL;
	return arena_printf(arena, "Threads waited %s for the lock %s: %" PRId64 " time%s, and %s at the longest.",
	                    time_text(arena, (double)top->total), top->name, top->count, plural((size_t)top->count),
	                    time_text(arena, (double)top->most));
}

static const char *hot_method(struct arena *arena, const struct study *study, const struct sum *top, int64_t duration)
{
	int64_t all = study->tallies[TALLY_METHODS].total;

	(void)duration;
	if (top->total < HOT_SAMPLES_LEAST || ratio(top->total, all) < HOT_SHARE)
		return NULL;
	return arena_printf(arena, "%s is hot: it was running in %s of %" PRId64 " samples.", top->name,
	                    share_text(arena, ratio(top->total, all)), all);
}

static const char *heavy_allocation(struct arena *arena, const struct study *study, const struct sum *top,
                                    int64_t duration)
{
	const struct sum *site = study->tallies[TALLY_SITES].first;
	int64_t all = study->tallies[TALLY_CLASSES].total;
	double rate = ratio(all, duration) * (double)SECOND;

	if (rate < ALLOCATION_RATE)
		return NULL;
	return arena_printf(arena, "Allocation is heavy, about %s a second, and %s of it is %s.%s",
	                    size_text(arena, rate), share_text(arena, ratio(top->total, all)), top->name,
	                    site ? arena_printf(arena, " %s makes %s of it.", site->name,
	                                        share_text(arena, ratio(site->total, all)))
	                         : "");
}

static const char *deoptimized_method(struct arena *arena, const struct study *study, const struct sum *top,
                                      int64_t duration)
{
	(void)duration;
	if (top->count < DEOPTIMIZATIONS_LEAST * (int64_t)study->files.read_count)
		return NULL;
	return arena_printf(arena, "One method fell back to the interpreter %" PRId64 " times (%s).", top->count,
	                    top->name);
}

static const struct check {
	const char *kind;
	const char *(*of_file)(struct arena *arena, const struct figures *figures, double *gravity);
	const char *(*of_all)(struct arena *arena, const struct study *study, const struct sum *top, int64_t duration);
	enum tally tally;
} checks[] = {
	{"full_heap", full_heap},
	{"gc_time", much_paused},
	{"long_pause", long_pause},
	{"full_gc", full_collections},
	{"code_cache", full_code_cache},
	{"contended_lock", NULL, contended_lock, TALLY_LOCKS},
	{"explicit_gc", explicit_collections},
	{"long_operation", long_operation},
	{"busy_machine", busy_machine},
	{"hot_method", NULL, hot_method, TALLY_METHODS},
	{"heavy_allocation", NULL, heavy_allocation, TALLY_CLASSES},
	{"deoptimization", NULL, deoptimized_method, TALLY_DEOPTIMIZATIONS},
	{"lost_events", lost_events},
};

static struct finding run_check(struct arena *arena, const struct study *study, const struct check *check)
{
	const struct sum *top = study->tallies[check->tally].first;
	struct finding finding = {check->kind};
	int64_t duration = 0;
	double gravest = -1;

	for (size_t i = 0; i < study->files.count; i++) {
		double gravity = 0;
		const char *text = check->of_file ? check->of_file(arena, &study->figures[i], &gravity) : NULL;

		duration = capped_sum(duration, study->files.list[i].duration);
		finding.file_count += text != NULL;
		if (text && gravity > gravest) {
			gravest = gravity;
			finding.text = text;
			finding.path = study->files.list[i].path;
		}
	}
	if (check->of_all && top) {
		finding.text = check->of_all(arena, study, top, duration);
		finding.file_count = study->files.read_count;
	}
	return finding;
}

struct finding *findings_make(const struct study *study, size_t *count)
{
	struct arena *arena = &study->files.cli->arena;
	struct finding *findings = NULL;

	*count = 0;
	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		struct finding finding = run_check(arena, study, &checks[i]);

		if (finding.text) {
			findings = cli_grow(arena, findings, *count, sizeof(*findings));
			findings[(*count)++] = finding;
		}
	}
	return findings;
}
