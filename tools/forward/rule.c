#include "tools/forward/rule.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/limits.h"
#include "protocol/trace/trace.h"
#include "tools/cli/files/filter.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/wait.h"

#define LOOK_INTERVAL (250 * MILLISECOND)
#define ROOM_INTERVAL (10 * MILLISECOND)
#define REMOVED "events were removed, to keep the rule within its size, before they were forwarded"

/* A place in a rule's files. A rule that is added again is another. */
struct place {
	int64_t added, part, offset;
};

struct reader {
	struct cli *cli;
	struct outbox *outbox;
	const char *name, *address, *question;
	struct filter filter;
	struct place place; /* of what is still to be fetched */
	bool is_away;
	int64_t events_left;
	/* What has been fetched, as a trace file, until all of it is in the outbox: */
	int piece;
	uint64_t id;
	size_t seen, taken; /* replies */
	bool is_full;
};

static const char *question_of(struct cli *cli)
{
	return arena_printf(&cli->arena, ":rule_get_counts(%s)", job_quote(cli, cli->flags[FLAG_RULE]));
}

static int64_t number_of(const struct omis_row *row, const char *column)
{
	return omis_value_int(omis_row_get(row, column));
}

void rule_check(struct cli *cli)
{
	const char *name = cli->flags[FLAG_RULE];

	filter_from_flags(cli);
	struct omis_reply *reply = job_send(cli, question_of(cli));

	if (!reply) {
		rows_print_text(arena_printf(
			&cli->arena,
			"# four times a second, and then for what is new\n# :rule_get_trace(%s, PART, OFFSET)",
			job_quote(cli, name)));
		return;
	}
	const struct omis_row *row = omis_reply_row(reply, 0);

	if (row && omis_row_error(row))
		cli_exit(EXIT_USAGE, "%s", omis_row_error(row));
	if (!row || strcmp(omis_value_text(omis_row_get(row, "name")), name) != 0)
		cli_exit(EXIT_USAGE, "there is no rule \"%s\"; `omis rules list` shows them", name);
	if (!number_of(row, "last_part"))
		cli_exit(EXIT_USAGE, "the rule %s is broken; `omis rules list` says why", name);
	if (!omis_value_bool(omis_row_get(row, "readable")))
		cli_exit(EXIT_USAGE,
		         "the rule %s needs a higher role than this tool has; connect with credentials for that", name);
	omis_reply_free(reply);
}

static void report_gap(struct reader *reader, const char *error)
{
	cli_note("%s: %s", reader->name, error);
	cli_raise_status(reader->cli, EXIT_SOME_FAILED);
	outbox_add_gap(reader->outbox, error);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct reader *reader = data;

	if (reader->seen++ < reader->taken)
		return;
	if (omis_reply_count(reply) && filter_takes(&reader->filter, reply)) {
		reader->is_full = !outbox_offer(reader->outbox, reply);
		if (!reader->is_full)
			job_report_failures(reader->cli, reply);
		reader->events_left -= !reader->is_full && omis_reply_kind(reply) == OMIS_REPLY_EVENT;
	}
	reader->taken += !reader->is_full;
	if (reader->is_full || !reader->events_left)
		omis_cancel(reader->cli->omis, reader->id);
}

/* A piece can be read only from its start, so it passes over what an earlier reading has taken. */
static void read_piece(struct reader *reader)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", reader->piece);
	reader->seen = 0;
	reader->is_full = false;
	enum omis_code code = omis_replay(reader->cli->omis, path, on_reply, reader, &reader->id);

	if (reader->is_full)
		return;
	if (code)
		report_gap(reader, "a file of the rule is damaged, and the rest of it is lost");
	close(reader->piece);
	reader->piece = -1;
	reader->taken = 0;
}

/* NULL while the NDU is away. */
static struct omis_reply *ask(struct reader *reader, const char *request)
{
	struct omis *omis = reader->cli->omis;
	struct omis_reply *reply = NULL;

	if (omis_fd(omis) >= 0 || omis_connect(omis, reader->address) == OMIS_OK)
		omis_request(omis, request, &reply);
	if (reply && reader->is_away)
		cli_note("the NDU is back");
	if (!reply && !reader->is_away)
		cli_note("waiting for the NDU: %s", omis_error(omis));
	reader->is_away = !reply;
	return reply;
}

static void keep(struct reader *reader, const void *bytes, size_t length)
{
	if (reader->piece < 0 || !file_write_fd(reader->piece, bytes, length))
		cli_exit(EXIT_SOME_FAILED, "cannot keep a piece of the rule in memory: %s", strerror(errno));
}

