/* Decides what each line end means, and counts brackets, so that the grammar need do neither. */
#include <string.h>

#include "lang/syntax/grammar.tab.h"

bool layout_continues(int kind)
{
	return kind == TOKEN_WHERE || kind == TOKEN_AND || kind == TOKEN_OR || kind == TOKEN_NOT ||
	       kind == TOKEN_EQUAL || kind == TOKEN_UNEQUAL || kind == TOKEN_AT_MOST || kind == TOKEN_AT_LEAST ||
	       (kind > 0 && kind < 128 && strchr(":;,+-*/%<>~=", kind));
}

/* The separator that the line end before parser->scanned stands for, or 0. */
static int separator(const struct parser *parser)
{
	int before = parser->previous.kind;
	int after = parser->scanned.kind;

	if (!parser->after_line_end || after == TOKEN_END || before == TOKEN_READ_SCRIPT)
		return 0;
	if (parser->depth) {
		bool between_actions = parser->brackets[parser->depth - 1].kind == '{' &&
		                       (before == ')' || before == '}') &&
		                       (after == TOKEN_NAME || after == TOKEN_AGGREGATE || after == '{');

		return between_actions ? ';' : 0;
	}
	/* A second colon cannot continue a request, however the line before it ended. */
	if (after == ':' && parser->seen_colon)
		return TOKEN_BREAK;
	return layout_continues(before) || (parser->indented && !parser->after_blank_line) ? 0 : TOKEN_BREAK;
}

static void track(struct parser *parser, struct lexeme *lexeme)
{
	int kind = lexeme->kind;

	if (kind == ':' || kind == TOKEN_BREAK)
		parser->seen_colon = kind == ':';
	if ((kind == ')' || kind == ']' || kind == '}') && parser->depth)
		parser->depth--;
	if (kind != '(' && kind != '[' && kind != '{')
		return;
	if (parser->depth < LIMIT_NESTING) {
		parser->brackets[parser->depth++] = *lexeme;
		return;
	}
	diagnostic_report(parser->diagnostic, lexeme->span, HINT_NESTING, "this nests more than %d deep",
	                  LIMIT_NESTING);
	lexeme->kind = TOKEN_GRAMMAR_error;
}

struct lexeme layout_next(struct parser *parser)
{
	struct span gap = {parser->previous.span.end, parser->previous.span.end};
	struct lexeme next = {.kind = parser->opening};

	if (parser->held) {
		next = parser->scanned;
		parser->held = false;
	} else if (!parser->opening) {
		scanner_next(parser);
		next = (struct lexeme){.kind = separator(parser), .span = gap};
		parser->held = next.kind != 0;
		if (!parser->held)
			next = parser->scanned;
	}
	parser->opening = 0;
	if (next.kind == TOKEN_END)
		return (struct lexeme){.kind = TOKEN_END, .span = gap};
	track(parser, &next);
	parser->before_previous = parser->previous.kind;
	parser->previous = next;
	return next;
}
