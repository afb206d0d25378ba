#include "jvmlm/work/invocation.h"

bool invocation_open(struct invocation *invocation, JNIEnv *jni, uint64_t jvm, const struct call *call,
                     struct answer *answer, const atomic_bool *cancelled)
{
	*invocation = (struct invocation){.jvmti = vm.jvmti,
	                                  .jni = jni,
	                                  .jvm = jvm,
	                                  .call = call,
	                                  .answer = answer,
	                                  .cancelled = cancelled,
	                                  .arena = ARENA(LIMIT_AGENT_CALL_MEMORY)};
	invocation->classes = (struct class_index){.jni = jni, .arena = &invocation->arena, .jvm = jvm};
	invocation->frames = (struct frame_cache){.jni = jni, .arena = &invocation->arena};
	invocation->framed = vm_push_frame(jni);
	if (!invocation->framed)
		answer_fail(answer, token_of_jvm(jvm), STATUS_FAILED,
		            "the JVM is out of native memory; try again later");
	return invocation->framed;
}

void invocation_close(struct invocation *invocation)
{
	frames_forget(&invocation->frames);
	if (invocation->framed)
		vm_pop_frame(invocation->jni);
	arena_free(&invocation->arena);
}

enum status invocation_fail_jvmti(struct invocation *invocation, jvmtiError error, const char *what)
{
	struct problem *problem = &invocation->problem;
	char *name = NULL;

	if (error == JVMTI_ERROR_THREAD_NOT_ALIVE) {
		problem_write(problem, "%s: the thread has ended; list the threads again", what);
		return STATUS_UNKNOWN_OBJECT;
	}
	if (error == JVMTI_ERROR_WRONG_PHASE) {
		problem_write(problem, "%s: the JVM is shutting down", what);
		return STATUS_UNKNOWN_OBJECT;
	}
	(*vm.jvmti)->GetErrorName(vm.jvmti, error, &name);
	problem_write(problem, "%s: the JVM answered %s; try again", what, name ? name : "with an unknown error");
	vm_free(name);
	return error == JVMTI_ERROR_MUST_POSSESS_CAPABILITY ? STATUS_UNSUPPORTED : STATUS_FAILED;
}

void invocation_end_row(struct invocation *invocation, const struct subject *subject, enum status status)
{
	if (status == STATUS_OK)
		answer_row(invocation->answer, subject->token);
	else
		answer_fail(invocation->answer, subject->token, status, "%s", invocation->problem.text);
}
