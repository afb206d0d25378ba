/* Chunks, their headers, and the walk over their records. */
#include "protocol/jfr/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "protocol/limits.h"

#define MAGIC "FLR"
#define PLACE "at byte %" PRIu64 ", in chunk %" PRIu64
/* The calls would take longer than the work on a record that is passed over. */
#define EACH_RECORD inline __attribute__((always_inline))

enum {
	VERSION_END = 8,
	GENERATION_AT = 64,
	GENERATION_FINISHED = 0,
	GENERATION_CHANGING = 0xFF,
	FLAG_COMPRESSED = 1,
	FLAG_FINAL = 2,
	HEADING_MOST = 2 * CURSOR_NUMBER_MOST, /* a record's size and type */
};

struct jfr_reader *jfr_open(const struct jfr_options *options)
{
	struct jfr_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->options = *options;
	if (!options->memory || options->memory > LIMIT_JFR_MEMORY)
		reader->options.memory = LIMIT_JFR_MEMORY;
	reader->metadata.arena = reader->pools.arena = ARENA(reader->options.memory);
	return reader;
}

void jfr_close(struct jfr_reader *reader)
{
	if (!reader)
		return;
	metadata_forget(&reader->metadata);
	pools_forget(&reader->pools);
	free(reader->window);
	free(reader);
}

const char *jfr_error(const struct jfr_reader *reader)
{
	return reader->problem.text;
}

const struct jfr_chunk *jfr_chunk(const struct jfr_reader *reader)
{
	return &reader->chunk;
}

#define FAILURE(reader, status, ...) (problem_write(&(reader)->problem, __VA_ARGS__), status)

enum jfr_status reader_damaged(struct jfr_reader *reader, uint64_t offset, const char *why)
{
	return FAILURE(reader, JFR_DAMAGED, "is damaged " PLACE ": %s", offset, reader->chunk.number, why);
}

enum jfr_status reader_too_large(struct jfr_reader *reader, uint64_t offset, const char *what)
{
	return FAILURE(reader, JFR_TOO_LARGE, "has %s too large to read " PLACE, what, offset, reader->chunk.number);
}

static ssize_t read_file(int fd, uint8_t *bytes, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t got = pread(fd, bytes + done, length - done, (off_t)(offset + done));

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return -1;
		done += got < 0 ? 0 : (size_t)got;
	}
	return (ssize_t)done;
}

static enum jfr_status read_some(struct jfr_reader *reader, void *bytes, size_t length, uint64_t offset, size_t *got)
{
	const struct jfr_options *options = &reader->options;
	ssize_t count = options->read ? options->read(options->source, bytes, length, offset)
	                              : read_file(options->fd, bytes, length, offset);
	char reason[128];

	*got = count < 0 ? 0 : (size_t)count;
	if (count >= 0)
		return JFR_OK;
	return FAILURE(reader, JFR_UNREADABLE, "cannot be read at byte %" PRIu64 ": %s", offset,
	               strerror_r(errno, reason, sizeof(reason)));
}

/* Of bytes that the header of this chunk has promised. */
static enum jfr_status read_all(struct jfr_reader *reader, const struct jfr_chunk *chunk, void *bytes, size_t length,
                                uint64_t offset)
{
	size_t got;
	enum jfr_status status = read_some(reader, bytes, length, offset, &got);

	if (status || got == length)
		return status;
	return FAILURE(reader, JFR_CUT,
	               "is cut short in chunk %" PRIu64 ", which begins at byte %" PRIu64 " and should have %" PRIu64
	               " bytes",
	               chunk->number, chunk->offset, chunk->size);
}

static enum jfr_status refuse_chunk(struct jfr_reader *reader, enum jfr_status status, const struct jfr_chunk *chunk,
                                    const char *why)
{
	return FAILURE(reader, status, "is %s " PLACE ": %s", status == JFR_CUT ? "cut short" : "damaged",
	               chunk->offset, chunk->number, why);
}

static enum jfr_status refuse_unfinished(struct jfr_reader *reader)
{
	return FAILURE(reader, JFR_CUT, "is cut short " PLACE ": the JVM has not finished this chunk",
	               reader->chunk.offset + reader->chunk.size, reader->chunk.number);
}

