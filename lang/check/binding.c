#include "lang/check/binding.h"

#include <string.h>

#include "lang/eval/eval.h"
#include "lang/syntax/parse.h"

static bool is_literal(const struct expr *expr)
{
	if (expr->operation != OP_CONSTANT && expr->operation != OP_LIST && expr->operation != OP_NEGATE)
		return false;
	for (uint32_t i = 0; i < expr->count; i++)
		if (!is_literal(expr->operands[i]))
			return false;
	return true;
}

static struct value read_value(const Wire__Binding *binding, struct arena *arena)
{
	const char *text = binding->data.len ? (const char *)binding->data.data : "";
	size_t length = binding->data.len;

	if (binding->form == WIRE__BINDING__FORM__BYTES)
		return value_text(VALUE_BYTES, arena_copy(arena, text, length), length);
	if (binding->form == WIRE__BINDING__FORM__LITERAL) {
		const struct expr *expr = parse_expression(arena, text, length);
		struct problem ignored;
		struct value value;

		/* "7#a" parses, with a comment, but is no literal. */
		if (expr && is_literal(expr) && expr->span.end == length &&
		    eval(expr, &(struct scope){.arena = arena}, &value, &ignored))
			return value;
	}
	return value_string_repaired(arena, text, length);
}

struct value bindings_read(Wire__Binding *const *bindings, size_t count, struct arena *arena)
{
	struct value record = value_record(NULL, 0);

	for (size_t i = 0; i < count; i++)
		value_add_field(arena, &record, arena_string(arena, bindings[i]->name), read_value(bindings[i], arena));
	return record;
}
