%top{
#include "lang/syntax/grammar.tab.h"

/* flex would call exit. Everything is in the arena, so jumping out leaks nothing. */
#define YY_FATAL_ERROR(message) longjmp(((struct parser *)yyget_extra(yyscanner))->out_of_memory, 1)
#define YY_DECL static int scan(yyscan_t yyscanner)
}

%option reentrant noyywrap nodefault nounput noinput never-interactive 8bit warn
%option noyyalloc noyyrealloc noyyfree
%option prefix="scanner_yy" extra-type="struct parser *"

%{
#define YY_USER_ACTION advance(yyextra, (size_t)yyleng);
#define GIVE_BACK(count) (yyextra->offset -= (count), yyextra->scanned.span.end -= (count))
#define IF_READ(ok, kind) ((ok) ? (kind) : TOKEN_GRAMMAR_error)

static void advance(struct parser *parser, size_t length)
{
	parser->scanned.span = (struct span){parser->offset, parser->offset + (uint32_t)length};
	parser->offset += (uint32_t)length;
}

static int constant(struct parser *parser, struct value value)
{
	parser->scanned.value = value;
	return TOKEN_LITERAL;
}
%}

LINE_END	\r\n|\n|\r
NAME		[A-Za-z_][A-Za-z0-9_]*
JAVA_NAME	[A-Za-z_$\x80-\xff][A-Za-z0-9_$\x80-\xff]*
NUMBER		[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?
OPERAND_START	[A-Za-z0-9_$@"(\[]
ID		[0-9]{1,18}
ESCAPED		([A-Za-z0-9_/$]|%[0-9A-Fa-f]{2})+

%%

[ \t\f]*"#"[^\r\n]*	;
{LINE_END}[ \t\f]*"#"[^\r\n]*	;
{LINE_END}[ \t\f]*	{
				yyextra->after_blank_line |= yyextra->after_line_end;
				yyextra->after_line_end = true;
				yyextra->indented = yytext[yyleng - 1] != '\n' && yytext[yyleng - 1] != '\r';
			}
[ \t\f]+		;

"where"			return TOKEN_WHERE;
"and"			return TOKEN_AND;
"or"			return TOKEN_OR;
"not"			return TOKEN_NOT;
"true"			return constant(yyextra, value_bool(true));
"false"			return constant(yyextra, value_bool(false));
"null"			return constant(yyextra, VALUE_OF_NULL);

[njr]_{ID}		|
[tol]_{ID}_j_{ID}	|
[cm]_{ESCAPED}_j_{ID}	return IF_READ(literal_token(yyextra), TOKEN_LITERAL);

{NAME}			return IF_READ(literal_name(yyextra, 0), TOKEN_NAME);
"$"{NAME}		return IF_READ(literal_name(yyextra, 1), TOKEN_FIELD);
"$"[0-9]+		return IF_READ(literal_name(yyextra, 1), TOKEN_ARGUMENT);
"@"{NAME}		return IF_READ(literal_name(yyextra, 1), TOKEN_AGGREGATE);
"."{JAVA_NAME}		return IF_READ(literal_name(yyextra, 1), TOKEN_MEMBER);

{NUMBER}"%"{OPERAND_START}	{
				/* An operand touches the sign, so this is a remainder and not a share. */
				GIVE_BACK(2);
				yyless(yyleng - 2);
				return IF_READ(literal_number(yyextra), TOKEN_LITERAL);
			}
{NUMBER}"%"		|
{NUMBER}{NAME}?		return IF_READ(literal_number(yyextra), TOKEN_LITERAL);

\"([^"\\\r\n]|\\[^\r\n])*\"?	return IF_READ(literal_string(yyextra), TOKEN_LITERAL);

"=="			return TOKEN_EQUAL;
"!="			return TOKEN_UNEQUAL;
"<="			return TOKEN_AT_MOST;
">="			return TOKEN_AT_LEAST;
[-+*/%<>~=:;,()\[\]{}]	return yytext[0];

.			{
				literal_refuse_character(yyextra);
				return TOKEN_GRAMMAR_error;
			}

<<EOF>>			{
				advance(yyextra, 0);
				return TOKEN_END;
			}

%%

void *yyalloc(yy_size_t size, yyscan_t scanner)
{
	return arena_alloc(yyget_extra(scanner)->arena, size);
}

/* Only a scanner that reads a FILE, or stacks its buffers, grows anything. */
void *yyrealloc(void *memory, yy_size_t size, yyscan_t scanner)
{
	(void)memory;
	(void)size;
	(void)scanner;
	return NULL;
}

void yyfree(void *memory, yyscan_t scanner)
{
	(void)memory;
	(void)scanner;
}

bool scanner_open(struct parser *parser)
{
	(void)yy_fatal_error;
	return yylex_init_extra(parser, &parser->scanner) == 0 &&
	       yy_scan_bytes(parser->text, (int)parser->length, parser->scanner);
}

void scanner_next(struct parser *parser)
{
	parser->after_line_end = false;
	parser->after_blank_line = false;
	parser->indented = false;
	parser->scanned.kind = scan(parser->scanner);
}
