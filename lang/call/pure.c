#include "lang/call/pure.h"

#include <string.h>

#include "lang/eval/template.h"

struct token pure_origin(const struct value *fields)
{
	const struct value *jvm = value_field(fields, "jvm");
	const struct value *origin = jvm ? jvm : value_field(fields, "node");
	struct token token;

	if (origin && origin->type == VALUE_TOKEN && token_parse(origin->text, origin->length, &token))
		return token;
	return (struct token){0};
}

bool pure_cell(const struct call *call, struct arena *arena, struct value cell[2], struct problem *problem)
{
	struct value list = call_argument(call, 1);
	struct buffer text = {0};

	cell[0] = value_string(call->service->columns->name);
	cell[1] = call_argument(call, 0);
	if (call->service->parameters->use != USE_FORMAT)
		return true;
	bool ok = template_fill(cell[1].text, &list, &text, problem);

	cell[1] = value_string_repaired(arena, buffer_string(&text), strlen(buffer_string(&text)));
	buffer_free(&text);
	return ok;
}

void pure_run(const struct call *call, struct token origin, struct answer *answer)
{
	struct problem problem;
	struct value cell[2];

	if (pure_cell(call, &answer->arena, cell, &problem)) {
		answer_set(answer, cell[0].text, cell[1]);
		answer_row(answer, origin);
	} else {
		answer_fail(answer, origin, STATUS_FAILED, "%s", problem.text);
	}
}
