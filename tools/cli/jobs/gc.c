/* omis gc */
#include <string.h>

#include "protocol/data/format.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/output/table.h"

/* A JVM's counters are side by side, and `from` is the index of its first. */
static const struct omis_value *counter(const struct omis_reply *reply, size_t from, const char *name)
{
	const char *jvm = omis_row_object(omis_reply_row(reply, from));

	for (const struct omis_row *row;
	     (row = job_next(reply, "jvm_get_counters", &from)) && strcmp(omis_row_object(row), jvm) == 0;) {
		const char *own = omis_value_text(omis_row_get(row, "name"));

		if (own && strcmp(own, name) == 0)
			return omis_row_get(row, "value");
	}
	return NULL;
}

static void add_collectors(struct table *table, const struct omis_reply *reply, size_t from)
{
	const char *jvm = omis_row_object(omis_reply_row(reply, from));
	const struct omis_row *info = job_find(reply, "jvm_get_info", jvm);
	double uptime = omis_value_real(omis_row_get(info, "uptime"));

	for (int number = 0; number <= 9; number++) {
		const char *prefix = arena_printf(table->arena, "sun.gc.collector.%d.", number);
		const struct omis_value *name = counter(reply, from, arena_printf(table->arena, "%sname", prefix));
		const struct omis_value *count =
			counter(reply, from, arena_printf(table->arena, "%sinvocations", prefix));
		const struct omis_value *time = counter(reply, from, arena_printf(table->arena, "%stime", prefix));
		bool timed = omis_value_type(time) == OMIS_DURATION;

		if (!name)
			continue;
		table_add_text(table, jvm);
		table_add_value(table, name);
		table_add_value(table, count);
		table_add_value(table, time);
		table_add_figure(table, amount_text(table->arena, VALUE_DURATION,
		                                    timed && omis_value_int(count) > 0
		                                            ? omis_value_int(time) / omis_value_int(count)
		                                            : -1));
		table_add_figure(table, timed && uptime > 0 ? arena_printf(table->arena, "%.2f%%",
		                                                           100 * omis_value_real(time) / uptime)
		                                            : "-");
		table_add_value(table, omis_row_get(info, "name"));
	}
}

static void show_figures(struct cli *cli)
{
	const char *targets = job_targets(cli);
	struct omis_reply *reply = job_send(cli, arena_printf(&cli->arena,
	                                                      ":jvm_get_info(%s, [\"name\", \"uptime\"]) "
	                                                      "jvm_get_counters(%s, \"sun.gc.collector.*\")",
	                                                      targets, targets));
	const struct omis_row *row;
	const char *last = "";
	struct table table;

	if (job_report(cli, reply, "jvm_get_counters")) {
		table_open_with(
			&table, &cli->arena,
			(const char *const[]){"jvm", "collector", "count", "time", "mean", "share", "name", NULL});
		for (size_t at = 0; (row = job_next(reply, "jvm_get_counters", &at)); last = omis_row_object(row))
			if (strcmp(last, omis_row_object(row)) != 0)
				add_collectors(&table, reply, at - 1);
		table_print(&table);
		if (!omis_reply_count(reply))
			cli_note("no JVM with collector figures is running; `omis ps` lists JVMs");
	}
	omis_reply_free(reply);
}

static void collect(struct turns *turns, const char *targets, struct table *table)
{
	struct omis_reply *reply = turns_send(turns, arena_printf(table->arena, ":jvm_run_gc(%s)", targets));
	const struct omis_row *row;

	for (size_t at = 0; (row = job_next(reply, "jvm_run_gc", &at));) {
		job_report_row(turns->cli, row);
		table_add_text(table, arena_string(table->arena, omis_row_object(row)));
		table_add_value(table, omis_row_get(row, "before"));
		table_add_value(table, omis_row_get(row, "after"));
		table_add_value(table, omis_row_get(row, "elapsed"));
		table_add_value(table,
		                omis_row_get(job_find(turns->names, "jvm_get_info", omis_row_object(row)), "name"));
	}
	omis_reply_free(reply);
}

void job_gc(struct cli *cli)
{
	struct turns turns;
	struct table table;

	if (!cli->flags[FLAG_RUN]) {
		show_figures(cli);
		return;
	}
	turns_open(&turns, cli);
	table_open_with(&table, &cli->arena, (const char *const[]){"jvm", "before", "after", "elapsed", "name", NULL});
	for (size_t i = 0; turns_include(&turns, i); i++)
		collect(&turns, turns.lists[i], &table);
	if (!cli->flags[FLAG_JSON])
		table_print(&table);
	turns_close(&turns);
}
