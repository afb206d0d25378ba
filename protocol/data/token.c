#include "protocol/data/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"

static const struct {
	char letter;
	const char *name;
	const char *plural;
} kinds[] = {
	[KIND_NONE] = {'\0', "object", "objects"},
	[KIND_NODE] = {'n', "node", "nodes"},
	[KIND_JVM] = {'j', "JVM", "JVMs"},
	[KIND_THREAD] = {'t', "thread", "threads"},
	[KIND_CLASS] = {'c', "class", "classes"},
	[KIND_METHOD] = {'m', "method", "methods"},
	[KIND_OBJECT] = {'o', "object", "objects"},
	[KIND_LOADER] = {'l', "class loader", "class loaders"},
	[KIND_REQUEST] = {'r', "conditional request", "conditional requests"},
};

enum {
	NUMBER_DIGITS = 18, /* the most that always fit an int64_t */
	SUFFIX_LENGTH = 3,  /* "_j_" */
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_plain(char c)
{
	return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '/' || c == '$';
}

static bool has_name(enum kind kind)
{
	return kind == KIND_CLASS || kind == KIND_METHOD;
}

static bool parse_number(const char *text, size_t length, uint64_t *number)
{
	*number = 0;
	if (!length || length > NUMBER_DIGITS)
		return false;
	for (size_t i = 0; i < length; i++) {
		if (!is_digit(text[i]))
			return false;
		*number = *number * 10 + (uint64_t)(text[i] - '0');
	}
	return true;
}

/* If the text ends in "_<letter>_<digits>", shortens *length to what is before that. */
static bool take_suffix(const char *text, size_t *length, char letter, uint64_t *number)
{
	size_t digits = *length;

	while (digits && is_digit(text[digits - 1]))
		digits--;
	if (digits < SUFFIX_LENGTH || text[digits - 1] != '_' || text[digits - 2] != letter ||
	    text[digits - 3] != '_' || !parse_number(text + digits, *length - digits, number))
		return false;
	*length = digits - SUFFIX_LENGTH;
	return true;
}

static bool is_escaped_name(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '%' && i + 2 < length && text_hex_digit(text[i + 1]) >= 0 &&
		    text_hex_digit(text[i + 2]) >= 0)
			i += 2;
		else if (!is_plain(text[i]))
			return false;
	}
	return length > 0;
}

bool token_parse(const char *text, size_t length, struct token *token)
{
	*token = (struct token){0};
	if (length < 3 || text[1] != '_')
		return false;
	for (size_t i = KIND_NODE; i < COUNT_OF(kinds); i++)
		if (kinds[i].letter == text[0])
			token->kind = (enum kind)i;
	text += 2;
	length -= 2;
	if (token->kind == KIND_NONE ||
	    (kind_is_inside_jvm(token->kind) && !take_suffix(text, &length, 'j', &token->jvm)))
		return false;
	if (!has_name(token->kind))
		return parse_number(text, length, token->kind == KIND_JVM ? &token->jvm : &token->number);
	token->has_loader = take_suffix(text, &length, 'l', &token->number);
	token->name = text;
	token->name_length = length;
	return is_escaped_name(text, length);
}

struct token token_of_text(const char *text)
{
	struct token token;

	return token_parse(text, strlen(text), &token) ? token : (struct token){0};
}

const char *token_format(struct arena *arena, const struct token *token)
{
	char letter = kinds[token->kind].letter;
	int length = (int)token->name_length;

	if (token->kind == KIND_NONE)
		return "";
	if (!kind_is_inside_jvm(token->kind))
		return arena_printf(arena, "%c_%" PRIu64, letter, token->kind == KIND_JVM ? token->jvm : token->number);
	if (!has_name(token->kind))
		return arena_printf(arena, "%c_%" PRIu64 "_j_%" PRIu64, letter, token->number, token->jvm);
	if (!token->has_loader)
		return arena_printf(arena, "%c_%.*s_j_%" PRIu64, letter, length, token->name, token->jvm);
	return arena_printf(arena, "%c_%.*s_l_%" PRIu64 "_j_%" PRIu64, letter, length, token->name, token->number,
	                    token->jvm);
}

struct token token_of_node(uint64_t number)
{
	return (struct token){.kind = KIND_NODE, .number = number};
}

struct token token_of_jvm(uint64_t number)
{
	return (struct token){.kind = KIND_JVM, .jvm = number};
}

struct token token_of_request(uint64_t number)
{
	return (struct token){.kind = KIND_REQUEST, .number = number};
}

struct token token_of_thread(uint64_t jvm, uint64_t id)
{
	return (struct token){.kind = KIND_THREAD, .jvm = jvm, .number = id};
}

struct token token_of_name(struct arena *arena, enum kind kind, uint64_t jvm, const char *name)
{
	struct token token = {.kind = kind, .jvm = jvm, .name = ""};
	size_t length = strlen(name);
	size_t lookalike = length;
	uint64_t unused;
	char *escaped = arena_take(arena, 3 * length + 1);

	if (!escaped)
		return token;
	/* A name that ends like a loader suffix gets that underscore escaped. */
	take_suffix(name, &lookalike, 'l', &unused);
	for (size_t i = 0; i < length; i++) {
		if (is_plain(name[i]) && i != lookalike)
			escaped[token.name_length++] = name[i];
		else
			token.name_length +=
				(size_t)snprintf(escaped + token.name_length, 4, "%%%02X", (unsigned char)name[i]);
	}
	token.name = escaped;
	return token;
}

const char *token_unescaped_name(struct arena *arena, const struct token *token)
{
	char *name = arena_alloc(arena, token->name_length + 1);
	const char *text = token->name;

	if (!name)
		return "";
	for (size_t i = 0, length = 0; i < token->name_length; i++) {
		if (text[i] == '%') {
			name[length++] = (char)(text_hex_digit(text[i + 1]) * 16 + text_hex_digit(text[i + 2]));
			i += 2;
		} else {
			name[length++] = text[i];
		}
	}
	return name;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

int token_compare(const struct token *a, const struct token *b)
{
	size_t common = a->name_length < b->name_length ? a->name_length : b->name_length;
	int order = compare_numbers(a->jvm, b->jvm);

	if (!order)
		order = compare_numbers(a->kind, b->kind);
	if (!order && common)
		order = memcmp(a->name, b->name, common);
	if (!order)
		order = compare_numbers(a->name_length, b->name_length);
	if (!order)
		order = compare_numbers(a->has_loader, b->has_loader);
	return order ? order : compare_numbers(a->number, b->number);
}

bool kind_is_inside_jvm(enum kind kind)
{
	return kind >= KIND_THREAD && kind <= KIND_LOADER;
}

const char *kind_name(enum kind kind)
{
	return kinds[kind].name;
}

const char *kind_plural(enum kind kind)
{
	return kinds[kind].plural;
}
