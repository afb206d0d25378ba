#include "jvmlm/vm/holds.h"

#include <pthread.h>

#include "protocol/base/containers.h"

struct hold {
	struct hold *next;
	uint64_t tool;
	uint64_t request; /* whose event the thread has stopped at, or 0 */
	bool is_harmless;
};

struct held {
	int64_t id;
	UT_hash_handle hh;
	struct hold *holds; /* never empty */
};

struct suspension {
	int64_t id;
	UT_hash_handle hh;
	jthread thread; /* a global reference */
};

/* Never held across a call into the JVM. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static struct held *table;

/* Held across calls into the JVM, so only workers take it. It comes before table_lock. */
static pthread_mutex_t suspend_lock = PTHREAD_MUTEX_INITIALIZER;
static struct suspension *suspensions;
static bool capable;

static const jvmtiCapabilities suspend_capability = {.can_suspend = 1};

static struct held *find_held(int64_t id)
{
	struct held *held;

	HASH_FIND(hh, table, &id, sizeof(id), held);
	return held;
}

bool holds_include(int64_t id)
{
	pthread_mutex_lock(&table_lock);
	bool included = find_held(id) != NULL;

	pthread_mutex_unlock(&table_lock);
	return included;
}

bool holds_any(void)
{
	pthread_mutex_lock(&table_lock);
	bool any = table != NULL;

	pthread_mutex_unlock(&table_lock);
	return any;
}

bool holds_may_block_loading(void)
{
	bool may = false;

	pthread_mutex_lock(&table_lock);
	for (const struct held *held = table; held && !may; held = held->hh.next)
		for (const struct hold *hold = held->holds; hold; hold = hold->next)
			may |= !hold->is_harmless;
	pthread_mutex_unlock(&table_lock);
	return may;
}

static struct hold *find_hold(int64_t id, uint64_t tool)
{
	const struct held *held = find_held(id);
	struct hold *hold = NULL;

	if (held)
		LL_SEARCH_SCALAR(held->holds, hold, tool, tool);
	return hold;
}

bool holds_by(int64_t id, uint64_t tool)
{
	pthread_mutex_lock(&table_lock);
	bool is_held = find_hold(id, tool) != NULL;

	pthread_mutex_unlock(&table_lock);
	return is_held;
}

static bool add_locked(int64_t id, struct hold wanted)
{
	struct held *held = find_held(id);
	struct hold *hold = find_hold(id, wanted.tool);

	if (hold)
		return true;
	if (!(hold = malloc(sizeof(*hold))))
		return false;
	if (!held && (held = calloc(1, sizeof(*held)))) {
		held->id = id;
		HASH_ADD(hh, table, id, sizeof(id), held);
	}
	if (!held || !HASH_ADDED(held)) {
		free(held);
		free(hold);
		return false;
	}
	*hold = wanted;
	LL_PREPEND(held->holds, hold);
	return true;
}

jvmtiError holds_add(int64_t id, uint64_t tool, const atomic_bool *cancelled)
{
	pthread_mutex_lock(&table_lock);
	jvmtiError error = *cancelled                                    ? JVMTI_ERROR_INTERRUPT
	                   : add_locked(id, (struct hold){.tool = tool}) ? JVMTI_ERROR_NONE
	                                                                 : JVMTI_ERROR_OUT_OF_MEMORY;

	pthread_mutex_unlock(&table_lock);
	return error;
}

static size_t count_held_at(uint64_t request)
{
	size_t count = 0;

	for (const struct held *held = table; held; held = held->hh.next)
		for (const struct hold *hold = held->holds; hold; hold = hold->next)
			count += hold->request == request;
	return count;
}

bool holds_claim(int64_t id, const struct claim *claim)
{
	pthread_mutex_lock(&table_lock);
	bool has_room = !claim->most || find_hold(id, claim->tool) || count_held_at(claim->request) < claim->most;
	bool is_held = has_room && !*claim->cancelled &&
	               add_locked(id, (struct hold){NULL, claim->tool, claim->request, .is_harmless = true});

	pthread_mutex_unlock(&table_lock);
	return is_held;
}

size_t holds_list(uint64_t tool, uint64_t request, struct arena *arena, int64_t **ids)
{
	size_t count = 0;

	pthread_mutex_lock(&table_lock);
	*ids = arena_array(arena, count_held_at(request), sizeof(**ids));
	for (const struct held *held = table; held && *ids; held = held->hh.next)
		for (const struct hold *hold = held->holds; hold; hold = hold->next)
			if (hold->request == request && hold->tool == tool)
				(*ids)[count++] = held->id;
	pthread_mutex_unlock(&table_lock);
	return count;
}

