#include "tools/metrics/names.h"

#include "tools/metrics/labels.h"

const struct metric names_of_areas[FIGURES] = {
	{"jvm_memory_used_bytes", GAUGE, "In use in a memory area, garbage included.", "jvm_memory_bytes_used"},
	{"jvm_memory_committed_bytes", GAUGE, "Taken from the system for a memory area.", "jvm_memory_bytes_committed"},
	{"jvm_memory_max_bytes", GAUGE, "The most that a memory area may grow to, or -1.", "jvm_memory_bytes_max"},
	{"jvm_memory_init_bytes", GAUGE, "Asked for at the start for a memory area.", "jvm_memory_bytes_init"},
};

const struct metric names_of_pools[FIGURES] = {
	{"jvm_memory_pool_used_bytes", GAUGE, "In use in a memory pool.", "jvm_memory_pool_bytes_used"},
	{"jvm_memory_pool_committed_bytes", GAUGE, "Taken from the system for a memory pool.",
         "jvm_memory_pool_bytes_committed"},
	{"jvm_memory_pool_max_bytes", GAUGE, "The most that a memory pool may grow to, or -1.",
         "jvm_memory_pool_bytes_max"},
	{"jvm_memory_pool_init_bytes", GAUGE, "Asked for at the start for a memory pool.",
         "jvm_memory_pool_bytes_init"},
};

const struct metric names_of_counts[COUNTS] = {
	{"jvm_threads_current", GAUGE, "Live platform threads."},
	{"jvm_threads_peak", GAUGE, "The most threads at once."},
	{"jvm_threads_daemon", GAUGE, "Live daemon threads."},
	{"jvm_threads_started_total", COUNTER, "Threads started."},
	{"jvm_classes_currently_loaded", GAUGE, "Classes that are loaded now."},
	{"jvm_classes_loaded_total", COUNTER, "Classes loaded."},
	{"jvm_classes_unloaded_total", COUNTER, "Classes unloaded."},
	{"jvm_compilation_time_seconds_total", COUNTER, "Time in the JIT compiler."},
};

const struct metric name_of_start = {"process_start_time_seconds", GAUGE, "When the JVM began, since 1970."};

void names_add_collector(struct scrape *scrape, const struct jvm *jvm, const char *name, double count, double seconds)
{
	static const struct metric metric = {"jvm_gc_collection_seconds", SUMMARY, "Collections, and their time."};
	const char *labels = labels_add(scrape->arena, jvm->labels, "gc", name);
	struct family *family = page_begin(&scrape->page, &metric, labels, "");

	page_write(&scrape->page, family, "_count", labels, count);
	page_write(&scrape->page, family, "_sum", labels, seconds);
}
