/* Messages in a byte stream. */
#ifndef PROTOCOL_WIRE_FRAME_H
#define PROTOCOL_WIRE_FRAME_H

#include "protocol/base/arena.h"
#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"
#include "protocol/wire/wire.pb-c.h"

/* A Message around one body: FRAME(DONE, done, &done). It lives to the end of the enclosing block. */
#define FRAME(CASE, field, body)                                                                                       \
	(&(Wire__Message){.base = PROTOBUF_C_MESSAGE_INIT(&wire__message__descriptor),                                 \
	                  .body_case = WIRE__MESSAGE__BODY_##CASE,                                                     \
	                  .field = (body)})

/* Sets an optional number. */
#define FRAME_SET(message, field, value) ((message).has_##field = 1, (message).field = (value))

/* False, with nothing added, if the message is over the limit or memory is out. */
bool frame_add(struct buffer *out, const Wire__Message *message);

/*
 * Takes the first frame off `in` and unpacks it into the arena. *message is NULL while the frame is
 * incomplete. False means that the stream is garbage.
 */
bool frame_take(struct buffer *in, size_t limit, struct arena *arena, Wire__Message **message, struct problem *problem);

/* False if the peer speaks a protocol that this release no longer does. */
bool frame_check_version(uint32_t protocol, const char *release, struct problem *problem);

/* How many events a message stands for, dropped ones included. */
static inline uint64_t frame_event_count(const Wire__Event *event)
{
	return event->dropped + (event->has_time ? 1 + event->n_later : 0);
}

#endif
