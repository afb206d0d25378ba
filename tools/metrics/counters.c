/* A JVM's metrics from its perf counters, under the names that its MXBeans have for pools and collectors. */
#include <stdio.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/metrics/labels.h"
#include "tools/metrics/names.h"

enum {
	COLLECTORS = 3
};

struct collector {
	const char *counter, *glob; /* how to tell it */
	const char *eden, *survivor, *old;
	const char *managers[COLLECTORS]; /* for none, the counters' own name */
	bool has_regions;                 /* each generation may grow to the whole heap */
};

static const struct collector collectors[] = {
	{"policy.name",
         "GarbageFirst",
         "G1 Eden Space",
         "G1 Survivor Space",
         "G1 Old Gen",
         {"G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC"},
         true},
	{"policy.name",
         "ParScav:*",
         "PS Eden Space",
         "PS Survivor Space",
         "PS Old Gen",
         {"PS Scavenge", "PS MarkSweep"}},
	{"policy.name", "Copy:MSC", "Eden Space", "Survivor Space", "Tenured Gen", {"Copy", "MarkSweepCompact"}},
	{"policy.name",
         "ParNew:CMS",
         "Par Eden Space",
         "Par Survivor Space",
         "CMS Old Gen",
         {"ParNew", "ConcurrentMarkSweep"}},
	{"collector.0.name",
         "ZGC minor*",
         "ZGC Young Generation",
         NULL,
         "ZGC Old Generation",
         {"ZGC Minor Pauses", NULL, "ZGC Major Pauses"},
         true},
	{"collector.2.name", "Z *", NULL, NULL, "ZHeap", {NULL, NULL, "ZGC Pauses"}, true},
	{"collector.0.name", "Shenandoah*", NULL, NULL, "Shenandoah", .has_regions = true},
	{NULL, NULL, "eden", "survivor", "old", .has_regions = true},
};

static const struct omis_value *find(const struct jvm *jvm, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static const struct omis_value *find(const struct jvm *jvm, const char *format, ...)
{
	char name[64];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	for (size_t i = 0; i < jvm->counter_count; i++)
		if (strcmp(scrape_text(jvm->counters[i], "name"), name) == 0)
			return omis_row_get(jvm->counters[i], "value");
	return NULL;
}

static const struct collector *collector_of(const struct jvm *jvm)
{
	const struct collector *collector = collectors;

	for (; collector->counter; collector++) {
		const char *text = omis_value_text(find(jvm, "sun.gc.%s", collector->counter));

		if (text && text_matches(collector->glob, text))
			break;
	}
	return collector;
}

/* A negative figure is unknown. */
struct usage {
	double figures[INITIAL];
};

static struct usage usage_of(const struct jvm *jvm, const char *space)
{
	static const char *const ends[] = {"used", "capacity", "maxCapacity"};
	struct usage usage;

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		const struct omis_value *value = find(jvm, "sun.gc.%s.%s", space, ends[i]);
		int64_t bytes = omis_value_int(value);

		/* Older G1 pads each capacity with a word. */
		usage.figures[i] = !value ? -1 : (double)(i == USED ? bytes : bytes - bytes % (int64_t)KIB);
	}
	return usage;
}

static void add_usage(struct scrape *scrape, const struct metric *metrics, const char *labels, struct usage usage)
{
	for (size_t i = 0; i < COUNT_OF(usage.figures); i++)
		if (usage.figures[i] >= 0)
			page_add(&scrape->page, &metrics[i], labels, usage.figures[i]);
}

static void add_pool(struct scrape *scrape, const struct jvm *jvm, const char *name, struct usage usage)
{
	if (name)
		add_usage(scrape, names_of_pools, labels_add(scrape->arena, jvm->labels, "pool", name), usage);
}

/* Of two survivor spaces, the JVM counts only one as heap. Under G1 the first is a dummy. */
static struct usage survivors_of(const struct jvm *jvm)
{
	struct usage first = usage_of(jvm, "generation.0.space.1");
	struct usage second = usage_of(jvm, "generation.0.space.2");
	bool is_first = first.figures[USED] > second.figures[USED];
	struct usage usage = is_first ? first : second;

	usage.figures[USED] = first.figures[USED] + second.figures[USED];
	return usage;
}

static double known(double figure)
{
	return figure < 0 ? 0 : figure;
}

