#include "jvmlm/debug/watches.h"

#include <pthread.h>
#include <string.h>

#include "jvmlm/debug/option.h"
#include "jvmlm/events/cover.h"
#include "jvmlm/events/gate.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/paths.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"

#define EVENT "field_has_been_modified"

struct watch {
	struct watch *next;
	jweak class;
	jfieldID id;
	char name[];
};

/* Workers hold it across calls into the JVM. Only they remove from the list. */
static pthread_mutex_t turning = PTHREAD_MUTEX_INITIALIZER;
static bool is_on;
static _Atomic(struct watch *) watches;
static atomic_uint watch_count;

static void keep(struct watch *watch)
{
	for (watch->next = watches; !atomic_compare_exchange_weak(&watches, &watch->next, watch);)
		continue;
}

static bool watch_field(JNIEnv *jni, const struct field *field)
{
	jvmtiEnv *jvmti = option_environment();
	struct watch *watch =
		watch_count < LIMIT_WATCHED_FIELDS ? malloc(sizeof(*watch) + strlen(field->name) + 1) : NULL;
	jvmtiError error =
		watch ? (*jvmti)->SetFieldModificationWatch(jvmti, field->class, field->id) : JVMTI_ERROR_OUT_OF_MEMORY;

	if (error) {
		free(watch);
		return error == JVMTI_ERROR_DUPLICATE;
	}
	*watch = (struct watch){NULL, (*jni)->NewWeakGlobalRef(jni, field->class), field->id};
	memcpy(watch->name, field->name, strlen(field->name) + 1);
	watch_count++;
	keep(watch);
	return true;
}

/* One trap's look at classes. */
struct search {
	JNIEnv *jni;
	struct arena *arena;
	jclass class;
	struct class_facts facts;
	size_t watched, refused;
	const char *others; /* the fields of the first class that it covers */
};

static void search_class(struct search *search, const struct call *trap)
{
	if (!cover_any_class(&trap->targets, &search->facts))
		return;
	struct field_list fields = fields_of(search->jni, search->class, search->arena);
	struct buffer others = {0};

	for (const struct field *field = fields.items;
	     field && field < fields.items + fields.count && field->class == search->class; field++) {
		if (!text_matches(call_argument(trap, 1).text, field->name))
			buffer_printf(&others, "%s%s", others.length ? ", " : "", field->name);
		else if (watch_field(search->jni, field))
			search->watched++;
		else
			search->refused++;
	}
	if (!search->others && others.length)
		search->others =
			arena_printf(search->arena, "%s declares %s", search->facts.java_name, buffer_string(&others));
	buffer_free(&others);
}

static void turn(bool on)
{
	if (on != is_on && !option_turn(JVMTI_EVENT_FIELD_MODIFICATION, NULL, on))
		option_turn(JVMTI_EVENT_CLASS_PREPARE, NULL, is_on = on);
}

static void await_match(struct trap *trap, void *call)
{
	trap->is_unmatched = trap->is_unmatched || trap->call.request == ((const struct call *)call)->request;
}

static enum status place(struct invocation *invocation, struct search *search)
{
	const struct call *trap = invocation->call;
	struct class_index *classes = &invocation->classes;

	turn(true);
	if (!is_on)
		return invocation_fail(
			invocation, STATUS_UNSUPPORTED,
			"another agent, such as JDWP, has the sole right to watch fields; use that debugger");
	jvmtiError error = classes_read(classes);

	for (size_t i = 0; !error && i < classes->count; i++) {
		search->class = classes->items[i].ref;
		search->facts = classes_facts(search->jni, search->class, search->arena);
		search_class(search, trap);
	}
	if (error)
		return invocation_fail_jvmti(invocation, error, "cannot list the classes");
	if (search->refused)
		return invocation_fail(invocation, STATUS_FAILED, "a JVM may have %d watched fields; name fewer",
		                       LIMIT_WATCHED_FIELDS);
	if (!search->watched && search->others)
		return invocation_fail(invocation, STATUS_FAILED, "there is no field %.80s; %.300s",
		                       call_argument(trap, 1).text, search->others);
	if (!search->watched)
		traps_each(EVENT, await_match, (void *)trap);
	return STATUS_OK;
}

bool watches_place(struct invocation *invocation)
{
	struct search search = {invocation->jni, &invocation->arena};

	pthread_mutex_lock(&turning);
	enum status status = place(invocation, &search);

	pthread_mutex_unlock(&turning);
	if (status != STATUS_OK) {
		traps_remove(invocation->call->request);
		invocation_end_row(invocation, &(struct subject){token_of_jvm(invocation->jvm)}, status);
	}
	watches_tidy(invocation->jni);
	return status == STATUS_OK && search.watched;
}

struct write {
	struct class_facts facts;
	struct field field;
	jobject object;
	jvalue value;
	jmethodID method;
	jlocation location;
	char type;
	bool is_wanted;
};

