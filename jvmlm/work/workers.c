#include "jvmlm/work/workers.h"

#include <pthread.h>
#include <signal.h>

#include "jvmlm/events/sources.h"
#include "jvmlm/link/outbox.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/work/job.h"
#include "protocol/base/containers.h"

#define STACK_SIZE (1 * MIB)

enum worker_state {
	WORKER_ABSENT,
	WORKER_STARTING,
	WORKER_RUNNING,
};

static struct worker {
	const char *name;
	enum worker_state state;
	struct job *job;
	atomic_int_least64_t thread_id;
} workers[] = {{"omis-worker-1"}, {"omis-worker-2"}};

/* For all below, and each worker's state and job. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static struct job *queue;
static size_t queued;
static bool untidy;
static bool stopping;

static _Thread_local bool is_worker;

bool workers_include_caller(void)
{
	return is_worker;
}

bool workers_include(int64_t thread_id)
{
	return workers[0].thread_id == thread_id || workers[1].thread_id == thread_id;
}

/*
 * A suspended thread can block any call into the JVM: inside a critical region, it holds up every collection.
 * So while there is one, a worker is kept for resuming.
 */
static struct job *next_job(void)
{
	enum pace least = holds_any() ? PACE_QUICK : PACE_SLOW;
	bool taken = false;
	struct job *job = queue;

	for (size_t i = 0; i < COUNT_OF(workers); i++)
		taken |= workers[i].job && workers[i].job->pace >= least;
	while (job && !(job->published && !(taken && job->pace >= least)))
		job = job->next;
	return job;
}

static void dequeue(struct job *job)
{
	DL_DELETE(queue, job);
	queued--;
}

/* Called and left with the lock held. */
static void serve(struct worker *self, JNIEnv *jni)
{
	while (untidy || !stopping) {
		struct job *job = untidy ? NULL : next_job();

		if (!job && !untidy) {
			pthread_cond_wait(&work, &lock);
			continue;
		}
		if (job)
			dequeue(job);
		untidy = false;
		self->job = job;
		if (next_job())
			pthread_cond_signal(&work);
		pthread_mutex_unlock(&lock);
		if (job) {
			job_run(job, jni);
		} else {
			holds_apply(jni);
			sources_apply();
		}
		pthread_mutex_lock(&lock);
		self->job = NULL;
		job_free(job);
	}
}

static void *run(void *data)
{
	struct worker *self = data;
	JavaVMAttachArgs arguments = {JNI_VERSION_1_8, (char *)self->name, vm.system_group};
	JNIEnv *jni = NULL;

	is_worker = true;
	pthread_setname_np(pthread_self(), self->name);
	bool attached = (*vm.java)->AttachCurrentThreadAsDaemon(vm.java, (void **)&jni, &arguments) == JNI_OK;

	if (attached)
		self->thread_id = thread_current_id(jni);
	pthread_mutex_lock(&lock);
	self->state = WORKER_RUNNING;
	pthread_cond_broadcast(&started);
	if (attached)
		serve(self, jni);
	self->state = WORKER_ABSENT;
	pthread_mutex_unlock(&lock);
	if (attached)
		(*vm.java)->DetachCurrentThread(vm.java);
	return NULL;
}

bool workers_spawn(void *(*run_thread)(void *data), void *data)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t blocked;
	sigset_t before;

	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int error = pthread_create(&thread, &attributes, run_thread, data);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return error == 0;
}

bool workers_start(void)
{
	bool all = true;

	pthread_mutex_lock(&lock);
	stopping = false;
	for (struct worker *worker = workers; all && worker < workers + COUNT_OF(workers); worker++) {
		if (worker->state == WORKER_ABSENT && workers_spawn(run, worker))
			worker->state = WORKER_STARTING;
		while (worker->state == WORKER_STARTING)
			pthread_cond_wait(&started, &lock);
		all = worker->state == WORKER_RUNNING;
	}
	pthread_mutex_unlock(&lock);
	return all;
}

void workers_stop(void)
{
	pthread_mutex_lock(&lock);
	stopping = true;
	pthread_cond_broadcast(&work);
	pthread_mutex_unlock(&lock);
}

void workers_request_tidy(void)
{
	pthread_mutex_lock(&lock);
	untidy = true;
	pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
}

bool workers_submit(const Wire__Call *call)
{
	struct job *job = NULL;

	pthread_mutex_lock(&lock);
	bool full = queued >= LIMIT_AGENT_JOBS;

	pthread_mutex_unlock(&lock);
	if (!job_accept(call, full, &job))
		return false;
	if (job) {
		pthread_mutex_lock(&lock);
		DL_APPEND(queue, job);
		queued++;
		pthread_mutex_unlock(&lock);
	}
	return true;
}

void workers_publish(void)
{
	pthread_mutex_lock(&lock);
	for (struct job *job = queue; job; job = job->next)
		job->published = true;
	bool any = queue != NULL;

	pthread_mutex_unlock(&lock);
	if (any)
		pthread_cond_signal(&work);
}

static void cancel(bool all, uint64_t id)
{
	pthread_mutex_lock(&lock);
	for (struct job *job = queue, *next; job; job = next) {
		next = job->next;
		if (!all && job->id != id)
			continue;
		/* Its trap stands whether or not anyone still waits to hear so. */
		untidy |= job->call.request != 0;
		dequeue(job);
		job_free(job);
	}
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		if (workers[i].job && (all || workers[i].job->id == id))
			workers[i].job->cancelled = true;
	pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
	outbox_wake_senders();
}

void workers_cancel(uint64_t id)
{
	cancel(false, id);
}

void workers_cancel_all(void)
{
	cancel(true, 0);
}
