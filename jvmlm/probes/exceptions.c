/* An exception is seen when it is made, since JVMTI's own event makes every throw a hundred times slower. */
#include <string.h>

#include "jvmlm/events/gate.h"
#include "jvmlm/heap/snapshot.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/duties.h"
#include "jvmlm/vm/classes.h"

struct made {
	jthrowable exception;
	const char *class_name;
};

/* A plain name is taken as `catch` takes it: with its subclasses, and with or without its package. */
static bool admits(const struct happening *happening, struct trap *trap)
{
	const struct made *made = happening->data;
	const char *wanted = call_argument(&trap->call, 1).text;
	JNIEnv *jni = happening->thread->jni;
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	bool takes = happening_glob_takes(trap, made->class_name);

	for (jclass class = takes || strpbrk(wanted, "*?[") ? NULL : (*jni)->GetObjectClass(jni, made->exception);
	     class && !takes; class = (*jni)->GetSuperclass(jni, class)) {
		const char *own = classes_name(&arena, class);
		const char *name = own ? classes_java_name(&arena, own) : "";
		const char *end = name + strlen(name) - (strlen(wanted) < strlen(name) ? strlen(wanted) : strlen(name));

		takes = strcmp(end, wanted) == 0 && (end == name || end[-1] == '.' || end[-1] == '$');
	}
	arena_free(&arena);
	return takes;
}

static bool is_constructor_of(const struct value *frame, const char *class_name)
{
	const struct value *class = value_field(frame, "class");
	const struct value *method = value_field(frame, "method");

	return class->text && method->text && strcmp(method->text, "<init>") == 0 &&
	       (!class_name || strcmp(class->text, class_name) == 0);
}

/* So that it begins where the exception's own stack trace does. */
static struct value without_constructors(struct value stack, const char *class_name)
{
	size_t skipped = 0;

	for (size_t i = 0; i < value_item_count(&stack) && is_constructor_of(&stack.items[i], NULL); i++)
		if (is_constructor_of(&stack.items[i], class_name))
			skipped = i + 1;
	return skipped ? value_list(stack.items + skipped, stack.length - skipped) : stack;
}

static void load(const struct happening *happening, const struct trap *trap, const struct reads *reads,
                 struct arena *arena, struct value *slots)
{
	const struct made *made = happening->data;
	JNIEnv *jni = happening->thread->jni;
	struct snapshot snapshot = {jni, connection_jvm(), arena, .in_event = true};
	int message = FIELD_OWN + service_column_index(trap->call.service, "message");

	if (reads->fields & FIELD_BIT(FIELD_STACK))
		slots[FIELD_STACK] = without_constructors(slots[FIELD_STACK], made->class_name);
	if (reads->fields & FIELD_BIT(message))
		slots[message] = snapshot_object(
			&snapshot, fields_inherited(jni, made->exception, "Ljava/lang/Throwable;", "detailMessage"), 0);
}

static void report(struct happening *happening, const struct thread_facts *facts, void *exception)
{
	struct made made = {exception, classes_name_of_object(happening->thread->jni, exception, &happening->arena)};

	(void)facts;
	happening->admits = admits;
	happening->load = load;
	happening->data = &made;
	happening_add(happening, "class", value_string(made.class_name));
	happening_fire(happening);
	happening->data = NULL;
}

void exceptions_take(const struct hit *hit)
{
	if (hit->kind == HOOK_RETURN && hit->objects && *hit->objects)
		gate_pass_here("exception_has_been_thrown", hit->jni, report, *hit->objects);
}
