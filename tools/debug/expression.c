#include "tools/debug/expression.h"

#include <ctype.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/token.h"
#include "protocol/limits.h"

struct reader {
	struct debugger *debugger;
	const char *at;
	expression_writer *write;
	void *data;
	struct buffer out;
	unsigned depth;
};

static bool translate(struct reader *reader);

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
	       text[length] & 0x80)
		length++;
	return length;
}

/* With its quotes. 0 if it does not end. */
static size_t string_length(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != *text)
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return text[length] ? length + 1 : 0;
}

const char *expression_find(const char *text, const char *sought)
{
	for (int depth = 0; *text; text++) {
		if (depth <= 0 && text_starts_with(text, sought))
			return text;
		depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
		if ((*text == '"' || *text == '\'') && string_length(text))
			text += string_length(text) - 1;
	}
	return NULL;
}

static bool take(struct reader *reader, const char *word)
{
	const char *rest = text_after(reader->at + strspn(reader->at, " \t"), word);

	reader->at = rest ? rest : reader->at;
	return rest;
}

static const char *take_part(struct reader *reader, size_t length)
{
	reader->at += length;
	return debugger_text(reader->debugger, "%.*s", (int)length, reader->at - length);
}

/* An index, or a string with no escape in it, and then the bracket. NULL after a complaint. */
static const char *take_key(struct reader *reader, const char *bracket)
{
	reader->at += strspn(reader->at, " ");
	size_t length = *reader->at == '"' ? string_length(reader->at) : strspn(reader->at, "0123456789");
	const char *key = take_part(reader, length);

	if (length && !strchr(key, '\\') && take(reader, bracket))
		return *key == '"' ? debugger_text(reader->debugger, "%.*s", (int)length - 2, key + 1) : key;
	debugger_complain(reader->debugger,
	                  "an index or a key must be written out, as in items[0] or headers[\"host\"]");
	return NULL;
}

static void add_step(struct reader *reader, struct path *path, const char *step)
{
	path->steps = cli_grow(&reader->debugger->scratch, path->steps, path->count, sizeof(char *));
	path->steps[path->count++] = step;
}

/* What follows "(" up to its ")". */
static bool take_bracket(struct reader *reader)
{
	if (++reader->depth > LIMIT_NESTING)
		return debugger_complain(reader->debugger, "the expression is nested more than %d deep", LIMIT_NESTING);
	buffer_add_char(&reader->out, '(');
	if (!translate(reader))
		return false;
	buffer_add_char(&reader->out, ')');
	reader->depth--;
	return take(reader, ")") || debugger_complain(reader->debugger, "a ( has no )");
}

static bool take_equals(struct reader *reader)
{
	buffer_add_string(&reader->out, " == ");
	bool is_whole = take_bracket(reader);

	buffer_add_char(&reader->out, ')');
	return is_whole;
}

static bool take_match(struct reader *reader, const char *before, const char *after)
{
	const char *part = take_key(reader, ")");

	buffer_printf(&reader->out, " ~ \"%s", before);
	for (; part && *part; part++)
		buffer_printf(&reader->out, strchr("*?[", *part) ? "\\\\%c" : "%c", *part);
	buffer_printf(&reader->out, "%s\")", after);
	return part;
}

/* The few methods that end a path, and can be worked out from fields. */
static bool take_test(struct reader *reader, struct path *path, const char *method)
{
	static const char *const matches[][3] = {
		{"startsWith", "", "*"}, {"endsWith", "*", ""}, {"contains", "*", "*"}};
	bool is_emptiness = strcmp(method, "isEmpty") == 0 && take(reader, ")");
	size_t match = 0;

	while (match < COUNT_OF(matches) && strcmp(matches[match][0], method) != 0)
		match++;
	if (!is_emptiness && strcmp(method, "equals") != 0 && match == COUNT_OF(matches))
		return debugger_complain(
			reader->debugger,
			"omis never runs the application's code, so it cannot call %s(); name a field instead", method);
	if (is_emptiness)
		add_step(reader, path, "length");
	buffer_add_char(&reader->out, '(');
	if (!reader->write(reader->data, path, &reader->out))
		return false;
	if (is_emptiness)
		buffer_add_string(&reader->out, " == 0)");
	return is_emptiness || (match < COUNT_OF(matches) ? take_match(reader, matches[match][1], matches[match][2])
	                                                  : take_equals(reader));
}

static bool take_path(struct reader *reader)
{
	struct path path = {0};

	for (const char *step = take_part(reader, name_length(reader->at)); step;) {
		bool is_call = take(reader, "(");

		if (is_call && path.count && strcmp(step, "get") == 0)
			step = take_key(reader, ")");
		else if (is_call && !(path.count && (strcmp(step, "length") == 0 || strcmp(step, "size") == 0) &&
		                      take(reader, ")")))
			return take_test(reader, &path,
			                 path.count ? step : debugger_text(reader->debugger, "this.%s", step));
		while (step) {
			add_step(reader, &path, step);
			if (!take(reader, "["))
				break;
			step = take_key(reader, "]");
		}
		if (!step)
			return false;
		step = *reader->at == '.' && name_length(reader->at + 1) && take(reader, ".")
		               ? take_part(reader, name_length(reader->at))
		               : NULL;
	}
	return reader->write(reader->data, &path, &reader->out);
}

