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
};

enum {
	VALUE_WIDTH = 160 /* --json has them whole */
};

static void print_value(struct arena *arena, const struct omis_value *value)
{
	const char *text = value_safe_text(arena, value);
	const char *quote = omis_value_type(value) == OMIS_STRING ? "\"" : "";
	size_t fit = text_fit(text, VALUE_WIDTH);

	if (omis_value_type(value) == OMIS_NULL)
		fputs("null", stdout);
	else
		printf("%s%.*s%s%s", quote, (int)fit, text, text[fit] ? "..." : "", quote);
}

static void print_call(struct arena *arena, const struct omis_row *row)
{
	const struct omis_value *items = omis_row_get(row, "values");
	const struct omis_value *arguments = omis_value_item(items, ITEM_ARGUMENTS);
	const struct omis_value *result = omis_value_item(items, ITEM_RESULT);
	const struct omis_value *message = omis_value_get(result, "detailMessage");
	const char *signature = omis_value_text(omis_value_item(items, ITEM_SIGNATURE));

	rows_print_clock(omis_row_time(row));
	printf("%-10s %8s  %s(", value_safe_text(arena, omis_value_item(items, ITEM_THREAD)),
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

	if (!row || strcmp(omis_row_service(row), "tool_set_limits") != 0 || omis_row_status(row) != OMIS_STATUS_OK)
		rows_print(cli, reply);
}

void trace_show_call(struct cli *cli, const struct omis_reply *reply, void *data)
{
	const struct omis_row *row = omis_reply_row(reply, 0);
	struct arena arena = ARENA(LIMIT_REPLY_MEMORY);

	(void)data;
	if (omis_reply_kind(reply) != OMIS_REPLY_EVENT || cli->flags[FLAG_JSON] || !omis_row_get(row, "values")) {
		trace_show_answer(cli, reply);
		return;
	}
	print_call(&arena, row);
	fflush(stdout);
	arena_free(&arena);
}
