#include "jvmlm/vm/vm.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* HotSpot reserves nothing for a frame. The number only tells -Xcheck:jni how many references to expect. */
enum {
	FRAME_REFERENCES = 60000
};

struct vm vm;

bool vm_open(JavaVM *java)
{
	vm.java = java;
	return (*java)->GetEnv(java, (void **)&vm.jvmti, JVMTI_VERSION_1_2) == JNI_OK;
}

void vm_free(void *memory)
{
	if (memory)
		(*vm.jvmti)->Deallocate(vm.jvmti, memory);
}

struct value vm_take_string(struct arena *arena, char *text)
{
	struct value value = text ? value_string_repaired(arena, text, strlen(text)) : VALUE_OF_NULL;

	vm_free(text);
	return value;
}

bool vm_failed(JNIEnv *jni)
{
	if (!(*jni)->ExceptionCheck(jni))
		return false;
	(*jni)->ExceptionClear(jni);
	return true;
}

struct value vm_read_string(JNIEnv *jni, jstring string, struct arena *arena)
{
	const char *text = string ? (*jni)->GetStringUTFChars(jni, string, NULL) : NULL;

	if (vm_failed(jni) || !text)
		return VALUE_OF_NULL;
	struct value value = value_string_repaired(arena, text, strlen(text));

	(*jni)->ReleaseStringUTFChars(jni, string, text);
	return value;
}

bool vm_push_frame(JNIEnv *jni)
{
	if ((*jni)->PushLocalFrame(jni, FRAME_REFERENCES) == JNI_OK)
		return true;
	vm_failed(jni);
	return false;
}

void vm_pop_frame(JNIEnv *jni)
{
	(*jni)->PopLocalFrame(jni, NULL);
}

/* Only those that cost the application nothing, and that any number of agents may hold. */
static bool take_capabilities(void)
{
	jvmtiCapabilities offered = {0};

	if ((*vm.jvmti)->GetPotentialCapabilities(vm.jvmti, &offered) != JVMTI_ERROR_NONE)
		return false;
	jvmtiCapabilities wanted = {
		.can_get_bytecodes = offered.can_get_bytecodes,
		.can_get_constant_pool = offered.can_get_constant_pool,
		.can_get_line_numbers = offered.can_get_line_numbers,
		.can_get_source_file_name = offered.can_get_source_file_name,
		.can_get_thread_cpu_time = offered.can_get_thread_cpu_time,
		.can_generate_garbage_collection_events = offered.can_generate_garbage_collection_events,
		.can_tag_objects = offered.can_tag_objects,
	};

	return (*vm.jvmti)->AddCapabilities(vm.jvmti, &wanted) == JVMTI_ERROR_NONE;
}

/* FindClass would run the system class loader, which is the application's code. */
static bool find_boot_classes(jclass *thread, jclass *runtime)
{
	jclass *classes = NULL;
	jint count = 0;

	(*vm.jvmti)->GetClassLoaderClasses(vm.jvmti, NULL, &count, &classes);
	for (jint i = 0; classes && i < count; i++) {
		char *signature = NULL;

		(*vm.jvmti)->GetClassSignature(vm.jvmti, classes[i], &signature, NULL);
		if (signature && strcmp(signature, "Ljava/lang/Thread;") == 0)
			*thread = classes[i];
		else if (signature && strcmp(signature, "Ljava/lang/Runtime;") == 0)
			*runtime = classes[i];
		vm_free(signature);
	}
	vm_free(classes);
	return *thread && *runtime;
}

static bool find_members(JNIEnv *jni, jclass thread, jclass runtime)
{
	jfieldID current;

	if (!(vm.thread_id = (*jni)->GetFieldID(jni, thread, "tid", "J")) ||
	    !(vm.park_blocker = (*jni)->GetFieldID(jni, thread, "parkBlocker", "Ljava/lang/Object;")) ||
	    !(vm.total_memory = (*jni)->GetMethodID(jni, runtime, "totalMemory", "()J")) ||
	    !(vm.free_memory = (*jni)->GetMethodID(jni, runtime, "freeMemory", "()J")) ||
	    !(vm.max_memory = (*jni)->GetMethodID(jni, runtime, "maxMemory", "()J")) ||
	    !(current = (*jni)->GetStaticFieldID(jni, runtime, "currentRuntime", "Ljava/lang/Runtime;")))
		return false;
	vm.native_thread = (*jni)->GetFieldID(jni, thread, "eetop", "J");
	vm_failed(jni);
	vm.runtime = (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, runtime, current));
	return vm.runtime != NULL;
}

static void find_system_group(JNIEnv *jni)
{
	jthreadGroup *groups = NULL;
	jint count = 0;

	if ((*vm.jvmti)->GetTopThreadGroups(vm.jvmti, &count, &groups) == JVMTI_ERROR_NONE && count > 0)
		vm.system_group = (*jni)->NewGlobalRef(jni, groups[0]);
	vm_free(groups);
}

/* The JVM keeps its own file mapped until the process ends. */
static void find_counters(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX];
	struct mapping mapping;

	if (!maps)
		return;
	while (!vm.counters.bytes && fgets(line, sizeof(line), maps))
		if (perfdata_parse_mapping(line, &mapping) && perfdata_is_mapping(&mapping))
			// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as text
			vm.counters = (struct perfdata){(const char *)mapping.start, mapping.end - mapping.start};
	fclose(maps);
}

bool vm_prepare(JNIEnv *jni)
{
	jclass thread = NULL;
	jclass runtime = NULL;

	if (vm.runtime)
		return true;
	if (!vm_push_frame(jni))
		return false;
	bool ready = take_capabilities() && find_boot_classes(&thread, &runtime) && find_members(jni, thread, runtime);

	vm_failed(jni);
	if (ready) {
		find_system_group(jni);
		find_counters();
	}
	vm_pop_frame(jni);
	return ready;
}
