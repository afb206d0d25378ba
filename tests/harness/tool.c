#include "tests/harness/tool.h"

struct kept {
	struct kept *next;
	struct omis *tool;
	struct omis_reply *reply;
};

static struct kept *kept;
static struct watch *watches;

static struct kept *add_kept(void)
{
	struct kept *entry = keep(sizeof(*entry));

	LL_PREPEND(kept, entry);
	return entry;
}

struct omis *tool_new(void)
{
	struct omis *tool = add_kept()->tool = omis_new();

	REQUIRE(tool && omis_set_timeout(tool, PATIENCE) == OMIS_OK);
	return tool;
}

struct omis *tool_connect(const char *address, const char *credentials)
{
	struct omis *tool = tool_new();

	if ((credentials && omis_set_credentials(tool, credentials)) ||
	    omis_connect(tool, address ? address : ndu_address()))
		FAIL("%s", omis_error(tool));
	return tool;
}

void tool_close(struct omis *tool)
{
	for (struct kept *entry = kept; entry; entry = entry->next)
		if (entry->tool == tool)
			entry->tool = NULL;
	omis_free(tool);
}

void tools_close(void)
{
	for (; kept; kept = kept->next) {
		omis_free(kept->tool);
		omis_reply_free(kept->reply);
	}
	for (; watches; watches = watches->next) {
		buffer_free(&watches->answers);
		buffer_free(&watches->events);
	}
}

static const struct omis_reply *ask_with(struct omis *tool, const char *pattern, va_list args)
	__attribute__((format(printf, 2, 0)));

static const struct omis_reply *ask_with(struct omis *tool, const char *pattern, va_list args)
{
	struct kept *entry = add_kept();
	struct buffer script = {0};

	buffer_vprintf(&script, pattern, args);
	enum omis_code code = omis_request(tool, buffer_string(&script), &entry->reply);

	buffer_free(&script);
	if (code)
		FAIL("%s", omis_error(tool));
	return entry->reply;
}

const struct omis_reply *ask(struct omis *tool, const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	const struct omis_reply *reply = ask_with(tool, pattern, args);

	va_end(args);
	return reply;
}

const struct omis_reply *ask_ok(struct omis *tool, const char *pattern, ...)
{
	va_list args;

	va_start(args, pattern);
	const struct omis_reply *reply = ask_with(tool, pattern, args);

	va_end(args);
	for (size_t i = 0; i == 0 || i < omis_reply_count(reply); i++)
		if (!omis_reply_count(reply) || omis_row_status(omis_reply_row(reply, i)) != OMIS_STATUS_OK)
			FAIL("%s is not all ok:\n%.4000s", pattern, rows_text(reply));
	return reply;
}

static void add_row(struct buffer *out, const struct omis_row *row)
{
	char *columns = omis_value_format(omis_row_columns(row));

	buffer_printf(out, "%s %s %s %s%s%s\n", omis_row_service(row),
	              omis_row_object(row) ? omis_row_object(row) : "-", omis_status_name(omis_row_status(row)),
	              columns, omis_row_error(row) ? " " : "", omis_row_error(row) ? omis_row_error(row) : "");
	free(columns);
}

static const char *text_of_rows(const struct omis_reply *reply, size_t first, size_t end)
{
	struct buffer lines = {0};

	for (size_t i = first; i < end; i++)
		add_row(&lines, row_at(reply, i));
	const char *text = format("%s", buffer_string(&lines));

	buffer_free(&lines);
	return text;
}

const char *rows_text(const struct omis_reply *reply)
{
	return text_of_rows(reply, 0, omis_reply_count(reply));
}

const struct omis_row *row_at(const struct omis_reply *reply, size_t index)
{
	if (index >= omis_reply_count(reply))
		FAIL("there is no row %zu in:\n%.4000s", index, rows_text(reply));
	return omis_reply_row(reply, index);
}

static const struct omis_value *value_at(const struct omis_reply *reply, size_t index, const char *column)
{
	const struct omis_value *value = omis_row_get(row_at(reply, index), column);

	if (!value)
		FAIL("row %zu has no %s in:\n%.4000s", index, column, rows_text(reply));
	return value;
}