/* Whether these bytes, which the end of the file may have cut, begin a chunk that can be read. */
static enum jfr_status check_beginning(struct jfr_reader *reader, struct jfr_chunk *chunk, const uint8_t *header,
                                       size_t length)
{
	struct cursor version = {header + sizeof(MAGIC), header + VERSION_END};

	if (memcmp(header, MAGIC, MIN(length, sizeof(MAGIC))) != 0)
		return chunk->offset ? refuse_chunk(reader, JFR_DAMAGED, chunk, "no chunk begins there")
		                     : FAILURE(reader, JFR_FOREIGN, "is not a Flight Recorder file");
	chunk->major = (unsigned)cursor_fixed(&version, 2);
	chunk->minor = (unsigned)cursor_fixed(&version, 2);
	if (length >= VERSION_END && chunk->major != 2)
		return FAILURE(reader, JFR_VERSION,
		               "is in %s format %u.%u from byte %" PRIu64
		               "; omis reads 2.0 and 2.1, which OpenJDK 8u262 "
		               "and later write",
		               chunk->major < 2 ? "the old Flight Recorder" : "the unknown Flight Recorder",
		               chunk->major, chunk->minor, chunk->offset);
	if (length == READER_HEADER_BYTES)
		return JFR_OK;
	if (length || !chunk->offset) {
		if (reader->options.follow)
			return JFR_WAIT;
		return length ? refuse_chunk(reader, JFR_CUT, chunk, "the file ends within the chunk's header")
		              : FAILURE(reader, JFR_FOREIGN, "is empty, and not a Flight Recorder file");
	}
	return JFR_END;
}

/* The JVM marks the generation, changes the header, and then counts the generation on. */
static enum jfr_status read_steady_header(struct jfr_reader *reader, struct jfr_chunk *chunk, uint8_t *header)
{
	bool follow = reader->options.follow;
	uint8_t before = GENERATION_CHANGING;
	uint8_t after = GENERATION_CHANGING;
	size_t length = 0;
	enum jfr_status status =
		follow ? read_some(reader, &before, 1, chunk->offset + GENERATION_AT, &length) : JFR_OK;

	if (status || (status = read_some(reader, header, READER_HEADER_BYTES, chunk->offset, &length)) ||
	    (status = check_beginning(reader, chunk, header, length)) || !follow ||
	    (status = read_some(reader, &after, 1, chunk->offset + GENERATION_AT, &length)))
		return status;
	return before == after && after == header[GENERATION_AT] && after != GENERATION_CHANGING ? JFR_OK : JFR_WAIT;
}

/* Takes the header of the next chunk, or the present one's anew. Nothing changes unless it is sound. */
static enum jfr_status read_header(struct jfr_reader *reader, struct jfr_chunk chunk)
{
	uint8_t header[READER_HEADER_BYTES] = {0};
	struct cursor fields = {header + VERSION_END, header + sizeof(header)};
	uint64_t least = MAX(chunk.size, READER_HEADER_BYTES);
	enum jfr_status status = read_steady_header(reader, &chunk, header);

	if (status)
		return status;
	chunk.size = cursor_fixed(&fields, 8);
	uint64_t pools = cursor_fixed(&fields, 8);
	uint64_t metadata = cursor_fixed(&fields, 8);

	chunk.start = (int64_t)cursor_fixed(&fields, 8);
	chunk.duration = (int64_t)cursor_fixed(&fields, 8);
	uint64_t start_ticks = cursor_fixed(&fields, 8);
	int64_t frequency = (int64_t)cursor_fixed(&fields, 8);
	uint8_t flags = header[READER_HEADER_BYTES - 1];

