#include "jvmlm/events/traps.h"
#include "jvmlm/events/history.h"
#include "jvmlm/work/handlers.h"

static void describe(struct trap *trap, void *data)
{
	struct invocation *invocation = data;
	struct answer *answer = invocation->answer;

	answer_token(answer, "trap", token_of_request(trap->call.request));
	answer_text(answer, "watches", trap->call.service->name);
	answer_text(answer, "role", role_name(trap->call.role));
	answer_number(answer, "fired", (int64_t)(history_of(&trap->call) + trap->fired));
	answer_row(answer, token_of_jvm(invocation->jvm));
}

enum status jvm_get_traps(struct invocation *invocation, const struct subject *jvm)
{
	(void)jvm;
	traps_each(NULL, describe, invocation);
	return STATUS_OK;
}
