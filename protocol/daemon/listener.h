/* A daemon's listening sockets, and each new link until it has said Hello. */
#ifndef PROTOCOL_DAEMON_LISTENER_H
#define PROTOCOL_DAEMON_LISTENER_H

#include "protocol/daemon/link.h"

struct listener;

/* Calls link_admit and returns true, or returns false to have the peer refused with the problem. */
typedef bool listener_greeter(void *data, struct link *link, const Wire__Hello *hello, struct problem *problem);

/* `tls` is borrowed, and may be NULL if every address is a Unix socket. */
struct listener *listener_new(struct event_base *loop, struct tls *tls, listener_greeter *greet, void *data);
bool listener_add(struct listener *listener, const char *address, struct problem *problem);
/* Takes a Unix connection that was accepted elsewhere. */
void listener_adopt(struct listener *listener, int fd);
/* Removes the socket files that it made. */
void listener_free(struct listener *listener);

/* A Welcome with this release's versions filled in. */
Wire__Welcome listener_welcome(void);

#endif
