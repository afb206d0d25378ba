/* The values of lexemes, and what to say about characters that begin none. */
#include <string.h>

#include "lang/syntax/parser.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/unit.h"

#define HINT_UTF8 "save the script as UTF-8"

static const struct {
	uint32_t first, last;
	const char *what;
	const char *hint;
} strays[] = {
	{0x2018, 0x201F, "a curly quote", "an editor or a web page put it there; write a straight \" in its place"},
	{0xA0, 0xA0, "a non-breaking space", "it came with pasted text; write a plain space in its place"},
	{0x2000, 0x200D, "a typographic space", "it came with pasted text; write a plain space in its place"},
	{0x2010, 0x2015, "a typographic dash", "an editor or a web page put it there; write - in its place"},
	{0xFEFF, 0xFEFF, "a byte-order mark", "one is allowed only at the very start; remove it"},
	{'\'', '\'', "a single quote", "strings take double quotes"},
	{'&', '&', "not an operator", "write `and`"},
	{'|', '|', "not an operator", "write `or`"},
	{'!', '!', "not an operator", "write `not`, or != to compare"},
	{'$', '$', "not followed by a name", "write $name for an event's field, or $1 for a script's argument"},
	{'.', '.', "out of place", "write a class or method name as a string, and a decimal like 0.5"},
};

static const char *lexeme_text(const struct parser *parser)
{
	return parser->text + parser->scanned.span.start;
}

static size_t lexeme_length(const struct parser *parser)
{
	return parser->scanned.span.end - parser->scanned.span.start;
}

bool literal_number(struct parser *parser)
{
	struct problem problem;

	return unit_parse(lexeme_text(parser), lexeme_length(parser), &parser->scanned.value, &problem) ||
	       diagnostic_report(parser->diagnostic, parser->scanned.span,
	                         "numbers have 64 bits; durations end in ns, us, ms, s, min or h, and sizes in KiB, "
	                         "MiB or GiB",
	                         "%s", problem.text);
}

bool literal_name(struct parser *parser, size_t sigil_length)
{
	parser->scanned.value = value_string_repaired(parser->arena, lexeme_text(parser) + sigil_length,
	                                              lexeme_length(parser) - sigil_length);
	return !parser->arena->failed;
}

/* Written out again, so that j_01 equals j_1. */
bool literal_token(struct parser *parser)
{
	struct token token;

	if (!token_parse(lexeme_text(parser), lexeme_length(parser), &token))
		return diagnostic_report(parser->diagnostic, parser->scanned.span, "paste a token as it was printed",
		                         "this token has no name");
	parser->scanned.value = value_token(token_format(parser->arena, &token));
	return !parser->arena->failed;
}

/* Reads up to `most` digits, and returns how many there were. */
static size_t read_digits(const char *text, size_t most, int base, uint32_t *number)
{
	size_t count = 0;

	*number = 0;
	for (int digit; count < most && (digit = text_hex_digit(text[count])) >= 0 && digit < base; count++)
		*number = *number * (uint32_t)base + (uint32_t)digit;
	return count;
}

/* `text` follows a backslash. Returns how much of it the escape takes, or 0. */
static size_t add_escape(struct buffer *out, const char *text)
{
	static const char letters[] = "abefnrtv\\\"'?";
	static const char meanings[] = "\a\b\033\f\n\r\t\v\\\"'?";
	const char *letter = *text ? strchr(letters, *text) : NULL;
	size_t wanted = *text == 'u' ? 4 : 8;
	uint32_t number;
	size_t count;

	if (letter) {
		buffer_add_char(out, meanings[letter - letters]);
		return 1;
	}
	if (*text == 'u' || *text == 'U') {
		if (read_digits(text + 1, wanted, 16, &number) != wanted)
			return 0;
		text_add_point(out, number);
		return wanted + 1;
	}
	count = *text == 'x' ? read_digits(text + 1, 2, 16, &number) : read_digits(text, 3, 8, &number);
	buffer_add_char(out, (char)number);
	return count && number <= UINT8_MAX ? count + (*text == 'x') : 0;
}

static bool refuse_unclosed(struct parser *parser)
{
	const char *text = lexeme_text(parser);
	size_t length = lexeme_length(parser);
	bool curly = memmem(text, length, "\u201c", 3) || memmem(text, length, "\u201d", 3);

	return diagnostic_report(parser->diagnostic, parser->scanned.span,
	                         curly ? "it has a curly quote, which does not end a string; write a straight \""
	                               : "end it with \" on the same line; write \\n for a line break",
	                         "this string is not closed");
}

static bool unescape(struct parser *parser, struct buffer *out)
{
	const char *text = lexeme_text(parser);
	size_t length = lexeme_length(parser);

	for (size_t at = 1, taken; at < length; at += taken + 1) {
		uint32_t start = parser->scanned.span.start + (uint32_t)at;

		taken = 0;
		if (text[at] == '"')
			return true;
		if (text[at] != '\\')
			buffer_add_char(out, text[at]);
		else if (!(taken = add_escape(out, text + at + 1)))
			return diagnostic_report(
				parser->diagnostic, (struct span){start, start + 2},
				"escapes are C's, such as \\n, \\\", \\x41 and \\u00e9; write \\\\ for a backslash",
				"unknown escape");
	}
	return refuse_unclosed(parser);
}

bool literal_string(struct parser *parser)
{
	struct buffer bytes = {0};

	if (!text_is_valid(lexeme_text(parser), lexeme_length(parser)))
		return diagnostic_report(parser->diagnostic, parser->scanned.span, HINT_UTF8,
		                         "this string is not UTF-8");
	bool ok = unescape(parser, &bytes);
	const char *text = buffer_string(&bytes);

	parser->arena->failed |= bytes.failed;
	if (ok && !bytes.failed)
		parser->scanned.value = value_string_repaired(parser->arena, text, bytes.length);
	buffer_free(&bytes);
	return ok && !parser->arena->failed;
}

void literal_refuse_character(struct parser *parser)
{
	struct span span = parser->scanned.span;
	const char *text = lexeme_text(parser);
	uint32_t point;
	int size = (int)text_decode(text, parser->length - span.start, &point);

	if (!size) {
		diagnostic_report(parser->diagnostic, span, HINT_UTF8, "this is not UTF-8");
		return;
	}
	span.end = span.start + (uint32_t)size;
	for (size_t i = 0; i < COUNT_OF(strays); i++)
		if (point >= strays[i].first && point <= strays[i].last)
			diagnostic_report(parser->diagnostic, span, strays[i].hint, "%.*s is %s", size, text,
			                  strays[i].what);
	diagnostic_report(parser->diagnostic, span, "text belongs in double quotes", "%.*s cannot stand here", size,
	                  text);
}
