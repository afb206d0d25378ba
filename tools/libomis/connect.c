/* Finding a daemon, and greeting it. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/net/address.h"
#include "protocol/net/home.h"
#include "protocol/version.h"
#include "tools/libomis/client.h"

/* A short request deadline is no reason to fail the greeting. */
#define CONNECT_LEAST (2 * SECOND)
#define CONNECTED_ALREADY "this handle is connected already; make another with omis_new"

static bool is_daemon(const struct omis *omis, struct problem *problem)
{
	struct tls_identity peer;

	if (!omis->stream.cipher)
		return true;
	tls_peer_identity(omis->stream.cipher, &peer);
	return strcmp(peer.unit, TLS_UNIT_NDU) == 0 || strcmp(peer.unit, TLS_UNIT_NODE) == 0 ||
	       problem_set(problem, "the certificate of %s is not a daemon's", peer.name);
}

static bool greet(struct omis *omis, int64_t deadline, struct problem *problem)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	Wire__Hello hello = WIRE__HELLO__INIT;
	Wire__Message *answer = NULL;

	hello.protocol = PROTOCOL_VERSION;
	hello.release = (char *)OMIS_RELEASE;
	hello.peer = WIRE__HELLO__PEER__TOOL;
	FRAME_SET(hello, cluster, omis->cluster);
	FRAME_SET(hello, tool, omis->tool);
	FRAME_SET(hello, role, omis->role);
	bool open = frame_add(&omis->stream.out, FRAME(HELLO, hello, &hello)) || problem_set(problem, "out of memory");

	while (open && !answer) {
		open = clock_steady() < deadline
		               ? client_exchange(omis, clock_poll_timeout(deadline), problem)
		               : problem_set(problem, "it does not answer; it may be stopped, or not be omis");
		open &= frame_take(&omis->stream.in, LIMIT_GREETING_BYTES, &arena, &answer, problem);
	}
	if (answer && answer->body_case == WIRE__MESSAGE__BODY_WELCOME)
		open = open && frame_check_version(answer->welcome->protocol, answer->welcome->release, problem) &&
		       is_daemon(omis, problem) &&
		       (!omis->role || answer->welcome->has_role ||
		        problem_set(problem, "it cannot lower a tool's role; upgrade it"));
	else if (answer)
		open = problem_set(problem, "%s",
		                   answer->body_case == WIRE__MESSAGE__BODY_BYE ? answer->bye->reason
		                                                                : "it is not omis");
	omis->is_refused = answer && answer->body_case == WIRE__MESSAGE__BODY_BYE && answer->bye->refused;
	if (open) {
		omis->cluster = answer->welcome->cluster;
		omis->tool = answer->welcome->tool;
	}
	arena_free(&arena);
	return open;
}

/* 0, or an errno. */
static int await_connection(int fd, int64_t deadline)
{
	struct pollfd wait = {fd, POLLOUT};
	int error = ETIMEDOUT;
	socklen_t size = sizeof(error);

	while (!wait.revents && clock_steady() < deadline)
		poll(&wait, 1, clock_poll_timeout(deadline));
	if (wait.revents)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
	return error;
}

static enum omis_code open_tcp(struct omis *omis, const struct address *address, int64_t deadline,
                               struct problem *problem)
{
	const char *credentials = secure_getenv("OMIS_TLS");
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;

	problem_write(problem,
	              "TCP is always TLS: give --tls FILE or OMIS_TLS, with credentials from `omis cert tool`");
	if (!omis->tls && (!credentials || !*credentials || !(omis->tls = tls_new(credentials, problem))))
		return OMIS_ERROR_USAGE;
	int error = getaddrinfo(address->place, address->port, &hints, &found);

	if (error) {
		problem_write(problem, "%s; check the host's name", gai_strerror(error));
		return OMIS_ERROR_CONNECTION;
	}
	for (const struct addrinfo *each = found; each && omis->stream.fd < 0; each = each->ai_next) {
		omis->stream.fd = address_connect_tcp(each->ai_addr, each->ai_addrlen);
		if ((error = omis->stream.fd < 0 ? errno : await_connection(omis->stream.fd, deadline)))
			stream_close(&omis->stream);
	}
	freeaddrinfo(found);
	problem_write(problem, "%s; check that the daemon runs, and listens there", strerror(error ? error : ENOMEM));
	if (error)
		return error == ECONNREFUSED ? OMIS_ERROR_ABSENT : OMIS_ERROR_CONNECTION;
	omis->stream.cipher = tls_start(omis->tls, address->place);
	return omis->stream.cipher ? OMIS_OK : OMIS_ERROR_MEMORY;
}

