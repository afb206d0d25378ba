#include <string.h>

#include "jvmlm/java/beans.h"
#include "jvmlm/waits/stacks.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/containers.h"

static void write_wait(struct invocation *invocation, const struct wait *wait, bool named)
{
	static const char *const vias[] = {[VIA_MONITOR] = "monitor", [VIA_LOCK] = "lock", [VIA_CALL] = "call"};
	struct answer *answer = invocation->answer;
	struct thread_facts facts;

	if (thread_read(invocation->jni, wait->ref, &answer->arena, &facts) == JVMTI_ERROR_NONE)
		answer_set(answer, "name", facts.name);
	answer_text(answer, "via", vias[wait->via]);
	if (wait->owner)
		answer_token(answer, "waits_for", token_of_thread(invocation->jvm, (uint64_t)wait->owner));
	answer_set(answer, "lock",
	           wait->blocker ? thread_name_lock(invocation->jni, wait->blocker, &answer->arena) : wait->lock);
	answer_set(answer, "serves", wait->serves);
	answer_number(answer, "progress", wait->progress);
	if (named)
		answer_set(answer, "frames", frames_of_thread(&invocation->frames, wait->ref, &answer->arena));
	answer_row(answer, token_of_thread(invocation->jvm, (uint64_t)wait->id));
}

static void write_waits(struct invocation *invocation, const struct look *look, struct value named)
{
	struct token token;

	for (size_t i = 0; named.type != VALUE_LIST && i < look->count; i++)
		if (look->items[i].via || look->items[i].serves.length)
			write_wait(invocation, &look->items[i], false);
	for (size_t i = 0; i < value_item_count(&named); i++) {
		const struct value *item = &named.items[i];
		bool is_ours = item->type == VALUE_TOKEN && token_parse(item->text, item->length, &token) &&
		               token.kind == KIND_THREAD && token.jvm == invocation->jvm;
		const struct wait *wait = is_ours ? look_find(look, (int64_t)token.number) : NULL;

		if (wait)
			write_wait(invocation, wait, true);
	}
}

enum status jvm_get_waits(struct invocation *invocation, const struct subject *jvm)
{
	struct look look = {invocation->jni, &invocation->arena, invocation->cancelled};
	struct value named = call_argument(invocation->call, 1);
	jvmtiError error = look_at_states(&look);

	(void)jvm;
	if (!error && look.count) {
		look_at_virtual(&look, named);
		stacks_open(&look);
		monitors_find_owners(&look);
		stacks_note_progress(&look);
		calls_find_servers(&look, call_argument(invocation->call, 2));
		stacks_close();
	}
	if (error || invocation->arena.failed)
		return invocation_fail_jvmti(invocation, error ? error : JVMTI_ERROR_OUT_OF_MEMORY,
		                             "cannot look at the threads");
	write_waits(invocation, &look, named);
	invocation->problem = look.gap;
	return *look.gap.text ? STATUS_UNSUPPORTED : STATUS_OK;
}

struct monitor {
	UT_hash_handle hh;
	const char *lock;
	int64_t owner, entries;
	struct value entering, waiting;
};

static struct monitor *monitor_named(struct arena *arena, struct monitor **monitors, const struct value *lock)
{
	struct monitor *monitor;

	if (!lock || lock->type != VALUE_STRING)
		return NULL;
	HASH_FIND_STR(*monitors, lock->text, monitor);
	if (monitor || !(monitor = arena_alloc(arena, sizeof(*monitor))))
		return monitor;
	*monitor =
		(struct monitor){.lock = lock->text, .entering = value_list(NULL, 0), .waiting = value_list(NULL, 0)};
	HASH_ADD_KEYPTR(hh, *monitors, lock->text, strlen(lock->text), monitor);
	return monitor;
}

static void add_thread(struct invocation *invocation, struct monitor **monitors, const struct thread_entry *thread,
                       const struct bean_thread *bean)
{
	struct arena *arena = &invocation->arena;
	struct token token = token_of_thread(invocation->jvm, (uint64_t)thread->id);
	struct monitor *monitor;
	jint state = 0;

	for (size_t i = 0; i < value_item_count(&bean->monitors); i++) {
		if (!(monitor = monitor_named(arena, monitors, value_field(&bean->monitors.items[i], "lock"))))
			continue;
		monitor->entries = monitor->owner == thread->id ? monitor->entries + 1 : 1;
		monitor->owner = thread->id;
	}
	/* The bean names what a parked thread waits for in the same way. */
	(*vm.jvmti)->GetThreadState(vm.jvmti, thread->ref, &state);
	if ((bean->is_blocked || (bean->is_in_wait && (state & JVMTI_THREAD_STATE_IN_OBJECT_WAIT))) &&
	    (monitor = monitor_named(arena, monitors, &bean->lock)))
		value_append(arena, bean->is_blocked ? &monitor->entering : &monitor->waiting,
		             value_token(token_format(arena, &token)));
}

static void write_monitor(struct invocation *invocation, const struct monitor *monitor)
{
	struct answer *answer = invocation->answer;
	const char *hash = strrchr(monitor->lock, '@');

	answer_text(answer, "class",
	            hash ? arena_printf(&answer->arena, "%.*s", (int)(hash - monitor->lock), monitor->lock) : NULL);
	answer_text(answer, "lock", monitor->lock);
	if (monitor->owner)
		answer_token(answer, "owner", token_of_thread(invocation->jvm, (uint64_t)monitor->owner));
	answer_number(answer, "entry_count", monitor->entries);
	answer_set(answer, "waiting_to_enter", monitor->entering);
	answer_set(answer, "waiting_to_be_notified", monitor->waiting);
	answer_row(answer, token_of_jvm(invocation->jvm));
}

enum status jvm_get_monitors(struct invocation *invocation, const struct subject *jvm)
{
	struct arena *arena = &invocation->arena;
	struct monitor *monitors = NULL;
	struct thread_list threads;
	jvmtiError error = thread_list_read(invocation->jni, arena, &threads);
	jlong *ids = arena_array(arena, threads.count, sizeof(*ids));
	jthread *refs = arena_array(arena, threads.count, sizeof(jthread));
	struct bean_thread *beans = arena_array(arena, threads.count, sizeof(*beans));

	(void)jvm;
	if (error || !ids || !refs || !beans)
		return invocation_fail_jvmti(invocation, error ? error : JVMTI_ERROR_OUT_OF_MEMORY,
		                             "cannot list the threads");
	for (size_t i = 0; i < threads.count; i++) {
		ids[i] = threads.items[i].id;
		refs[i] = threads.items[i].ref;
	}
	if (!beans_read_threads(invocation->jni, ids, threads.count, refs, arena, beans, &invocation->problem))
		return invocation_fail(invocation, STATUS_UNSUPPORTED, "%s; jvm_get_waits still works",
		                       invocation->problem.text);
	for (size_t i = 0; i < threads.count; i++)
		add_thread(invocation, &monitors, &threads.items[i], &beans[i]);
	for (const struct monitor *monitor = monitors; monitor; monitor = monitor->hh.next)
		write_monitor(invocation, monitor);
	HASH_CLEAR(hh, monitors);
	return arena->failed ? invocation_fail_jvmti(invocation, JVMTI_ERROR_OUT_OF_MEMORY, "cannot list them all")
	                     : STATUS_OK;
}
