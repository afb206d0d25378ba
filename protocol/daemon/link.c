#include "protocol/daemon/link.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/daemon/fdwait.h"
#include "protocol/daemon/timer.h"

enum {
	DRAIN_READS = 256
};

struct link {
	struct stream stream;
	struct fdwait *readable;
	struct fdwait *writable; /* also activated by hand, to flush or to close */
	struct timer *beat;
	const struct link_handler *handler;
	void *owner;
	unsigned pulse;
	unsigned silent_beats; /* counted, not timed, so that our own stalls do not look like the peer's */
	bool admitted;
	bool closing;
	bool has_yielded;
	bool peer_said_bye;
	struct problem reason;
};

void link_close(struct link *link, const char *reason)
{
	if (link->closing)
		return;
	link->closing = true;
	problem_write(&link->reason, "%s", reason);
	fdwait_stop(link->readable);
	fdwait_soon(link->writable);
}

void link_dismiss(struct link *link, const char *reason, bool refused)
{
	Wire__Bye bye = WIRE__BYE__INIT;

	bye.reason = (char *)reason;
	FRAME_SET(bye, refused, refused);
	if (!link->closing)
		frame_add(&link->stream.out, FRAME(BYE, bye, &bye));
	link_close(link, reason);
}

void link_send(struct link *link, const Wire__Message *message)
{
	if (link->closing)
		return;
	if (link_backlog(link) > LIMIT_LINK_BACKLOG)
		link_close(link, "the peer reads too slowly");
	else if (!frame_add(&link->stream.out, message))
		link_dismiss(link, "a message was too large to send", false);
	else if (!link->stream.blocked)
		fdwait_soon(link->writable);
}

size_t link_backlog(const struct link *link)
{
	return stream_backlog(&link->stream);
}

bool link_is_blocked(const struct link *link)
{
	return link->stream.blocked;
}

void link_pause(struct link *link, bool is_paused)
{
	if (is_paused)
		fdwait_stop(link->readable);
	else if (!link->closing && !fdwait_start(link->readable))
		link_close(link, "out of memory");
}

static void receive(struct link *link)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	struct problem problem;
	bool open = stream_fill(&link->stream, &problem);
	Wire__Message *message;

	if (link->admitted)
		link->silent_beats = 0;
	while (!link->closing) {
		size_t limit = link->admitted ? LIMIT_FRAME_BYTES : LIMIT_GREETING_BYTES;

		open &= frame_take(&link->stream.in, limit, &arena, &message, &problem);
		if (!message)
			break;
		if (message->body_case == WIRE__MESSAGE__BODY_BYE) {
			link->peer_said_bye = true;
			link_close(link, message->bye->reason);
		} else if (message->body_case != WIRE__MESSAGE__BODY_HEARTBEAT) {
			link->handler->message(link->owner, message);
		}
		arena_reset(&arena);
	}
	arena_free(&arena);
	if (!open)
		link_close(link, problem.text);
	else if (link->stream.cipher && link_backlog(link) && !link->stream.blocked)
		fdwait_soon(link->writable);
}

void link_drain(struct link *link)
{
	struct pollfd wait = {.fd = link->stream.fd, .events = POLLIN};

	for (int reads = 0; reads < DRAIN_READS && !link->closing && poll(&wait, 1, 0) > 0; reads++)
		receive(link);
}

static void finish_closing(struct link *link)
{
	link->handler->closed(link->owner, link->reason.text, link->peer_said_bye);
	link_free(link);
}

bool link_reap(struct link *link)
{
	link_drain(link);
	if (!link->closing)
		return false;
	finish_closing(link);
	return true;
}

static void on_readable(void *data)
{
	struct link *link = data;

	receive(link);
	/* At once, or what its last answer has set going would send on this link. */
	if (link->peer_said_bye)
		finish_closing(link);
}

