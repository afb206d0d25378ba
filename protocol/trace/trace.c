#include "protocol/trace/trace.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "protocol/wire/codec.h"

#define READ_BYTES (64 * KIB)

/* Both are big-endian. */
struct heading {
	uint32_t length, checksum;
};

static uint32_t checksum_of(const void *bytes, size_t length)
{
	return htonl((uint32_t)text_mix(TEXT_MIX_START, bytes, length));
}

bool trace_add(struct trace_writer *writer, const Wire__Event *event, int64_t time, bool is_answer)
{
	Wire__Record record = WIRE__RECORD__INIT;
	struct heading heading;

	record.event = (Wire__Event *)event;
	record.time = time;
	record.has_is_answer = record.is_answer = is_answer;
	size_t length = wire__record__get_packed_size(&record);
	char *end = length <= LIMIT_FRAME_BYTES ? buffer_reserve(&writer->out, sizeof(heading) + length) : NULL;

	writer->out.failed = false;
	if (!end)
		return false;
	wire__record__pack(&record, (uint8_t *)end + sizeof(heading));
	heading = (struct heading){htonl((uint32_t)length), checksum_of(end + sizeof(heading), length)};
	memcpy(end, &heading, sizeof(heading));
	writer->out.length += sizeof(heading) + length;
	return true;
}

bool trace_flush(struct trace_writer *writer)
{
	size_t header = writer->size ? 0 : strlen(TRACE_HEADER);
	bool written = file_write_fd(writer->fd, TRACE_HEADER, header) &&
	               file_write_fd(writer->fd, writer->out.data, writer->out.length);
	int error = errno;

	if (written)
		writer->size += (off_t)(header + writer->out.length);
	else if (ftruncate(writer->fd, writer->size) != 0)
		trace_close(writer); /* a record after a torn one could never be read */
	buffer_clear(&writer->out);
	errno = error;
	return written;
}

void trace_close(struct trace_writer *writer)
{
	if (writer->fd >= 0)
		close(writer->fd);
	writer->fd = -1;
	writer->size = 0;
	buffer_free(&writer->out);
}

/* False if the file ends first, with errno 0, or cannot be read. */
static bool fill(struct trace_reader *reader, size_t length)
{
	while (reader->in.length < length) {
		char *end = buffer_reserve(&reader->in, READ_BYTES);
		ssize_t got = end ? read(reader->fd, end, READ_BYTES) : -1;

		if (!got)
			errno = 0;
		if (got <= 0 && errno != EINTR)
			return false;
		reader->in.length += got > 0 ? (size_t)got : 0;
	}
	return true;
}

static void advance(struct trace_reader *reader, size_t length)
{
	buffer_consume(&reader->in, length);
	reader->offset += length;
}

static enum trace_step stop(const struct trace_reader *reader, const char *what, struct problem *problem)
{
	problem_write(problem, "%s at byte %" PRIu64 ", after %" PRIu64 " whole record%s; what follows is lost", what,
	              reader->offset, reader->count, reader->count == 1 ? "" : "s");
	return TRACE_BROKEN;
}

static enum trace_step stop_short(const struct trace_reader *reader, struct problem *problem)
{
	if (!errno)
		return reader->in.length ? stop(reader, "is cut short", problem) : TRACE_END;
	problem_write(problem, "cannot be read: %s", strerror(errno));
	return reader->count ? TRACE_BROKEN : TRACE_FOREIGN;
}

static enum trace_step read_header(struct trace_reader *reader, struct problem *problem)
{
	size_t length = strlen(TRACE_HEADER);
	bool is_whole = fill(reader, length);

	if (!reader->in.length || memcmp(reader->in.data, TRACE_HEADER, is_whole ? length : reader->in.length) == 0) {
		if (!is_whole)
			return stop_short(reader, problem);
		advance(reader, length);
		return TRACE_RECORD;
	}
	problem_write(problem, text_starts_with(buffer_string(&reader->in), TRACE_NAME)
	                               ? "was written by a newer omis; upgrade this one"
	                               : "is no trace file; `omis record` and standing rules write those");
	return TRACE_FOREIGN;
}

enum trace_step trace_read(struct trace_reader *reader, struct arena *arena, Wire__Record **record,
                           struct problem *problem)
{
	enum trace_step step = reader->offset ? TRACE_RECORD : read_header(reader, problem);
	struct heading heading;

	if (step != TRACE_RECORD)
		return step;
	if (!fill(reader, sizeof(heading)))
		return stop_short(reader, problem);
	memcpy(&heading, reader->in.data, sizeof(heading));
	size_t length = ntohl(heading.length);

	if (length > LIMIT_FRAME_BYTES)
		return stop(reader, "is damaged", problem);
	if (!fill(reader, sizeof(heading) + length))
		return stop_short(reader, problem);
	ProtobufCBinaryData body = {length, (uint8_t *)reader->in.data + sizeof(heading)};

	if (heading.checksum != checksum_of(body.data, length) ||
	    !(*record = codec_unpack_message(arena, &wire__record__descriptor, body)))
		return stop(reader, "is damaged", problem);
	advance(reader, sizeof(heading) + length);
	reader->count++;
	return TRACE_RECORD;
}
