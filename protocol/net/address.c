#include "protocol/net/address.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/base/text.h"

#define SOCKET_FLAGS (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

enum {
	/* A vanished host is noticed within 4 + 3 * 2 seconds. */
	KEEPALIVE_IDLE = 4,
	KEEPALIVE_INTERVAL = 2,
	KEEPALIVE_PROBES = 3,
};

bool address_parse(const char *text, struct address *address, struct problem *problem)
{
	const char *path = text_after(text, "unix:");
	const char *colon = strrchr(text, ':');
	const char *place = path ? path : text;
	size_t length = path ? strlen(path) : colon ? (size_t)(colon - text) : 0;

	address->is_unix = path != NULL;
	address->port[0] = '\0';
	if (!path && length) {
		char *end;
		long port = strtol(colon + 1, &end, 10);

		if (*end || port < 1 || port > UINT16_MAX)
			length = 0;
		snprintf(address->port, sizeof(address->port), "%u", (uint16_t)port);
		if (length > 2 && place[0] == '[' && place[length - 1] == ']') {
			place++;
			length -= 2;
		}
	}
	if (!length || length >= sizeof(address->place))
		return problem_set(problem, "\"%.200s\" is not an address; write unix:PATH or HOST:PORT", text);
	memcpy(address->place, place, length);
	address->place[length] = '\0';
	return true;
}

static int close_with_errno(int fd)
{
	int error = errno;

	if (fd >= 0)
		close(fd);
	errno = error;
	return -1;
}

static int open_unix(const char *path, bool binding)
{
	struct sockaddr_un place = {.sun_family = AF_UNIX};
	const int room = (int)sizeof(place.sun_path);
	const char *slash = strrchr(path, '/');
	int length = snprintf(place.sun_path, sizeof(place.sun_path), "%s", path);
	int directory = -1;

	/* A long path is reached through a descriptor of its directory. */
	if (length >= room && slash) {
		char parent[PATH_MAX];

		snprintf(parent, sizeof(parent), "%.*s/", (int)(slash - path), path);
		directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (directory < 0)
			return -1;
		length = snprintf(place.sun_path, sizeof(place.sun_path), "/proc/self/fd/%d%s", directory, slash);
	}
	errno = ENAMETOOLONG;
	int fd = length < room ? socket(AF_UNIX, SOCKET_FLAGS, 0) : -1;
	struct sockaddr *generic = (struct sockaddr *)&place;

	if (fd >= 0 && (binding ? bind(fd, generic, sizeof(place)) : connect(fd, generic, sizeof(place))) != 0)
		fd = close_with_errno(fd);
	close_with_errno(directory);
	return fd;
}

int address_connect_unix(const char *path)
{
	return open_unix(path, false);
}

int address_bind_unix(const char *path)
{
	return open_unix(path, true);
}

int address_connect_tcp(const struct sockaddr *peer, socklen_t length)
{
	int fd = socket(peer->sa_family, SOCKET_FLAGS, 0);

	if (fd < 0 || (connect(fd, peer, length) != 0 && errno != EINPROGRESS))
		return close_with_errno(fd);
	address_tune_tcp(fd);
	return fd;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

void address_tune_tcp(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL);
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

bool address_peer(int fd, struct ucred *peer)
{
	socklen_t length = sizeof(*peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &length) == 0;
}

bool address_peer_is_trusted(const struct ucred *peer)
{
	return peer->uid == 0 || peer->uid == geteuid();
}
