#include "jvmlm/extensions/watchers.h"

#include <poll.h>
#include <stdlib.h>

#include "jvmlm/events/happening.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/extensions/library.h"
#include "jvmlm/java/java.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/work/workers.h"
#include "lang/extension/cells.h"
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"

#define START_PATIENCE (2 * SECOND)
#define NO_THREAD "the JVM cannot take another thread; try again later"

/* Never freed, since the extension may keep its call. */
struct watcher {
	struct omis_ext_call call;
	struct watcher *next;
	const struct service *service;
	bool has_thread;
	bool has_started;
	unsigned waiting; /* workers, for it to start */
	struct problem failure;
};

/* For the list and the watchers. Never held across a call into the JVM or an extension. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static struct watcher *watchers;

__attribute__((constructor)) static void prepare(void)
{
	workers_prepare_wait(&changed);
}

struct look {
	const struct service *service;
	const char *error;
	bool is_wanted;
};

static void look_at(struct trap *trap, void *data)
{
	struct look *look = data;

	if (trap->call.service != look->service)
		return;
	look->is_wanted = true;
	if (look->error && trap_may_complain(trap))
		trap_notify(trap, token_of_jvm(connection_jvm()), STATUS_FAILED, look->error, false);
}

/* Tells the event's traps of an error, unless that is NULL, and says whether there are any. */
static bool tell_traps(const struct watcher *watcher, const char *error)
{
	struct look look = {watcher->service, error};

	traps_each(watcher->service->name, look_at, &look);
	return look.is_wanted;
}

static bool is_same_version(const struct happening *happening, struct trap *trap)
{
	return trap->call.service == happening->data;
}

static void fire(const struct omis_ext_call *call, const struct omis_ext_cell *cells)
{
	const struct watcher *watcher = (const struct watcher *)call;
	struct happening happening = HAPPENING(watcher->service->name);
	struct problem problem;

	happening.admits = is_same_version;
	happening.data = watcher->service;
	if (cells_to_record(watcher->service, cells, &happening.arena, &happening.fields, &problem)) {
		happening_fire(&happening);
	} else {
		arena_free(&happening.arena);
		tell_traps(watcher, problem.text);
	}
}

/* NULL, or the error. */
static const char *call_handler(struct watcher *watcher, omis_ext_handler *handler)
{
	JNIEnv *jni = watcher->call.jni;

	if (!handler || !vm_push_frame(jni))
		return handler ? "the JVM is out of native memory; try again later" : NULL;
	const char *error = handler(&watcher->call);

	vm_failed(jni);
	vm_pop_frame(jni);
	return error;
}

static void note(struct watcher *watcher, bool has_started, const char *error)
{
	pthread_mutex_lock(&lock);
	watcher->has_started = has_started;
	if (error)
		problem_write(&watcher->failure, "%s", error);
	if (error && !watcher->waiting)
		tell_traps(watcher, error);
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

/* A trap is set before its watcher is asked, so with the lock held none can be missed. */
static bool is_still_wanted(struct watcher *watcher)
{
	pthread_mutex_lock(&lock);
	bool is_wanted = watcher->has_started = tell_traps(watcher, NULL);

	pthread_mutex_unlock(&lock);
	return is_wanted;
}

/* False if it cannot start. It also returns when a new build of the extension is to take over. */
static bool watch(struct watcher *watcher)
{
	struct problem problem = {NO_THREAD};
	const struct omis_ext_service *handlers = watcher->call.jni ? library_find(watcher->service, &problem) : NULL;
	const char *error = handlers ? call_handler(watcher, handlers->start) : problem.text;

	note(watcher, !error, error);
	if (error || !handlers)
		return false;
	while (poll(NULL, 0, EXTENSION_RUN_INTERVAL / MILLISECOND),
	       is_still_wanted(watcher) && library_find(watcher->service, &problem) == handlers)
		tell_traps(watcher, call_handler(watcher, handlers->run));
	note(watcher, false, NULL);
	call_handler(watcher, handlers->stop);
	return true;
}

static void *run(void *data)
{
	struct watcher *watcher = data;
	JNIEnv *jni = workers_join_jvm("omis-extension");

	pthread_mutex_lock(&lock);
	watcher->call.jni = jni;
	for (bool can_start = true; can_start && tell_traps(watcher, NULL);) {
		pthread_mutex_unlock(&lock);
		can_start = watch(watcher);
		pthread_mutex_lock(&lock);
	}
	watcher->has_thread = false;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	if (jni)
		(*vm.java)->DetachCurrentThread(vm.java);
	return NULL;
}

static struct watcher *find_or_add(const struct service *service)
{
	static const struct omis_ext_cell no_arguments[1];
	struct watcher *watcher;

	LL_SEARCH_SCALAR(watchers, watcher, service, service);
	if (!watcher && (watcher = malloc(sizeof(*watcher)))) {
		*watcher = (struct watcher){{no_arguments, vm.java, .add = fire}, .service = service};
		LL_PREPEND(watchers, watcher);
	}
	return watcher;
}

bool watchers_start(struct invocation *invocation)
{
	int64_t deadline = clock_steady() + START_PATIENCE;
	bool may_start = java_is_safe(invocation->jni, JAVA_APPLICATION, &invocation->problem);

	pthread_mutex_lock(&lock);
	struct watcher *watcher = find_or_add(invocation->call->service);

	if (watcher && !watcher->has_thread && may_start) {
		problem_write(&watcher->failure, NO_THREAD);
		watcher->has_thread = workers_spawn(run, watcher);
	}
	while (watcher && watcher->has_thread && !watcher->has_started && clock_steady() < deadline) {
		watcher->waiting++;
		workers_wait(&changed, &lock, deadline);
		watcher->waiting--;
	}
	bool goes_on = watcher && watcher->has_thread;

	if (!goes_on && may_start)
		problem_write(&invocation->problem, "%s", watcher ? watcher->failure.text : NO_THREAD);
	pthread_mutex_unlock(&lock);
	return goes_on;
}
