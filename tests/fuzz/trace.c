/* A trace file through omis_replay. Its replies are recorded again, and that file must give the same ones. */
#include "protocol/trace/trace.h"

#include <arpa/inet.h>
#include <omis.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/samples.h"

#define HEADER_BYTES (sizeof(TRACE_HEADER) - 1)
#define HEADING_BYTES (2 * sizeof(uint32_t))

struct memory_file {
	int fd;
	char path[32];
};

struct reading {
	struct omis_trace *copy; /* or NULL */
	struct buffer shown;
	bool has_ended;
	enum omis_code code;
};

static struct memory_file make_file(void)
{
	struct memory_file file = {memfd_create("trace", MFD_CLOEXEC)};

	PROMISE(file.fd >= 0);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

/* Damage would never get past the checksums, so they are made right. One that is 0 stays wrong. */
static void mend_checksums(struct buffer *file)
{
	uint32_t heading[2];

	for (size_t at = HEADER_BYTES; at + HEADING_BYTES <= file->length; at += HEADING_BYTES + ntohl(heading[0])) {
		memcpy(heading, file->data + at, HEADING_BYTES);
		if (!heading[1] || ntohl(heading[0]) > file->length - at - HEADING_BYTES)
			continue;
		heading[1] =
			htonl((uint32_t)text_mix(TEXT_MIX_START, file->data + at + HEADING_BYTES, ntohl(heading[0])));
		memcpy(file->data + at, heading, HEADING_BYTES);
	}
}

static void show_text(struct buffer *shown, const char *text)
{
	PROMISE(!text || text_is_valid(text, strlen(text)));
	buffer_printf(shown, " %s", text ? text : "");
}

static void show_row(struct buffer *shown, const struct omis_row *row)
{
	char *columns = omis_value_format(omis_row_columns(row));

	PROMISE(columns && omis_row_service(row) && omis_value_type(omis_row_columns(row)) == OMIS_RECORD);
	PROMISE((omis_row_status(row) == OMIS_STATUS_OK) == !omis_row_error(row));
	buffer_printf(shown, "\n%u", omis_row_action(row));
	show_text(shown, omis_status_name(omis_row_status(row)));
	show_text(shown, omis_row_service(row));
	show_text(shown, omis_row_object(row));
	show_text(shown, omis_row_error(row));
	show_text(shown, omis_row_request(row));
	show_text(shown, omis_row_event(row));
	show_text(shown, columns);
	free(columns);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct reading *reading = data;

	PROMISE(!reading->has_ended);
	reading->has_ended = omis_reply_kind(reply) == OMIS_REPLY_END;
	reading->code = omis_reply_code(reply);
	if (omis_reply_count(reply))
		buffer_printf(&reading->shown, "\nreply %d", omis_reply_kind(reply));
	for (size_t i = 0; i < omis_reply_count(reply); i++)
		show_row(&reading->shown, omis_reply_row(reply, i));
	PROMISE(!reading->copy || omis_trace_write(reading->copy, reply) == OMIS_OK);
}

static void replay(struct omis *omis, const char *path, struct reading *reading)
{
	enum omis_code code = omis_replay(omis, path, on_reply, reading, NULL);

	PROMISE(reading->has_ended && reading->code == code && (!code || *omis_error(omis)));
}

static void compare(const char *original, const char *copy)
{
	if (strcmp(original, copy) == 0)
		return;
	fprintf(stderr, "a file gave:%s\nbut its copy gave:%s\n", original, copy);
	abort();
}

static bool run(const uint8_t *bytes, size_t length)
{
	struct memory_file files[] = {make_file(), make_file()};
	struct reading readings[2] = {0};
	struct omis *omis = omis_new();
	struct buffer mended = {0};

	buffer_add(&mended, bytes, length);
	mend_checksums(&mended);
	PROMISE(omis && file_write_fd(files[0].fd, mended.data, mended.length));
	PROMISE(omis_trace_open(omis, files[1].path, &readings[0].copy) == OMIS_OK);
	replay(omis, files[0].path, &readings[0]);
	PROMISE(omis_trace_close(readings[0].copy) == OMIS_OK);
	replay(omis, files[1].path, &readings[1]);
	PROMISE(readings[1].code == OMIS_OK);
	compare(buffer_string(&readings[0].shown), buffer_string(&readings[1].shown));
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		close(files[i].fd);
		buffer_free(&readings[i].shown);
	}
	buffer_free(&mended);
	omis_free(omis);
	return readings[0].code == OMIS_OK;
}

/* The list ends with NULL. */
static void sow_events(fuzz_sink *sink, bool is_answer, Wire__Event *const *events)
{
	struct trace_writer writer = {.fd = -1};

	buffer_add_string(&writer.out, TRACE_HEADER);
	for (; *events; events++)
		PROMISE(trace_add(&writer, *events, HOUR, is_answer));
	sink(writer.out.data, writer.out.length);
	trace_close(&writer);
}

static void sow(fuzz_sink *sink)
{
	struct arena arena = ARENA(FUZZ_MEMORY);
	Wire__Event *whole = samples_event(&arena);
	Wire__Event *begun = samples_event(&arena);
	Wire__Event *notice = samples_event(&arena);

	begun->more = true;
	notice->has_time = false;
	sow_events(sink, false, (Wire__Event *[]){whole, NULL});
	sow_events(sink, false, (Wire__Event *[]){samples_burst(&arena), notice, NULL});
	sow_events(sink, false, (Wire__Event *[]){begun, whole, begun, NULL});
	notice->request = 0;
	sow_events(sink, true, (Wire__Event *[]){notice, NULL});
	arena_free(&arena);
}

static void recall(fuzz_sink *sink)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	Wire__Event *event = samples_event(&arena);
	Wire__Event *begun[LIMIT_TOOL_FIRINGS + 3] = {0};

	/* Its copy lost the request and the event's name. */
	event->request = UINT64_MAX;
	sow_events(sink, false, (Wire__Event *[]){event, NULL});
	/* More unfinished events than are kept. */
	for (size_t i = 0; i + 1 < COUNT_OF(begun); i++) {
		begun[i] = samples_event(&arena);
		begun[i]->serial = i;
		begun[i]->more = true;
	}
	sow_events(sink, false, begun);
	arena_free(&arena);
}

const struct fuzz_target fuzz_trace = {"trace", run, sow, recall, HEADER_BYTES, HEADING_BYTES};
