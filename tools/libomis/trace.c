/* Replies to and from trace files. */
#include "protocol/trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/wire/codec.h"
#include "tools/libomis/pending.h"

struct omis_trace {
	struct omis *omis;
	struct trace_writer writer;
	struct encoder encoder;
	char path[];
};

/* With no script to give them to, it only checks. */
static enum omis_code read_records(struct omis *omis, const char *path, int fd, struct pending *pending)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	struct trace_reader reader = {fd};
	enum trace_step step = TRACE_END;
	struct problem problem;
	Wire__Record *record;
	size_t open_events = 0;

	while (!(pending && pending->over) && (step = trace_read(&reader, &arena, &record, &problem)) == TRACE_RECORD) {
		if (pending && record->event) {
			const struct omis_reply *each;

			pending->written_at = record->time;
			pending->is_answer = record->is_answer;
			record->event->position = 0;
			events_take(omis, pending, record->event);
			DL_COUNT(pending->partial, each, open_events);
		}
		/* No daemon has more at once, so these will never be finished. */
		if (open_events > LIMIT_TOOL_FIRINGS)
			events_cut_short(omis, pending, "the rest of this event's rows is not in the file");
		arena_reset(&arena);
	}
	if (pending)
		events_cut_short(omis, pending, "the rest of this event's rows is not in the file");
	arena_free(&arena);
	buffer_free(&reader.in);
	if (step == TRACE_END || step == TRACE_RECORD)
		return OMIS_OK;
	return client_fail(omis, step == TRACE_BROKEN ? OMIS_ERROR_TRUNCATED : OMIS_ERROR_FILE, "%s %s%s", path,
	                   problem.text, pending ? "" : "; record to another file");
}

enum omis_code omis_replay(struct omis *omis, const char *path, omis_callback *callback, void *data, uint64_t *id)
{
	if (!callback || omis->dispatching)
		return client_fail(omis, OMIS_ERROR_USAGE,
		                   "omis_replay needs a callback, and may not be called from one");
	struct pending *pending = pending_add(
		omis, (struct pending){.callback = callback, .data = data, .position = 1, .answered = true});

	if (!pending)
		return client_fail(omis, OMIS_ERROR_MEMORY, "out of memory");
	if (id)
		*id = pending->id;
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	omis->dispatching = true;
	enum omis_code code = fd < 0 ? client_fail(omis, OMIS_ERROR_FILE, "cannot open %s: %s", path, strerror(errno))
	                             : read_records(omis, path, fd, pending);

	pending_end(omis, pending, code);
	omis->dispatching = false;
	pendings_reap(omis);
	if (fd >= 0)
		close(fd);
	return code;
}

static enum omis_code prepare(struct omis_trace *trace)
{
	int fd = trace->writer.fd;
	struct stat info;

	if (fd < 0 || fstat(fd, &info) != 0)
		return client_fail(trace->omis, OMIS_ERROR_FILE, "cannot open %s: %s", trace->path, strerror(errno));
	if (!S_ISREG(info.st_mode))
		return omis_trace_flush(trace);
	if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return client_fail(trace->omis, OMIS_ERROR_FILE,
		                   "another program is recording to %s; choose another file", trace->path);
	if (read_records(trace->omis, trace->path, fd, NULL) != OMIS_OK)
		return OMIS_ERROR_FILE;
	trace->writer.size = lseek(fd, 0, SEEK_END);
	return omis_trace_flush(trace);
}

enum omis_code omis_trace_open(struct omis *omis, const char *path, struct omis_trace **trace)
{
	*trace = calloc(1, sizeof(**trace) + strlen(path) + 1);
	if (!*trace)
		return client_fail(omis, OMIS_ERROR_MEMORY, "out of memory");
	(*trace)->omis = omis;
	memcpy((*trace)->path, path, strlen(path) + 1);
	/* It may come to hold the application's data. */
	(*trace)->writer.fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	enum omis_code code = prepare(*trace);

