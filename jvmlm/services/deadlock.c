/*
 * Each waiting thread has at most one edge, to the owner of its lock. Edges are read one by one while the
 * application runs, so a cycle may be an illusion. It is real if a second look finds every edge the same and
 * no thread of it has moved: then all of them waited at once, and none could have let go.
 */
#include <string.h>

#include "jvmlm/vm/beans.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/work/handlers.h"

#define OWNABLE "java/util/concurrent/locks/AbstractOwnableSynchronizer"

struct edge {
	int64_t owner;    /* 0: it waits for nobody */
	int64_t progress; /* changes if the thread has moved */
	bool blocked;     /* on a monitor */
	jobject blocker;  /* otherwise */
	struct value lock;
};

struct graph {
	struct invocation *invocation;
	struct thread_list threads;
	bool partial;
	struct problem reason;
};

static struct {
	_Atomic(jclass) class; /* a global reference, set last */
	_Atomic(jfieldID) owner;
} ownable;

/* Found from a lock that is in use, so that no class is loaded for it. */
static bool is_ownable(struct graph *graph, jobject blocker)
{
	JNIEnv *jni = graph->invocation->jni;

	for (jclass class = ownable.class ? NULL : (*jni)->GetObjectClass(jni, blocker); class;
	     class = (*jni)->GetSuperclass(jni, class)) {
		const char *name = classes_name(&graph->invocation->arena, class);

		if (!name || strcmp(name, OWNABLE) != 0)
			continue;
		ownable.owner = (*jni)->GetFieldID(jni, class, "exclusiveOwnerThread", "Ljava/lang/Thread;");
		if (!vm_failed(jni))
			ownable.class = (*jni)->NewGlobalRef(jni, class);
	}
	return ownable.class && (*jni)->IsInstanceOf(jni, blocker, ownable.class);
}

static int64_t owner_of(JNIEnv *jni, jobject blocker)
{
	jthread owner = (*jni)->GetObjectField(jni, blocker, ownable.owner);

	return owner ? thread_id(jni, owner) : 0;
}

static bool is_parked_for_good(jthread thread, bool *blocked)
{
	const jint parked = JVMTI_THREAD_STATE_PARKED | JVMTI_THREAD_STATE_WAITING_INDEFINITELY;
	jint state = 0;

	(*vm.jvmti)->GetThreadState(vm.jvmti, thread, &state);
	*blocked = (state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) != 0;
	return (state & parked) == parked;
}

/* A parked thread uses no CPU time, so that is its measure of progress. */
static struct edge read_edge(struct graph *graph, jthread thread)
{
	JNIEnv *jni = graph->invocation->jni;
	struct edge edge = {0};

	if (!is_parked_for_good(thread, &edge.blocked))
		return edge;
	edge.blocker = (*jni)->GetObjectField(jni, thread, vm.park_blocker);
	if (!edge.blocker || !is_ownable(graph, edge.blocker))
		return edge;
	edge.progress = thread_cpu_time(thread);
	int64_t owner = owner_of(jni, edge.blocker);

	if (is_parked_for_good(thread, &edge.blocked) && thread_cpu_time(thread) == edge.progress)
		edge.owner = owner;
	return edge;
}

/* Only the ThreadMXBean knows a monitor's owner. */
static void read_monitor_edges(struct graph *graph, struct edge *edges, size_t blocked)
{
	struct arena *arena = &graph->invocation->arena;
	jlong *ids = arena_array(arena, blocked, sizeof(*ids));
	struct bean_thread *beans = arena_array(arena, blocked, sizeof(*beans));
	size_t count = 0;

	if (!ids || !beans)
		return;
	for (size_t i = 0; i < graph->threads.count; i++)
		if (edges[i].blocked)
			ids[count++] = graph->threads.items[i].id;
	if (!beans_read_threads(graph->invocation->jni, ids, count, false, arena, beans, &graph->reason)) {
		graph->partial = true;
		return;
	}
	for (size_t i = 0; i < graph->threads.count; i++) {
		const struct bean_thread *bean = edges[i].blocked ? beans++ : NULL;

		/* It may have got the monitor just as it was asked about. */
		if (bean && bean->lock_owner > 0 && bean->lock_owner != graph->threads.items[i].id)
			edges[i] = (struct edge){bean->lock_owner, bean->blocked_count + bean->waited_count, true, NULL,
			                         bean->lock};
	}
}

/* Of all threads, or of those that `only` marks. */
static struct edge *look(struct graph *graph, const size_t *only)
{
	struct edge *edges = arena_array(&graph->invocation->arena, graph->threads.count, sizeof(*edges));
	size_t blocked = 0;
	size_t waiting = 0;

