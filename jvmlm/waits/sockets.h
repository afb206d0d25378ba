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
/* While either holds, the wait may be about to end. */
bool sockets_has_input(int fd);
bool sockets_has_output(int fd);

#endif
