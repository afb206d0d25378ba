#include "ndu/rules/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/log.h"

#define EXTENSION ".trace"

struct open_event {
	struct open_event *prev, *next;
	uint64_t serial;
	struct trace_writer records; /* only its buffer */
};

void journal_path(const struct journal *journal, uint32_t part, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%08" PRIu32 EXTENSION, journal->directory, part);
}

static uint64_t size_of(const struct journal *journal, uint32_t part)
{
	char path[PATH_MAX];
	struct stat info;

	journal_path(journal, part, path);
	return stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
}

static uint64_t part_size(const struct journal *journal)
{
	return journal->most / 4 < LIMIT_RULE_FILE ? journal->most / 4 : LIMIT_RULE_FILE;
}

static void find_parts(struct journal *journal)
{
	DIR *directory = opendir(journal->directory);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		char *rest;
		unsigned long part = strtoul(entry->d_name, &rest, 10);

		if (!part || part > INT32_MAX || strcmp(rest, EXTENSION) != 0)
			continue;
		journal->first = !journal->first || part < journal->first ? (uint32_t)part : journal->first;
		journal->last = part > journal->last ? (uint32_t)part : journal->last;
	}
	if (directory)
		closedir(directory);
	if (!journal->last)
		journal->first = journal->last = 1;
	if (journal->last - journal->first > LIMIT_RULE_FILES)
		journal->first = journal->last - LIMIT_RULE_FILES;
	for (uint32_t part = journal->first; part < journal->last; part++)
		journal->older_bytes += size_of(journal, part);
}

static bool open_last(struct journal *journal)
{
	char path[PATH_MAX];

	journal_path(journal, journal->last, path);
	journal->writer.fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	journal->writer.size = journal->writer.fd < 0 ? 0 : lseek(journal->writer.fd, 0, SEEK_END);
	return journal->writer.fd >= 0;
}

static void begin_next(struct journal *journal)
{
	trace_close(&journal->writer);
	journal->older_bytes += size_of(journal, journal->last++);
	/* The part that is just closed stays, even if one event has filled it beyond the size. */
	while (journal->first + 1 < journal->last && (journal->older_bytes + part_size(journal) > journal->most ||
	                                              journal->last - journal->first >= LIMIT_RULE_FILES)) {
		uint64_t size = size_of(journal, journal->first);
		char path[PATH_MAX];

		journal_path(journal, journal->first++, path);
		journal->older_bytes -= size < journal->older_bytes ? size : journal->older_bytes;
		unlink(path);
	}
	if (open_last(journal))
		trace_flush(&journal->writer);
}

/* A file that a crash has torn is left as it is, since nothing after the tear could be read. */
uint64_t journal_open(struct journal *journal, const char *directory, uint64_t most)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	enum trace_step step = TRACE_END;
	struct problem ignored;
	Wire__Record *record;
	uint64_t serial = 0;

	*journal = (struct journal){directory, most};
	find_parts(journal);
	if (!open_last(journal))
		return 0;
	struct trace_reader reader = {journal->writer.fd};

	for (lseek(reader.fd, 0, SEEK_SET); (step = trace_read(&reader, &arena, &record, &ignored)) == TRACE_RECORD;
	     arena_reset(&arena))
		if (record->event && record->event->serial > serial)
			serial = record->event->serial;
	arena_free(&arena);
	buffer_free(&reader.in);
	if (step == TRACE_END)
		trace_flush(&journal->writer);
	else
		begin_next(journal);
	return serial;
}

static bool close_event(struct journal *journal, struct open_event *event)
{
	struct buffer *out = &journal->writer.out;

	buffer_add(out, event->records.out.data, event->records.out.length);
	bool fits = !out->failed;

	out->failed = false;
	journal->open_bytes -= event->records.out.length;
	DL_DELETE(journal->open, event);
	buffer_free(&event->records.out);
	free(event);
	return fits;
}

static bool add_record(struct journal *journal, const Wire__Event *message)
{
	bool waits = message->more && journal->open_bytes < LIMIT_RULE_OPEN_EVENTS;
	struct open_event *event;

	DL_SEARCH_SCALAR(journal->open, event, serial, message->serial);
	if (!event && waits && (event = calloc(1, sizeof(*event)))) {
		event->serial = message->serial;
		DL_APPEND(journal->open, event);
	}
	if (!event)
		return trace_add(&journal->writer, message, clock_wall(), false);
	size_t before = event->records.out.length;
	bool fits = trace_add(&event->records, message, clock_wall(), false);

	journal->open_bytes += event->records.out.length - before;
	return (waits || close_event(journal, event)) && fits;
}

uint64_t journal_add(struct journal *journal, const Wire__Event *event)
{
	/* An event is counted at its last message. */
	uint64_t count = event->has_time && !event->more ? 1 + event->n_later : 0;
	Wire__Event plain = *event;

	for (size_t i = 0; !event->has_time && !event->dropped && i < event->n_rows; i++)
		journal->gaps += event->rows[i]->n_rows && (*event->rows[i]->rows)->status != STATUS_OK;
	plain.has_id = plain.has_position = false;
	if (add_record(journal, &plain)) {
		journal->waiting += count;
		return 0;
	}
	journal->has_gap = true;
	journal->lost += count;
	return count;
}

void journal_add_notice(void *data, Wire__Rows *batch)
{
	Wire__Event notice = WIRE__EVENT__INIT;

	notice.rows = &batch;
	notice.n_rows = 1;
	journal_add(data, &notice);
}

void journal_add_gap(struct journal *journal, int64_t count, const char *error)
{
	struct value cells[] = {value_string("count"), count < 0 ? VALUE_OF_NULL : value_int(count)};
	struct answer answer;

	answer_open_named(&answer, "rule", 0, journal_add_notice, journal);
	answer_add(&answer, (struct token){0}, STATUS_DROPPED, error, value_record(cells, 1));
	answer_close(&answer);
}

static void complain(struct journal *journal)
{
	bool is_news = !*journal->problem.text;

	problem_write(&journal->problem, "cannot write in %.500s: %s; make room there", journal->directory,
	              strerror(errno));
	if (is_news)
		log_warning("a rule is losing rows: %s", journal->problem.text);
}

uint64_t journal_flush(struct journal *journal, bool is_between_events)
{
	uint64_t count = journal->waiting;

	while (is_between_events && journal->open)
		close_event(journal, journal->open);
	if (journal->has_gap)
		journal_add_gap(journal, (int64_t)journal->lost,
		                "the NDU could not write these events; its disk was probably full");
	if (!journal->writer.out.length)
		return 0;
	journal->waiting = 0;
	bool was_open = journal->writer.fd >= 0 || open_last(journal);

	if (!was_open || !trace_flush(&journal->writer)) {
		complain(journal);
		buffer_clear(&journal->writer.out);
		journal->gaps = journal->written_gaps;
		journal->has_gap = true;
		journal->lost += count;
		if (was_open && journal->writer.fd < 0)
			begin_next(journal);
		return count;
	}
	journal->has_gap = false;
	journal->lost = 0;
	journal->written_gaps = journal->gaps;
	*journal->problem.text = '\0';
	if ((uint64_t)journal->writer.size >= part_size(journal))
		begin_next(journal);
	return 0;
}

void journal_close(struct journal *journal)
{
	while (journal->open)
		close_event(journal, journal->open);
	trace_close(&journal->writer);
}
