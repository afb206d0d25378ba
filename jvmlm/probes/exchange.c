#include "jvmlm/probes/exchange.h"

#include "jvmlm/events/gate.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/java/java.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/retransform.h"
#include "jvmlm/probes/transform.h"
#include "jvmlm/probes/versions.h"
#include "jvmlm/work/handlers.h"

#define EVENT "jvm_loaded_hook"

struct loading {
	const struct class_facts *class;
	jclass loaded;
};

static enum status refuse(jvmtiError error, struct problem *problem)
{
	char *name = NULL;

	(*vm.jvmti)->GetErrorName(vm.jvmti, error, &name);
	if (retransform_explain(error))
		problem_write(problem, "the class keeps its code: %s", retransform_explain(error));
	else
		problem_write(problem, "the class keeps its code: the JVM answered %s; try again",
		              name ? name : "with an error");
	vm_free(name);
	return error == JVMTI_ERROR_UNMODIFIABLE_CLASS ? STATUS_UNSUPPORTED : STATUS_FAILED;
}

/* With the lock. The table has the new bytes, and gets `old` back if the JVM refuses those. */
static enum status apply(JNIEnv *jni, jclass class, const struct class_facts *facts, struct buffer *old,
                         struct problem *problem)
{
	enum status status = STATUS_UNSUPPORTED;

	if (java_is_safe(jni, JAVA_OTHER, problem) && retransform_open(problem)) {
		jvmtiError error = retransform_classes(&class, 1);

		status = error ? refuse(error, problem) : STATUS_OK;
		if (error && old)
			versions_swap(facts, old);
		/* The transformer has taken note of probes that the JVM did not get. */
		if (error && old && sites_want_class(facts))
			retransform_classes(&class, 1);
	} else if (old) {
		versions_swap(facts, old);
	}
	retransform_rest();
	return status;
}

/* `class` is NULL while it loads. */
static enum status exchange(JNIEnv *jni, jclass class, const struct class_facts *facts, struct value bytes,
                            struct problem *problem)
{
	struct buffer old = {0};

	if (class)
		retransform_lock();
	enum status status = !versions_set(facts, bytes, &old, problem) ? STATUS_FAILED
	                     : class                                    ? apply(jni, class, facts, &old, problem)
	                                                                : STATUS_OK;

	if (class)
		retransform_unlock();
	buffer_free(&old);
	return status;
}

static struct class_facts facts_of(struct invocation *invocation, const struct subject *class)
{
	const char *name = classes_name(&invocation->answer->arena, class->ref);

	return (struct class_facts){name ? name : "", classes_java_name(&invocation->answer->arena, name ? name : ""),
	                            classes_loader_number(invocation->jni, class->ref)};
}

enum status class_exchange(struct invocation *invocation, const struct subject *class)
{
	struct class_facts facts = facts_of(invocation, class);

	answer_set(invocation->answer, "at_load", value_bool(false));
	return exchange(invocation->jni, class->ref, &facts, call_argument(invocation->call, 1), &invocation->problem);
}

enum status class_restore(struct invocation *invocation, const struct subject *class)
{
	struct class_facts facts = facts_of(invocation, class);
	struct buffer old = {0};

	retransform_lock();
	versions_swap(&facts, &old);
	answer_set(invocation->answer, "restored", value_bool(old.length));
	enum status status =
		old.length ? apply(invocation->jni, class->ref, &facts, &old, &invocation->problem) : STATUS_OK;

	retransform_unlock();
	buffer_free(&old);
	return status;
}

/* JVMTI gives a class file only to a transformer. */
enum status class_get_bytes(struct invocation *invocation, const struct subject *class)
{
	struct class_facts facts = facts_of(invocation, class);
	struct buffer bytes = {0};

	retransform_lock();
	transform_listen(&(struct audience){.bytes = &bytes});
	enum status status = apply(invocation->jni, class->ref, &facts, NULL, &invocation->problem);

	transform_listen(NULL);
	retransform_unlock();
	const char *copy = arena_copy(&invocation->answer->arena, bytes.data, bytes.length);

	answer_set(invocation->answer, "bytes",
	           copy && bytes.length ? value_text(VALUE_BYTES, copy, bytes.length) : VALUE_OF_NULL);
	answer_number(invocation->answer, "size", (int64_t)bytes.length);
	buffer_free(&bytes);
	return status;
}

static void act_on_class(const struct happening *happening, const struct call *call, struct answer *answer)
{
	const struct loading *loading = happening->data;
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct token token = token_of_name(&arena, KIND_CLASS, connection_jvm(), loading->class->name);
	struct problem problem;
	enum status status = exchange(happening->thread ? happening->thread->jni : NULL, loading->loaded,
	                              loading->class, call_argument(call, 1), &problem);

	answer_set(answer, "at_load", value_bool(!loading->loaded));
	if (status == STATUS_OK)
		answer_row(answer, token);
	else
		answer_fail(answer, token, status, "%s", problem.text);
	arena_free(&arena);
}

/* A trap that was set before the JVM was up has seen every class load. */
static bool admits(const struct happening *happening, struct trap *trap)
{
	const struct loading *loading = happening->data;

	return happening_glob_takes(trap, loading->class->java_name) && !(loading->loaded && trap->is_early);
}

static void report(struct happening *happening, const struct thread_facts *facts, void *data)
{
	const struct class_facts *class = ((const struct loading *)data)->class;

	(void)facts;
	happening->admits = admits;
	happening->act_on_class = act_on_class;
	happening->data = data;
	class_events_add_fields(happening, class);
	happening_fire(happening);
}

void exchange_announce(JNIEnv *jni, const struct class_facts *class, jclass loaded)
{
	struct loading loading = {class, loaded};

	if (!traps_watch(EVENT))
		return;
	if (jni)
		gate_pass_here(EVENT, jni, report, &loading);
	else
		report(&HAPPENING(EVENT), NULL, &loading);
}
