/* The two ends of a remote call: the thread that is blocked on a socket, and the one that would answer it. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/waits/sockets.h"
#include "jvmlm/waits/stacks.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

#define RMI_THREAD "RMI TCP Connection("
#define RMI_HANDLER "sun.rmi.transport.tcp.TCPTransport$ConnectionHandler"

/* A socket of this JVM that some caller waits on, or that a thread here is busy with. */
struct end {
	int fd;
	UT_hash_handle hh;
	const char *connection; /* NULL if it is busy: a thread here is in a system call on it, or serves it for RMI */
	struct wait *server;
	bool is_shared;
};

void calls_read(struct look *look, struct wait *wait)
{
	const char *connection = sockets_connection(wait->fd, false, look->arena);

	if (!connection || (wait->io == IO_READ && sockets_has_input(wait->fd)))
		return;
	wait->via = VIA_CALL;
	wait->lock = value_string(connection);
}

static void add_end(struct look *look, struct end **ends, int fd, const char *connection)
{
	struct end *end;

	HASH_FIND_INT(*ends, &fd, end);
	if (end || !(end = arena_alloc(look->arena, sizeof(*end))))
		return;
	*end = (struct end){fd, .connection = connection};
	HASH_ADD_INT(*ends, fd, end);
}

static void serve(struct look *look, struct wait *wait, int fd, const char *connection)
{
	/* An answer is on its way. */
	if (!connection || sockets_has_output(fd))
		return;
	if (wait->serves.type != VALUE_LIST)
		wait->serves = value_list(NULL, 0);
	value_append(look->arena, &wait->serves, value_string(connection));
}

/* RMI keeps the handler of a thread's connection in a thread-local variable.  */
int calls_rmi_socket(struct look *look, struct socket_finder *finder, jthread thread, struct arena *scratch)
{
	JNIEnv *jni = look->jni;
	struct thread_facts facts;
	int fd = -1;

	if (thread_read(jni, thread, scratch, &facts) != JVMTI_ERROR_NONE ||
	    !text_starts_with(facts.name.text, RMI_THREAD) || strstr(facts.name.text, "(idle)"))
		return -1;
	jobjectArray table =
		fields_object(jni, fields_inherited(jni, thread, "Ljava/lang/Thread;", "threadLocals"), "table");

	for (jsize i = 0; table && fd < 0 && i < (*jni)->GetArrayLength(jni, table); i++) {
		jobject entry = (*jni)->GetObjectArrayElement(jni, table, i);
		jobject value = fields_object(jni, entry, "value");
		jobject socket = value && strcmp(classes_name_of_object(jni, value, scratch), RMI_HANDLER) == 0
		                         ? fields_object(jni, value, "socket")
		                         : NULL;

		if (socket)
			sockets_under(finder, socket, &fd, 1);
		vm_drop(jni, socket);
		vm_drop(jni, value);
		vm_drop(jni, entry);
	}
	return fd;
}

static void find_rmi_servers(struct look *look, struct end **ends)
{
	struct socket_finder finder = {look->jni, look->arena};
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);

	for (struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		int fd = wait->is_virtual ? -1 : calls_rmi_socket(look, &finder, wait->ref, &scratch);

		arena_reset(&scratch);
		if (fd >= 0) {
			/* On its own connection, it is idle or answering. */
			if (wait->via == VIA_CALL && wait->fd == fd) {
				wait->via = VIA_NONE;
				wait->lock = VALUE_OF_NULL;
			}
			serve(look, wait, fd, sockets_connection(fd, true, look->arena));
			add_end(look, ends, fd, NULL);
		}
		if (wait->io == IO_READ || wait->io == IO_WRITE)
			add_end(look, ends, wait->fd, NULL);
	}
	arena_free(&scratch);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* False if no wanted connection ends here. */
static bool find_wanted_ends(struct look *look, struct value wanted, struct end **ends)
{
	const char **names = arena_array(look->arena, wanted.length, sizeof(char *));
	DIR *descriptors = names ? opendir("/proc/self/fd") : NULL;
	unsigned busy = HASH_COUNT(*ends);

	if (!descriptors)
		return false;
	for (size_t i = 0; i < wanted.length; i++)
		names[i] = wanted.items[i].type == VALUE_STRING ? wanted.items[i].text : "";
	qsort(names, wanted.length, sizeof(char *), compare_texts);
	for (const struct dirent *entry; (entry = readdir(descriptors));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		const char *connection = sockets_connection(fd, true, look->arena);

		if (connection && bsearch(&connection, names, wanted.length, sizeof(char *), compare_texts))
			add_end(look, ends, fd, connection);
	}
	closedir(descriptors);
	return HASH_COUNT(*ends) > busy;
}

/* Of threads that share a connection under a lock, the lock's owner is the one that serves it. */
static void claim(struct end *end, struct wait *wait)
{
	struct wait *other = end->server;

	if (!other || (other->owner == wait->id && wait->owner != other->id))
		end->server = wait;
	else if (wait->owner != other->id && (!wait->owner || wait->owner != other->owner))
		end->is_shared = true;
}

static void find_holders(struct look *look, struct end *ends)
{
	struct problem reason;
	bool needs_search = false;
	bool has_stuck = false;

	for (const struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		const struct stack_facts *facts = wait->via && !wait->is_virtual ? stacks_facts(wait) : NULL;

		needs_search |= facts && !facts->has_moved && !facts->is_known;
		has_stuck |= facts && !facts->has_moved && wait->via != VIA_CALL;
	}
	if (needs_search && !stacks_search(look, &reason))
		look_note_gap(look, "the threads behind plain sockets", reason.text);
	for (struct wait *wait = look->items; wait < look->items + look->count; wait++) {
		const struct stack_facts *facts = wait->via ? stacks_facts(wait) : NULL;
		struct end *end;

		for (size_t i = 0; facts && facts->is_known && i < facts->socket_count; i++) {
			HASH_FIND_INT(ends, &facts->sockets[i], end);
			if (end && end->connection)
				claim(end, wait);
		}
	}
	for (const struct end *end = ends; end; end = end->hh.next) {
		if (end->is_shared)
			look_note_gap(look, "some calls into this JVM",
			              "several waiting threads hold the socket, and any of them may serve it");
		else if (end->server)
			serve(look, end->server, end->fd, end->connection);
		else if (end->connection && has_stuck)
			look_note_gap(look, "some calls into this JVM",
			              arena_printf(look->arena,
			                           "threads wait for locks here, and none is seen to hold the socket "
			                           "of %s; `omis threads` shows them",
			                           end->connection));
	}
}

void calls_find_servers(struct look *look, struct value wanted)
{
	struct end *ends = NULL;

	find_rmi_servers(look, &ends);
	if (look->waiting && value_item_count(&wanted) && find_wanted_ends(look, wanted, &ends))
		find_holders(look, ends);
	HASH_CLEAR(hh, ends);
}