void holds_distrust(int64_t id, uint64_t tool)
{
	pthread_mutex_lock(&table_lock);
	struct hold *hold = find_hold(id, tool);

	if (hold)
		hold->is_harmless = false;
	pthread_mutex_unlock(&table_lock);
}

void holds_wait(int64_t id)
{
	pthread_mutex_lock(&table_lock);
	while (find_held(id))
		pthread_cond_wait(&released, &table_lock);
	pthread_mutex_unlock(&table_lock);
}

static bool release_locked(struct held *held, uint64_t tool)
{
	bool any = false;

	for (struct hold **place = &held->holds, *hold; (hold = *place);) {
		if (tool != HOLDS_EVERY_TOOL && hold->tool != tool) {
			place = &hold->next;
			continue;
		}
		*place = hold->next;
		free(hold);
		any = true;
	}
	if (!held->holds) {
		HASH_DEL(table, held); // NOLINT(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference): it
		                       // misreads uthash
		free(held);
	}
	return any;
}

bool holds_release(uint64_t tool, int64_t id)
{
	bool any = false;

	pthread_mutex_lock(&table_lock);
	for (struct held *held = id == HOLDS_EVERY_THREAD ? table : find_held(id), *next; held; held = next) {
		next = id == HOLDS_EVERY_THREAD ? held->hh.next : NULL;
		any |= release_locked(held, tool);
	}
	pthread_cond_broadcast(&released);
	pthread_mutex_unlock(&table_lock);
	return any;
}

static struct suspension *find_suspension(int64_t id)
{
	struct suspension *suspension;

	HASH_FIND(hh, suspensions, &id, sizeof(id), suspension);
	return suspension;
}

static void forget(JNIEnv *jni, struct suspension *suspension)
{
	if (suspension->thread)
		(*jni)->DeleteGlobalRef(jni, suspension->thread);
	if (HASH_ADDED(suspension))
		HASH_DEL(suspensions,
		         suspension); // NOLINT(clang-analyzer-unix.Malloc,clang-analyzer-core.NullDereference):
		                      // it misreads uthash
	free(suspension);
}

/* Only one agent at a time can have the capability, so it is kept no longer than it is needed. */
static void give_back_capability(void)
{
	if (capable && !suspensions)
		capable = (*vm.jvmti)->RelinquishCapabilities(vm.jvmti, &suspend_capability) != JVMTI_ERROR_NONE;
}

/* The record is made first, so that no thread is ever suspended without one. */
static jvmtiError suspend(JNIEnv *jni, jthread thread, int64_t id)
{
	jvmtiError error = capable ? JVMTI_ERROR_NONE : (*vm.jvmti)->AddCapabilities(vm.jvmti, &suspend_capability);

	if (error)
		return error;
	capable = true;
	struct suspension *suspension = calloc(1, sizeof(*suspension));

	if (!suspension)
		return JVMTI_ERROR_OUT_OF_MEMORY;
	suspension->id = id;
	suspension->thread = (*jni)->NewGlobalRef(jni, thread);
	HASH_ADD(hh, suspensions, id, sizeof(id), suspension);
	error = suspension->thread && HASH_ADDED(suspension) ? (*vm.jvmti)->SuspendThread(vm.jvmti, thread)
	                                                     : JVMTI_ERROR_OUT_OF_MEMORY;
	if (error)
		forget(jni, suspension);
	return error;
}

jvmtiError holds_suspend(JNIEnv *jni, jthread thread, int64_t id, uint64_t tool, const atomic_bool *cancelled)
{
	pthread_mutex_lock(&suspend_lock);
	bool was_held = holds_by(id, tool);
	jvmtiError error = holds_add(id, tool, cancelled);

	if (!error && !find_suspension(id) && (error = suspend(jni, thread, id)) && !was_held)
		holds_release(tool, id);
	give_back_capability();
	pthread_mutex_unlock(&suspend_lock);
	return error;
}

void holds_apply_to(JNIEnv *jni, int64_t id)
{
	pthread_mutex_lock(&suspend_lock);
	for (struct suspension *each = id == HOLDS_EVERY_THREAD ? suspensions : find_suspension(id), *next; each;
	     each = next) {
		next = id == HOLDS_EVERY_THREAD ? each->hh.next : NULL;
		if (!holds_include(each->id)) {
			(*vm.jvmti)->ResumeThread(vm.jvmti, each->thread);
			forget(jni, each);
		}
	}
	give_back_capability();
	pthread_mutex_unlock(&suspend_lock);
}

void holds_apply(JNIEnv *jni)
{
	holds_apply_to(jni, HOLDS_EVERY_THREAD);
}
