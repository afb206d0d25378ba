#include "jvmlm/probes/transform.h"

#include <string.h>

#include "jvmlm/events/traps.h"
#include "jvmlm/heap/objects.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/callees.h"
#include "jvmlm/probes/exchange.h"
#include "jvmlm/probes/hook.h"
#include "jvmlm/probes/versions.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/heap.h"
#include "protocol/base/text.h"

enum {
	ACCESS_NO_CODE = 0x100 | 0x400 /* native or abstract */
};

static _Thread_local const struct audience *listener;

struct transformation {
	struct arena arena;
	struct class_facts class;
	bool is_loading;
	/* Of the latest refusal: */
	const struct probe_site *method;
	const char *reason;
};

void transform_listen(const struct audience *audience)
{
	listener = audience;
}

struct token transform_subject(const struct class_facts *class, const struct probe_site *method, struct arena *arena)
{
	return token_of_name(arena, method ? KIND_METHOD : KIND_CLASS, connection_jvm(),
	                     method ? method->token_name : class->name);
}

static void tell_trap(struct trap *trap, void *data)
{
	struct transformation *work = data;

	if (trap->hooked &&
	    (work->method ? sites_cover(work->method, &trap->call) : sites_cover_class(&work->class, &trap->call)))
		trap_notify(trap, transform_subject(&work->class, work->method, &work->arena), STATUS_UNSUPPORTED,
		            arena_printf(&work->arena, "it cannot be probed: %s", work->reason), false);
}

static void refuse(struct transformation *work, const struct probe_site *method, const char *reason)
{
	work->method = method;
	work->reason = reason;
	if (work->is_loading)
		traps_each(NULL, tell_trap, work);
	else if (listener && listener->refuse)
		listener->refuse(listener->data, &work->class, method, reason);
	work->method = NULL;
}

const char *transform_forbids(const char *name)
{
	static const char *const delicate[] = {"java/lang/Object",
	                                       "java/lang/Thread",
	                                       "java/lang/VirtualThread*",
	                                       "java/lang/ref/Reference",
	                                       "java/lang/invoke/*",
	                                       "jdk/internal/vm/*",
	                                       "java/omis/*"};

	for (size_t i = 0; i < COUNT_OF(delicate); i++)
		if (text_matches(delicate[i], name))
			return "the JVM relies on this class's code being as it is; probe its callers";
	return NULL;
}

const char *transform_excuses(const char *class_name, jint access)
{
	if (access & ACCESS_NO_CODE)
		return "it is native or abstract; probe its callers with method_has_called, or the classes that "
		       "implement it";
	if (strchr(class_name, '.') || strstr(class_name, "$$Lambda"))
		return "the JVM cannot change a lambda's or another hidden class; probe the lambda$ method of the "
		       "class that has it";
	return NULL;
}

static bool choose(void *data, const struct rewrite_method *method, struct rewrite_choice *choice)
{
	struct transformation *work = data;
	struct probe_site description = sites_describe(&work->class, method->name, method->descriptor, &work->arena);

	if (!(description.wants = sites_wanted_now(&description)))
		return false;
	const char *forbidden = transform_forbids(work->class.name);
	struct probe_site *site = forbidden ? NULL : sites_intern(&description);

	if (!site) {
		refuse(work, &description,
		       forbidden ? forbidden
		                 : "this JVM has had too many different probes; it takes more after a restart");
		return false;
	}
	site->is_placed = true;
	*choice = (struct rewrite_choice){site->id, site->wants & WANT_ENTRY, site->wants & WANT_EXIT,
	                                  site->wants & WANT_CALLS, site->wants & WANT_CAPTURES};
	return true;
}

static void on_refusal(void *work, uint32_t id, const char *reason)
{
	sites_at(id)->is_placed = false;
	refuse(work, sites_at(id), reason);
}

static uint32_t number_callee(void *work, const char *class_name, const char *name)
{
	(void)work;
	return callees_number(class_name, name);
}

static const char *judge_loader(JNIEnv *jni, jobject loader)
{
	if (loader && heap_is_nearly_full(jni))
		return "the heap is nearly full, so the agent runs no Java code";
	return hook_is_visible(jni, loader) ? NULL : "its class loader does not give it the class " HOOK_CLASS;
}

/* `out` stays empty unless it gets a probe. */
static void probe(JNIEnv *jni, struct transformation *work, jobject loader, struct value bytes, struct buffer *out)
{
	struct rewriter rewriter = {choose, on_refusal, number_callee, work, true};

	if (!work->is_loading)
		sites_unplace(&work->class);
	if (!sites_want_class(&work->class))
		return;
	const char *refusal = rewrite_class((const uint8_t *)bytes.text, bytes.length, &rewriter, out);

	if (refusal || (out->length && (refusal = judge_loader(jni, loader)))) {
		buffer_free(out);
		sites_unplace(&work->class);
		refuse(work, NULL, refusal);
	}
}

void JNICALL transform_on_class(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                jobject domain, jint length, const unsigned char *bytes, jint *new_length,
                                unsigned char **new_bytes)
{
	struct transformation work = {ARENA(LIMIT_CLASS_BYTES), .is_loading = !redefined};
	struct value current = value_text(VALUE_BYTES, (const char *)bytes, (size_t)length);
	struct buffer exchanged = {0};
	struct buffer probed = {0};
	bool is_up = vm.runtime;

	(void)domain;
	/* A loader need not say which class it defines. */
	name = name ? name : rewrite_read_name(bytes, (size_t)length, &work.arena);
	name = name ? value_string_repaired(&work.arena, name, strlen(name)).text : NULL;
	if (!name || (is_up ? !vm_widen_frame(jni) : loader != NULL)) {
		arena_free(&work.arena);
		return;
	}
	work.class =
		(struct class_facts){name, classes_java_name(&work.arena, name), loader ? objects_number(loader) : 0};
	if (work.is_loading)
		exchange_announce(is_up ? jni : NULL, &work.class, NULL);
	versions_get(&work.class, &exchanged);
	if (exchanged.length)
		current = value_text(VALUE_BYTES, exchanged.data, exchanged.length);
	if (redefined && listener && listener->bytes)
		buffer_add(listener->bytes, current.text, current.length);
	if (is_up)
		probe(jni, &work, loader, current, &probed);
	const struct buffer *result = probed.length ? &probed : &exchanged;

	if (result->length && (*jvmti)->Allocate(jvmti, (jlong)result->length, new_bytes) == JVMTI_ERROR_NONE) {
		memcpy(*new_bytes, result->data, result->length);
		*new_length = (jint)result->length;
	}
	buffer_free(&probed);
	buffer_free(&exchanged);
	arena_free(&work.arena);
}
