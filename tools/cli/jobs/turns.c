#include <stdio.h>

#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/progress.h"
#include "tools/cli/output/rows.h"

/* A full collection of a large heap outlasts the usual deadline. */
#define PAUSE_DEADLINE (2 * MINUTE)

static void add_list(struct turns *turns, const char *list)
{
	turns->lists = cli_grow(&turns->cli->arena, turns->lists, turns->count, sizeof(char *));
	turns->lists[turns->count++] = list;
}

static void choose(struct turns *turns)
{
	struct cli *cli = turns->cli;
	const char *attaching = job_attaching_targets(cli);
	struct omis_reply *named =
		attaching ? job_send(cli, arena_printf(&cli->arena, ":jvm_get_info(%s, 0)", attaching)) : NULL;
	const struct omis_row *row;
	size_t left_out = 0;

	for (size_t i = 0; (row = omis_reply_row(turns->names, i)); i++) {
		if (omis_row_status(row) != OMIS_STATUS_OK)
			job_report_row(cli, row);
		else if (!omis_value_bool(omis_row_get(row, "attached")) &&
		         !job_find(named, "jvm_get_info", omis_row_object(row)))
			left_out++;
		else
			add_list(turns, arena_printf(&cli->arena, "[%s]", omis_row_object(row)));
	}
	omis_reply_free(named);
	if (!turns->count && !cli->status) {
		cli_note("no JVM is attached (%zu running); name some, or run `omis attach`", left_out);
		cli_raise_status(cli, EXIT_SOME_FAILED);
	} else {
		rows_note_left_out(cli, left_out);
	}
}

void turns_open(struct turns *turns, struct cli *cli)
{
	const char *targets = job_targets_to_attach(cli);

	*turns = (struct turns){
		cli,
		job_send(cli, arena_printf(&cli->arena, ":jvm_get_info(%s, [" JOB_NAMES ", \"attached\"])", targets))};
	if (cli->flags[FLAG_PARALLEL] || !turns->names)
		add_list(turns, targets);
	else
		choose(turns);
	if (!cli->flags[FLAG_PARALLEL] && !turns->names)
		puts("# what follows goes to one of these JVMs at a time");
	if (!cli->flags[FLAG_TIMEOUT])
		cli_must(cli, omis_set_timeout(cli->omis, PAUSE_DEADLINE));
}

struct omis_reply *turns_send(struct turns *turns, const char *request)
{
	struct omis_reply *reply = job_send(turns->cli, request);
	const struct omis_row *row;

	progress_clear();
	job_report_failures(turns->cli, reply);
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {

		if (omis_row_status(row) == OMIS_STATUS_TIMEOUT && turns->count > 1 && !turns->halted) {
			cli_note("%s may still be paused, so no further JVM is asked; raise --timeout",
			         omis_row_object(row) ? omis_row_object(row) : "a JVM");
			turns->halted = true;
		}
	}

	return reply;
}

bool turns_include(const struct turns *turns, size_t index)
{
	return index < turns->count && !turns->halted;
}

void turns_close(struct turns *turns)
{
	omis_reply_free(turns->names);
}
