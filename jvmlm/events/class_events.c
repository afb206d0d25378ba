/* Classes that come and go. JVMTI tells of no unloading, so a patrol looks for cleared weak references. */
#include <string.h>

#include "jvmlm/events/cover.h"
#include "jvmlm/events/gate.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/heap/objects.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/exchange.h"
#include "jvmlm/probes/retransform.h"
#include "jvmlm/vm/classes.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"

struct followed {
	struct followed *next;
	jweak ref;
	int64_t loader;
	char name[];
};

/* Application threads push onto `arrivals`, with no lock. Only a patrol or a switch takes from either list. */
static _Atomic(struct followed *) arrivals;
static struct followed *followed;
static atomic_bool watches_loads, watches_unloads;

/* An empty list takes any, and a JVM's token any of that JVM. */
static bool list_takes(struct value list, enum kind kind, int64_t number)
{
	struct token token;

	for (size_t i = 0; i < value_item_count(&list); i++)
		if (list.items[i].type == VALUE_TOKEN &&
		    token_parse(list.items[i].text, list.items[i].length, &token) && token.jvm == connection_jvm() &&
		    (token.kind == KIND_JVM || (token.kind == kind && (int64_t)token.number == number)))
			return true;
	return !value_item_count(&list);
}

static bool admits(const struct happening *happening, struct trap *trap)
{
	const struct class_facts *class = happening->data;

	return cover_any_class(&trap->call.targets, class) &&
	       list_takes(call_argument(&trap->call, 1), KIND_LOADER, class->loader) &&
	       (!happening->thread || list_takes(call_argument(&trap->call, 2), KIND_THREAD, happening->thread->id));
}

/* The short token, since to know whether another loader has the name would take a search of all classes. */
void class_events_add_fields(struct happening *happening, const struct class_facts *class)
{
	happening_add_token(happening, "class",
	                    token_of_name(&happening->arena, KIND_CLASS, connection_jvm(), class->name));
	happening_add(happening, "name", value_string(class->java_name));
	happening_add_token(happening, "loader",
	                    (struct token){class->loader < 0 ? KIND_NONE : KIND_LOADER,
	                                   .number = (uint64_t) class->loader, .jvm = connection_jvm()});
}

static void fire(struct happening *happening, const char *name, int64_t loader)
{
	struct class_facts facts = {name, classes_java_name(&happening->arena, name), loader};

	happening->admits = admits;
	happening->data = &facts;
	class_events_add_fields(happening, &facts);
	happening_fire(happening);
}

static void follow(JNIEnv *jni, jclass class, const char *name)
{
	int64_t loader = classes_loader_number(jni, class);
	/* Of the boot loader's classes, only hidden ones can go. */
	bool can_go = loader || strchr(name, '.') || strstr(name, "$$") || strstr(name, "LambdaForm$");
	struct followed *item = can_go ? malloc(sizeof(*item) + strlen(name) + 1) : NULL;

	if (!item)
		return;
	*item = (struct followed){arrivals, (*jni)->NewWeakGlobalRef(jni, class), loader};
	memcpy(item->name, name, strlen(name) + 1);
	if (vm_failed(jni) || !item->ref)
		free(item);
	else
		while (!atomic_compare_exchange_weak(&arrivals, &item->next, item))
			continue;
}

static void on_load(struct happening *happening, const struct thread_facts *facts, void *class)
{
	JNIEnv *jni = happening->thread->jni;
	const char *name = classes_name(&happening->arena, class);

	(void)facts;
	if (name && watches_unloads && !objects_mark(class, MARK_FOLLOWED, true))
		follow(jni, class, name);
	/* Before JDK 21 the event comes again for each loader that delegates to the defining one. */
	if (name && *name != '[' && watches_loads && !objects_mark(class, MARK_LOADED, true))
		fire(happening, name, classes_loader_number(jni, class));
	arena_free(&happening->arena);
}

void JNICALL class_events_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jvmti;
	gate_pass("class_loaded_class", jni, thread, true, on_load, class);
}

static void each_class(JNIEnv *jni, void (*visit)(JNIEnv *jni, const struct class_entry *class, void *data), void *data)
{
	struct arena arena = ARENA(LIMIT_AGENT_CALL_MEMORY);
	struct class_index index = {jni, &arena};

	if (!vm_push_frame(jni))
		return;
	classes_read(&index);
	for (size_t i = 0; i < index.count; i++)
		if (*index.items[i].name != '[')
			visit(jni, &index.items[i], data);
	vm_pop_frame(jni);
	arena_free(&arena);
}

static void replay(JNIEnv *jni, const struct class_entry *class, void *thread)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct class_facts facts = classes_facts(jni, class->ref, &arena);

	exchange_announce(jni, &facts, class->ref);
	arena_free(&arena);
	if (!watches_loads)
		return;
	objects_mark(class->ref, MARK_LOADED, false);
	class_events_load(vm.jvmti, jni, thread, class->ref);
}

void class_events_replay(JNIEnv *jni, jthread thread)
{
	if (watches_loads || retransform_is_open())
		each_class(jni, replay, thread);
}

static void mark_loaded(JNIEnv *jni, const struct class_entry *class, void *on)
{
	(void)jni;
	objects_mark(class->ref, MARK_LOADED, *(const bool *)on);
}

void class_events_watch_loads(JNIEnv *jni, bool on)
{
	watches_loads = false;
	each_class(jni, mark_loaded, &on);
	watches_loads = on;
}

static void mark_followed(JNIEnv *jni, const struct class_entry *class, void *on)
{
	if (!objects_mark(class->ref, MARK_FOLLOWED, *(const bool *)on) && *(const bool *)on)
		follow(jni, class->ref, class->name);
}

static void sweep(JNIEnv *jni, bool all)
{
	for (struct followed *item = atomic_exchange(&arrivals, NULL), *next; item; item = next) {
		next = item->next;
		LL_PREPEND(followed, item);
	}
	for (struct followed **place = &followed, *item; (item = *place);) {
		if (!all && !(*jni)->IsSameObject(jni, item->ref, NULL)) {
			place = &item->next;
			continue;
		}
		if (!all)
			fire(&HAPPENING("class_has_been_unloaded"), item->name, item->loader);
		*place = item->next;
		(*jni)->DeleteWeakGlobalRef(jni, item->ref);
		free(item);
	}
}

void class_events_watch_unloads(JNIEnv *jni, bool on)
{
	watches_unloads = on;
	each_class(jni, mark_followed, &on);
	if (!on)
		sweep(jni, true);
}

void class_events_check_unloads(JNIEnv *jni)
{
	static struct sweep_clock clock;

	if (sources_is_sweep_due(&clock))
		sweep(jni, false);
}
