/*
 * RMI's calls, on both sides. Nothing is added to its protocol: a call's id comes from what the kernel knows of its
 * socket, which is the same at both ends.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "jvmlm/events/gate.h"
#include "jvmlm/events/traps.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/probes/duties.h"
#include "jvmlm/probes/paths.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/waits/sockets.h"

enum {
	METHOD_NAME_KEPT = 256
};

/* A call that a thread is making or serving. */
struct remote_call {
	uint64_t id;                   /* 0 until it is sent */
	char method[METHOD_NAME_KEPT]; /* empty for the registry's and the collector's calls, which have an older form
	                                */
};

/* By the Java thread's id, since a virtual thread changes carriers. Only that thread uses or removes its entry. */
struct party {
	int64_t thread;
	UT_hash_handle hh;
	struct remote_call made, served;
	unsigned calls; /* more than one if writing an argument, or reading the result, makes another */
	bool is_serving;
};

struct news {
	const struct hit *hit;
	const struct remote_call *call;
	uint64_t parent;
	bool as_callee;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the table */
static struct party *parties;

static struct party *find_party(JNIEnv *jni, bool makes)
{
	int64_t thread = thread_current_id(jni);
	struct party *party;

	pthread_mutex_lock(&lock);
	HASH_FIND(hh, parties, &thread, sizeof(thread), party);
	if (!party && makes && HASH_COUNT(parties) < LIMIT_RMI_CALLS && (party = calloc(1, sizeof(*party)))) {
		party->thread = thread;
		HASH_ADD(hh, parties, thread, sizeof(thread), party);
		if (!HASH_ADDED(party)) {
			free(party);
			party = NULL;
		}
	}
	pthread_mutex_unlock(&lock);
	return party;
}

/* Code that had the probe at its entry keeps it to its exit, so every entry goes. */
static void leave(struct party *party)
{
	if (party->calls || party->is_serving)
		return;
	pthread_mutex_lock(&lock);
	HASH_DEL(parties, party); // NOLINT(clang-analyzer-core.NullDereference): it misreads uthash
	pthread_mutex_unlock(&lock);
	free(party);
}

static struct value name_id(struct arena *arena, uint64_t id)
{
	return value_string(id ? arena_printf(arena, "%016" PRIx64, id) : NULL);
}

static void report(struct happening *happening, const struct thread_facts *facts, void *data)
{
	const struct news *news = data;
	const struct hit *hit = news->hit;
	struct arena *arena = &happening->arena;

	(void)facts;
	happening_add(happening, "call", name_id(arena, news->call->id));
	happening_add(happening, "parent", name_id(arena, news->parent));
	happening_add(happening, "method",
	              value_string_repaired(arena, news->call->method, strlen(news->call->method)));
	happening_add_token(happening, news->as_callee ? "callee" : "caller",
	                    token_of_thread(connection_jvm(), (uint64_t)happening->thread->id));
	if (hit->kind == HOOK_ENTRY && news->as_callee && hit->objects[1])
		happening_add(happening, "target",
		              value_string(classes_name_of_object(hit->jni, hit->objects[1], arena)));
	if (hit->kind != HOOK_ENTRY)
		happening_add_number(happening, "elapsed", VALUE_DURATION, hit->elapsed);
	if (hit->kind == HOOK_THROW && hit->result)
		happening_add(happening, "thrown", value_string(classes_name_of_object(hit->jni, hit->result, arena)));
	happening_fire(happening);
}

static void tell(const char *event, const struct hit *hit, const struct party *party, bool as_callee)
{
	struct news news = {hit, as_callee ? &party->served : &party->made,
	                    !as_callee && party->is_serving ? party->served.id : 0, as_callee};

	if (*news.call->method && traps_watch(event))
		gate_pass_here(event, hit->jni, report, &news);
}

/* Left empty unless it is a java.lang.reflect.Method. */
static void name_method(JNIEnv *jni, jobject method, struct remote_call *call)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	jclass class = paths_object(jni, method, "clazz");
	const char *class_name = class ? classes_name(&arena, class) : NULL;
	struct value name = vm_read_string(jni, paths_object(jni, method, "name"), &arena);

	if (class_name && name.text)
		snprintf(call->method, sizeof(call->method), "%s.%s", classes_java_name(&arena, class_name), name.text);
	arena_free(&arena);
}

/* The JDK's own sockets have their descriptor in a known place. Others, such as those of TLS, are searched. */
static uint64_t identify(JNIEnv *jni, jobject remote_call, bool as_server)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	jobject socket = paths_object(jni, paths_object(jni, remote_call, "conn"), "socket");
	jobject impl = paths_object(jni, socket, "impl");
	jobject descriptor = paths_object(jni, impl, "fd");
	int fd = -1;

	if (!descriptor)
		descriptor = paths_object(jni, paths_object(jni, impl, "delegate"), "fd");
	if (descriptor)
		fd = (int)fields_number(jni, descriptor, "fd");
	if (fd < 0 && socket)
		sockets_under(&(struct socket_finder){jni, &arena}, socket, &fd, 1);
	arena_free(&arena);
	return fd < 0 ? 0 : sockets_exchange(fd, as_server).id;
}

void rmi_take_invoke(const struct hit *hit)
{
	struct party *party = find_party(hit->jni, hit->kind == HOOK_ENTRY);

	if (party && hit->kind == HOOK_ENTRY && !party->calls++) {
		party->made = (struct remote_call){0};
		name_method(hit->jni, hit->objects[2], &party->made);
	} else if (party && hit->kind != HOOK_ENTRY && party->calls) {
		if (!--party->calls)
			tell("rmi_call_has_returned", hit, party, false);
		leave(party);
	}
}

void rmi_take_execute(const struct hit *hit)
{
	struct party *party = hit->kind == HOOK_ENTRY ? find_party(hit->jni, false) : NULL;

	if (party && party->calls == 1 && !party->made.id &&
	    (party->made.id = identify(hit->jni, *hit->objects, false)))
		tell("rmi_call_has_started", hit, party, false);
}

void rmi_take_dispatch(const struct hit *hit)
{
	struct party *party = find_party(hit->jni, hit->kind == HOOK_ENTRY);

	if (!party)
		return;
	party->is_serving = hit->kind == HOOK_ENTRY;
	if (party->is_serving) {
		party->served = (struct remote_call){identify(hit->jni, hit->objects[2], true)};
		return;
	}
	tell("rmi_call_has_been_served", hit, party, true);
	leave(party);
}

void rmi_take_arrival(const struct hit *hit)
{
	struct party *party = hit->kind == HOOK_ENTRY ? find_party(hit->jni, false) : NULL;

	if (!party || !party->is_serving)
		return;
	name_method(hit->jni, hit->objects[2], &party->served);
	tell("rmi_call_has_arrived", hit, party, true);
}
