/* What the scanner, the layout rules and the grammar share while one text is read. */
#ifndef LANG_SYNTAX_PARSER_H
#define LANG_SYNTAX_PARSER_H

#include <setjmp.h>

#include "lang/syntax/tree.h"
#include "protocol/limits.h"

#define HINT_NESTING "flatten it, or split it into several requests"

struct lexeme {
	int kind; /* a token of the grammar */
	struct value value;
	struct span span;
};

struct parser {
	struct arena *arena;
	struct diagnostic *diagnostic;
	const char *text;
	size_t length;
	struct script *script;
	struct expr *expression;

	/* The scanner's */
	void *scanner;
	jmp_buf out_of_memory;
	uint32_t offset;
	struct lexeme scanned;
	bool after_line_end; /* these three describe the white space before `scanned` */
	bool after_blank_line;
	bool indented;

	/* The layout rules' */
	int opening; /* the token that tells the grammar what to read */
	struct lexeme previous;
	int before_previous; /* its kind */
	bool held;           /* `scanned` is still to be given to the grammar */
	bool seen_colon;
	struct lexeme brackets[LIMIT_NESTING];
	size_t depth;
};

/* scanner.l */
bool scanner_open(struct parser *parser);
/* Sets parser->scanned. After an error its kind is the grammar's error token. */
void scanner_next(struct parser *parser);

/* literal.c: each sets parser->scanned.value, or reports. */
bool literal_number(struct parser *parser);
bool literal_token(struct parser *parser);
bool literal_string(struct parser *parser);
bool literal_name(struct parser *parser, size_t sigil_length);
/* Reports the character at parser->scanned, which begins no token. */
void literal_refuse_character(struct parser *parser);

/* layout.c: the next token, with line ends turned into separators where they act as such. */
struct lexeme layout_next(struct parser *parser);
bool layout_continues(int kind);

/* parse.c: tree builders, which give NULL once they have reported. */
struct expr *parser_leaf(struct parser *parser, enum operation operation, struct span span, struct value value);
struct expr *parser_extend(struct parser *parser, struct expr *parent, struct expr *operand);
struct expr *parser_apply(struct parser *parser, enum operation operation, struct span span, struct expr *left,
                          struct expr *right);
struct action *parser_call(struct parser *parser, struct span span, struct value name, struct span name_span,
                           struct expr *arguments);
/* Adds to a sequence or group, or begins one if `whole` is NULL. */
struct action *parser_join(struct parser *parser, enum action_form form, struct action *whole, struct action *part);
bool parser_add_request(struct parser *parser, struct request request);
void parser_unexpected(struct parser *parser, struct span span, int found, const char *expected, bool wants_colon);

#endif
