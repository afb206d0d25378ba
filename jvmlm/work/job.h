/* One call from the NLM, from its arrival to its Done. */
#ifndef JVMLM_WORK_JOB_H
#define JVMLM_WORK_JOB_H

#include "jvmlm/work/handlers.h"

struct job {
	struct job *prev, *next;
	uint64_t id;
	uint64_t jvm;
	struct arena arena;
	struct call call;
	enum pace pace;
	uint64_t round; /* in its queue */
	bool published;
	atomic_int references; /* a worker and an errand both hold it for a moment */
	atomic_bool cancelled;
};

/*
 * In the I/O thread. A trap is set here, so that it keeps its order with the Untrap that follows. *job is
 * NULL if the call has been refused and answered. False if memory is out.
 */
bool job_accept(const Wire__Call *message, bool queue_is_full, struct job **job);
void job_run(struct job *job, JNIEnv *jni);
void job_refuse(struct job *job, enum status status, const char *error);
/* Before the JVM is up. False if the job must wait for that. */
bool job_run_early(struct job *job);
/* Gives up one reference. */
void job_free(struct job *job);

#endif