static bool take_word(struct reader *reader)
{
	static const char *const own[] = {"and", "or", "not", "true", "false", "null"};
	size_t length = name_length(reader->at);
	struct token token;
	bool is_own = *reader->at == '$' || token_parse(reader->at, length, &token);

	for (size_t i = 0; i < COUNT_OF(own); i++)
		is_own |= strlen(own[i]) == length && text_starts_with(reader->at, own[i]);
	if (!is_own)
		return take_path(reader);
	while (*reader->at == '$' && reader->at[length] == '.')
		length += 1 + name_length(reader->at + length + 1);
	buffer_add_string(&reader->out, take_part(reader, length));
	return true;
}

static void take_number(struct reader *reader)
{
	bool is_hex = text_starts_with(reader->at, "0x");
	size_t length = name_length(reader->at);

	length += reader->at[length] == '.' ? 1 + name_length(reader->at + length + 1) : 0;
	for (const char *at = take_part(reader, length); *at; at++)
		if (*at != '_' && (at[1] || !strchr(is_hex ? "lL" : "lLfFdD", *at)))
			buffer_add_char(&reader->out, *at);
}

static bool take_string(struct reader *reader)
{
	size_t length = string_length(reader->at);
	const char *text = take_part(reader, length);

	if (!length)
		return debugger_complain(reader->debugger, "a string has no closing quote");
	bool is_compared = take(reader, ".equals(");

	buffer_printf(&reader->out, "%s\"%s%.*s\"", is_compared ? "(" : "", strcmp(text, "'\"'") == 0 ? "\\" : "",
	              (int)length - 2, text + 1);
	return !is_compared || take_equals(reader);
}

static bool take_sign(struct reader *reader)
{
	static const char *const signs[][2] = {{"&&", " and "}, {"||", " or "}, {"==", "=="},  {"!=", "!="},
	                                       {"<=", "<="},    {">=", ">="},   {"!", " not "}};

	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		if (text_starts_with(reader->at, signs[i][0])) {
			reader->at += strlen(signs[i][0]);
			buffer_add_string(&reader->out, signs[i][1]);
			return true;
		}
	}
	if (!strchr(" \t+-*/%<>~", *reader->at))
		return debugger_complain(reader->debugger,
		                         *reader->at == '=' ? "write == to compare; the debugger sets no variable%.0s"
		                                            : "an expression cannot have \"%s\"; it takes paths, "
		                                              "literals, arithmetic, comparisons, &&, || and !",
		                         reader->at);
	buffer_add_char(&reader->out, *reader->at++);
	return true;
}

/* Up to the end, or a ")". */
static bool translate(struct reader *reader)
{
	bool is_sound = true;

	while (is_sound && *reader->at && *reader->at != ')') {
		if (isdigit((unsigned char)*reader->at))
			take_number(reader);
		else if (name_length(reader->at))
			is_sound = take_word(reader);
		else if (*reader->at == '"' || *reader->at == '\'')
			is_sound = take_string(reader);
		else
			is_sound = *reader->at == '(' ? take(reader, "(") && take_bracket(reader) : take_sign(reader);
	}
	return is_sound;
}

const char *expression_translate(struct debugger *debugger, const char *text, expression_writer *write, void *data)
{
	struct reader reader = {debugger, text + strspn(text, " \t"), write, data};
	bool is_sound = translate(&reader) && (!*reader.at || debugger_complain(debugger, "a ) has no (")) &&
	                (reader.out.length || debugger_complain(debugger, "an expression is missing"));
	const char *result = is_sound ? debugger_text(debugger, "%s", buffer_string(&reader.out)) : NULL;

	buffer_free(&reader.out);
	return result;
}

struct rooting {
	struct debugger *debugger;
	const char *root;
};

static bool write_field(void *data, const struct path *path, struct buffer *out)
{
	const struct rooting *rooting = data;

	if (path->count > 1 && isupper((unsigned char)**path->steps))
		return debugger_complain(
			rooting->debugger,
			"only `print` can read a static field. An enum reads as its name, as in \"%s\"",
			path->steps[path->count - 1]);
	buffer_printf(out, "$%s", rooting->root ? rooting->root : "");
	for (size_t i = 0; i < path->count; i++) {
		const char *step = path->steps[i];

		if (!*step || isdigit((unsigned char)*step) || step[name_length(step)])
			return debugger_complain(
				rooting->debugger,
				"only `print` can take the index or key %s; here a path has names alone", step);
		buffer_printf(out, "%s%s", i || rooting->root ? "." : "", step);
	}
	return true;
}

const char *expression_at_event(struct debugger *debugger, const char *text, const char *root)
{
	return expression_translate(debugger, text, write_field, &(struct rooting){debugger, root});
}
