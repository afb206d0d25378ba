/* The request language. Services are not named here, and line ends are layout.c's business. */
%require "3.8"
%define api.pure full
%define api.prefix {grammar_}
%define api.token.prefix {TOKEN_}
%define api.location.type {struct span}
%define parse.error custom
%define parse.lac full
%locations
%expect 0
%param {struct parser *parser}

%code requires {
#include "lang/syntax/parser.h"
}

%code {
#include <string.h>

/* The brackets' own limit comes first. Only a long run of "-" or "not" gets this deep. */
#define YYMAXDEPTH (8 * LIMIT_NESTING)

#define YYLLOC_DEFAULT(span, parts, count) \
	((span).start = (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
	 (span).end = YYRHSLOC(parts, count).end)

#define BUILT(node) do { if (!(node)) YYABORT; } while (0)
#define APPLY(result, operation, span, left, right) BUILT((result) = parser_apply(parser, operation, span, left, right))
#define LEAF(result, operation, span, value) BUILT((result) = parser_leaf(parser, operation, span, value))

static int grammar_lex(GRAMMAR_STYPE *value, struct span *span, struct parser *parser)
{
	struct lexeme next = layout_next(parser);

	value->value = next.value;
	*span = next.span;
	return next.kind;
}

static void grammar_error(const struct span *span, struct parser *parser, const char *message)
{
	(void)message;
	diagnostic_report(parser->diagnostic, *span, HINT_NESTING, "this nests more than %d deep", LIMIT_NESTING);
}
}

%union {
	struct value value;
	struct expr *expr;
	struct action *action;
}

%token END 0 "the end"
%token READ_SCRIPT READ_EXPRESSION
%token BREAK "the end of the line"
%token <value> LITERAL "a value" NAME "a name" FIELD ARGUMENT AGGREGATE MEMBER
%token WHERE "'where'" AND OR NOT EQUAL UNEQUAL AT_MOST AT_LEAST

%type <expr> expr field exprs some_exprs keys
%type <action> call action group groups actions

%left OR
%left AND
%precedence NOT
%nonassoc EQUAL UNEQUAL '<' AT_MOST '>' AT_LEAST '~'
%left '+' '-'
%left '*' '/' '%'
%precedence NEGATE

%%

input	: READ_SCRIPT
	| READ_SCRIPT requests
	| READ_EXPRESSION expr		{ parser->expression = $2; }
	;

requests: request
	| requests BREAK request
	;

request	: ':' actions			{ BUILT(parser_add_request(parser, (struct request){@$, .actions = $2})); }
	| call ':' actions		{ BUILT(parser_add_request(parser, (struct request){@$, $1, NULL, $3})); }
	| call WHERE expr ':' actions	{ BUILT(parser_add_request(parser, (struct request){@$, $1, $3, $5})); }
	;

actions	: groups
	| groups ';'
	;

groups	: group				{ BUILT($$ = parser_join(parser, ACTION_SEQUENCE, NULL, $1)); }
	| groups ';' group		{ BUILT($$ = parser_join(parser, ACTION_SEQUENCE, $1, $3)); }
	;

group	: action			{ BUILT($$ = parser_join(parser, ACTION_GROUP, NULL, $1)); }
	| group action			{ BUILT($$ = parser_join(parser, ACTION_GROUP, $1, $2)); }
	;

action	: call
	| AGGREGATE keys '=' call	{
						BUILT($$ = parser_call(parser, @$, $1, @1, $2));
						BUILT(parser_join(parser, ACTION_AGGREGATE, $$, $4));
					}
	| '{' actions '}'		{ $$ = $2; }
	;

keys	: %empty			{ LEAF($$, OP_LIST, @$, VALUE_OF_NULL); }
	| '[' some_exprs ']'		{ $$ = $2; }
	;

call	: NAME '(' exprs ')'		{ BUILT($$ = parser_call(parser, @$, $1, @1, $3)); }
	;

exprs	: %empty			{ LEAF($$, OP_LIST, @$, VALUE_OF_NULL); }
	| some_exprs
	;

some_exprs
	: expr				{ APPLY($$, OP_LIST, @$, $1, NULL); }
	| some_exprs ',' expr		{ BUILT($$ = parser_extend(parser, $1, $3)); }
	;

expr	: LITERAL			{ LEAF($$, OP_CONSTANT, @$, $1); }
	| NAME				{ LEAF($$, OP_NAME, @$, $1); }
	| ARGUMENT			{ LEAF($$, OP_NAME, @$, $1); }
	| AGGREGATE			{ LEAF($$, OP_AGGREGATE, @$, $1); }
	| field
	| '[' exprs ']'			{ $$ = $2; $$->span = @$; }
	| NAME '(' exprs ')'		{ $$ = $3; $$->span = @$; $$->operation = OP_SELECTOR; $$->value = $1; }
	| '(' expr ')'			{ $$ = $2; }
	| '-' expr %prec NEGATE		{ APPLY($$, OP_NEGATE, @$, $2, NULL); }
	| NOT expr			{ APPLY($$, OP_NOT, @$, $2, NULL); }
	| expr '*' expr			{ APPLY($$, OP_MULTIPLY, @$, $1, $3); }
	| expr '/' expr			{ APPLY($$, OP_DIVIDE, @$, $1, $3); }
	| expr '%' expr			{ APPLY($$, OP_REMAINDER, @$, $1, $3); }
	| expr '+' expr			{ APPLY($$, OP_ADD, @$, $1, $3); }
	| expr '-' expr			{ APPLY($$, OP_SUBTRACT, @$, $1, $3); }
	| expr EQUAL expr		{ APPLY($$, OP_EQUAL, @$, $1, $3); }
	| expr UNEQUAL expr		{ APPLY($$, OP_UNEQUAL, @$, $1, $3); }
	| expr '<' expr			{ APPLY($$, OP_LESS, @$, $1, $3); }
	| expr AT_MOST expr		{ APPLY($$, OP_AT_MOST, @$, $1, $3); }
	| expr '>' expr			{ APPLY($$, OP_GREATER, @$, $1, $3); }
	| expr AT_LEAST expr		{ APPLY($$, OP_AT_LEAST, @$, $1, $3); }
	| expr '~' expr			{ APPLY($$, OP_MATCH, @$, $1, $3); }
	| expr AND expr			{ APPLY($$, OP_AND, @$, $1, $3); }
	| expr OR expr			{ APPLY($$, OP_OR, @$, $1, $3); }
	;

field	: FIELD				{ LEAF($$, OP_FIELD, @$, $1); }
	| field MEMBER			{ APPLY($$, OP_MEMBER, @$, $1, NULL); $$->value = $2; }
	;

%%

/* A short list of what could stand here. Each kind of operand is "a value", and operators go unsaid. */
static int yyreport_syntax_error(const yypcontext_t *context, struct parser *parser)
{
	yysymbol_kind_t expected[YYNTOKENS];
	const char *words[YYNTOKENS];
	int count = yypcontext_expected_tokens(context, expected, YYNTOKENS);
	size_t word_count = 0;
	bool wants_value = false;
	bool wants_colon = false;
	struct buffer list = {0};

	for (int i = 0; i < count; i++)
		wants_value |= expected[i] == YYSYMBOL_LITERAL;
	for (int i = 0; i < count; i++) {
		const char *name = yysymbol_name(expected[i]);
		bool mark = name[0] == '\'' && strchr(wants_value ? ")]" : ":;,()]}=w", name[1]);

		wants_colon |= name[0] == '\'' && name[1] == ':';
		if (mark)
			words[word_count++] = name;
		else if (expected[i] == YYSYMBOL_NAME)
			words[word_count++] = wants_value ? "a value" : "a service";
	}
	for (size_t i = 0; i < word_count; i++)
		buffer_printf(&list, "%s%s", !i ? "" : i + 1 < word_count ? ", " : " or ", words[i]);
	parser_unexpected(parser, *yypcontext_location(context),
			  yypcontext_token(context) == YYSYMBOL_BREAK ? TOKEN_BREAK : parser->scanned.kind,
			  buffer_string(&list), wants_colon);
	buffer_free(&list);
	return 0;
}