	chunk.is_finished = header[GENERATION_AT] == GENERATION_FINISHED;
	chunk.is_final = flags & FLAG_FINAL;
	/* Format 2.0 leaves the header blank until the chunk is finished. */
	if (!chunk.size)
		return reader->options.follow
		               ? JFR_WAIT
		               : refuse_chunk(reader, JFR_CUT, &chunk, "the JVM has not finished this chunk");
	if (chunk.size < least || chunk.size > INT64_MAX - READER_HEADER_BYTES - chunk.offset || frequency <= 0 ||
	    pools >= chunk.size || metadata >= chunk.size || (chunk.is_finished && !metadata))
		return refuse_chunk(reader, JFR_DAMAGED, &chunk, "the chunk's header contradicts itself");
	if (!(flags & FLAG_COMPRESSED))
		return refuse_chunk(reader, JFR_DAMAGED, &chunk, "the chunk's header has flags that no JVM writes");
	if ((status = read_all(reader, &chunk, header, 1, chunk.offset + chunk.size - 1)))
		return status;
	reader->chunk = chunk;
	reader->metadata_position = metadata;
	reader->pools_position = pools;
	reader->start_ticks = start_ticks;
	reader->ticks_per_nanosecond = (double)frequency / (double)SECOND;
	return JFR_OK;
}

static enum jfr_status await_flush(struct jfr_reader *reader)
{
	uint64_t size = reader->chunk.size;
	enum jfr_status status =
		reader->options.follow ? read_header(reader, reader->chunk) : refuse_unfinished(reader);

	if (status == JFR_END)
		return refuse_unfinished(reader);
	return status || reader->chunk.is_finished || reader->chunk.size > size ? status : JFR_WAIT;
}

void jfr_rewind(struct jfr_reader *reader)
{
	reader->next = reader->chunk.offset + READER_HEADER_BYTES;
}

enum jfr_status jfr_next_chunk(struct jfr_reader *reader)
{
	const struct jfr_chunk *chunk = &reader->chunk;
	enum jfr_status status = chunk->number && !chunk->is_finished ? await_flush(reader) : JFR_OK;

	if (status || (chunk->number && !chunk->is_finished))
		return status ? status : JFR_WAIT;
	if ((status = read_header(reader, (struct jfr_chunk){chunk->number + 1, chunk->offset + chunk->size})))
		return status;
	metadata_forget(&reader->metadata);
	pools_forget(&reader->pools);
	jfr_rewind(reader);
	return JFR_OK;
}

static enum jfr_status move_window(struct jfr_reader *reader, uint64_t offset, size_t length)
{
	size_t capacity = MAX(length, JFR_WINDOW_BYTES);

	reader->window_length = 0;
	if (reader->window_capacity != capacity) {
		free(reader->window);
		reader->window = malloc(capacity);
		reader->window_capacity = reader->window ? capacity : 0;
	}
	enum jfr_status status = reader->window ? read_all(reader, &reader->chunk, reader->window, length, offset)
	                                        : reader_too_large(reader, offset, "an event");

	reader->window_offset = offset;
	reader->window_length = status ? 0 : length;
	return status;
}

/* Brings `length` bytes into the window. If it must read, it reads `ahead` bytes, which all lie in the chunk. */
static EACH_RECORD enum jfr_status show(struct jfr_reader *reader, uint64_t offset, size_t length, size_t ahead,
                                        struct cursor *out)
{
	enum jfr_status status;

	if ((offset < reader->window_offset || offset + length > reader->window_offset + reader->window_length) &&
	    (status = move_window(reader, offset, ahead)))
		return status;
	const uint8_t *bytes = reader->window + (offset - reader->window_offset);

	*out = (struct cursor){bytes, bytes + length};
	return JFR_OK;
}

static EACH_RECORD enum jfr_status parse_heading(struct jfr_reader *reader, struct cursor heading, uint64_t room,
                                                 struct jfr_event *record, uint64_t *id)
{
	const uint8_t *start = heading.at;

	record->size = cursor_number(&heading);
	if (!record->size && !heading.failed)
		return reader_damaged(reader, record->offset, "an event has the size 0");
	*id = cursor_number(&heading);
	record->heading = (unsigned)(heading.at - start);
	if (heading.failed || record->size > room || record->size < record->heading)
		return reader_damaged(reader, record->offset, "an event has a size that does not fit");
	return JFR_OK;
}

static EACH_RECORD enum jfr_status read_heading(struct jfr_reader *reader, uint64_t offset, struct jfr_event *record,
                                                uint64_t *id)
{
	uint64_t room = reader->chunk.offset + reader->chunk.size - offset;
	struct cursor heading;
	enum jfr_status status = show(reader, offset, MIN(room, HEADING_MOST), MIN(room, JFR_WINDOW_BYTES), &heading);

	record->offset = offset;
	return status ? status : parse_heading(reader, heading, room, record, id);
}