/* The rest of the current part. False unless it came. */
static bool fetch(struct reader *reader)
{
	char request[LIMIT_RULE_NAME + 128];
	const struct omis_row *row;

	snprintf(request, sizeof(request), ":rule_get_trace(\"%s\", %" PRId64 ", %" PRId64 ")", reader->name,
	         reader->place.part, reader->place.offset);
	struct omis_reply *reply = ask(reader, request);

	if (!reply)
		return false;
	row = omis_reply_row(reply, 0);
	bool is_gone = row && omis_row_status(row) == OMIS_STATUS_UNKNOWN_OBJECT;

	if (row && omis_row_error(row) && !is_gone)
		cli_exit(EXIT_SOME_FAILED, "%s", omis_row_error(row));
	if (is_gone) {
		report_gap(reader, REMOVED);
		reader->place = (struct place){reader->place.added, reader->place.part + 1};
	} else if (row) {
		reader->piece = memfd_create("trace", MFD_CLOEXEC);
		keep(reader, TRACE_HEADER, reader->place.offset ? strlen(TRACE_HEADER) : 0);
	}
	for (size_t i = 0; !is_gone && (row = omis_reply_row(reply, i)); i++) {
		const struct omis_value *data = omis_row_get(row, "data");

		keep(reader, omis_value_text(data), omis_value_length(data));
		reader->place.offset += (int64_t)omis_value_length(data);
	}
	omis_reply_free(reply);
	return !is_gone;
}

/* Where the rule's files begin and end now. False while there is no such rule, or no NDU. */
static bool look(struct reader *reader, struct place *first, struct place *end)
{
	struct omis_reply *reply = ask(reader, reader->question);
	const struct omis_row *row = reply ? omis_reply_row(reply, 0) : NULL;

	*first = (struct place){number_of(row, "added"), number_of(row, "first_part")};
	*end = (struct place){first->added, number_of(row, "last_part"), number_of(row, "last_size")};
	if (reply && !end->part && reader->place.added) {
		report_gap(reader, "the rule is gone; forwarding goes on when it is added again");
		reader->place.added = 0;
	}
	omis_reply_free(reply);
	return end->part;
}

/* False if there was nothing new. */
static bool advance(struct reader *reader)
{
	struct place *place = &reader->place;
	struct place first;
	struct place end;

	if (!look(reader, &first, &end))
		return false;
	if (place->added && place->added != first.added)
		report_gap(reader, "the rule has been replaced, and the last events of the old one may be missing");
	if (place->added != first.added)
		*place = (struct place){first.added, 1};
	if (place->part < first.part) {
		report_gap(reader, REMOVED);
		*place = first;
	}
	if (place->part >= end.part) {
		if (place->part == end.part && place->offset < end.offset)
			fetch(reader);
		return false;
	}
	if (fetch(reader))
		*place = (struct place){place->added, place->part + 1};
	return !reader->is_away;
}

/* When to go on. Each fetch is a line in the audit log, so a busy rule is read only as often as rows are posted. */
static int64_t step(struct reader *reader, bool *has_more)
{
	int64_t interval = job_interval(reader->cli, POST_INTERVAL_DEFAULT);

	*has_more = reader->piece < 0 ? advance(reader) : true;
	bool has_fetched = reader->piece >= 0;

	if (has_fetched && outbox_is_half_empty(reader->outbox))
		read_piece(reader);
	*has_more |= reader->piece >= 0;
	if (reader->piece >= 0)
		return clock_steady() + ROOM_INTERVAL;
	if (*has_more || !reader->events_left)
		return clock_steady();
	return clock_steady() + (has_fetched && interval > LOOK_INTERVAL ? interval : LOOK_INTERVAL);
}

void rule_follow(struct cli *cli, struct outbox *outbox, void (*begin)(struct cli *cli, void *data), void *data)
{
	int64_t count = cli_number(cli, FLAG_COUNT, INT64_MAX);
	int64_t duration = cli_duration(cli, FLAG_FOR);
	struct reader reader = {cli,
	                        outbox,
	                        cli->flags[FLAG_RULE],
	                        cli_address(cli),
	                        question_of(cli),
	                        filter_from_flags(cli),
	                        .events_left = count ? count : INT64_MAX,
	                        .piece = -1};
	struct place first;
	struct place last;

	wait_catch_signals();
	look(&reader, &first, &last);
	reader.place = cli->flags[FLAG_SINCE] ? first : last;
	begin(cli, data);
	int64_t end = duration ? clock_steady() + duration : INT64_MAX;

	/* At the end it still reads what the rule has caught so far: after Ctrl-C, only as much as there is room for.
	 */
	for (bool is_ending = false, is_interrupted = false; reader.events_left;) {
		bool has_more;
		int64_t due = step(&reader, &has_more);

		if (is_ending && !has_more)
			break;
		if (is_interrupted) {
			cli_note("some of the rule's rows were not read; --since can forward them later");
			cli_raise_status(cli, EXIT_SOME_FAILED);
			break;
		}
		wait_once(cli, -1, due < end || is_ending ? due : end);
		is_interrupted = wait_take_signal();
		is_ending = is_interrupted || clock_steady() >= end;
	}
	if (reader.piece >= 0)
		close(reader.piece);
	if (reader.is_away)
		cli_raise_status(cli, EXIT_NO_CONNECTION);
}
