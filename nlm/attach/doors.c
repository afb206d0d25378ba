#include "nlm/attach/doors.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nlm/agent.h"
#include "nlm/discovery/rights.h"
#include "nlm/discovery/root.h"
#include "nlm/roster.h"
#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/hotspot/door.h"
#include "protocol/net/home.h"

enum {
	BACKLOG = 8
};

struct door {
	int directory;
	struct door_name name;
	int socket;
	struct event *knock;
};

static bool greet(void *nlm, struct link *link, const Wire__Hello *hello, struct problem *problem)
{
	struct link_peer peer;

	if (hello->peer != WIRE__HELLO__PEER__AGENT)
		return problem_set(problem,
		                   "this socket is for one JVM's agent; connect to the NLM's or the NDU's own");
	if (!agent_admit(nlm, link, hello, problem))
		return false;
	link_identify(link, &peer);
	doors_review(roster_find_pid(nlm, peer.credentials.pid));
	return true;
}

bool doors_open(struct nlm *nlm)
{
	nlm->doorman = listener_new(nlm->daemon.loop, NULL, greet, nlm);
	return nlm->doorman != NULL;
}

void doors_close(struct nlm *nlm)
{
	listener_free(nlm->doorman);
}

void doors_withdraw(struct jvm *jvm)
{
	struct door *door = jvm->door;

	if (!door)
		return;
	if (door->knock)
		event_free(door->knock);
	if (door->socket >= 0 && rights_borrow(&jvm->process))
		unlinkat(door->directory, door->name.text, 0);
	rights_return();
	root_close(door->socket);
	root_close(door->directory);
	free(door);
	jvm->door = NULL;
}

static void on_knock(evutil_socket_t socket, short what, void *data)
{
	struct jvm *jvm = data;
	int fd = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;

	(void)what;
	/* With no descriptors left, the socket would stay readable. The next review makes it again. */
	if (fd < 0 && errno != EAGAIN)
		doors_withdraw(jvm);
	else if (fd >= 0 && address_peer(fd, &peer) && peer.pid == jvm->process.pid)
		listener_adopt(jvm->nlm->doorman, fd);
	else
		root_close(fd);
}

/* In a user namespace the NLM's uid means nothing, and the agent would not obey it. */
static bool reaches_home(const struct jvm *jvm, int root, const char *socket)
{
	int fd = process_differs(jvm->process.pid, "ns/user") ? -1 : root_find(&jvm->process, root, socket, NULL);
	struct stat ours;
	struct stat theirs;
	bool same = fd >= 0 && fstat(fd, &theirs) == 0 && stat(socket, &ours) == 0 && ours.st_dev == theirs.st_dev &&
	            ours.st_ino == theirs.st_ino;

	root_close(fd);
	return same;
}

/* The agent is told the effective uid of this call, and its own is one that it knows in any namespace. */
static bool listen_as(int socket, uid_t uid)
{
	uid_t own = geteuid();

	if (seteuid(uid) != 0)
		return false;
	bool listening = listen(socket, BACKLOG) == 0;

	if (seteuid(own) != 0)
		abort();
	return listening;
}

static bool build(struct jvm *jvm, int root, const char *place, const struct door_name *name)
{
	struct door *door = jvm->door = malloc(sizeof(*door));
	char path[PATH_MAX];

	if (!door)
		return false;
	*door = (struct door){root_find(&jvm->process, root, place, NULL), *name, .socket = -1};
	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", door->directory, name->text);
	if (door->directory >= 0 && rights_borrow(&jvm->process)) {
		mode_t mask = umask(0177);

		/* An NLM that was killed may have left it. */
		unlinkat(door->directory, name->text, 0);
		door->socket = address_bind_unix(path);
		umask(mask);
	}
	rights_return();
	if (door->socket >= 0 && listen_as(door->socket, jvm->process.uid) &&
	    (door->knock = event_new(jvm->nlm->daemon.loop, door->socket, EV_READ | EV_PERSIST, on_knock, jvm)) &&
	    event_add(door->knock, NULL) == 0)
		return true;
	int error = errno;

	doors_withdraw(jvm);
	errno = error;
	return false;
}

static bool build_anywhere(struct jvm *jvm, int root, const char *socket, struct problem *problem)
{
	static const char *const places[] = DOOR_PLACES;
	struct buffer reasons = {0};
	char process[32];

	snprintf(process, sizeof(process), "/proc/%d", jvm->process.pid);
	struct door_name name = door_name_of(process, jvm->process.inner_pid, socket);

	for (size_t i = 0; i < COUNT_OF(places) && !build(jvm, root, places[i], &name); i++)
		buffer_printf(&reasons, "%s%s %s", i ? ", " : "", places[i], root_explain(errno));
	problem_write(problem,
	              "the JVM cannot reach the NLM's home, and has no place for a socket: %s; give it a writable /tmp",
	              buffer_string(&reasons));
	buffer_free(&reasons);
	return jvm->door != NULL;
}

bool doors_offer(struct jvm *jvm, struct problem *problem)
{
	char socket[PATH_MAX];
	struct stat info;

	if (jvm->door && fstatat(jvm->door->directory, jvm->door->name.text, &info, AT_SYMLINK_NOFOLLOW) == 0)
		return true;
	doors_withdraw(jvm);
	/* A service may have changed its user since it was found. */
	process_refresh(&jvm->process);
	int root = file_join(socket, jvm->nlm->daemon.home, HOME_NLM_SOCKET) ? root_open(&jvm->process) : -1;

	/* With no root the JVM has ended, which an attach finds out and says. */
	bool offered = root < 0 || reaches_home(jvm, root, socket) || build_anywhere(jvm, root, socket, problem);

	root_close(root);
	return offered;
}

void doors_await(struct jvm *jvm)
{
	jvm->door_until = clock_steady() + LIMIT_DOOR_TIME;
}

void doors_review(struct jvm *jvm)
{
	struct problem ignored;

	if (jvm->link)
		jvm->door_until = 0;
	else if (jvm->agent == AGENT_EXPECTED)
		doors_await(jvm);
	if (jvm->agent == AGENT_LOADING || (jvm->door_until && clock_steady() < jvm->door_until))
		doors_offer(jvm, &ignored);
	else
		doors_withdraw(jvm);
}
