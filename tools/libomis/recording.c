#include "tools/libomis/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"

#define GZIP_MAGIC "\x1F\x8B"
#define STREAM_STEP (256 * KIB) /* memory is taken as bytes come, and not as a header promises them */

#define FAILURE(recording, code, ...) (problem_write(&(recording)->problem, __VA_ARGS__), (recording)->status = (code))

static void note_stream_end(struct recording *recording)
{
	uint64_t offset = recording->held_offset + recording->held.length;
	int code;

	gzerror(recording->stream, &code);
	if (code == Z_ERRNO)
		FAILURE(recording, JFR_UNREADABLE, "cannot be read: %s", strerror(errno));
	else if (code == Z_MEM_ERROR)
		FAILURE(recording, JFR_TOO_LARGE, "cannot be unpacked: out of memory");
	else if (code == Z_BUF_ERROR)
		FAILURE(recording, JFR_CUT, "is cut short: its gzip data ends after unpacking to %" PRIu64 " bytes",
		        offset);
	else if (code != Z_OK)
		FAILURE(recording, JFR_DAMAGED,
		        "is damaged: its gzip data is wrong after unpacking to %" PRIu64 " bytes", offset);
}

static void hold(struct recording *recording, uint64_t length)
{
	struct buffer *held = &recording->held;

	while (held->length < length && !recording->status) {
		size_t step = MIN(length - held->length, STREAM_STEP);
		char *room = held->length + step <= LIMIT_JFR_STREAM_CHUNK ? buffer_reserve(held, step) : NULL;

		if (!room) {
			FAILURE(recording, JFR_TOO_LARGE,
			        "has a chunk at byte %" PRIu64
			        " too large to read from gzip or a pipe; unpack it to a file",
			        recording->held_offset);
			return;
		}
		int got = gzread(recording->stream, room, (unsigned)step);

		if (got <= 0) {
			note_stream_end(recording);
			return;
		}
		held->length += (size_t)got;
	}
}

static ssize_t read_stream(void *source, void *bytes, size_t length, uint64_t offset)
{
	struct recording *recording = source;
	uint64_t start = offset - recording->held_offset;

	if (offset < recording->held_offset) {
		errno = ESPIPE;
		return -1;
	}
	hold(recording, start + length);
	if (start >= recording->held.length)
		return 0;
	length = MIN(length, recording->held.length - start);
	memcpy(bytes, recording->held.data + start, length);
	return (ssize_t)length;
}

static bool is_stream(int fd)
{
	char magic[sizeof(GZIP_MAGIC)] = "";

	return pread(fd, magic, strlen(GZIP_MAGIC), 0) < 0 ? errno == ESPIPE : strcmp(magic, GZIP_MAGIC) == 0;
}

void recording_open(struct recording *recording, const char *path, struct jfr_options options)
{
	*recording = (struct recording){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)};
	if (recording->fd < 0) {
		FAILURE(recording, JFR_UNREADABLE, "cannot be opened: %s", strerror(errno));
		return;
	}
	options.fd = recording->fd;
	if (is_stream(recording->fd)) {
		options.read = read_stream;
		options.source = recording;
		recording->stream = gzdopen(recording->fd, "r");
	}
	if ((options.read && !recording->stream) || !(recording->reader = jfr_open(&options)))
		FAILURE(recording, JFR_TOO_LARGE, "cannot be opened: out of memory");
}

void recording_close(struct recording *recording)
{
	jfr_close(recording->reader);
	buffer_free(&recording->held);
	if (recording->stream)
		gzclose_r(recording->stream);
	else if (recording->fd >= 0)
		close(recording->fd);
}

enum jfr_status recording_next_chunk(struct recording *recording)
{
	if (recording->status)
		return recording->status;
	const struct jfr_chunk *chunk = jfr_chunk(recording->reader);

	if (recording->stream) {
		buffer_consume(&recording->held, chunk->offset + chunk->size - recording->held_offset);
		recording->held_offset = chunk->offset + chunk->size;
	}
	enum jfr_status status = jfr_next_chunk(recording->reader);

	if (!status)
		status = jfr_check_chunk(recording->reader);
	return recording->status ? recording->status : status;
}

const char *recording_error(const struct recording *recording)
{
	return recording->status ? recording->problem.text : jfr_error(recording->reader);
}

bool recording_type_matches(const char *globs, const char *name)
{
	const char *dot = strrchr(name, '.');
	char glob[LIMIT_GLOB_BYTES + 1];

	for (size_t length; *globs; globs += length + (globs[length] == ',')) {
		length = strcspn(globs, ",");
		if (length >= sizeof(glob))
			continue;
		memcpy(glob, globs, length);
		glob[length] = '\0';
		if (text_matches(glob, name) || (dot && text_matches(glob, dot + 1)))
			return true;
	}
	return false;
}
