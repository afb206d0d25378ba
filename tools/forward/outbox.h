/* The rows that wait, and the thread that posts them in order. A slow receiver never holds up the source. */
#ifndef TOOLS_FORWARD_OUTBOX_H
#define TOOLS_FORWARD_OUTBOX_H

#include "tools/forward/body.h"
#include "tools/forward/receiver.h"

struct outbox;

struct outbox_options {
	const struct receiver *receiver;
	const struct format *format;
	const char *rule;
	size_t batch, size;
	int64_t retries, interval, timeout;
};

struct outbox *outbox_new(const struct outbox_options *options);
/* Its rows, but for those that only say that a request is set. What does not fit is lost, and counted. */
void outbox_add(struct outbox *outbox, const struct omis_reply *reply);
/* The same, but false with nothing lost if it does not fit. An empty outbox takes anything. */
bool outbox_offer(struct outbox *outbox, const struct omis_reply *reply);
/* A `dropped` row of the forwarder's own. */
void outbox_add_gap(struct outbox *outbox, const char *error);
bool outbox_is_half_empty(struct outbox *outbox);

/*
 * Posts the rest, says how all went, and frees. False if any row was lost. SIGINT or SIGTERM leaves it only the time of
 * one post, as does `is_interrupted`. After a further one, or that time, it gives up and exits.
 */
bool outbox_close(struct outbox *outbox, bool is_interrupted);

#endif
