/*
 * The way out to the NLM, shared by every thread. Its lock is never held across a call into the JVM, so no
 * suspended or stopped thread can be holding it.
 */
#ifndef JVMLM_LINK_OUTBOX_H
#define JVMLM_LINK_OUTBOX_H

#include <stdatomic.h>

#include "jvmlm/link/burst.h"
#include "protocol/net/stream.h"
#include "protocol/wire/frame.h"

/* For the I/O thread, which alone reads from the stream. */
bool outbox_prepare(void);
struct stream *outbox_open(int fd);
void outbox_close(void);
/*
 * False once the link has failed or said goodbye. Sets whether to wait until it is writable, and whether events
 * are coming. While they are, they do not ring, and the caller flushes again in a moment.
 */
bool outbox_flush(bool *blocked, bool *streaming);
/* Readable when the I/O thread has something to do. */
int outbox_bell(void);
void outbox_ring(void);

/* Queues whatever the backlog. For small messages that must not be lost. */
void outbox_post(const Wire__Message *message);

/* For application threads: never waits. False if it was dropped. */
bool outbox_offer(const Wire__Message *message);
bool outbox_offer_line(const struct line *line);
/* For a source that can wait a little, before they would be. */
bool outbox_is_crowded(void);

/* For workers: waits for room, and sends nothing once `cancelled` is set. */
void outbox_send(const Wire__Message *message, const atomic_bool *cancelled);
/* Writes now, with no turn through the I/O thread. A `farewell` ends the link in the same write. */
void outbox_finish(const Wire__Message *message, const atomic_bool *cancelled, const char *farewell);
/* Makes waiting workers look at their `cancelled` again. */
void outbox_wake_senders(void);

/* At the JVM's exit: says goodbye unless that is NULL, and gives what is queued a moment to leave. */
void outbox_drain(const char *farewell);

#endif
