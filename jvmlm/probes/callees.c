#include "jvmlm/probes/callees.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "jvmlm/rewrite/rewrite.h"
#include "jvmlm/vm/classes.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

struct callee {
	UT_hash_handle hh;
	uint32_t number;
	struct value name;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the table and its memory */
static struct arena memory = {.limit = LIMIT_CLASS_BYTES};
static struct callee *table;
static _Atomic(struct callee *) by_number[HOOK_CALLEES];

static struct callee *add(struct value name)
{
	struct callee *callee = HASH_COUNT(table) + 1 < HOOK_CALLEES ? arena_alloc(&memory, sizeof(*callee)) : NULL;

	if (!callee || !(name.text = arena_copy(&memory, name.text, name.length)))
		return NULL;
	*callee = (struct callee){.number = HASH_COUNT(table) + 1, name};
	HASH_ADD_KEYPTR(hh, table, name.text, name.length, callee);
	if (!HASH_ADDED(callee))
		return NULL;
	by_number[callee->number] = callee;
	return callee;
}

uint32_t callees_number(const char *class_name, const char *name)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	const char *both = arena_printf(&arena, "%s.%s", classes_java_name(&arena, class_name), name);
	struct value valid = value_string_repaired(&arena, both, strlen(both));
	struct callee *callee = NULL;

	if (!arena.failed) {
		pthread_mutex_lock(&lock);
		HASH_FIND(hh, table, valid.text, valid.length, callee);
		callee = callee ? callee : add(valid);
		pthread_mutex_unlock(&lock);
	}
	arena_free(&arena);
	return callee ? callee->number : 0;
}

struct value callees_name(int64_t number)
{
	const struct callee *callee = number > 0 && number < HOOK_CALLEES ? by_number[number] : NULL;

	return callee ? callee->name : value_string("(others)");
}
