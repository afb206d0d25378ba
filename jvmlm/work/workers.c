#include "jvmlm/work/workers.h"

#include <pthread.h>
#include <signal.h>

#include "jvmlm/debug/steps.h"
#include "jvmlm/events/sources.h"
#include "jvmlm/link/outbox.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/vm/thread.h"
#include "jvmlm/work/errands.h"
#include "jvmlm/work/queue.h"
#include "protocol/base/clock.h"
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
	bool on_patrol;
	bool has_patrolled; /* since its last job, so that a storm of collections starves none */
	atomic_int_least64_t thread_id;
	_Atomic(JNIEnv *) jni;
} workers[] = {{"omis-worker-1"}, {"omis-worker-2"}};

/* For all below, and each worker's state and job. Never held across a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static struct queue queue;
static bool untidy;
static bool stopping;
static int64_t patrol_at; /* 0 if none is due */

static _Thread_local bool is_worker;

bool workers_include_caller(void)
{
	return is_worker;
}

bool workers_include(int64_t thread_id)
{
	return workers[0].thread_id == thread_id || workers[1].thread_id == thread_id;
}

bool workers_own(const JNIEnv *jni)
{
	return workers[0].jni == jni || workers[1].jni == jni;
}

/*
 * A suspended thread can block any call into the JVM: inside a critical region, it holds up every collection.
 * So while there is one, a worker is kept for resuming.
 */
static bool may_take(enum pace pace)
{
	enum pace least = holds_any() ? PACE_QUICK : PACE_SLOW;
	bool taken = false;

	for (size_t i = 0; i < COUNT_OF(workers); i++)
		taken |= workers[i].job ? workers[i].job->pace >= least : workers[i].on_patrol && least == PACE_QUICK;
	return !taken || pace < least;
}

/* Handing an errand over is quick. */
static struct job *next_job(void)
{
	struct job *job = queue.jobs;

	while (job && !(job->published && may_take(job->pace == PACE_ERRAND ? PACE_QUICK : job->pace)))
		job = job->next;
	return job;
}

static bool may_patrol(void)
{
	return patrol_at && !workers[0].on_patrol && !workers[1].on_patrol && may_take(PACE_QUICK);
}

static void patrol_within(int64_t delay)
{
	int64_t at = clock_steady() + delay;

	if (!patrol_at || at < patrol_at)
		patrol_at = at;
}

/* These three are called and left with the lock held. */
static void patrol(struct worker *self, JNIEnv *jni)
{
	patrol_at = 0;
	self->on_patrol = self->has_patrolled = true;
	pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
	int64_t delay = sources_patrol(jni);

	pthread_mutex_lock(&lock);
	self->on_patrol = false;
	if (delay)
		patrol_within(delay);
}

/* With no job, it tidies up. */
static void work_on(struct worker *self, struct job *job, JNIEnv *jni)
{
	if (job)
		queue_take(&queue, job);
	untidy = self->has_patrolled = false;
	self->job = job;
	if (next_job() || patrol_at)
		pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
	if (!job) {
		holds_apply(jni);
		steps_tidy(jni);
		sources_apply(jni, NULL, NULL);
	} else if (job->pace == PACE_ERRAND) {
		errands_take(job, jni);
	} else {
		job_run(job, jni);
	}
	pthread_mutex_lock(&lock);
	self->job = NULL;
	job_free(job);
}

/* After a stop, patrols go on until the last probe is out, which may have to wait for a lock or for memory. */
static void serve(struct worker *self, JNIEnv *jni)
{
	while (untidy || patrol_at || !stopping) {
		struct job *job = untidy ? NULL : next_job();

		if (!untidy && may_patrol() && patrol_at <= clock_steady() && !(job && self->has_patrolled))
			patrol(self, jni);
		else if (job || untidy)
			work_on(self, job, jni);
		else
			workers_wait(&work, &lock, may_patrol() ? patrol_at : 0);
	}
}

