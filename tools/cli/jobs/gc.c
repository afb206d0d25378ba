/* omis gc */
#include <string.h>

#include "protocol/data/format.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/output/table.h"

static void open_table(struct cli *cli, struct table *table, const char *const *headings)
{
	table_open(table, &cli->arena);
	while (*headings)
		table_add_column(table, *headings++);
}

static void add_figure(struct table *table, struct value value)
{
	struct buffer text = {0};

	format_value(&text, &value);
	table_add_figure(table, value.type == VALUE_NULL ? "-" : arena_string(table->arena, buffer_string(&text)));
	buffer_free(&text);
}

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
		add_figure(table, timed && omis_value_int(count) > 0
		                          ? value_number(VALUE_DURATION, omis_value_int(time) / omis_value_int(count))
		                          : VALUE_OF_NULL);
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
		open_table(cli, &table,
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

/* False if a JVM may still be collecting. */
static bool collect(struct cli *cli, const char *targets, const struct omis_reply *names, struct table *table)
{
	struct omis_reply *reply = job_send(cli, arena_printf(&cli->arena, ":jvm_run_gc(%s)", targets));
	const struct omis_row *row;
	bool shown = job_report(cli, reply, "jvm_run_gc");

	for (size_t at = 0; shown && (row = job_next(reply, "jvm_run_gc", &at));) {
		table_add_text(table, arena_string(&cli->arena, omis_row_object(row)));
		table_add_value(table, omis_row_get(row, "before"));
		table_add_value(table, omis_row_get(row, "after"));
		table_add_value(table, omis_row_get(row, "elapsed"));
		table_add_value(table, omis_row_get(job_find(names, "jvm_get_info", omis_row_object(row)), "name"));
	}
	bool finished = true;

	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++)
		finished &= omis_row_status(row) != OMIS_STATUS_TIMEOUT;
	omis_reply_free(reply);
	return finished;
}

/* The next JVM begins only when the last has finished, so that replicas never all pause together. */
static void collect_in_turn(struct cli *cli, const struct omis_reply *names, struct table *table)
{
	const char *attaching = job_attaching_targets(cli);
	struct omis_reply *named =
		attaching ? job_send(cli, arena_printf(&cli->arena, ":jvm_get_info(%s, 0)", attaching)) : NULL;
	const struct omis_row *row;
	size_t left_out = 0;
	size_t chosen = 0;

	for (size_t i = 0; (row = omis_reply_row(names, i)); i++) {
		if (omis_row_status(row) != OMIS_STATUS_OK) {
			job_report_row(cli, row);
		} else if (!omis_value_bool(omis_row_get(row, "attached")) &&
		           !job_find(named, "jvm_get_info", omis_row_object(row))) {
			left_out++;
		} else if (collect(cli, arena_printf(&cli->arena, "[%s]", omis_row_object(row)), names, table)) {
			chosen++;
		} else {
			cli_note("%s may still be paused, so no further JVM is collected; raise --timeout",
			         omis_row_object(row));
			break;
		}
	}
	omis_reply_free(named);
	if (!chosen && !cli->status) {
		cli_note("no JVM is attached (%zu running); name some, or run `omis attach`", left_out);
		cli_raise_status(cli, EXIT_SOME_FAILED);
	} else {
		rows_note_left_out(left_out);
	}
}

void job_gc(struct cli *cli)
{
	struct table table;

	if (!cli->flags[FLAG_RUN]) {
		show_figures(cli);
		return;
	}
	const char *targets = job_targets_to_attach(cli);
	struct omis_reply *names =
		job_send(cli, arena_printf(&cli->arena, ":jvm_get_info(%s, [\"name\", \"attached\"])", targets));

	open_table(cli, &table, (const char *const[]){"jvm", "before", "after", "elapsed", "name", NULL});
	if (cli->flags[FLAG_PARALLEL])
		collect(cli, targets, names, &table);
	else if (names)
		collect_in_turn(cli, names, &table);
	else
		printf("# then, for each of these JVMs in turn:\n# :jvm_run_gc([JVM])\n");
	table_print(&table);
	omis_reply_free(names);
}
