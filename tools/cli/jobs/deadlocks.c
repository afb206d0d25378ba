/* omis deadlocks */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

#define SERVICE "jvm_find_deadlocks"

struct report {
	struct cli *cli;
	const struct omis_reply *reply;
	struct omis_reply *names;
};

static const struct omis_row *awaited_by(const struct report *report, const struct omis_row *row)
{
	return job_find(report->reply, SERVICE, omis_value_text(omis_row_get(row, "waits_for")));
}

/* NULL after the last of a cycle or chain. */
static const struct omis_row *next_of(const struct report *report, const struct omis_row *row)
{
	const struct omis_row *next = awaited_by(report, row);

	return omis_value_int(omis_row_get(next, "position")) > omis_value_int(omis_row_get(row, "position")) ? next
	                                                                                                      : NULL;
}

static void print_thread(const struct report *report, const struct omis_row *row)
{
	struct arena *arena = &report->cli->arena;
	const struct omis_row *next = awaited_by(report, row);
	const char *via = column_text(arena, row, "via");
	const char *lock = column_text(arena, row, "lock");
	const char *other =
		next ? arena_printf(arena, "\"%s\" (%s)", column_text(arena, next, "name"), omis_row_object(next))
		     : "no examined thread";

	printf("\n  %s\"%s\"%s (%s) ", style(STYLE_BOLD), column_text(arena, row, "name"), style(STYLE_PLAIN),
	       omis_row_object(row));
	if (strcmp(via, "call") == 0)
		printf("waits for an answer on %s,\n  which %s serves\n", lock, other);
	else if (omis_value_text(omis_row_get(row, "via")))
		printf("waits for the %s %s,\n  which %s holds\n", via, lock, other);
	else
		puts("waits for no other thread that omis can name");
	stack_print(row);
}

/* After the stacks, where it stays on the screen. */
static void print_summary(const struct report *report, const struct omis_row *first)
{
	struct arena *arena = &report->cli->arena;

	puts("\n  In short:");
	for (const struct omis_row *row = first; row; row = next_of(report, row)) {
		const struct omis_row *next = awaited_by(report, row);
		const char *verb = strcmp(column_text(arena, row, "via"), "call") == 0 ? "calls" : "waits for";

		printf("  %" PRId64 ". %s \"%s\" in %s", omis_value_int(omis_row_get(row, "position")) + 1,
		       job_jvm_of(omis_row_object(row)), column_text(arena, row, "name"), stack_place(arena, row));
		if (next)
			printf(" %s %" PRId64, verb, omis_value_int(omis_row_get(next, "position")) + 1);
		putchar('\n');
	}
}

/* Ends the heading with the JVMs that take part. */
static void print_from(struct report *report, const struct omis_row *first)
{
	struct cli *cli = report->cli;
	const char *listed = "";

	if (!report->names)
		report->names = job_send(cli, ":jvm_get_info([], [" JOB_NAMES "])");
	for (const struct omis_row *row = first; row; row = next_of(report, row)) {
		const char *jvm = job_jvm_of(omis_row_object(row));

		if (strstr(listed, arena_printf(&cli->arena, " %s ", jvm)))
			continue;
		printf("%s%s", *listed ? "\n  and " : " in ", job_describe(cli, report->names, jvm));
		listed = arena_printf(&cli->arena, "%s %s ", listed, jvm);
	}
	putchar('\n');
	for (const struct omis_row *row = first; row; row = next_of(report, row))
		print_thread(report, row);
	print_summary(report, first);
	putchar('\n');
}

void job_deadlocks(struct cli *cli)
{
	struct omis_reply *reply =
		job_send(cli, arena_printf(&cli->arena, ":" SERVICE "(%s%s)", job_targets_to_attach(cli),
	                                   cli->flags[FLAG_JSON] ? "" : ", true"));
	struct report report = {cli, reply};
	bool shown = job_report(cli, reply, SERVICE);
	bool whole = cli->status == EXIT_ALL_OK;
	const struct omis_row *row;
	size_t cycles = 0;

	for (size_t at = 0; (row = job_next(reply, SERVICE, &at));) {
		bool in_cycle = omis_value_text(omis_row_get(row, "cycle"));

		cli_raise_status(cli, in_cycle ? EXIT_DEADLOCK : EXIT_ALL_OK);
		if (!shown || omis_value_int(omis_row_get(row, "position")))
			continue;
		printf("%s%s%s", style(in_cycle ? STYLE_RED : STYLE_BOLD),
		       in_cycle ? "Deadlock" : "The longest chain of waits is", style(STYLE_PLAIN));
		print_from(&report, row);
		cycles += in_cycle;
	}
	uint64_t examined = shown ? omis_reply_reached(reply) : 0;

	if (examined)
		printf("%s deadlock%s found in %" PRIu64 " JVM%s%s.\n",
		       cycles ? arena_printf(&cli->arena, "%zu", cycles) : "No", cycles > 1 ? "s" : "", examined,
		       plural(examined), whole ? "" : ", but the check was not complete");
	if (reply && omis_reply_reached(reply))
		cli_note("not examined: waits with a timeout or with no owner (futures, latches, read locks), and "
		         "calls by "
		         "selector-based clients such as Netty, by virtual threads, or through a proxy or NAT");
	omis_reply_free(report.names);
	omis_reply_free(reply);
}
