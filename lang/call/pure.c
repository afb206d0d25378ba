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

static void run_printf(const struct call *call, struct token object, struct answer *answer)
{
	struct value list = call_argument(call, 1);
	struct buffer text = {0};
	struct problem problem;

	if (template_fill(call_argument(call, 0).text, &list, &text, &problem)) {
		answer_text(answer, "text", buffer_string(&text));
		answer_row(answer, object);
	} else {
		answer_fail(answer, object, STATUS_FAILED, "%s", problem.text);
	}
	buffer_free(&text);
}

void pure_run(const struct call *call, const struct value *fields, struct answer *answer)
{
	if (strcmp(call->service->name, "printf") == 0) {
		run_printf(call, pure_origin(fields), answer);
		return;
	}
	answer_set(answer, "values", call_argument(call, 0));
	answer_row(answer, pure_origin(fields));
}
