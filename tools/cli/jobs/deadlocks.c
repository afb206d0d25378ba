/* omis deadlocks */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

#define SERVICE "jvm_find_deadlocks"

static void print_cycle(struct cli *cli, const struct omis_reply *reply, const struct omis_row *first)
{
	struct arena *arena = &cli->arena;
	const char *jvm = job_jvm_of(omis_row_object(first));
	struct omis_reply *names =
		job_send(cli, arena_printf(arena, ":jvm_get_info([%s], [\"name\", \"pid\", \"node_name\"])",
	                                   omis_row_object(first)));
	const struct omis_row *info = job_find(names, "jvm_get_info", jvm);
	const struct omis_row *row = first;
	size_t left = omis_reply_count(reply);

	printf("%sDeadlock%s in %s (%s, pid %s on %s)\n", style(STYLE_RED), style(STYLE_PLAIN), jvm,
	       column_text(arena, info, "name"), column_text(arena, info, "pid"),
	       column_text(arena, info, "node_name"));
	do {
		const struct omis_row *next = job_find(reply, SERVICE, omis_value_text(omis_row_get(row, "waits_for")));

		printf("\n  %s\"%s\"%s (%s) waits for the %s %s,\n  which \"%s\" holds\n", style(STYLE_BOLD),
		       column_text(arena, row, "name"), style(STYLE_PLAIN), omis_row_object(row),
		       column_text(arena, row, "via"), column_text(arena, row, "lock"),
		       column_text(arena, next, "name"));
		stack_print(row);
		row = next;
	} while (row && row != first && --left);
	putchar('\n');
	omis_reply_free(names);
}

void job_deadlocks(struct cli *cli)
{
	struct omis_reply *reply =
		job_send(cli, arena_printf(&cli->arena, ":" SERVICE "(%s)", job_targets_to_attach(cli)));
	bool shown = job_report(cli, reply, SERVICE);
	bool whole = cli->status == EXIT_ALL_OK;
	const struct omis_row *row;
	size_t cycles = 0;

	for (size_t at = 0; (row = job_next(reply, SERVICE, &at));) {
		const char *cycle = omis_value_text(omis_row_get(row, "cycle"));

		cli_raise_status(cli, EXIT_DEADLOCK);
		if (shown && cycle && strcmp(cycle, omis_row_object(row)) == 0) {
			print_cycle(cli, reply, row);
			cycles++;
		}
	}
	uint64_t examined = shown ? omis_reply_reached(reply) : 0;

	if (examined)
		printf("%s deadlock%s found in %" PRIu64 " JVM%s%s.\n",
		       cycles ? arena_printf(&cli->arena, "%zu", cycles) : "No", cycles > 1 ? "s" : "", examined,
		       examined == 1 ? "" : "s", whole ? "" : ", but the check was not complete");
	if (examined && !cycles)
		cli_note("virtual threads, and waits between JVMs, are not examined");
	omis_reply_free(reply);
}
