/* An exception is seen when it is made, since JVMTI's own event makes every throw a hundred times slower. */
#include <string.h>

#include "jvmlm/events/gate.h"
#include "jvmlm/heap/snapshot.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/duties.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/thread.h"

enum {
	HOOK_FRAMES = 1,
	CONSTRUCTORS_MOST = 32,
};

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

static bool constructs(JNIEnv *jni, jmethodID method, jthrowable exception)
{
	jclass class = NULL;
	char *name = NULL;
	bool does = (*vm.jvmti)->GetMethodName(vm.jvmti, method, &name, NULL, NULL) == JVMTI_ERROR_NONE &&
	            strcmp(name, "<init>") == 0 &&
	            (*vm.jvmti)->GetMethodDeclaringClass(vm.jvmti, method, &class) == JVMTI_ERROR_NONE &&
	            (*jni)->IsInstanceOf(jni, exception, class);

	vm_free(name);
	vm_drop(jni, class);
	return does;
}

/* The frames under the hook that the exception's own stack trace leaves out. */
static jint count_constructors(const struct happening *happening)
{
	const struct made *made = happening->data;
	jvmtiFrameInfo frames[CONSTRUCTORS_MOST];
	jint taken = 0;
	jint count = 0;

	(*vm.jvmti)->GetStackTrace(vm.jvmti, happening->thread->ref, HOOK_FRAMES, CONSTRUCTORS_MOST, frames, &taken);
	while (count < taken && constructs(happening->thread->jni, frames[count].method, made->exception))
		count++;
	return count;
}

static struct value without_constructors(const struct happening *happening, struct value stack)
{
	size_t count = (size_t)count_constructors(happening);

	return count && count <= value_item_count(&stack) ? value_list(stack.items + count, stack.length - count)
	                                                  : stack;
}

static void hide_constructors(const struct happening *happening)
{
	thread_hidden_frames = HOOK_FRAMES + count_constructors(happening);
}

static void load(const struct happening *happening, const struct trap *trap, const struct reads *reads,
                 struct arena *arena, struct value *slots)
{
	const struct made *made = happening->data;
	JNIEnv *jni = happening->thread->jni;
	struct snapshot snapshot = {jni, connection_jvm(), arena, .in_event = true};
	int message = FIELD_OWN + service_column_index(trap->call.service, "message");

	if (reads->fields & FIELD_BIT(FIELD_STACK))
		slots[FIELD_STACK] = without_constructors(happening, slots[FIELD_STACK]);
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
	happening->expose = hide_constructors;
	happening->data = &made;
	happening_add(happening, "class", value_string(made.class_name));
	happening_fire(happening);
	happening->data = NULL;
	thread_hidden_frames = 0;
}

void exceptions_take(const struct hit *hit)
{
	if (hit->kind == HOOK_RETURN && hit->objects && *hit->objects)
		gate_pass_here("exception_has_been_thrown", hit->jni, report, *hit->objects);
}
