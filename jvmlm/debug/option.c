#include "jvmlm/debug/option.h"

#include <limits.h>

#include "jvmlm/debug/steps.h"
#include "jvmlm/debug/watches.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/sites.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/frames.h"

enum {
	VIRTUAL_THREADS_BIT = 44 /* of jvmtiCapabilities; the header that the agent is built with may lack it */
};

static jvmtiEnv *environment;

/* Each of these may be missing: only one agent can watch fields, and JDWP may have come first. */
static void take_extras(jvmtiEnv *jvmti)
{
	union {
		jvmtiCapabilities all;
		uint8_t bytes[sizeof(jvmtiCapabilities)];
	} virtual_threads = {.bytes = {[VIRTUAL_THREADS_BIT / CHAR_BIT] = 1 << VIRTUAL_THREADS_BIT % CHAR_BIT}};

	(*jvmti)->AddCapabilities(jvmti, &virtual_threads.all);
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_generate_field_modification_events = 1});
}

bool option_take(void)
{
	jvmtiEventCallbacks callbacks = {.SingleStep = steps_on_instruction,
	                                 .MethodExit = steps_on_exit,
	                                 .FieldModification = watches_on_write,
	                                 .ClassPrepare = watches_on_class};
	jvmtiCapabilities wanted = {.can_access_local_variables = 1,
	                            .can_generate_single_step_events = 1,
	                            .can_generate_method_exit_events = 1};
	jvmtiEnv *made = NULL;

	if ((*vm.java)->GetEnv(vm.java, (void **)&made, JVMTI_VERSION_1_2) != JNI_OK)
		return false;
	if ((*made)->AddCapabilities(made, &wanted) ||
	    (*made)->SetEventCallbacks(made, &callbacks, sizeof(callbacks))) {
		(*made)->DisposeEnvironment(made);
		return false;
	}
	take_extras(made);
	environment = made;
	return true;
}

jvmtiEnv *option_environment(void)
{
	return environment;
}

bool option_require(const char *what, struct problem *problem)
{
	return environment ||
	       problem_set(problem,
	                   "%s needs the agent's `debug` option; start the JVM with -agentpath:.../libjvmlm.so=debug",
	                   what);
}

jvmtiError option_turn(jvmtiEvent event, jthread thread, bool on)
{
	return (*environment)->SetEventNotificationMode(environment, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, thread);
}

bool option_renew_method(jmethodID *method)
{
	jmethodID former = *method;
	jlocation location;

	return (*vm.jvmti)->GetFrameLocation(vm.jvmti, NULL, 0, method, &location) == JVMTI_ERROR_NONE &&
	       *method != former;
}

struct value option_add_place(struct happening *happening, jmethodID method, jlocation location)
{
	struct arena *arena = &happening->arena;
	struct frame_cache cache = {happening->thread->jni, arena};
	struct probe_site site = {0};
	char *descriptor = NULL;
	char *name = NULL;
	jclass class = NULL;

	(*vm.jvmti)->GetMethodDeclaringClass(vm.jvmti, method, &class);
	(*vm.jvmti)->GetMethodName(vm.jvmti, method, &name, &descriptor, NULL);
	const char *class_name = class ? classes_name(arena, class) : NULL;

	if (class_name && name && descriptor) {
		site = sites_describe(&(struct class_facts){class_name, classes_java_name(arena, class_name)}, name,
		                      descriptor, arena);
		happening_add_token(happening, "method",
		                    token_of_name(arena, KIND_METHOD, connection_jvm(), site.token_name));
	}
	struct value line = frames_line(&cache, method, location);

	while (option_renew_method(&method))
		line = frames_line(&cache, method, location);
	happening_add(happening, "line", line);
	frames_forget(&cache);
	vm_free(name);
	vm_free(descriptor);
	return site.java_name;
}
