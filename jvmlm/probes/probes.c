#include "jvmlm/probes/probes.h"

#include <string.h>

#include "jvmlm/events/traps.h"
#include "jvmlm/java/java.h"
#include "jvmlm/probes/captures.h"
#include "jvmlm/probes/hook.h"
#include "jvmlm/probes/matches.h"
#include "jvmlm/probes/retransform.h"
#include "jvmlm/probes/transform.h"
#include "jvmlm/work/resolve.h"
#include "jvmlm/work/workers.h"

static atomic_uint_least64_t removals_seen;

static void write_refusal(void *data, const struct class_facts *class, const struct probe_site *method,
                          const char *reason)
{
	struct invocation *invocation = data;

	if (!method || sites_cover(method, invocation->call))
		answer_fail(invocation->answer, transform_subject(class, method, &invocation->arena),
		            STATUS_UNSUPPORTED, "it cannot be probed: %s", reason);
}

static void retransform_one(struct invocation *invocation, jclass class, const struct class_facts *facts)
{
	jvmtiError error = retransform_classes(&class, 1);

	if (!error)
		return;
	sites_unplace(facts);
	invocation_fail_jvmti(invocation, error, "it keeps its code");
	write_refusal(invocation, facts, NULL,
	              retransform_explain(error) ? retransform_explain(error) : invocation->problem.text);
}

static void retransform(struct invocation *invocation, struct matches *matches)
{
	size_t kept = 0;

	for (size_t i = 0; i < matches->count; i++) {
		const char *refusal = transform_forbids(matches->facts[i].name);

		if (refusal) {
			write_refusal(invocation, &matches->facts[i], NULL, refusal);
		} else {
			matches->classes[kept] = matches->classes[i];
			matches->facts[kept++] = matches->facts[i];
		}
	}
	transform_listen(&(struct audience){write_refusal, .data = invocation});
	jvmtiError error = retransform_classes(matches->classes, kept);

	transform_listen(NULL);
	for (size_t i = 0; error && i < kept; i++)
		retransform_one(invocation, matches->classes[i], &matches->facts[i]);
}

static void hook_if_own(struct trap *trap, void *call)
{
	struct hooked *hooked = trap->call.request == ((const struct call *)call)->request
	                                ? arena_alloc(&trap->arena, sizeof(*hooked))
	                                : NULL;

	if (!hooked)
		return;
	hooked->trap = trap;
	trap->is_early = !vm.runtime;
	captures_plan(hooked);
	traps_hook(hooked);
}

static void hook_trap(const struct call *call)
{
	traps_each(call->service->name, hook_if_own, (void *)call);
}

static bool has_site(const struct call *trap)
{
	const struct probe_site *site;

	for (uint32_t id = 0; (site = sites_at(id)); id++)
		if (site->is_placed && sites_cover(site, trap))
			return true;
	return false;
}

static enum status place(struct invocation *invocation)
{
	struct matches matches;
	jvmtiError error = matches_find(invocation, &matches);

	if (!error && matches.methods > LIMIT_PROBED_METHODS)
		return invocation_fail(invocation, STATUS_FAILED,
		                       "%zu methods match, and one request may probe %d; narrow the pattern",
		                       matches.methods, LIMIT_PROBED_METHODS);
	/* Classes that load from here on are rewritten as they load. Any since the listing are found by a second. */
	if (!error)
		hook_trap(invocation->call);
	if (error || (error = matches_find(invocation, &matches)))
		return invocation_fail_jvmti(invocation, error, "cannot list the classes");
	/* What a pattern is meant for may not be loaded yet. */
	if (matches.passed_over && !matches.count && target_is_exact(invocation->call->targets.items))
		write_refusal(invocation, &(struct class_facts){matches.passed_over}, NULL, matches.why_passed_over);
	retransform(invocation, &matches);
	return STATUS_OK;
}

bool probes_place(struct invocation *invocation)
{
	const struct service *event = invocation->call->service;
	struct problem *problem = &invocation->problem;
	enum status status = STATUS_UNSUPPORTED;

	retransform_lock();
	if (service_is(event, SERVICE_LOADS) && retransform_open(problem)) {
		hook_trap(invocation->call);
		status = STATUS_OK;
	} else if (java_is_safe(invocation->jni, JAVA_OTHER, problem) && hook_define(invocation->jni, problem) &&
	           retransform_open(problem)) {
		status = place(invocation);
	}
	retransform_unlock();
	if (status == STATUS_OK)
		return event->object == KIND_METHOD ? has_site(invocation->call) : resolve_any_exists(invocation);
	traps_remove(invocation->call->request);
	workers_request_tidy();
	invocation_end_row(invocation, &(struct subject){token_of_jvm(invocation->jvm)}, status);
	return false;
}

/* No other thread can be retransforming yet. */
bool probes_place_early(const struct call *trap)
{
	struct problem ignored;

	if (!retransform_open(&ignored))
		return false;
	hook_trap(trap);
	return true;
}

static jclass find_class(struct class_index *classes, const struct class_facts *facts)
{
	for (size_t i = classes_first(classes, facts->name);
	     i < classes->count && strcmp(classes->items[i].name, facts->name) == 0; i++)
		if (classes_loader_number(classes->jni, classes->items[i].ref) == facts->loader)
			return classes->items[i].ref;
	return NULL;
}

/* False if it must be tried again. Until then, a probe that nobody wants only calls the hook. */
static bool restore(JNIEnv *jni, struct arena *arena)
{
	struct class_index classes = {jni, arena};
	struct problem ignored;
	struct probe_site *site;
	jclass *stale = NULL;
	size_t count = 0;

	for (uint32_t id = 0; (site = sites_at(id)); id++) {
		if (!site->is_placed || sites_wanted_now(site) == site->wants)
			continue;
		if (!java_is_safe(jni, JAVA_OTHER, &ignored) || classes_read(&classes) != JVMTI_ERROR_NONE ||
		    !(stale = arena_grow(arena, stale, count, sizeof(jclass))))
			break;
		stale[count] = find_class(&classes, &site->class);
		count += stale[count] != NULL;
		sites_unplace(&site->class);
	}
	if (stale && retransform_classes(stale, count) != JVMTI_ERROR_NONE)
		for (size_t i = 0; i < count; i++)
			retransform_classes(&stale[i], 1);
	return !site;
}

/* It never waits for a placing, which a suspended thread can hold up. The next patrol tries again. */
void probes_tidy(JNIEnv *jni)
{
	struct arena arena = ARENA(LIMIT_AGENT_CALL_MEMORY);
	uint64_t removals = traps_removals();

	if (!retransform_try_lock())
		return;
	if (probes_need_patrol() && restore(jni, &arena)) {
		removals_seen = removals;
		retransform_rest();
	}
	retransform_unlock();
	arena_free(&arena);
}

bool probes_need_patrol(void)
{
	return (retransform_is_open() || sites_at(0)) && removals_seen != traps_removals();
}