enum jfr_status reader_view(struct jfr_reader *reader, const struct jfr_event *event, struct cursor *fields)
{
	if (event->size > reader->options.memory)
		return reader_too_large(reader, event->offset, "an event");
	enum jfr_status status = show(reader, event->offset, event->size, event->size, fields);

	if (!status)
		fields->at += event->heading;
	return status;
}

enum jfr_status reader_copy(struct jfr_reader *reader, enum record_type type, uint64_t position, uint64_t end,
                            struct arena *arena, struct cursor *record)
{
	struct jfr_event found = {.offset = reader->chunk.offset + position};
	const char *lack = type == RECORD_METADATA ? "the metadata is not where it should be"
	                                           : "the constants are not where they should be";
	uint8_t heading[HEADING_MOST];
	size_t length = MIN(end - position, sizeof(heading));
	enum jfr_status status;
	uint64_t id = 0;

	if (position < READER_HEADER_BYTES || position >= end)
		return reader_damaged(reader, found.offset, lack);
	if ((status = read_all(reader, &reader->chunk, heading, length, found.offset)) ||
	    (status = parse_heading(reader, (struct cursor){heading, heading + length}, end - position, &found, &id)))
		return status;
	if (id != type)
		return reader_damaged(reader, found.offset, lack);
	uint8_t *bytes = arena_take(arena, found.size);

	if (!bytes)
		return reader_too_large(reader, found.offset, type == RECORD_METADATA ? "metadata" : "constants");
	*record = (struct cursor){bytes, bytes + found.size};
	return read_all(reader, &reader->chunk, bytes, found.size, found.offset);
}

enum jfr_status jfr_check_chunk(struct jfr_reader *reader)
{
	uint64_t end = reader->chunk.offset + reader->chunk.size;
	enum jfr_status status = JFR_OK;
	struct jfr_event record = {0};
	uint64_t id;

	for (uint64_t at = reader->chunk.offset + READER_HEADER_BYTES; !status && at < end; at += record.size)
		status = read_heading(reader, at, &record, &id);
	return status ? status : metadata_update(reader);
}

enum jfr_status jfr_types(struct jfr_reader *reader, const struct jfr_type **types, size_t *count)
{
	enum jfr_status status = metadata_update(reader);

	*types = reader->metadata.types;
	*count = reader->metadata.count;
	return status;
}

/* A flush writes the metadata before the events, so a new type's first events may come one flush ahead of it. */
static bool may_be_declared_soon(struct jfr_reader *reader)
{
	uint64_t end = reader->chunk.offset + reader->chunk.size;

	if (!reader->options.follow || reader->chunk.is_finished)
		return false;
	if (reader->next >= reader->awaited)
		reader->awaited = end;
	return reader->awaited == end;
}

/* JFR_WAIT when it needs another flush. */
static enum jfr_status find_event(struct jfr_reader *reader, struct jfr_event *event)
{
	const struct jfr_type *bookkeeping = reader->metadata.bookkeeping;
	enum jfr_status status = metadata_update(reader);
	uint64_t id = 0;

	while (!status && reader->metadata.position && reader->next < reader->chunk.offset + reader->chunk.size) {
		if ((status = read_heading(reader, reader->next, event, &id)))
			return status;
		event->type = id <= RECORD_CHECKPOINT ? &bookkeeping[id] : metadata_find(reader, id);
		if (!event->type && may_be_declared_soon(reader))
			return JFR_WAIT;
		if (id > RECORD_CHECKPOINT && (!event->type || !event->type->is_event))
			event->type = &bookkeeping[RECORD_UNDECLARED];
		reader->next += event->size;
		if (event->type->choice)
			return JFR_OK;
	}
	return status ? status : reader->chunk.is_finished ? JFR_END : JFR_WAIT;
}

enum jfr_status jfr_next_event(struct jfr_reader *reader, struct jfr_event *event)
{
	enum jfr_status status = reader->chunk.number ? find_event(reader, event) : JFR_END;

	if (status == JFR_WAIT && !(status = await_flush(reader)))
		status = find_event(reader, event);
	return status;
}
