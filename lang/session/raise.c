#include "lang/session/raise.h"

#include <stdlib.h>

#include "lang/router/trap.h"
#include "lang/session/tool.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/timer.h"

/* It fires from the event loop, since a listener's actions may end the very script that raised it. */
struct raise {
	struct raise *prev, *next;
	struct tool *tool;
	struct timer *timer;
	struct arena arena;
	struct value fields;
};

static void destroy(struct tool *tool, struct raise *raise)
{
	DL_DELETE(tool->raises, raise);
	tool->raise_count--;
	timer_free(raise->timer);
	arena_free(&raise->arena);
	free(raise);
}

static void on_due(void *data)
{
	struct raise *raise = data;
	struct raise taken = *raise;

	raise->arena = ARENA(0);
	destroy(taken.tool, raise);
	traps_raise(taken.tool->router, value_field(&taken.fields, "name")->text, taken.tool->role, taken.fields);
	arena_free(&taken.arena);
}

static bool queue(struct tool *tool, const struct value *fields)
{
	struct raise *raise = malloc(sizeof(*raise));
	ProtobufCBinaryData packed;

	if (!raise)
		return false;
	*raise = (struct raise){.tool = tool,
	                        .timer = timer_new(tool->router->loop, on_due, raise),
	                        .arena = ARENA(LIMIT_AGENT_EVENT_MEMORY)};
	DL_APPEND(tool->raises, raise);
	tool->raise_count++;
	if (raise->timer && codec_pack(&raise->arena, fields, 1, &packed) &&
	    codec_unpack_one(&raise->arena, packed, VALUE_RECORD, &raise->fields)) {
		timer_soon(raise->timer);
		return true;
	}
	destroy(tool, raise);
	return false;
}

void user_event_raise(const struct root_call *root)
{
	const struct value *before = value_field(root->fields, "depth");
	int64_t depth = before && before->type == VALUE_INT ? before->number + 1 : 0;
	struct value list = call_argument(root->call, 1);
	struct value items[] = {value_string("name"),   call_argument(root->call, 0),
	                        value_string("values"), list.type == VALUE_LIST ? list : value_list(NULL, 0),
	                        value_string("depth"),  value_int(depth)};
	struct value fields = value_record(items, COUNT_OF(items) / 2);

	if (depth < 0 || depth >= LIMIT_RAISE_DEPTH)
		answer_fail(root->answer, (struct token){0}, STATUS_FAILED,
		            "%d user events have led to this one; a request probably raises what it listens for",
		            LIMIT_RAISE_DEPTH);
	else if (root->tool->raise_count >= LIMIT_TOOL_FIRINGS || !queue(root->tool, &fields))
		answer_fail(root->answer, (struct token){0}, STATUS_FAILED,
		            "the event's values are too large, or too many events are waiting; raise fewer");
	else
		answer_row(root->answer, (struct token){0});
}

void raises_cancel(struct tool *tool)
{
	while (tool->raises)
		destroy(tool, tool->raises);
}
