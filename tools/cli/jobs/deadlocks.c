/* omis deadlocks */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"
#include "tools/cli/output/table.h"

#define SERVICE "jvm_find_deadlocks"

struct report {
	struct cli *cli;
	const struct omis_reply *reply;
	size_t depth;
	struct omis_reply *names;
};

static bool is_in_cycle(const struct omis_row *row)
{
	return omis_value_text(omis_row_get(row, "cycle"));
}

/* The first thread of the next cycle or chain. */
static const struct omis_row *next_first(const struct report *report, size_t *index)
{
	const struct omis_row *row;

	while ((row = job_next(report->reply, SERVICE, index)) && omis_value_int(omis_row_get(row, "position")))
		continue;
	return row;
}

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
	stack_print_innermost(row, report->depth);
}

static void print_summary(const struct report *report, const struct omis_row *first)
{
	struct arena *arena = &report->cli->arena;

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

static void print_heading(struct report *report, const struct omis_row *first)
{
	struct cli *cli = report->cli;
	const char *listed = "";

	if (!report->names)
		report->names = job_send(cli, ":jvm_get_info([], [" JOB_NAMES "])");
	printf("\n%s%s%s", style(is_in_cycle(first) ? STYLE_RED : STYLE_BOLD),
	       is_in_cycle(first) ? "Deadlock" : "The longest chain of waits is", style(STYLE_PLAIN));
	for (const struct omis_row *row = first; row; row = next_of(report, row)) {
		const char *jvm = job_jvm_of(omis_row_object(row));

		if (strstr(listed, arena_printf(&cli->arena, " %s ", jvm)))
			continue;
		printf("%s%s", *listed ? "\n  and " : " in ", job_describe(cli, report->names, jvm));
		listed = arena_printf(&cli->arena, "%s %s ", listed, jvm);
	}
	putchar('\n');
}

/* All the summaries come before the first stack, which may fill several screens. */
static void print_report(struct report *report, size_t cycles, bool is_whole)
{
	struct arena *arena = &report->cli->arena;
	uint64_t examined = omis_reply_reached(report->reply);
	const struct omis_row *first;

	if (examined)
		printf("%s deadlock%s found in %" PRIu64 " JVM%s%s.\n",
		       cycles ? arena_printf(arena, "%zu", cycles) : "No", cycles > 1 ? "s" : "", examined,
		       plural(examined), is_whole ? "" : ", but the check was not complete");
	for (size_t at = 0; (first = next_first(report, &at));) {
		print_heading(report, first);
		print_summary(report, first);
	}
	for (size_t at = 0; (first = next_first(report, &at));) {
		printf("\n%sThe %s of %s \"%s\", in full:%s\n", style(STYLE_BOLD),
		       is_in_cycle(first) ? "deadlock" : "chain", job_jvm_of(omis_row_object(first)),
		       column_text(arena, first, "name"), style(STYLE_PLAIN));
		for (const struct omis_row *row = first; row; row = next_of(report, row))
			print_thread(report, row);
	}
}

void job_deadlocks(struct cli *cli)
{
	int64_t depth = cli_number(cli, FLAG_DEPTH, LIMIT_STACK_DEPTH);

	job_require(cli, FLAG_DEPTH, !cli->flags[FLAG_JSON], "--depth does not go with --json, which has whole stacks");
	struct omis_reply *reply =
		job_send(cli, arena_printf(&cli->arena, ":" SERVICE "(%s%s)", job_targets_to_attach(cli),
	                                   cli->flags[FLAG_JSON] ? "" : ", true"));
	struct report report = {cli, reply, depth ? (size_t)depth : SIZE_MAX};
	bool is_shown = job_report(cli, reply, SERVICE);
	const struct omis_row *first;
	size_t cycles = 0;

	for (size_t at = 0; (first = next_first(&report, &at));)
		cycles += is_in_cycle(first);
	if (is_shown)
		print_report(&report, cycles, cli->status == EXIT_ALL_OK);
	if (cycles)
		cli_raise_status(cli, EXIT_DEADLOCK);
	if (reply && omis_reply_reached(reply))
		cli_note(
			"not examined: waits with a timeout or with no owner (futures, latches, read locks), and "
			"calls by selector-based clients such as Netty, by virtual threads, or through a proxy or NAT");
	omis_reply_free(report.names);
	omis_reply_free(reply);
}
