#include "lang/syntax/parse.h"

#include <string.h>

#include "lang/syntax/grammar.tab.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define HINT_SHAPE "a request is `:service(arguments)`, or `event(arguments): service(arguments)`"

enum {
	QUOTED_MOST = 40
};

struct expr *parser_leaf(struct parser *parser, enum operation operation, struct span span, struct value value)
{
	struct expr *expr = arena_alloc(parser->arena, sizeof(*expr));

	if (expr)
		*expr = (struct expr){.operation = operation, .span = span, .value = value, .height = 1};
	return expr;
}

struct expr *parser_extend(struct parser *parser, struct expr *parent, struct expr *operand)
{
	if (!parent)
		return NULL;
	if (operand->height >= LIMIT_NESTING) {
		diagnostic_report(parser->diagnostic, parent->span, HINT_NESTING, "this nests more than %d deep",
		                  LIMIT_NESTING);
		return NULL;
	}
	parent->operands = arena_grow(parser->arena, parent->operands, parent->count, sizeof(struct expr *));
	if (!parent->operands)
		return NULL;
	parent->operands[parent->count++] = operand;
	if (parent->height <= operand->height)
		parent->height = operand->height + 1;
	return parent;
}

struct expr *parser_apply(struct parser *parser, enum operation operation, struct span span, struct expr *left,
                          struct expr *right)
{
	struct expr *expr = parser_extend(parser, parser_leaf(parser, operation, span, VALUE_OF_NULL), left);

	return right ? parser_extend(parser, expr, right) : expr;
}

struct action *parser_call(struct parser *parser, struct span span, struct value name, struct span name_span,
                           struct expr *arguments)
{
	struct action *call = arena_alloc(parser->arena, sizeof(*call));

	if (call)
		*call = (struct action){
			.span = span, .name = name.text, .name_span = name_span, .arguments = arguments};
	return call;
}

struct action *parser_join(struct parser *parser, enum action_form form, struct action *whole, struct action *part)
{
	if (!whole && !(whole = parser_call(parser, part->span, VALUE_OF_NULL, part->span, NULL)))
		return NULL;
	whole->parts = arena_grow(parser->arena, whole->parts, whole->count, sizeof(struct action *));
	if (!whole->parts)
		return NULL;
	whole->form = form;
	whole->parts[whole->count++] = part;
	whole->span.end = part->span.end;
	return whole;
}

bool parser_add_request(struct parser *parser, struct request request)
{
	struct script *script = parser->script;

	script->requests = arena_grow(parser->arena, script->requests, script->count, sizeof(request));
	if (script->requests)
		script->requests[script->count++] = request;
	return script->requests != NULL;
}

static const char *hint_for(const struct parser *parser, int found, bool wants_colon)
{
	bool at_end = found == TOKEN_END || found == TOKEN_BREAK;

	if (at_end && parser->depth) {
		uint32_t line;
		uint32_t column;
		const struct lexeme *bracket = &parser->brackets[parser->depth - 1];

		diagnostic_position(parser->text, bracket->span.start, &line, &column);
		return arena_printf(parser->arena, "the %c at line %u, column %u is still open", bracket->kind, line,
		                    column);
	}
	if (found == '=')
		return "write == to compare";
	if (found == '*' || found == TOKEN_MEMBER || parser->before_previous == '*')
		return "a name or a pattern belongs in double quotes, as in jvms(\"cart*\")";
	if (wants_colon && (at_end || found == ';'))
		return "put ':' in front to run a service now, or ':' and actions after an event";
	if (found == TOKEN_WHERE)
		return "`where` goes between an event and its ':'";
	if (found == ')' || found == ']' || found == '}')
		return "check that the brackets pair up, and that nothing is missing before this one";
	return parser->depth ? "values are separated by commas, and each bracket needs its partner" : HINT_SHAPE;
}

void parser_unexpected(struct parser *parser, struct span span, int found, const char *expected, bool wants_colon)
{
	uint32_t length = span.end - span.start;
	const char *what = found == TOKEN_END     ? "the request ends"
	                   : found == TOKEN_BREAK ? "the line ends"
	                                          : arena_printf(parser->arena, "found '%.*s'",
	                                                         (int)(length < QUOTED_MOST ? length : QUOTED_MOST),
	                                                         parser->text + span.start);

	parser->diagnostic->incomplete =
		found == TOKEN_END && (parser->depth || layout_continues(parser->previous.kind));
	diagnostic_report(parser->diagnostic, span, hint_for(parser, found, wants_colon), "expected %s, but %s",
	                  expected, what);
}

static bool run(struct parser *parser)
{
	/* Before the scanner sees it: flex takes quadratic time over NULs. */
	const char *nul = memchr(parser->text, '\0', parser->length);

	if (nul) {
		uint32_t at = (uint32_t)(nul - parser->text);

		return diagnostic_report(parser->diagnostic, (struct span){at, at + 1},
		                         "the script may be UTF-16, or not text; save it as UTF-8",
		                         "the script has a NUL byte");
	}
	if (setjmp(parser->out_of_memory) == 0) {
		if (scanner_open(parser) && grammar_parse(parser) == 0)
			return true;
	}
	return diagnostic_report(parser->diagnostic, parser->scanned.span, "split it into smaller scripts",
	                         "the script needs more than %zu MiB of memory", LIMIT_SCRIPT_MEMORY / MIB);
}

bool parse_script(const char *text, size_t length, struct script *script, struct diagnostic *diagnostic)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);

	*script = (struct script){.arena = ARENA(LIMIT_SCRIPT_MEMORY), .text = ""};
	if (length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
		text += mark;
		length -= mark;
	}
	/* Of a script that is too long, keep enough to show its beginning. */
	size_t kept = length <= LIMIT_SCRIPT_BYTES ? length : KIB;
	const char *copy = arena_copy(&script->arena, text, kept);

	if (!copy)
		return diagnostic_report(diagnostic, (struct span){0}, "try again later",
		                         "the daemon is out of memory");
	script->text = copy;
	script->length = kept;
	if (kept < length)
		return diagnostic_report(diagnostic, (struct span){0},
		                         "split it, or use selectors in place of long lists",
		                         "the script is longer than the limit of %zu MiB", LIMIT_SCRIPT_BYTES / MIB);
	struct parser parser = {.arena = &script->arena,
	                        .diagnostic = diagnostic,
	                        .text = copy,
	                        .length = length,
	                        .script = script,
	                        .opening = TOKEN_READ_SCRIPT};

	return run(&parser);
}

struct expr *parse_expression(struct arena *arena, const char *text, size_t length)
{
	struct diagnostic ignored = {0};
	struct parser parser = {.arena = arena,
	                        .diagnostic = &ignored,
	                        .text = arena_copy(arena, text, length),
	                        .length = length,
	                        .opening = TOKEN_READ_EXPRESSION};

	return parser.text && length <= LIMIT_SCRIPT_BYTES && run(&parser) ? parser.expression : NULL;
}
