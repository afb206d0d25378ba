#include "jvmlm/profile/scout.h"

#include <pthread.h>

#include "jvmlm/java/java.h"
#include "jvmlm/probes/retransform.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/layout.h"
#include "protocol/base/containers.h"

enum {
	HOT_SHARE = 100,    /* a class is hot with one sample in so many */
	HOT_SAMPLES = 2,    /* at least, since a thread that only wakes can take one by chance */
	STEADY_SAMPLES = 4, /* of one thread, before what they have in common counts as a running call */
	CLASSES_MOST = 64,  /* in one pause */
	LEAVES = 3,         /* frames of a sample that are kept, since a lambda's class cannot be retransformed */
};

/* What all samples of a thread have had, from its outermost frame. */
struct trunk {
	UT_hash_handle hh;
	pid_t thread;
	int samples;
	jint count;
	jmethodID methods[];
};

struct scout {
	struct arena arena;
	struct trunk *trunks;
	jmethodID (*leaves)[LEAVES];
	size_t count;
};

struct candidate {
	jclass class;
	size_t samples;
};

struct sound_class {
	UT_hash_handle hh;
	char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for these three */
static struct sound_class *sound_classes;
static bool is_known;
static bool is_needed;

bool scout_is_needed(void)
{
	bool *flag = layout_flag("DebugNonSafepoints");

	pthread_mutex_lock(&lock);
	if (!is_known)
		is_needed = !flag || !*flag;
	is_known = true;
	if (flag)
		*flag = true;
	bool needs = is_needed;

	pthread_mutex_unlock(&lock);
	return needs;
}

bool scout_doubts(const char *java_name)
{
	struct sound_class *class;

	pthread_mutex_lock(&lock);
	HASH_FIND_STR(sound_classes, java_name, class);
	bool doubts = is_needed && !class && !strchr(java_name, '/');

	pthread_mutex_unlock(&lock);
	return doubts;
}

static void trust(const char *name)
{
	struct sound_class *class = scout_doubts(name) ? calloc(1, sizeof(*class) + strlen(name) + 1) : NULL;

	if (!class)
		return;
	memcpy(class->name, name, strlen(name) + 1);
	pthread_mutex_lock(&lock);
	if (HASH_COUNT(sound_classes) < LIMIT_RECOMPILED_CLASSES)
		HASH_ADD_KEYPTR(hh, sound_classes, class->name, strlen(name), class);
	pthread_mutex_unlock(&lock);
	if (!HASH_ADDED(class))
		free(class);
}

struct scout *scout_new(void)
{
	struct scout *scout = malloc(sizeof(*scout));

	if (scout)
		*scout = (struct scout){ARENA(LIMIT_PROFILE_MEMORY)};
	return scout;
}

void scout_free(struct scout *scout)
{
	if (!scout)
		return;
	HASH_CLEAR(hh, scout->trunks);
	arena_free(&scout->arena);
	free(scout);
}

static void narrow_trunk(struct scout *scout, const struct stack_sample *sample)
{
	struct trunk *trunk;
	jint same = 0;

	HASH_FIND_INT(scout->trunks, &sample->thread, trunk);
	if (!trunk) {
		if (!(trunk = arena_alloc(&scout->arena, sizeof(*trunk) + (size_t)sample->count * sizeof(jmethodID))))
			return;
		trunk->thread = sample->thread;
		for (; trunk->count < sample->count; trunk->count++)
			trunk->methods[trunk->count] = sample->frames[sample->count - 1 - trunk->count].method;
		HASH_ADD_INT(scout->trunks, thread, trunk);
	}
	while (same < trunk->count && same < sample->count &&
	       trunk->methods[same] == sample->frames[sample->count - 1 - same].method)
		same++;
	trunk->count = same;
	trunk->samples++;
}

/* A native method is called from a safepoint, so its callers are known exactly. */
void scout_take(struct scout *scout, const struct stack_sample *sample)
{
	if (!sample->count)
		return;
	narrow_trunk(scout, sample);
	void *leaves = arena_grow(&scout->arena, scout->leaves, scout->count, sizeof(*scout->leaves));

	if (!leaves)
		return;
	scout->leaves = leaves;
	for (jint i = 0; i < LEAVES; i++)
		scout->leaves[scout->count][i] =
			i < sample->count && sample->frames->location >= 0 ? sample->frames[i].method : NULL;
	scout->count++;
}

static jclass class_of(jmethodID method)
{
	jclass class = NULL;

	return method && (*vm.jvmti)->GetMethodDeclaringClass(vm.jvmti, method, &class) == JVMTI_ERROR_NONE ? class
	                                                                                                    : NULL;
}

static const char *name_of(struct scout *scout, jclass class)
{
	const char *name = classes_name(&scout->arena, class);

	return classes_java_name(&scout->arena, name ? name : "");
}

static bool is_running(const struct scout *scout, JNIEnv *jni, jclass class)
{
	bool found = false;

	for (const struct trunk *trunk = scout->trunks; trunk; trunk = trunk->hh.next) {
		for (jint i = 0; !found && trunk->samples >= STEADY_SAMPLES && i < trunk->count; i++) {
			jclass other = class_of(trunk->methods[i]);

			found = other && (*jni)->IsSameObject(jni, other, class);
			vm_drop(jni, other);
		}
	}
	return found;
}

/* Any method of a compiled one will do: the JVM discards the code into which it was inlined. */
static jclass changeable_class(struct scout *scout, JNIEnv *jni, const jmethodID *leaves)
{
	for (size_t i = 0; i < LEAVES; i++) {
		jclass class = class_of(leaves[i]);
		const char *name = class ? name_of(scout, class) : NULL;

		if (name && !strchr(name, '/') && strcmp(name, "java.lang.Object") != 0)
			return class;
		vm_drop(jni, class);
	}
	return NULL;
}

static struct candidate *count_classes(struct scout *scout, JNIEnv *jni, size_t *count)
{
	struct candidate *candidates = arena_array(&scout->arena, scout->count, sizeof(*candidates));

