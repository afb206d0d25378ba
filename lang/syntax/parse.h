#ifndef LANG_SYNTAX_PARSE_H
#define LANG_SYNTAX_PARSE_H

#include "lang/syntax/tree.h"

/* Whether or not it succeeds, script->text is set for diagnostic_render, and script->arena must be freed. */
bool parse_script(const char *text, size_t length, struct script *script, struct diagnostic *diagnostic);

/* One expression, in the arena. NULL if the text is anything else. */
struct expr *parse_expression(struct arena *arena, const char *text, size_t length);

#endif