	for (size_t i = 0; edges && i < graph->threads.count; i++) {
		if (!only || only[i])
			edges[i] = read_edge(graph, graph->threads.items[i].ref);
		blocked += edges[i].blocked;
		waiting += edges[i].blocked || edges[i].owner;
	}
	if (blocked && waiting > 1)
		read_monitor_edges(graph, edges, blocked);
	return edges;
}

/* The index of the thread that this one waits for, or the number of threads. */
static size_t follow(const struct graph *graph, const struct edge *edges, size_t from)
{
	const struct thread_entry *owner = thread_list_find(&graph->threads, edges[from].owner);

	return owner ? (size_t)(owner - graph->threads.items) : graph->threads.count;
}

/* For each thread of a cycle, one more than the index of the cycle's first thread. NULL if there is no cycle. */
static size_t *find_cycles(struct graph *graph, const struct edge *edges)
{
	size_t count = graph->threads.count;
	size_t *walks = arena_array(&graph->invocation->arena, count, sizeof(*walks));
	size_t *cycles = arena_array(&graph->invocation->arena, count, sizeof(*cycles));
	bool any = false;

	for (size_t start = 0; walks && cycles && start < count; start++) {
		size_t at = start;

		for (; at < count && !walks[at]; at = follow(graph, edges, at))
			walks[at] = start + 1;
		if (at == count || walks[at] != start + 1)
			continue;
		size_t first = at;

		for (size_t member = follow(graph, edges, at); member != at; member = follow(graph, edges, member))
			first = member < first ? member : first;
		for (; !cycles[at]; at = follow(graph, edges, at))
			cycles[at] = first + 1;
		any = true;
	}
	return any ? cycles : NULL;
}

static struct value name_blocker(struct graph *graph, jobject blocker, struct arena *arena)
{
	JNIEnv *jni = graph->invocation->jni;
	const char *name = classes_name(arena, (*jni)->GetObjectClass(jni, blocker));
	jint hash = 0;

	(*vm.jvmti)->GetObjectHashCode(vm.jvmti, blocker, &hash);
	return thread_lock_name(arena, value_string(name ? classes_java_name(arena, name) : NULL), hash);
}

static void report(struct graph *graph, const struct thread_entry *thread, const struct edge *edge, int64_t first_id)
{
	struct invocation *invocation = graph->invocation;
	struct answer *answer = invocation->answer;
	struct thread_facts facts;

	if (thread_read(invocation->jni, thread->ref, &answer->arena, &facts) == JVMTI_ERROR_NONE)
		answer_set(answer, "name", facts.name);
	answer_token(answer, "cycle", token_of_thread(invocation->jvm, (uint64_t)first_id));
	answer_token(answer, "waits_for", token_of_thread(invocation->jvm, (uint64_t)edge->owner));
	answer_text(answer, "via", edge->blocked ? "monitor" : "lock");
	answer_set(answer, "lock", edge->blocked ? edge->lock : name_blocker(graph, edge->blocker, &answer->arena));
	answer_set(answer, "frames", frames_of_thread(&invocation->frames, thread->ref, &answer->arena));
	answer_row(answer, token_of_thread(invocation->jvm, (uint64_t)thread->id));
}

static void search(struct graph *graph)
{
	const struct edge *first = look(graph, NULL);
	const size_t *suspects = first ? find_cycles(graph, first) : NULL;
	struct edge *second = suspects ? look(graph, suspects) : NULL;

	if (!second)
		return;
	for (size_t i = 0; i < graph->threads.count; i++)
		if (second[i].owner != first[i].owner || second[i].progress != first[i].progress ||
		    second[i].blocked != first[i].blocked)
			second[i].owner = 0;
	const size_t *cycles = find_cycles(graph, second);

	for (size_t i = 0; cycles && i < graph->threads.count; i++)
		if (cycles[i])
			report(graph, &graph->threads.items[i], &second[i], graph->threads.items[cycles[i] - 1].id);
}

void jvm_find_deadlocks(struct invocation *invocation, const struct subject *jvm, size_t count)
{
	struct graph graph = {invocation};
	jvmtiError error = thread_list_read(invocation->jni, &invocation->arena, &graph.threads);

	(void)count;
	if (!error)
		search(&graph);
	if (!error && invocation->arena.failed)
		error = JVMTI_ERROR_OUT_OF_MEMORY;
	if (error)
		invocation_end_row(invocation, jvm,
		                   invocation_fail_jvmti(invocation, error, "cannot look for deadlocks"));
	else if (graph.partial)
		answer_fail(invocation->answer, jvm->token, STATUS_UNSUPPORTED,
		            "threads blocked on monitors were not examined: %s; `omis threads` shows where they wait",
		            graph.reason.text);
}
