/*
 * An extension for memory outside the Java heap: what malloc holds in each JVM, and what the kernel says of the node.
 *
 *   cc -shared -fPIC -o native.so native.c $(pkg-config --cflags omis)
 */
#include <malloc.h>
#include <omis_extension.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELDS(...) ((const struct omis_ext_field[]){__VA_ARGS__, {0}})
#define ADD(call, ...) (call)->add(call, (const struct omis_ext_cell[]){__VA_ARGS__, {0}})

#define GROWTH_STEP (INT64_C(16) << 20)

static int64_t heap_used(const struct mallinfo2 *heap)
{
	return (int64_t)(heap->uordblks + heap->hblkhd);
}

static const char *get_heap(const struct omis_ext_call *call)
{
	struct mallinfo2 heap = mallinfo2();

	ADD(call, {"used", heap_used(&heap)}, {"free", (int64_t)heap.fordblks});
	return NULL;
}

/* -1 if it cannot be read. */
static int64_t resident(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];
	const char *pages = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;

	if (file)
		fclose(file);
	return pages ? strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE) : -1;
}

static const char *trim_heap(const struct omis_ext_call *call)
{
	int64_t before = resident();

	if (before < 0)
		return "the JVM cannot read /proc/self/statm; mount /proc for it";
	malloc_trim(0);
	ADD(call, {"before", before}, {"after", resident()});
	return NULL;
}

/* Only the event's own thread uses it. */
static int64_t high_mark;

static const char *start_watching(const struct omis_ext_call *call)
{
	struct mallinfo2 heap = mallinfo2();

	(void)call;
	high_mark = heap_used(&heap);
	return NULL;
}

static const char *look_for_growth(const struct omis_ext_call *call)
{
	struct mallinfo2 heap = mallinfo2();
	int64_t used = heap_used(&heap);

	if (used - high_mark >= GROWTH_STEP) {
		ADD(call, {"used", used}, {"growth", used - high_mark});
		high_mark = used;
	}
	return NULL;
}

static const char *get_node_memory(const struct omis_ext_call *call)
{
	const char *part = call->arguments[0].name ? call->arguments[0].text : "";
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128];

	if (!file)
		return "the NLM cannot read /proc/meminfo; mount /proc for it";
	while (fgets(line, sizeof(line), file)) {
		char *amount = strchr(line, ':');

		if (!amount || !strstr(amount, " kB"))
			continue;
		*amount++ = '\0';
		if (strstr(line, part))
			ADD(call, {"name", .text = line}, {"size", strtoll(amount, NULL, 10) * 1024});
	}
	fclose(file);
	return NULL;
}

static const struct omis_ext_service services[] = {
	{
		.name = "native_get_heap",
		.place = OMIS_EXT_AGENT,
		.role = OMIS_EXT_OBSERVE,
		.columns = FIELDS({"used", OMIS_EXT_SIZE, "given out by malloc"},
                                  {"free", OMIS_EXT_SIZE, "freed, but kept by malloc"}),
		.summary = "Tells what the C library's allocator holds.",
		.example = ":native_get_heap([])",
		.run = get_heap,
	},
	{
		.name = "native_trim_heap",
		.place = OMIS_EXT_AGENT,
		.role = OMIS_EXT_CONTROL,
		.columns = FIELDS({"before", OMIS_EXT_SIZE, "resident memory"}, {"after", OMIS_EXT_SIZE, "the same"}),
		.summary = "Gives malloc's free memory back to the kernel.",
		.example = ":native_trim_heap([])",
		.run = trim_heap,
	},
	{
		.name = "native_heap_has_grown",
		.place = OMIS_EXT_AGENT,
		.role = OMIS_EXT_OBSERVE,
		.is_event = true,
		.columns = FIELDS({"used", OMIS_EXT_SIZE, "given out by malloc"},
                                  {"growth", OMIS_EXT_SIZE, "since the last event"}),
		.summary = "What malloc has given out has passed its highest level by 16 MiB.",
		.example = "native_heap_has_grown([]): print([$jvm, $used, $growth])",
		.run = look_for_growth,
		.start = start_watching,
	},
	{
		.name = "native_get_node_memory",
		.place = OMIS_EXT_NODE,
		.role = OMIS_EXT_OBSERVE,
		.arguments = FIELDS({"part", OMIS_EXT_STRING, "of the names; all if left out", .is_optional = true}),
		.columns =
			FIELDS({"name", OMIS_EXT_STRING, "as in /proc/meminfo"}, {"size", OMIS_EXT_SIZE, "its amount"}),
		.summary = "Gives the kernel's account of the node's memory.",
		.example = ":native_get_node_memory([], \"Huge\")",
		.run = get_node_memory,
	},
	{0},
};

const struct omis_extension omis_extension = {OMIS_EXTENSION_VERSION, "native", services};