	for (size_t i = 0; candidates && i < scout->count; i++) {
		jclass class = changeable_class(scout, jni, scout->leaves[i]);
		size_t at = 0;

		while (class && at < *count && !(*jni)->IsSameObject(jni, candidates[at].class, class))
			at++;
		if (class && at == *count)
			candidates[(*count)++].class = class;
		else
			vm_drop(jni, class);
		candidates[at].samples += class != NULL;
	}
	return candidates;
}

static size_t choose(struct scout *scout, JNIEnv *jni, bool is_forced, jclass chosen[CLASSES_MOST])
{
	size_t count = 0;
	const struct candidate *candidates = count_classes(scout, jni, &count);
	size_t taken = 0;

	for (const struct candidate *at = candidates; at < candidates + count && taken < CLASSES_MOST; at++) {
		jboolean can_change = false;

		(*vm.jvmti)->IsModifiableClass(vm.jvmti, at->class, &can_change);
		if (can_change && at->samples >= HOT_SAMPLES && at->samples * HOT_SHARE >= scout->count &&
		    scout_doubts(name_of(scout, at->class)) && (is_forced || !is_running(scout, jni, at->class)))
			chosen[taken++] = at->class;
	}
	return taken;
}

/*
 * Until JDK 23, a JVM that began with no agent does not know what its code has inlined. At its first retransformation,
 * of any class, it discards all code, and compiles running loops again too.
 */
static bool discards_all(JNIEnv *jni)
{
	const bool *records = layout_flag("AlwaysRecordEvolDependencies");
	jfieldID redefined =
		(*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, vm.string_class), "classRedefinedCount", "I");
	jclass *classes = NULL;
	jint count = 0;
	bool is_first = true;

	if (vm_failed(jni) || (records && *records) || !vm.counters.bytes ||
	    perfdata_text_has(&vm.counters, "java.rt.vmArgs", "-agent") ||
	    perfdata_text_has(&vm.counters, "java.rt.vmArgs", "-javaagent") ||
	    (*vm.jvmti)->GetLoadedClasses(vm.jvmti, &count, &classes) != JVMTI_ERROR_NONE)
		return false;
	for (jint i = 0; i < count; i++) {
		is_first &= !(*jni)->GetIntField(jni, classes[i], redefined);
		vm_drop(jni, classes[i]);
	}
	vm_free(classes);
	return is_first;
}

enum recompiled scout_recompile(struct scout *scout, JNIEnv *jni, bool is_forced, struct problem *problem)
{
	jclass chosen[CLASSES_MOST];

	if (!layout_flag("DebugNonSafepoints")) {
		problem_write(problem, "this JVM does not show its flags");
		return RECOMPILED_REFUSED;
	}
	retransform_lock();
	bool is_all = scout->count && discards_all(jni) && (*chosen = vm_boot_class(jni, "java/lang/Cloneable"));
	size_t count = is_all ? 1 : choose(scout, jni, is_forced, chosen);
	bool is_done = !count || (java_is_safe(jni, JAVA_OTHER, problem) && retransform_open(problem) &&
	                          (retransform_classes(chosen, count) == JVMTI_ERROR_NONE ||
	                           problem_set(problem, "the JVM refused to retransform its classes")));

	retransform_rest();
	retransform_unlock();
	if (!is_done)
		return RECOMPILED_REFUSED;
	for (size_t i = 0; i < count; i++)
		trust(name_of(scout, chosen[i]));
	pthread_mutex_lock(&lock);
	is_needed &= !is_all;
	pthread_mutex_unlock(&lock);
	return is_all ? RECOMPILED_ALL : count ? RECOMPILED_HOT : RECOMPILED_NOTHING;
}
