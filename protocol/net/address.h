/* Addresses, "unix:PATH" or "HOST:PORT", and the sockets behind them. All sockets are non-blocking. */
#ifndef PROTOCOL_NET_ADDRESS_H
#define PROTOCOL_NET_ADDRESS_H

#include <limits.h>
#include <sys/socket.h>

#include "protocol/base/problem.h"

struct address {
	bool is_unix;
	char place[PATH_MAX]; /* the path or the host */
	char port[8];
};

bool address_parse(const char *text, struct address *address, struct problem *problem);

/* These return a descriptor, or -1 with errno set. A path may be longer than sockaddr_un allows. */
int address_connect_unix(const char *path);
int address_bind_unix(const char *path);
/* The connection may still be in progress. */
int address_connect_tcp(const struct sockaddr *peer, socklen_t length);

/* No delay on small writes, and keep-alive to find a peer whose host is gone. */
void address_tune_tcp(int fd);

/* Who is at the other end of a Unix socket. */
bool address_peer(int fd, struct ucred *peer);
/* Root and this process's own user are trusted with everything. */
bool address_peer_is_trusted(const struct ucred *peer);

#endif