static void add_heap(struct scrape *scrape, const struct jvm *jvm, const struct collector *collector)
{
	struct usage eden = usage_of(jvm, "generation.0.space.0");
	struct usage survivors = survivors_of(jvm);
	struct usage old = usage_of(jvm, "generation.1.space.0");
	struct usage heap;

	for (size_t i = 0; i < COUNT_OF(heap.figures); i++)
		heap.figures[i] = known(eden.figures[i]) + known(survivors.figures[i]) + old.figures[i];
	heap.figures[MOST] = old.figures[MOST];
	if (!collector->has_regions)
		heap.figures[MOST] += known(usage_of(jvm, "generation.0").figures[MOST] - survivors.figures[MOST]);
	else
		eden.figures[MOST] = survivors.figures[MOST] = -1;
	/* That allows for the largest survivor space, and the parallel collector's may be smaller. */
	if (heap.figures[MOST] < heap.figures[COMMITTED] && !collector->has_regions)
		heap.figures[MOST] = heap.figures[COMMITTED];
	if (old.figures[USED] >= 0)
		add_usage(scrape, names_of_areas, labels_add(scrape->arena, jvm->labels, "area", "heap"), heap);
	add_pool(scrape, jvm, collector->eden, eden);
	add_pool(scrape, jvm, collector->survivor, survivors);
	add_pool(scrape, jvm, collector->old, old);
}

/* These are updated at collections, and are 0 before the first. Their maxCapacity is what is reserved, and no limit. */
static void add_metaspace(struct scrape *scrape, const struct jvm *jvm, const char *space, const char *name)
{
	struct usage usage = usage_of(jvm, space);

	usage.figures[MOST] = -1;
	if (usage.figures[USED] > 0)
		add_pool(scrape, jvm, name, usage);
}

static void add_collectors(struct scrape *scrape, const struct jvm *jvm, const struct collector *collector)
{
	for (int i = 0; i < COLLECTORS; i++) {
		const char *own = omis_value_text(find(jvm, "sun.gc.collector.%d.name", i));

		if (own)
			names_add_collector(scrape, jvm, collector->managers[i] ? collector->managers[i] : own,
			                    page_number(find(jvm, "sun.gc.collector.%d.invocations", i)),
			                    page_number(find(jvm, "sun.gc.collector.%d.time", i)));
	}
}

static void add_counts(struct scrape *scrape, const struct jvm *jvm)
{
	static const char *const plain[COUNTS] = {"java.threads.live", "java.threads.livePeak", "java.threads.daemon",
	                                          "java.threads.started", [COMPILE_TIME] = "java.ci.totalTime"};
	double loaded = page_number(find(jvm, "java.cls.loadedClasses")) +
	                page_number(find(jvm, "java.cls.sharedLoadedClasses"));
	double unloaded = page_number(find(jvm, "java.cls.unloadedClasses")) +
	                  page_number(find(jvm, "java.cls.sharedUnloadedClasses"));
	struct page *page = &scrape->page;

	for (size_t i = 0; i < COUNTS; i++)
		if (plain[i])
			page_add_value(page, &names_of_counts[i], jvm->labels, find(jvm, "%s", plain[i]));
	page_add(page, &names_of_counts[CLASSES_LOADED], jvm->labels, loaded - unloaded);
	page_add(page, &names_of_counts[CLASSES_TOTAL], jvm->labels, loaded);
	page_add(page, &names_of_counts[CLASSES_UNLOADED], jvm->labels, unloaded);
}

void counters_add(struct scrape *scrape, const struct jvm *jvm)
{
	static const struct metric readable = {"omis_jvm_has_counters", GAUGE,
	                                       "Whether the JVM's perf counters could be read."};
	static const struct metric stops = {"omis_jvm_safepoints_total", COUNTER,
	                                    "Times that the JVM has stopped all its threads."};
	static const struct metric stopped = {"omis_jvm_safepoint_seconds_total", COUNTER,
	                                      "Time for which the JVM has stopped all its threads."};
	const struct collector *collector = collector_of(jvm);
	double started = page_number(find(jvm, "sun.rt.vmInitDoneTime"));
	struct page *page = &scrape->page;

	page_add(page, &readable, jvm->labels, jvm->counter_count > 0);
	if (!jvm->counter_count)
		return;
	add_heap(scrape, jvm, collector);
	add_metaspace(scrape, jvm, "metaspace", "Metaspace");
	add_metaspace(scrape, jvm, "compressedclassspace", "Compressed Class Space");
	add_collectors(scrape, jvm, collector);
	add_counts(scrape, jvm);
	page_add_value(page, &stops, jvm->labels, find(jvm, "sun.rt.safepoints"));
	page_add_value(page, &stopped, jvm->labels, find(jvm, "sun.rt.safepointTime"));
	if (started > 0)
		page_add(page, &name_of_start, jvm->labels, started / 1000);
}