	if (code) {
		trace_close(&(*trace)->writer);
		free(*trace);
		*trace = NULL;
	}
	return code;
}

static bool is_same_action(const struct omis_row *a, const struct omis_row *b)
{
	return b && omis_row_action(a) == omis_row_action(b) && strcmp(omis_row_service(a), omis_row_service(b)) == 0;
}

/* Takes the rows of one action from *index on, until they make a batch. */
static bool pack_rows(struct omis_trace *trace, const struct omis_reply *reply, size_t *index, struct arena *arena,
                      Wire__Rows *batch)
{
	const struct omis_row *first = omis_reply_row(reply, *index);

	wire__rows__init(batch);
	batch->service = (char *)omis_row_service(first);
	batch->action = omis_row_action(first);
	for (const struct omis_row *row = first;
	     is_same_action(first, row) && encoder_size(&trace->encoder) < ROW_BATCH_BYTES;
	     row = omis_reply_row(reply, ++*index)) {
		Wire__Row *out = arena_take(arena, sizeof(*out));

		if (!out || !(batch->rows = arena_grow(arena, batch->rows, batch->n_rows, sizeof(Wire__Row *))))
			break;
		wire__row__init(out);
		out->object = (char *)(omis_row_object(row) ? omis_row_object(row) : "");
		out->status = omis_row_status(row);
		out->error = (char *)omis_row_error(row);
		batch->rows[batch->n_rows++] = out;
		encoder_add(&trace->encoder, (const struct value *)omis_row_columns(row));
	}
	return encoder_finish(&trace->encoder, arena, &batch->cells) && !arena->failed;
}

enum omis_code omis_trace_write(struct omis_trace *trace, const struct omis_reply *reply)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	Wire__Event event = WIRE__EVENT__INIT;
	size_t before = trace->writer.out.length;
	Wire__Rows batch;
	size_t index = 0;
	bool ok = true;

	if (!reply->count && reply->kind != OMIS_REPLY_EVENT)
		return OMIS_OK;
	/* One from a file may have more digits than token_parse takes. */
	event.request = reply->request ? strtoull(reply->request + strlen("r_"), NULL, 10) : 0;
	event.name = (char *)reply->event;
	event.has_time = reply->kind == OMIS_REPLY_EVENT;
	event.time = reply->time;
	event.rows = &(Wire__Rows *){&batch};
	event.n_rows = reply->count > 0;
	event.has_left_out = reply->left_out > 0;
	event.left_out = reply->left_out;
	do {
		ok = !reply->count || pack_rows(trace, reply, &index, &arena, &batch);
		event.has_more = event.more = index < reply->count;
		ok = ok && trace_add(&trace->writer, &event, reply->time ? reply->time : clock_wall(),
		                     reply->kind == OMIS_REPLY_ANSWER);
		arena_free(&arena);
	} while (ok && event.more);
	if (ok)
		return trace->writer.out.length < ROW_BATCH_BYTES ? OMIS_OK : omis_trace_flush(trace);
	trace->writer.out.length = before;
	return client_fail(trace->omis, OMIS_ERROR_MEMORY, "a reply was too large for %s; ask for less at once",
	                   trace->path);
}

enum omis_code omis_trace_flush(struct omis_trace *trace)
{
	return trace_flush(&trace->writer)
	               ? OMIS_OK
	               : client_fail(
				 trace->omis, OMIS_ERROR_FILE,
				 "cannot write %s: %s; its earlier records are whole, so make room and record again",
				 trace->path, strerror(errno));
}

enum omis_code omis_trace_close(struct omis_trace *trace)
{
	if (!trace)
		return OMIS_OK;
	enum omis_code code = trace->writer.out.length ? omis_trace_flush(trace) : OMIS_OK;

	trace_close(&trace->writer);
	encoder_free(&trace->encoder);
	free(trace);
	return code;
}
