#include "jvmlm/events/traps.h"
#include "jvmlm/events/history.h"
#include "jvmlm/vm/holds.h"
#include "jvmlm/work/handlers.h"

static void describe(struct trap *trap, void *data)
{
	struct invocation *invocation = data;
	struct answer *answer = invocation->answer;

	answer_token(answer, "trap", token_of_request(trap->call.request));
	answer_text(answer, "watches", trap->call.service->name);
	answer_text(answer, "role", role_name(trap->call.role));
	answer_number(answer, "fired", (int64_t)(history_of(&trap->call) + trap->fired));
	answer_number(answer, "passed", trap->site.holds ? (int64_t)trap->passed : -1);
	answer_row(answer, token_of_jvm(invocation->jvm));
}

enum status jvm_get_traps(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	traps_each(NULL, describe, invocation);
	return STATUS_OK;
}

struct arming {
	const struct call *call;
	uint64_t request;
	bool is_found;
};

static void arm(struct trap *trap, void *data)
{
	struct arming *arming = data;

	if (trap->call.request != arming->request || trap->call.tool != arming->call->tool)
		return;
	trap->is_disarmed = !call_argument(arming->call, 2).number;
	arming->is_found = true;
}

static struct value list_held(struct invocation *invocation, uint64_t request)
{
	struct arena *arena = &invocation->answer->arena;
	struct value list = value_list(NULL, 0);
	int64_t *ids;
	size_t count = holds_list(invocation->call->tool, request, arena, &ids);

	for (size_t i = 0; i < count; i++) {
		struct token thread = token_of_thread(invocation->jvm, (uint64_t)ids[i]);

		value_append(arena, &list, value_token(token_format(arena, &thread)));
	}
	return list;
}

enum status jvm_arm_trap(struct invocation *invocation, const struct subject *jvm)
{
	struct value text = call_argument(invocation->call, 1);
	struct token token;

	(void)jvm;
	if (text.type != VALUE_TOKEN || !token_parse(text.text, text.length, &token) || token.kind != KIND_REQUEST)
		return invocation_fail(invocation, STATUS_FAILED,
		                       "that is no conditional request; give one such as r_4");
	struct arming arming = {invocation->call, token.number};

	traps_each(NULL, arm, &arming);
	answer_set(invocation->answer, "found", value_bool(arming.is_found));
	answer_set(invocation->answer, "held", list_held(invocation, token.number));
	return STATUS_OK;
}
