#include "jvmlm/events/gate.h"

#include "jvmlm/vm/holds.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"

void gate_pass(const char *event, JNIEnv *jni, jthread thread, bool has_frames, gate_source *source, void *data)
{
	int64_t began = clock_steady();

	if (workers_include_caller())
		vm_widen_frame(jni);
	jthrowable pending = (*jni)->ExceptionOccurred(jni);

	(*jni)->ExceptionClear(jni);
	if (thread && vm_push_frame(jni)) {
		struct happening happening = HAPPENING(event);
		struct thread_facts facts = {.name = value_string("")};

		thread_read(jni, thread, &happening.arena, &facts);
		struct event_thread own = {
			jni,       thread, thread_id(jni, thread), facts.name.text, thread_is_virtual(jni, thread),
			has_frames};

		happening.thread = &own;
		happening.began = began;
		source(&happening, &facts, data);
		vm_pop_frame(jni);
		if (!workers_include_caller())
			holds_wait(own.id);
	}
	if (pending)
		(*jni)->Throw(jni, pending);
}

void gate_pass_here(const char *event, JNIEnv *jni, gate_source *source, void *data)
{
	jthread thread = NULL;

	(*vm.jvmti)->GetCurrentThread(vm.jvmti, &thread);
	gate_pass(event, jni, thread, true, source, data);
	vm_drop(jni, thread);
}