void workers_prepare_wait(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

void workers_wait(pthread_cond_t *condition, pthread_mutex_t *held, int64_t deadline)
{
	if (deadline)
		pthread_cond_timedwait(condition, held, &(struct timespec){deadline / SECOND, deadline % SECOND});
	else
		pthread_cond_wait(condition,
		                  held); // NOLINT(cert-con36-c,bugprone-spuriously-wake-up-functions): callers loop
}

__attribute__((constructor)) static void prepare(void)
{
	workers_prepare_wait(&work);
}

JNIEnv *workers_join_jvm(const char *name)
{
	JavaVMAttachArgs arguments = {JNI_VERSION_1_8, (char *)name, vm.system_group};
	JNIEnv *jni = NULL;
	sigset_t real_time;

	/* A thread that Java code starts here inherits the mask, and needs these for interrupted I/O and profiles. */
	sigemptyset(&real_time);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(&real_time, number);
	pthread_sigmask(SIG_UNBLOCK, &real_time, NULL);
	is_worker = true;
	pthread_setname_np(pthread_self(), name);
	return (*vm.java)->AttachCurrentThreadAsDaemon(vm.java, (void **)&jni, &arguments) == JNI_OK ? jni : NULL;
}

static void *run(void *data)
{
	struct worker *self = data;
	JNIEnv *jni = workers_join_jvm(self->name);
	bool attached = jni != NULL;

	self->jni = jni;
	if (attached)
		self->thread_id = thread_current_id(jni);
	pthread_mutex_lock(&lock);
	self->state = WORKER_RUNNING;
	pthread_cond_broadcast(&started);
	if (attached)
		serve(self, jni);
	self->jni = NULL;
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

void workers_serve_early(int64_t deadline)
{
	pthread_mutex_lock(&lock);
	while (clock_steady() < deadline) {
		struct job *job = queue.jobs;

		if (!job || !job->published) {
			workers_wait(&work, &lock, deadline);
			continue;
		}
		/* It stays in the queue, where a worker finds it if it needs the JVM. */
		if (!job_run_early(job))
			break;
		queue_remove(&queue, job);
		job_free(job);
	}
	pthread_mutex_unlock(&lock);
}

void workers_stop(void)
{
	pthread_mutex_lock(&lock);
	stopping = true;
	pthread_cond_broadcast(&work);
	pthread_mutex_unlock(&lock);
	errands_stop();
}

void workers_request_patrol(void)
{
	pthread_mutex_lock(&lock);
	patrol_within(0);
	pthread_cond_signal(&work);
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
	bool full = !queue_has_room(&queue, call->tool);

	pthread_mutex_unlock(&lock);
	if (!job_accept(call, full, &job))
		return false;
	if (job) {
		pthread_mutex_lock(&lock);
		queue_add(&queue, job);
		pthread_mutex_unlock(&lock);
	}
	return true;
}

void workers_publish(void)
{
	pthread_mutex_lock(&lock);
	for (struct job *job = queue.jobs; job; job = job->next)
		job->published = true;
	bool any = queue.count;

	pthread_mutex_unlock(&lock);
	if (any)
		pthread_cond_signal(&work);
}

/* A trap stands until its Untrap, so it must be turned on whether or not anyone still waits to hear so. */
static bool is_cancelled(const struct job *job, bool all, uint64_t id)
{
	return all || (job->id == id && !job->call.request);
}

static void cancel(bool all, uint64_t id)
{
	pthread_mutex_lock(&lock);
	for (struct job *job = queue.jobs, *next; job; job = next) {
		next = job->next;
		if (!is_cancelled(job, all, id))
			continue;
		queue_remove(&queue, job);
		job_free(job);
	}
	for (size_t i = 0; i < COUNT_OF(workers); i++)
		if (workers[i].job && is_cancelled(workers[i].job, all, id))
			workers[i].job->cancelled = true;
	pthread_cond_signal(&work);
	pthread_mutex_unlock(&lock);
	errands_cancel(all, id);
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
