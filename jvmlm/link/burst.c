#include "jvmlm/link/burst.h"

#include "protocol/limits.h"
#include "protocol/wire/frame.h"

/* The events of a request that has one line come from one action. */
bool burst_takes(const struct burst *burst, const struct line *line)
{
	return burst->count && burst->first.request == line->request && encoder_size(&burst->encoder) < ROW_BATCH_BYTES;
}

void burst_add(struct burst *burst, const struct line *line)
{
	int64_t later = line->time - burst->last_time;

	if (burst->count++) {
		buffer_add(&burst->later, &later, sizeof(later));
	} else {
		burst->first = (struct line){line->request, line->service, line->action, .time = line->time};
		buffer_add(&burst->object, line->object.text, line->object.length);
	}
	burst->last_time = line->time;
	encoder_add(&burst->encoder, line->cells);
}

bool burst_close(struct burst *burst, struct buffer *out)
{
	if (!burst->count)
		return true;
	struct arena arena = ARENA(LIMIT_FRAME_BYTES);
	Wire__Event event = WIRE__EVENT__INIT;
	Wire__Rows batch = WIRE__ROWS__INIT;
	Wire__Row row = WIRE__ROW__INIT;

	row.object = (char *)buffer_string(&burst->object);
	batch.service = (char *)burst->first.service;
	batch.action = burst->first.action;
	batch.rows = &(Wire__Row *){&row};
	batch.n_rows = 1;
	event.request = burst->first.request;
	event.rows = &(Wire__Rows *){&batch};
	if (encoder_finish(&burst->encoder, &arena, &batch.cells) && !burst->later.failed && !burst->object.failed) {
		FRAME_SET(event, time, burst->first.time);
		event.n_rows = 1;
		event.later = (void *)burst->later.data;
		event.n_later = burst->count - 1;
	} else {
		FRAME_SET(event, dropped, burst->count);
	}
	bool added = frame_add(out, FRAME(EVENT, event, &event));

	buffer_free(&burst->object);
	buffer_free(&burst->later);
	burst->count = 0;
	arena_free(&arena);
	return added;
}
