/* The inside of a connection. */
#ifndef TOOLS_LIBOMIS_CLIENT_H
#define TOOLS_LIBOMIS_CLIENT_H

#include "protocol/net/tls.h"
#include "protocol/wire/frame.h"
#include "tools/libomis/omis.h"

struct binding {
	struct binding *next;
	Wire__Binding message; /* its name and data follow in the same allocation */
};

struct omis {
	struct stream stream;
	struct tls *tls;
	int64_t timeout;
	struct buffer error;
	struct binding *bindings;
	struct pending *pendings;
	uint64_t last_id;
	int64_t heard_at;
	bool dispatching;
	omis_callback *on_event;
	void *event_data;
	omis_progress_callback *on_progress;
	void *progress_data;
};

/* Sets omis_error, made safe but for its line breaks, and returns the code. */
enum omis_code client_fail(struct omis *omis, enum omis_code code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Writes what it can, waits, and reads once. False if the connection broke. */
bool client_exchange(struct omis *omis, int timeout_ms, struct problem *problem);

/* pending.c */
void pendings_free(struct omis *omis);

#endif