const char *cell(const struct omis_reply *reply, size_t index, const char *column)
{
	char *text = omis_value_format(value_at(reply, index, column));
	const char *copy = format("%s", text);

	free(text);
	return copy;
}

int64_t cell_number(const struct omis_reply *reply, size_t index, const char *column)
{
	if (omis_value_type(value_at(reply, index, column)) == OMIS_NULL)
		FAIL("%s is null in:\n%s", column, text_of_rows(reply, index, index + 1));
	return omis_value_int(value_at(reply, index, column));
}

void check_row(const struct omis_reply *reply, size_t index, enum omis_status status, const char *part,
               const char *file, int line)
{
	if (omis_row_status(row_at(reply, index)) == status && strstr(text_of_rows(reply, index, index + 1), part))
		return;
	print_error("expected row %zu to be %s, with \"%s\", in:\n%.4000s\n", index, omis_status_name(status), part,
	            rows_text(reply));
	_fail(file, line);
}

size_t row_with(const struct omis_reply *reply, const char *part)
{
	for (size_t i = 0; i < omis_reply_count(reply); i++)
		if (strstr(text_of_rows(reply, i, i + 1), part))
			return i;
	FAIL("no row has \"%s\" in:\n%.4000s", part, rows_text(reply));
}

struct puppet *start_attached(struct omis **tool, const char *const *options)
{
	cluster_start();
	struct puppet *puppet = puppet_start("a", "cart", options);

	attach(*tool = tool_connect(NULL, NULL), puppet);
	return puppet;
}

const char *token_of(struct omis *tool, const struct puppet *puppet)
{
	return omis_row_object(row_at(ask_ok(tool, ":jvm_get_info(jvms(\"pid=%d\"), 0)", puppet->pid), 0));
}

const char *attach(struct omis *tool, const struct puppet *puppet)
{
	return omis_row_object(row_at(ask_ok(tool, ":jvm_attach(jvms(\"pid=%d\"))", puppet->pid), 0));
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct watch *watch = data;
	enum omis_reply_kind kind = omis_reply_kind(reply);

	for (size_t i = 0; i < omis_reply_count(reply); i++) {
		const struct omis_row *row = omis_reply_row(reply, i);

		add_row(kind == OMIS_REPLY_ANSWER ? &watch->answers : &watch->events, row);
		if (omis_row_status(row) == OMIS_STATUS_DROPPED)
			watch->dropped += omis_value_int(omis_row_get(row, "count"));
	}
	watch->event_count += kind == OMIS_REPLY_EVENT;
	watch->answered |= omis_reply_is_last_answer(reply);
	watch->ended = kind == OMIS_REPLY_END;
	watch->code = omis_reply_code(reply);
}

static struct watch *add_watch(struct omis *tool)
{
	struct watch *watch = keep(sizeof(*watch));

	watch->tool = tool;
	LL_PREPEND(watches, watch);
	return watch;
}

struct watch *watch_replay(const char *path)
{
	struct watch *watch = add_watch(tool_new());

	enum omis_code code = omis_replay(watch->tool, path, on_reply, watch, NULL);

	assert_int_equal(code, watch->code);
	return watch;
}

struct watch *watch_send(struct omis *tool, const char *script)
{
	struct watch *watch = add_watch(tool);

	REQUIRE(omis_send(tool, script, strlen(script), on_reply, watch, &watch->id) == OMIS_OK);
	return watch;
}

struct watch *watch_start(struct omis *tool, const char *script)
{
	struct watch *watch = watch_send(tool, script);

	while (!watch->answered && !watch->ended)
		omis_dispatch(tool, -1);
	if (!watch->answered)
		FAIL("%s", omis_error(tool));
	return watch;
}

const char *watch_await(struct watch *watch, const char *part)
{
	int64_t deadline = clock_steady() + PATIENCE;

	while (!strstr(buffer_string(&watch->events), part)) {
		if (watch->ended || clock_steady() > deadline)
			FAIL("no event had \"%s\" in:\n%.4000s", part, buffer_string(&watch->events));
		omis_dispatch(watch->tool, clock_poll_timeout(deadline));
	}
	return format("%s", buffer_string(&watch->events));
}