static enum omis_code open_unix(struct omis *omis, const char *path, struct problem *problem)
{
	omis->stream.fd = address_connect_unix(path);
	if (omis->stream.fd >= 0)
		return OMIS_OK;
	int error = errno;

	problem_write(problem, "%s; check that the daemon runs, and that you may reach its socket", strerror(error));
	return error == ENOENT || error == ECONNREFUSED ? OMIS_ERROR_ABSENT : OMIS_ERROR_CONNECTION;
}

static enum omis_code connect_to(struct omis *omis, const struct address *address)
{
	int64_t deadline =
		clock_steady() + (omis->timeout > CONNECT_LEAST && !omis->away_since ? omis->timeout : CONNECT_LEAST);
	uint64_t cluster = omis->cluster;
	struct problem problem;
	enum omis_code code = address->is_unix ? open_unix(omis, address->place, &problem)
	                                       : open_tcp(omis, address, deadline, &problem);

	omis->is_refused = false;
	if (code == OMIS_OK && greet(omis, deadline, &problem)) {
		memmove(&omis->address, address, sizeof(*address));
		resume_scripts(omis, omis->cluster == cluster);
		return OMIS_OK;
	}
	stream_close(&omis->stream);
	return client_fail(omis, code ? code : OMIS_ERROR_CONNECTION, "cannot connect to %s:%s: %s",
	                   address->is_unix ? "unix" : address->place,
	                   address->is_unix ? address->place : address->port, problem.text);
}

enum omis_code connect_again(struct omis *omis)
{
	return connect_to(omis, &omis->address);
}

/* An NDU sees more than an NLM, and the user's own daemons come before the machine's. */
static enum omis_code connect_nearby(struct omis *omis)
{
	static const char *const sockets[] = {HOME_NDU_SOCKET, HOME_NLM_SOCKET};
	char own[PATH_MAX];
	char state[PATH_MAX];
	const char *homes[] = {home_of_user(own, state) ? own : NULL, home_default()};
	struct address address = {.is_unix = true};

	for (size_t i = 0; i < COUNT_OF(homes) * COUNT_OF(sockets); i++) {
		const char *home = homes[i / COUNT_OF(sockets)];

		if (!home || !file_join(address.place, home, sockets[i % COUNT_OF(sockets)]) || access(home, X_OK) != 0)
			continue;
		enum omis_code code = connect_to(omis, &address);

		if (code != OMIS_ERROR_ABSENT)
			return code;
	}
	return client_fail(omis, OMIS_ERROR_ABSENT,
	                   "no omis daemon runs here; `omis ps` starts private ones, or set OMIS_CONNECT");
}

enum omis_code omis_connect(struct omis *omis, const char *address)
{
	const char *configured = secure_getenv("OMIS_CONNECT");
	struct address parsed;
	struct problem problem;

	if (omis->stream.fd >= 0)
		return client_fail(omis, OMIS_ERROR_USAGE, CONNECTED_ALREADY);
	if (!address && (!configured || !*configured))
		return connect_nearby(omis);
	if (!address_parse(address ? address : configured, &parsed, &problem))
		return client_fail(omis, OMIS_ERROR_USAGE, "%s", problem.text);
	return connect_to(omis, &parsed);
}

enum omis_code omis_connect_fd(struct omis *omis, int fd)
{
	struct problem problem = {"the descriptor is not open"};

	if (omis->stream.fd >= 0) {
		close(fd);
		return client_fail(omis, OMIS_ERROR_USAGE, CONNECTED_ALREADY);
	}
	omis->stream.fd = fd;
	omis->reconnect = 0;
	if (fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
	    greet(omis, clock_steady() + (omis->timeout > CONNECT_LEAST ? omis->timeout : CONNECT_LEAST), &problem))
		return OMIS_OK;
	stream_close(&omis->stream);
	return client_fail(omis, OMIS_ERROR_CONNECTION, "cannot connect: %s", problem.text);
}
