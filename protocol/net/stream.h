/*
 * A non-blocking socket with a buffer each way and, on TCP, a cipher between. Daemons, libomis and the
 * agent all use it, each under its own loop. It never raises SIGPIPE.
 */
#ifndef PROTOCOL_NET_STREAM_H
#define PROTOCOL_NET_STREAM_H

#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"

/* Reached through pointers, so that the agent links no TLS. */
struct cipher {
	/* Adds the plain text of what arrived to `plain`, and any answer of the handshake to `sealed`. */
	bool (*open)(struct cipher *cipher, const char *bytes, size_t length, struct buffer *plain,
	             struct buffer *sealed, struct problem *problem);
	/* Moves some of `plain` to `sealed`, or none while the handshake lasts. */
	bool (*seal)(struct cipher *cipher, struct buffer *plain, struct buffer *sealed, struct problem *problem);
	void (*free)(struct cipher *cipher);
};

struct stream {
	int fd;                /* owned; -1 when closed */
	struct cipher *cipher; /* owned */
	struct buffer in, out;
	struct buffer sealed;
	bool blocked;    /* the last flush filled the socket: wait until it is writable */
	int write_error; /* errno of the flush that failed */
};

/* One read. False at the end of the stream or on an error. */
bool stream_fill(struct stream *stream, struct problem *problem);
/* Writes as much as the socket takes. Call it after stream_fill too, for the handshake's sake. */
bool stream_flush(struct stream *stream, struct problem *problem);
size_t stream_backlog(const struct stream *stream);
void stream_close(struct stream *stream);

#endif
