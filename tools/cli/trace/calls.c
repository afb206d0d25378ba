/* A line for each call. */
#include <stdio.h>
#include <string.h>

#include "protocol/limits.h"
#include "tools/cli/output/rows.h"
#include "tools/cli/output/table.h"
#include "tools/cli/trace/trace.h"

/* As in TRACE_CALL_WITH_VALUES. */
enum item {
	ITEM_THREAD,
	ITEM_NAME,
	ITEM_SIGNATURE,
	ITEM_ELAPSED,
	ITEM_THROWN,
	ITEM_ARGUMENTS,
	ITEM_RESULT,
	ITEM_MESSAGE,
};

enum {
	VALUE_WIDTH = 160, /* --json has them whole */
	OBJECT_WIDTH = 60,
};

static void print_value(struct arena *arena, const struct omis_value *value)
{
	const char *text = value_safe_text(arena, value);
	const char *quote = omis_value_type(value) == OMIS_STRING ? "\"" : "";
	const char *class =
		omis_value_get(value, "@class") ? value_safe_text(arena, omis_value_get(value, "@class")) : NULL;
	const char *fields = class && strchr(text, ' ') ? strchr(text, ' ') + 1 : "}";
	size_t fit = text_fit(class ? fields : text, class ? OBJECT_WIDTH : VALUE_WIDTH);

	if (omis_value_type(value) == OMIS_NULL)
		fputs("null", stdout);
	else if (class)
		printf("%s{%.*s%s", strrchr(class, '.') ? strrchr(class, '.') + 1 : class, (int)fit, fields,
		       fields[fit] ? "...}" : "");
	else
		printf("%s%.*s%s%s", quote, (int)fit, text, text[fit] ? "..." : "", quote);
}

static void print_call(struct arena *arena, const struct omis_row *row, const struct omis_reply *names)
{
	const struct omis_row *jvm = job_find(names, "jvm_get_info", omis_row_object(row));
	const struct omis_value *items = omis_row_get(row, "values");
	const struct omis_value *arguments = omis_value_item(items, ITEM_ARGUMENTS);
	const struct omis_value *result = omis_value_item(items, ITEM_RESULT);
	const struct omis_value *message = omis_value_item(items, ITEM_MESSAGE);
	const char *signature = omis_value_text(omis_value_item(items, ITEM_SIGNATURE));

	rows_print_clock(omis_row_time(row));
	printf("%s  %-10s %8s  %s(", jvm ? column_text(arena, jvm, "name") : "-",
	       value_safe_text(arena, omis_value_item(items, ITEM_THREAD)),
	       value_safe_text(arena, omis_value_item(items, ITEM_ELAPSED)),
	       value_safe_text(arena, omis_value_item(items, ITEM_NAME)));
	for (size_t i = 0; i < omis_value_length(arguments); i++) {
		fputs(i ? ", " : "", stdout);
		print_value(arena, omis_value_item(arguments, i));
	}
	putchar(')');
	if (omis_value_text(omis_value_item(items, ITEM_THROWN))) {
		printf(" %sthrew%s %s%s", style(STYLE_RED), style(STYLE_PLAIN),
		       value_safe_text(arena, omis_value_item(items, ITEM_THROWN)),
		       omis_value_text(message) ? ": " : "");
		if (omis_value_text(message))
			print_value(arena, message);
	} else if (result && signature && !strstr(signature, ")V")) {
		fputs(" = ", stdout);
		print_value(arena, result);
	}
	putchar('\n');
}

void trace_show_answer(struct cli *cli, const struct omis_reply *reply)
{
	const struct omis_row *row = omis_reply_row(reply, 0);

	if (row && omis_reply_kind(reply) != OMIS_REPLY_ANSWER && omis_row_status(row) != OMIS_STATUS_OK)
		job_report_failures(cli, reply);
	else if (!row || strcmp(omis_row_service(row), "tool_set_limits") != 0 ||
	         omis_row_status(row) != OMIS_STATUS_OK)
		rows_print(cli, reply);
}

void trace_show_call(struct cli *cli, const struct omis_reply *reply, void *data)
{
	const struct omis_row *row = omis_reply_row(reply, 0);
	struct arena arena = ARENA(LIMIT_REPLY_MEMORY);
	struct tracing *tracing = data;

	for (size_t i = 0; omis_reply_kind(reply) == OMIS_REPLY_ANSWER && i < omis_reply_count(reply); i++)
		tracing->has_match |= omis_value_int(omis_row_get(omis_reply_row(reply, i), "matched")) > 0;
	tracing->calls += omis_reply_kind(reply) == OMIS_REPLY_EVENT;
	if (omis_reply_kind(reply) != OMIS_REPLY_EVENT || cli->flags[FLAG_JSON] || !omis_row_get(row, "values")) {
		trace_show_answer(cli, reply);
		return;
	}
	print_call(&arena, row, tracing->names);
	fflush(stdout);
	arena_free(&arena);
}
