/* Where the process's resident memory goes, by its mappings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jvmlm/java/pools.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/layout.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/text.h"

#define GUARD_LARGEST (64 * KIB)
#define STACK_SMALLEST (96 * KIB)

enum part {
	HEAP,
	METASPACE,
	CODE,
	STACKS,
	DIRECT_BUFFERS,
	MAPPED_FILES,
	REST,
	PARTS
};

struct survey {
	uintptr_t heap_start, heap_end;
	uintptr_t guard_end; /* of the mapping before, if that looks like a stack's guard */
	bool has_heap;
	int64_t bytes[PARTS];
};

/* "start-end permissions offset device inode path" */
static enum part classify(struct survey *survey, const char *line)
{
	char *at;
	uintptr_t start = strtoull(line, &at, 16);
	uintptr_t end = strtoull(at + 1, &at, 16);
	const char *path = strpbrk(at, "/[");
	bool follows_guard = start == survey->guard_end;

	survey->guard_end = text_starts_with(at, " ---") && end - start <= GUARD_LARGEST ? end : 0;
	if ((start < survey->heap_end && end > survey->heap_start) || (path && strstr(path, "java_heap"))) {
		survey->has_heap = true;
		return HEAP;
	}
	if (path && *path == '/')
		return MAPPED_FILES;
	if (text_starts_with(at, " rwx") && !follows_guard)
		return CODE;
	return (follows_guard && end - start >= STACK_SMALLEST) || (path && text_starts_with(path, "[stack")) ? STACKS
	                                                                                                      : REST;
}

static bool read_mappings(struct survey *survey)
{
	FILE *mappings = fopen("/proc/self/smaps", "re");
	enum part part = REST;
	char *line = NULL;
	size_t size = 0;

	if (!mappings)
		return false;
	while (getline(&line, &size, mappings) > 0) {
		if (text_starts_with(line, "Rss:"))
			survey->bytes[part] += strtoll(line + strlen("Rss:"), NULL, 10) * (int64_t)KIB;
		else if (line[strspn(line, "0123456789abcdef")] == '-')
			part = classify(survey, line);
	}
	free(line);
	fclose(mappings);
	return true;
}

/* For a part that lies among the anonymous mappings, and may not all be resident. */
static void take_from_rest(struct survey *survey, enum part part, int64_t bytes)
{
	survey->bytes[part] = bytes < survey->bytes[REST] ? bytes : survey->bytes[REST];
	survey->bytes[REST] -= bytes < 0 ? 0 : survey->bytes[part];
}

/* Until the class is in use, there has been no such buffer. */
static int64_t read_direct_buffers(JNIEnv *jni)
{
	jclass bits = vm_boot_class(jni, "java/nio/Bits");
	jobject reserved =
		fields_static(jni, bits, vm.release >= JAVA_FIRST_MODULAR ? "RESERVED_MEMORY" : "reservedMemory").l;

	return reserved ? fields_number(jni, reserved, "value") : vm_is_initialised(bits) ? -1 : 0;
}

enum status jvm_get_footprint(struct invocation *invocation, const struct subject *jvm)
{
	static const char *const names[] = {"heap",           "metaspace",    "code", "stacks",
	                                    "direct_buffers", "mapped_files", "rest"};
	struct answer *answer = invocation->answer;
	struct survey survey = {0};
	int64_t metaspace = -1;
	int memory = layout_open();
	struct pools pools;

	if (!layout_heap(memory, &survey.heap_start, &survey.heap_end))
		survey.heap_end = 0;
	if (memory >= 0)
		close(memory);
	pools_read(invocation->jni, &invocation->arena, &pools);
	for (size_t i = 0; i < pools.count; i++)
		if (strcmp(pools.items[i].name, "Metaspace") == 0)
			metaspace = pools.items[i].usage.committed;
	if (!read_mappings(&survey))
		return invocation_fail(invocation, STATUS_UNSUPPORTED, "the JVM cannot read its /proc/self/smaps: %m");
	take_from_rest(&survey, METASPACE, metaspace);
	take_from_rest(&survey, DIRECT_BUFFERS, read_direct_buffers(invocation->jni));
	survey.bytes[HEAP] = survey.has_heap ? survey.bytes[HEAP] : -1;
	for (int part = 0; part < PARTS; part++) {
		answer_text(answer, "part", names[part]);
		answer_number(answer, "bytes", survey.bytes[part]);
		if (survey.bytes[part] < 0)
			answer_text(answer, "note",
			            part == METASPACE && pools.estimated ? pools.reason.text
			                                                 : "this JVM does not tell where it is");
		answer_row(answer, jvm->token);
	}
	return STATUS_OK;
}
