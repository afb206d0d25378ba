/* A daemon's state file, and counters that never give a number twice. */
#ifndef PROTOCOL_DAEMON_STATE_H
#define PROTOCOL_DAEMON_STATE_H

#include "protocol/base/arena.h"
#include "protocol/base/problem.h"
#include "protocol/daemon/state.pb-c.h"

/* Sets *message to NULL if there is no file yet. A damaged or newer file is an error, and is left alone. */
bool state_load(const char *path, struct arena *arena, const ProtobufCMessageDescriptor *type, void **message,
                struct problem *problem);
/* Logs a failure. */
bool state_save(const char *path, const ProtobufCMessage *message, bool durable);

/* The file stores `reserved`, which runs ahead so that few numbers wait for the disk. A crash skips the rest. */
struct counter {
	uint64_t next;
	uint64_t reserved;
};

/* The first of `count` new numbers, or 0 if `save` was needed and failed. `save` must be durable. */
uint64_t counter_take(struct counter *counter, uint64_t count, bool (*save)(void *data), void *data);

/* Never 0. */
uint64_t state_random_id(void);

#endif
