/* Each collector's bean keeps its last collection, with every pool before and after. */
#include <string.h>

#include "jvmlm/events/happening.h"
#include "jvmlm/events/reports.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/java/pools.h"

#define EVENT "pool_has_been_collected"
#define GC_INFO "com/sun/management/GcInfo"

enum {
	COLLECTORS_MOST = 8,
	TRIES_MOST = 3, /* to read them all between two pauses */
};

static struct collector {
	int64_t seen; /* collections that have been reported, or counted as dropped */
	int64_t pools;
} collectors[COLLECTORS_MOST];
static bool has_baseline;
static uint64_t pauses_seen;

static void add_usage(struct happening *happening, struct usage usage, bool before)
{
	happening_add_number(happening, before ? "init_before" : "init", VALUE_SIZE, usage.init);
	happening_add_number(happening, before ? "used_before" : "used", VALUE_SIZE, usage.used);
	happening_add_number(happening, before ? "committed_before" : "committed", VALUE_SIZE, usage.committed);
	happening_add_number(happening, before ? "max_before" : "max", VALUE_SIZE, usage.max);
}

static struct usage usage_in(struct java *java, jobject info, const char *getter, jstring pool)
{
	jobject map = java_call(java, info, getter, "()Ljava/util/Map;").l;

	return pools_usage(java, java_call(java, map, "get", "(" JAVA_OBJECT ")" JAVA_OBJECT, pool).l);
}

static void report(struct java *java, jobject bean, jobject info, struct value cause)
{
	jobjectArray pools = java_call(java, bean, "getMemoryPoolNames", "()[" JAVA_STRING).l;

	for (jsize i = 0; i < java_length(java, pools) && !java->thrown; i++) {
		struct happening happening = HAPPENING(EVENT);
		jstring pool = java_item(java, pools, i);

		happening_add(&happening, "manager", java_text(java, bean, "getName", &happening.arena));
		happening_add(&happening, "cause", cause);
		happening_add(&happening, "pool", vm_read_string(java->jni, pool, &happening.arena));
		happening_add_number(&happening, "duration", VALUE_DURATION,
		                     java_call(java, info, "getDuration", "()J").j * MILLISECOND);
		add_usage(&happening, usage_in(java, info, "getMemoryUsageBeforeGc", pool), true);
		add_usage(&happening, usage_in(java, info, "getMemoryUsageAfterGc", pool), false);
		happening_fire(&happening);
	}
}

/* The JVM keeps one cause for all collectors, and moves it aside when the collection ends. */
static struct value read_cause(struct arena *arena)
{
	struct value cause = perfdata_get(&vm.counters, "sun.gc.lastCause", arena);

	if (cause.type == VALUE_STRING && strcmp(cause.text, "No GC") == 0)
		cause = perfdata_get(&vm.counters, "sun.gc.cause", arena);
	return cause.type == VALUE_STRING && strcmp(cause.text, "No GC") != 0 ? cause : VALUE_OF_NULL;
}

struct news {
	jobject bean, info; /* no info if there is nothing new */
	int64_t collections, ended;
};

static struct news ask(struct java *java, struct collector *collector, jobject bean)
{
	int64_t count = java_call(java, bean, "getCollectionCount", "()J").j;

	if (!has_baseline)
		*collector = (struct collector){
			count, java_length(java, java_call(java, bean, "getMemoryPoolNames", "()[" JAVA_STRING).l)};
	/* Asked at the start too, so that its classes are loaded before they are needed. */
	jobject info = count > collector->seen || !has_baseline
	                       ? java_call(java, bean, "getLastGcInfo", "()L" GC_INFO ";").l
	                       : NULL;
	int64_t collections = java_call(java, info, "getId", "()J").j - collector->seen;

	if (collections <= 0)
		return (struct news){0};
	return (struct news){bean, info, collections, java_call(java, info, "getEndTime", "()J").j};
}

/* The cause is that of the collection which ended last, unless some other pause has come since. Gives the pauses so
 * far. */
static uint64_t check(struct java *java, struct arena *arena)
{
	jobjectArray beans = java_beans(java, "GarbageCollector");
	struct news news[COLLECTORS_MOST] = {{0}};
	const struct news *last = news;
	uint64_t collections = 0;
	uint64_t pauses;
	struct value cause;
	int tries = 0;

	do {
		pauses = gc_events_count();
		for (jsize i = 0; i < java_length(java, beans) && i < COLLECTORS_MOST; i++)
			news[i] = ask(java, &collectors[i], java_item(java, beans, i));
		cause = read_cause(arena);
	} while (gc_events_count() != pauses && ++tries < TRIES_MOST);
	for (size_t i = 0; i < COLLECTORS_MOST; i++) {
		collections += (uint64_t)news[i].collections;
		collectors[i].seen += news[i].collections;
		last = news[i].info && news[i].ended >= last->ended ? &news[i] : last;
		if (news[i].collections > 1)
			reports_add_drops(EVENT, (uint64_t)((news[i].collections - 1) * collectors[i].pools));
	}
	bool is_known = tries < TRIES_MOST && pauses - pauses_seen <= collections;

	for (const struct news *each = news; each < news + COLLECTORS_MOST; each++)
		if (each->info)
			report(java, each->bean, each->info, is_known && each == last ? cause : VALUE_OF_NULL);
	return pauses;
}

void pool_events_check(JNIEnv *jni)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	uint64_t pauses = gc_events_count();

	struct problem ignored;
	struct java java;

	if (java_enter(&java, jni, JAVA_OTHER, &ignored)) {
		/* It loads the native library behind getLastGcInfo. */
		if (vm.release >= JAVA_FIRST_MODULAR && !has_baseline)
			java_class(&java, "com/sun/management/internal/PlatformMBeanProviderImpl");
		pauses = check(&java, &arena);
		has_baseline = java_leave(&java, &ignored) == STATUS_OK;
	} else {
		has_baseline = false;
	}
	if (!has_baseline && pauses != pauses_seen)
		reports_add_drops(EVENT, pauses - pauses_seen);
	pauses_seen = pauses;
	arena_free(&arena);
}

void pool_events_watch(JNIEnv *jni, bool on)
{
	has_baseline = false;
	pauses_seen = gc_events_count();
	if (on)
		pool_events_check(jni);
}