static void on_writable(void *data)
{
	struct link *link = data;
	struct problem problem;

	link->has_yielded = !link->has_yielded;
	if (link->closing) {
		finish_closing(link);
	} else if (link->has_yielded) {
		/* What is due already goes first, so that rows and their end are one write, and wake the peer once. */
		fdwait_soon(link->writable);
	} else if (!stream_flush(&link->stream, &problem)) {
		/* The peer may have said why it left, but one that refused the dial would seem to have closed. */
		if (link->stream.write_error != ECONNREFUSED)
			link_drain(link);
		link_close(link, problem.text);
	} else if (link->stream.blocked) {
		fdwait_start(link->writable);
	}
}

static void on_beat(void *data)
{
	struct link *link = data;
	Wire__Heartbeat heartbeat = WIRE__HEARTBEAT__INIT;

	if ((link->pulse & LINK_LISTENS) && ++link->silent_beats > LIMIT_SILENT_BEATS)
		link_close(link, link->admitted ? "the peer fell silent" : "the peer did not answer");
	/* Any byte is a sign of life, so a link with a backlog needs no heartbeat behind it. */
	if ((link->pulse & LINK_BEATS) && !link_backlog(link))
		link_send(link, FRAME(HEARTBEAT, heartbeat, &heartbeat));
	timer_start(link->beat, HEARTBEAT_INTERVAL);
}

struct link *link_new(struct event_base *loop, int fd, struct cipher *cipher, const struct link_handler *handler,
                      void *owner)
{
	struct stream stream = {.fd = fd, .cipher = cipher};
	struct link *link = malloc(sizeof(*link));

	if (!link) {
		stream_close(&stream);
		return NULL;
	}
	*link = (struct link){
		.stream = stream,
		.readable = fdwait_new(loop, fd, FDWAIT_READ, on_readable, link),
		.writable = fdwait_new(loop, fd, FDWAIT_WRITE, on_writable, link),
		.beat = timer_new(loop, on_beat, link),
		.handler = handler,
		.owner = owner,
		.pulse = LINK_LISTENS,
	};
	if (!link->readable || !link->writable || !link->beat || !fdwait_start(link->readable)) {
		link_free(link);
		return NULL;
	}
	timer_start(link->beat, HEARTBEAT_INTERVAL);
	return link;
}

void link_admit(struct link *link, unsigned pulse, const struct link_handler *handler, void *owner)
{
	link->admitted = true;
	link->silent_beats = 0;
	link->pulse = pulse;
	link->handler = handler;
	link->owner = owner;
	if (!pulse)
		timer_stop(link->beat);
}

void link_identify(const struct link *link, struct link_peer *peer)
{
	*peer = (struct link_peer){.is_unix = !link->stream.cipher, .credentials = {.uid = (uid_t)-1}};
	if (link->stream.cipher) {
		tls_peer_identity(link->stream.cipher, &peer->certificate);
		peer->role = role_from_name(peer->certificate.unit);
		memcpy(peer->name, peer->certificate.name, sizeof(peer->name));
	} else if (address_peer(link->stream.fd, &peer->credentials)) {
		peer->role = address_peer_is_trusted(&peer->credentials) ? ROLE_MODIFY : ROLE_NONE;
		snprintf(peer->name, sizeof(peer->name), "uid %u", peer->credentials.uid);
	}
}

void link_free(struct link *link)
{
	struct problem ignored;

	if (!link)
		return;
	if (link_backlog(link))
		stream_flush(&link->stream, &ignored);
	fdwait_free(link->readable);
	fdwait_free(link->writable);
	timer_free(link->beat);
	stream_close(&link->stream);
	free(link);
}

bool link_peer_is_in(const struct link *link, gid_t group)
{
	struct ucred credentials;
	socklen_t size = 0;

	if (!address_peer(link->stream.fd, &credentials))
		return false;
	getsockopt(link->stream.fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	gid_t *groups = size ? malloc(size) : NULL;
	bool is_in = credentials.gid == group;

	if (groups && getsockopt(link->stream.fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0)
		for (size_t i = 0; i < size / sizeof(gid_t); i++)
			is_in |= groups[i] == group;
	free(groups);
	return is_in;
}
