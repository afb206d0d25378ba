/* The application's TCP sockets, seen from the side. Nothing here reads from one, or changes it. */
#ifndef JVMLM_WAITS_SOCKETS_H
#define JVMLM_WAITS_SOCKETS_H

#include "jvmlm/vm/vm.h"

/* Starts with only these two set. It serves one call. */
struct socket_finder {
	JNIEnv *jni;
	struct arena *arena;
	struct known_class *classes;
};

/* The descriptors under a socket, channel or stream, or under one that the object's fields lead to through wrappers. */
size_t sockets_under(struct socket_finder *finder, jobject object, int *fds, size_t most);

/*
 * "CLIENT->SERVER", the same at both ends. A loopback connection also names its kernel and network namespace,
 * since another host may have the same ports. NULL for anything but a connected TCP socket.
 */
const char *sockets_connection(int fd, bool as_server, struct arena *arena);
/* A request on a connection that takes turns, as both ends see it until its answer begins. */
struct exchange {
	uint64_t id; /* of the connection, and of how much the server had sent on it; 0 if that is unknown */
	int64_t age; /* since the request's last byte went or came */
};

struct exchange sockets_exchange(int fd, bool as_server);
/* While either holds, the wait may be about to end. */
bool sockets_has_input(int fd);
bool sockets_has_output(int fd);

#endif