static bool takes(const struct trap *trap, const struct write *write)
{
	return happening_glob_takes(trap, write->field.name) && cover_any_class(&trap->call.targets, &write->facts);
}

static void ask(struct trap *trap, void *data)
{
	struct write *write = data;

	write->is_wanted |= takes(trap, write);
}

/* False once it is gone. */
static bool review(JNIEnv *jni, struct watch *watch)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	jvmtiEnv *jvmti = option_environment();
	jclass class = (*jni)->NewLocalRef(jni, watch->class);
	struct write write = {.field.name = watch->name};

	if (class) {
		write.facts = classes_facts(jni, class, &arena);
		traps_each(EVENT, ask, &write);
	}
	if (class && !write.is_wanted)
		(*jvmti)->ClearFieldModificationWatch(jvmti, class, watch->id);
	if (!write.is_wanted) {
		(*jni)->DeleteWeakGlobalRef(jni, watch->class);
		watch_count--;
		free(watch);
	}
	vm_drop(jni, class);
	arena_free(&arena);
	return write.is_wanted;
}

void watches_tidy(JNIEnv *jni)
{
	pthread_mutex_lock(&turning);
	for (struct watch *watch = atomic_exchange(&watches, NULL), *next; watch; watch = next) {
		next = watch->next;
		if (review(jni, watch))
			keep(watch);
	}
	if (is_on && !traps_watch(EVENT))
		turn(false);
	pthread_mutex_unlock(&turning);
}

static void offer_class(struct trap *trap, void *data)
{
	struct search search = *(const struct search *)data;

	search_class(&search, &trap->call);
	if (search.watched)
		trap_report_match(trap);
}

void JNICALL watches_on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);

	(void)jvmti, (void)thread;
	if (vm_widen_frame(jni))
		traps_each(EVENT, offer_class, &(struct search){jni, &arena, class, classes_facts(jni, class, &arena)});
	arena_free(&arena);
}

static bool admits(const struct happening *happening, struct trap *trap)
{
	return takes(trap, happening->data);
}

static void load(const struct happening *happening, const struct trap *trap, const struct reads *reads,
                 struct arena *arena, struct value *slots)
{
	const struct write *write = happening->data;
	JNIEnv *jni = happening->thread->jni;
	const struct {
		const char *name;
		char type;
		jvalue value;
	} values[] = {{"value", *write->field.type, write->value},
	              {"old", *write->field.type, field_read(jni, write->object, &write->field)},
	              {"this", 'L', {.l = write->object}}};

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		unsigned slot = FIELD_OWN + (unsigned)service_column_index(trap->call.service, values[i].name);
		struct snapshot snapshot = {jni, connection_jvm(), arena, .in_event = true,
		                            reads == &trap->site.tested};

		if (reads->fields & FIELD_BIT(slot))
			slots[slot] = paths_read(&snapshot, reads, values[i].name, values[i].type, values[i].value);
	}
}

static jvalue widen(char type, jvalue value)
{
	return type == 'F'   ? (jvalue){.d = value.f}
	       : type == 'Z' ? (jvalue){.j = value.z}
	       : type == 'B' ? (jvalue){.j = value.b}
	       : type == 'C' ? (jvalue){.j = value.c}
	       : type == 'S' ? (jvalue){.j = value.s}
	       : type == 'I' ? (jvalue){.j = value.i}
	                     : value;
}

static void report(struct happening *happening, const struct thread_facts *facts, void *data)
{
	struct arena *arena = &happening->arena;
	struct write *write = data;
	char *name = NULL;
	char *type = NULL;

	(void)facts;
	(*vm.jvmti)->GetFieldName(vm.jvmti, write->field.class, write->field.id, &name, &type, NULL);
	write->field.name = vm_take_string(arena, name).text;
	write->field.type = vm_take_string(arena, type).text;
	write->field.access = write->object ? 0 : ACCESS_STATIC;
	/* The JVM tells of a write through null too, as if to the static field at that offset. */
	if (!write->field.name || !write->field.type ||
	    field_is_reference(&write->field) != (write->type == 'L' || write->type == '[')) {
		arena_free(arena);
		return;
	}
	write->facts = classes_facts(happening->thread->jni, write->field.class, arena);
	happening_add_token(happening, "class", token_of_name(arena, KIND_CLASS, connection_jvm(), write->facts.name));
	happening_add(happening, "name", value_string(write->field.name));
	option_add_place(happening, write->method, write->location);
	happening->admits = admits;
	happening->load = load;
	happening->data = write;
	happening_fire(happening);
}

// NOLINTNEXTLINE(readability-function-size): JVMTI gives this many
void JNICALL watches_on_write(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method, jlocation location,
                              jclass class, jobject object, jfieldID field, char type, jvalue value)
{
	struct write write = {.field = {field, class}, object, widen(type, value), method, location, type};

	(void)jvmti;
	gate_pass(EVENT, jni, thread, true, report, &write);
}
