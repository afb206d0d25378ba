#include "tools/cli/files/replay.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/cli/files/filter.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/output/table.h"

struct replay {
	struct cli *cli;
	struct filter filter;
	/* Where it reads: the words of the command line, or these parts of a rule. */
	const char *rule;
	const struct omis_value *parts;
	size_t source_count;

	uint64_t id;
	bool is_counting;
	int64_t counted, hidden_gaps;
	int64_t to_skip, to_show; /* events */
	struct omis_trace *output;
	char day[sizeof("2026-03-01")];
};

/* Rows show only the time of day, and a trace may span weeks. */
static void print_day(struct replay *replay, int64_t time)
{
	char day[sizeof(replay->day)];
	time_t seconds = time / SECOND;
	struct tm local;

	if (!localtime_r(&seconds, &local) || !strftime(day, sizeof(day), "%F", &local) ||
	    strcmp(day, replay->day) == 0)
		return;
	memcpy(replay->day, day, sizeof(day));
	printf("%s%s%s\n", style(STYLE_BOLD), day, style(STYLE_PLAIN));
}

static bool is_definition(const struct omis_reply *reply)
{
	return omis_reply_count(reply) == 1 && omis_row_status(omis_reply_row(reply, 0)) == OMIS_STATUS_OK &&
	       strcmp(omis_row_service(omis_reply_row(reply, 0)), "csr_define") == 0;
}

static void show(struct replay *replay, const struct omis_reply *reply)
{
	struct cli *cli = replay->cli;

	if (replay->output) {
		if (omis_trace_write(replay->output, reply))
			cli_exit(EXIT_SOME_FAILED, "%s", omis_error(cli->omis));
		return;
	}
	if (is_definition(reply) && !cli->flags[FLAG_JSON])
		return;
	if (!cli->flags[FLAG_JSON])
		print_day(replay, omis_reply_time(reply));
	if (!cli->flags[FLAG_JSON] && omis_reply_kind(reply) == OMIS_REPLY_NOTICE &&
	    omis_row_error(omis_reply_row(reply, 0)))
		rows_print_clock(omis_reply_time(reply));
	rows_print(cli, reply);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct replay *replay = data;
	bool is_event = omis_reply_kind(reply) == OMIS_REPLY_EVENT;

	replay->hidden_gaps += !replay->is_counting && filter_hides_gap(&replay->filter, reply);
	if (omis_reply_kind(reply) == OMIS_REPLY_END || (!is_event && !omis_reply_count(reply)) ||
	    !filter_takes(&replay->filter, reply))
		return;
	if (replay->is_counting) {
		replay->counted += is_event;
	} else if (replay->to_skip) {
		replay->to_skip -= is_event;
	} else {
		show(replay, reply);
		if (is_event && --replay->to_show == 0)
			omis_cancel(replay->cli->omis, replay->id);
	}
}

/* The library names the path, which for a rule's part means nothing to the user. */
static void read_file(struct replay *replay, const char *path, const char *name)
{
	struct cli *cli = replay->cli;
	enum omis_code code = omis_replay(cli->omis, path, on_reply, replay, &replay->id);
	const char *rest = text_after(omis_error(cli->omis), path);

	if (!code || replay->is_counting)
		return;
	cli_note("%s%s", rest ? name : "", rest ? rest : omis_error(cli->omis));
	cli_raise_status(cli, cli_status_of(code));
}

static void read_part(struct replay *replay, int64_t part)
{
	struct cli *cli = replay->cli;
	struct omis_reply *reply = job_send(
		cli, arena_printf(&cli->arena, ":rule_get_trace(%s, %" PRId64 ")", job_quote(cli, replay->rule), part));
	int fd = memfd_create("trace", MFD_CLOEXEC);
	const struct omis_row *row;

	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		const struct omis_value *data = omis_row_get(row, "data");

		if (fd < 0 || !file_write_fd(fd, omis_value_text(data), omis_value_length(data)))
			cli_exit(EXIT_SOME_FAILED, "cannot keep a part of the rule in memory: %s", strerror(errno));
	}
	if (!replay->is_counting)
		job_report_failures(cli, reply);
	omis_reply_free(reply);
	read_file(replay, arena_printf(&cli->arena, "/proc/self/fd/%d", fd),
	          arena_printf(&cli->arena, "part %" PRId64 " of the rule", part));
	close(fd);
}

static void read_source(struct replay *replay, size_t index)
{
	if (replay->rule)
		read_part(replay, omis_value_int(omis_value_item(replay->parts, index)));
	else
		read_file(replay, replay->cli->words[index], replay->cli->words[index]);
}

