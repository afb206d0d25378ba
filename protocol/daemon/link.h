/*
 * A daemon's connection to one peer. Sends are batched until the loop is about to wait. A link never calls
 * back from inside link_send or link_close, so both are safe anywhere.
 */
#ifndef PROTOCOL_DAEMON_LINK_H
#define PROTOCOL_DAEMON_LINK_H

#include "protocol/data/status.h"
#include "protocol/net/address.h"
#include "protocol/net/tls.h"
#include "protocol/wire/frame.h"

struct event_base;
struct link;

struct link_handler {
	/* The message lives until this returns. Heartbeats are not passed on. */
	void (*message)(void *owner, Wire__Message *message);
	/* The last call, after which the link is freed. `on_purpose` says that the peer sent Bye. */
	void (*closed)(void *owner, const char *reason, bool on_purpose);
};

/* What the kernel or the certificate says of the other end. */
struct link_peer {
	bool is_unix;
	struct ucred credentials;
	struct tls_identity certificate;
	enum role role; /* as a tool */
	char name[LIMIT_NODE_NAME + 1];
};

enum link_pulse {
	LINK_BEATS = 1,   /* send heartbeats */
	LINK_LISTENS = 2, /* close after LIMIT_SILENT_BEATS of silence */
};

/* Takes the descriptor and the cipher, even on failure. A new link must be admitted within LIMIT_SILENT_BEATS. */
struct link *link_new(struct event_base *loop, int fd, struct cipher *cipher, const struct link_handler *handler,
                      void *owner);
/* The greeting was good: allow frames of full size, and hand the link to its lasting owner. */
void link_admit(struct link *link, unsigned pulse, const struct link_handler *handler, void *owner);
void link_identify(const struct link *link, struct link_peer *peer);

/* On a Unix socket: whether the peer was in the group when it connected. */
bool link_peer_is_in(const struct link *link, gid_t group);

/* A link that cannot take the message closes. */
void link_send(struct link *link, const Wire__Message *message);
size_t link_backlog(const struct link *link);
/* Whether the socket took less than all at the last try. */
bool link_is_blocked(const struct link *link);
/* While it is paused, nothing is read, so the peer has to wait. */
void link_pause(struct link *link, bool is_paused);
/* Delivers what has already arrived, for a peer that is known to have died. Not from the link's own callbacks. */
void link_drain(struct link *link);

/* Drains it, and if it is closing, finishes that now and says so. Not from the link's own callbacks. */
bool link_reap(struct link *link);

void link_close(struct link *link, const char *reason);
/* Tells the peer why, then closes. */
void link_dismiss(struct link *link, const char *reason, bool refused);
/* Sends what the socket will take, and frees with no callback. Not from the link's own callbacks. */
void link_free(struct link *link);

#endif
