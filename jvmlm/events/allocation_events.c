/* Allocations, as the JVM samples them. It has one sampler, which only one agent at a time may hold. */
#include "jvmlm/events/gate.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/profile/dice.h"
#include "jvmlm/profile/sampler.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/work/workers.h"
#include "protocol/data/typename.h"

#define EVENT "object_has_been_allocated"

enum {
	FIRST_WITH_SAMPLER = 11 /* JDK */
};

static atomic_int_least64_t sampled_interval = -1; /* while the sampler is held */

struct allocation {
	jclass class;
	int64_t size;
	struct class_facts facts;
};

static int64_t interval_of(const struct trap *trap)
{
	struct value interval = call_argument(&trap->call, 1);

	return interval.type == VALUE_NULL   ? (int64_t)ALLOCATION_INTERVAL_DEFAULT
	       : interval.number < INT32_MAX ? interval.number
	                                     : INT32_MAX;
}

/* That an object is sampled: 1 - exp(-x), by the start of the series, since the agent has no libm. */
static double chance(int64_t size, int64_t interval)
{
	double x = interval > 0 ? (double)size / (double)interval : 0;
	double rise = x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5))));

	return x > 0 ? rise / (1 + rise) : 1;
}

/* A trap with a longer interval than the JVM's takes its share of the samples. */
static bool admits(const struct happening *happening, struct trap *trap)
{
	const struct allocation *allocation = happening->data;

	return dice_roll() * chance(allocation->size, sampled_interval) < chance(allocation->size, interval_of(trap)) &&
	       cover_any_class(&trap->call.targets, &allocation->facts);
}

static void load(const struct happening *happening, const struct trap *trap, const struct reads *reads,
                 struct arena *arena, struct value *slots)
{
	int64_t size = ((const struct allocation *)happening->data)->size;

	(void)reads, (void)arena;
	slots[FIELD_OWN + service_column_index(trap->call.service, "weight")] =
		value_number(VALUE_SIZE, (int64_t)((double)size / chance(size, interval_of(trap))));
}

static void report(struct happening *happening, const struct thread_facts *facts, void *data)
{
	struct allocation *allocation = data;

	(void)facts;
	allocation->facts = classes_facts(happening->thread->jni, allocation->class, &happening->arena);
	allocation->facts.java_name = typename_for_people(&happening->arena, allocation->facts.java_name);
	happening->admits = admits;
	happening->load = load;
	happening->data = allocation;
	class_events_add_fields(happening, &allocation->facts);
	happening_add_number(happening, "size", VALUE_SIZE, allocation->size);
	happening_fire(happening);
}

void JNICALL allocation_events_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class,
                                      jlong size)
{
	(void)jvmti, (void)object;
	if (workers_own(jni))
		return;
	sampler_note_allocation(class, (int64_t)((double)size / chance(size, sampled_interval)));
	if (traps_watch(EVENT))
		gate_pass(EVENT, jni, thread, true, report, &(struct allocation){class, size});
}

static void find_shortest(struct trap *trap, void *data)
{
	int64_t *shortest = data;

	if (*shortest < 0 || interval_of(trap) < *shortest)
		*shortest = interval_of(trap);
}

bool allocation_events_adjust(struct problem *problem)
{
	static const jvmtiCapabilities sampler = {.can_generate_sampled_object_alloc_events = 1};
	jvmtiEnv *jvmti = vm.jvmti;
	int64_t shortest = sampler_interval(PROFILE_ALLOC);

	shortest = shortest ? shortest : -1;
	traps_each(EVENT, find_shortest, &shortest);
	if (shortest == sampled_interval)
		return true;
	if (vm.release < FIRST_WITH_SAMPLER)
		return problem_set(problem,
		                   "JDK %d does not sample allocations, which came with JDK 11; `omis heap --growth` "
		                   "shows what is kept",
		                   vm.release);
	if (sampled_interval < 0 && (*jvmti)->AddCapabilities(jvmti, &sampler) != JVMTI_ERROR_NONE)
		return problem_set(problem, "another agent, such as a profiler, holds the JVM's one sampler of "
		                            "allocations; stop that first");
	if (shortest >= 0)
		(*jvmti)->SetHeapSamplingInterval(jvmti, (jint)shortest);
	(*jvmti)->SetEventNotificationMode(jvmti, shortest < 0 ? JVMTI_DISABLE : JVMTI_ENABLE,
	                                   JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
	if (shortest < 0)
		(*jvmti)->RelinquishCapabilities(jvmti, &sampler);
	sampled_interval = shortest;
	return true;
}