/* For the last few, it counts backwards through the files until it has enough. */
static void play(struct replay *replay, int64_t last)
{
	size_t first = last ? replay->source_count : 0;

	for (replay->is_counting = true; first && replay->counted < last;)
		read_source(replay, --first);
	replay->is_counting = false;
	replay->to_skip = replay->counted > last ? replay->counted - last : 0;
	if (replay->rule && !first && !replay->to_skip && omis_value_int(omis_value_item(replay->parts, 0)) > 1)
		cli_note("the rule's earlier events have been removed, to keep it within its size");
	for (; first < replay->source_count && replay->to_show; first++)
		read_source(replay, first);
	if (replay->hidden_gaps)
		cli_note("a gap that was noted outside these times may reach into them; `--event none` alone lists all "
		         "%" PRId64,
		         replay->hidden_gaps);
}

static void take_rule(struct replay *replay, const struct omis_row *rule)
{
	replay->rule = omis_value_text(omis_row_get(rule, "name"));
	replay->parts = omis_row_get(rule, "parts");
	replay->source_count = omis_value_length(replay->parts);
}

void replay_latest(struct cli *cli, const struct omis_row *rule, int64_t count)
{
	struct replay replay = {cli, filter_from_flags(cli), .to_show = INT64_MAX};

	take_rule(&replay, rule);
	play(&replay, count);
}

/* Reading what it has just written would never end. */
static void check_files(const struct cli *cli)
{
	struct stat output;
	struct stat input;
	bool has_output = cli->flags[FLAG_OUTPUT] && stat(cli->flags[FLAG_OUTPUT], &output) == 0;

	for (int i = 0; i < cli->word_count; i++) {
		if (stat(cli->words[i], &input) != 0)
			cli_exit(EXIT_USAGE, "cannot open %s: %s; a standing rule is read with --rule NAME",
			         cli->words[i], strerror(errno));
		if (has_output && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			cli_exit(EXIT_USAGE, "%s is both read and written; give -o another file", cli->words[i]);
		if (S_ISREG(input.st_mode) && !input.st_size)
			cli_exit(EXIT_USAGE, "%s is empty, and so no trace file", cli->words[i]);
		if (cli->flags[FLAG_LAST] && !S_ISREG(input.st_mode))
			cli_exit(EXIT_USAGE, "--last reads twice, so %s must be a plain file", cli->words[i]);
	}
	if (has_output && S_ISREG(output.st_mode) && output.st_size)
		cli_exit(EXIT_USAGE, "%s exists; remove it, or give -o another file", cli->flags[FLAG_OUTPUT]);
}

void job_replay(struct cli *cli)
{
	int64_t count = cli_number(cli, FLAG_COUNT, INT64_MAX);
	int64_t last = cli_number(cli, FLAG_LAST, INT64_MAX);
	struct replay replay = {cli, filter_from_flags(cli), .source_count = (size_t)cli->word_count,
	                        .to_show = count ? count : INT64_MAX};
	const char *rule = cli->flags[FLAG_RULE];
	struct omis_reply *info = NULL;

	if (!rule == !cli->word_count)
		cli_exit(EXIT_USAGE, "replay takes either trace files or --rule NAME");
	job_require(cli, FLAG_EXPLAIN, rule, "--explain goes with --rule, since files need no request");
	check_files(cli);
	if (rule) {
		info = job_send(cli, arena_printf(&cli->arena, ":rule_get_info(%s)", job_quote(cli, rule)));
		if (!info)
			return;
		if (omis_reply_count(info) > 1)
			cli_exit(EXIT_USAGE, "--rule takes one rule's name; `omis rules list` shows them");
		job_report_failures(cli, info);
		take_rule(&replay, omis_reply_row(info, 0));
		if (omis_value_text(omis_row_get(omis_reply_row(info, 0), "problem"))) {
			cli_note("%s", omis_value_text(omis_row_get(omis_reply_row(info, 0), "problem")));
			cli_raise_status(cli, EXIT_SOME_FAILED);
		}
	}
	if (cli->flags[FLAG_OUTPUT] && replay.source_count)
		cli_must(cli, omis_trace_open(cli->omis, cli->flags[FLAG_OUTPUT], &replay.output));
	play(&replay, last);
	if (omis_trace_close(replay.output))
		cli_exit(EXIT_SOME_FAILED, "%s", omis_error(cli->omis));
	omis_reply_free(info);
}
