#include "jvmlm/work/errands.h"

#include "jvmlm/java/java.h"
#include "jvmlm/java/loggers.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/work/queue.h"
#include "jvmlm/work/workers.h"
#include "protocol/base/clock.h"

#define IDLE_TIME (30 * SECOND)

static struct errand {
	const char *name;
	bool exists;
	atomic_int_least64_t thread_id;
	struct job *job;
	int64_t since; /* it began its job */
} errands[LIMIT_ERRANDS] = {{"omis-errand-1"}, {"omis-errand-2"}, {"omis-errand-3"}, {"omis-errand-4"}};

/* For all below, and the errands. Never held across a call into the JVM. It comes before the outbox's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work;
static struct queue queue;
static unsigned stops;

__attribute__((constructor)) static void prepare(void)
{
	workers_prepare_wait(&work);
}

static void run_next(struct errand *self, JNIEnv *jni)
{
	struct job *job = self->job = queue.jobs;

	queue_take(&queue, job);
	self->since = clock_steady();
	pthread_mutex_unlock(&lock);
	if (jni)
		job_run(job, jni);
	else
		job_refuse(job, STATUS_FAILED, "the JVM cannot take another thread; try again later");
	pthread_mutex_lock(&lock);
	self->job = NULL;
	job_free(job);
}

/* An errand stays while a logger waits for its old level, since later the heap may have no room for a thread. */
static void *run(void *data)
{
	struct errand *self = data;
	JNIEnv *jni = workers_join_jvm(self->name);
	int64_t idle_end = 0;

	self->thread_id = jni ? thread_current_id(jni) : 0;

	pthread_mutex_lock(&lock);
	for (unsigned stops_seen = stops;;) {
		if (queue.count) {
			run_next(self, jni);
			idle_end = jni ? clock_steady() + IDLE_TIME : 0;
			continue;
		}
		bool stopping = stops != stops_seen;

		stops_seen = stops;
		idle_end = stopping ? 0 : idle_end;
		pthread_mutex_unlock(&lock);
		int64_t due = jni ? loggers_restore(jni, stopping) : 0;

		pthread_mutex_lock(&lock);
		if (queue.count || stops != stops_seen)
			continue;
		if (!due && clock_steady() >= idle_end)
			break;
		workers_wait(&work, &lock, due ? due : idle_end);
	}
	self->exists = false;
	pthread_mutex_unlock(&lock);
	if (jni)
		(*vm.java)->DetachCurrentThread(vm.java);
	return NULL;
}

/* False, with the reason, if nobody will come for another job. */
static bool find_taker(uint64_t tool, bool may_start, struct problem *reason)
{
	struct errand *absent = NULL;
	int waiting = (int)queue.count;
	int usable = 0;

	for (struct errand *errand = errands; errand < errands + LIMIT_ERRANDS; errand++) {
		absent = absent || errand->exists ? absent : errand;
		waiting -= errand->exists && !errand->job;
		usable += errand->exists && (!errand->job || clock_steady() - errand->since < DEADLINE_DEFAULT);
	}
	if (waiting >= 0 && absent && may_start)
		usable += absent->exists = workers_spawn(run, absent);
	if (!queue_has_room(&queue, tool) || (!usable && may_start))
		return problem_set(reason, "earlier calls into the application have not returned, or no thread can be "
		                           "made; `omis threads --name 'omis-errand-*'` shows them");
	return usable;
}

void errands_take(struct job *job, JNIEnv *jni)
{
	struct problem reason;
	bool may_start = java_is_safe(jni, JAVA_APPLICATION, &reason);

	pthread_mutex_lock(&lock);
	bool taken = find_taker(job->call.tool, may_start, &reason);

	if (taken) {
		job->references++;
		queue_add(&queue, job);
		pthread_cond_signal(&work);
	}
	pthread_mutex_unlock(&lock);
	if (!taken)
		job_refuse(job, may_start ? STATUS_FAILED : STATUS_UNSUPPORTED, reason.text);
}

void errands_cancel(bool all, uint64_t id)
{
	pthread_mutex_lock(&lock);
	for (struct job *job = queue.jobs, *next; job; job = next) {
		next = job->next;
		if (all || job->id == id) {
			queue_remove(&queue, job);
			job_free(job);
		}
	}
	for (struct errand *errand = errands; errand < errands + LIMIT_ERRANDS; errand++)
		if (errand->job && (all || errand->job->id == id))
			errand->job->cancelled = true;
	pthread_mutex_unlock(&lock);
}

void errands_stop(void)
{
	pthread_mutex_lock(&lock);
	stops++;
	pthread_cond_broadcast(&work);
	pthread_mutex_unlock(&lock);
}

bool errands_include(int64_t thread_id)
{
	for (const struct errand *errand = errands; errand < errands + LIMIT_ERRANDS; errand++)
		if (errand->thread_id == thread_id)
			return true;
	return false;
}
