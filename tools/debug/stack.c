#include "tools/debug/stack.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/data/typename.h"
#include "protocol/limits.h"
#include "tools/cli/jobs/job.h"
#include "tools/cli/output/stack.h"

static struct frame read_frame(const struct omis_value *value, struct arena *arena)
{
	struct buffer text = {0};

	stack_add_frame(&text, value, false);
	struct frame frame = {.class = arena_string(arena, debugger_field(value, "class")),
	                      .method = arena_string(arena, debugger_field(value, "method")),
	                      .file = arena_string(arena, debugger_field(value, "file")),
	                      .text = arena_string(arena, buffer_string(&text)),
	                      .line = omis_value_int(omis_value_get(value, "line"))};

	buffer_free(&text);
	return frame;
}

static const struct omis_row *add_thread(struct debugger *debugger, const char *thread, struct stack *stack)
{
	const char *jvm = job_jvm_of(thread);
	const struct omis_reply *reply = debugger_ask(
		debugger, ":thread_get_backtrace([%s], %d, false, true) jvm_get_info([%s], [" JOB_NAMES "])", thread,
		LIMIT_STACK_DEPTH, jvm);
	const struct omis_row *row = reply ? job_next(reply, "thread_get_backtrace", &(size_t){0}) : NULL;
	const struct omis_value *frames = omis_row_get(row, "frames");
	const struct omis_value *steppable = omis_row_get(row, "steppable");
	bool is_cut = omis_value_bool(omis_row_get(row, "truncated"));
	size_t first = stack->count;

	if (!row) {
		debugger_check(debugger, reply);
		return NULL;
	}
	const char *owner = arena_printf(&stack->arena, "thread %s (%s) of %s",
	                                 debugger_quote(debugger, debugger_field(omis_row_columns(row), "name")),
	                                 thread, job_describe(&debugger->cli, reply, jvm));

	thread = arena_string(&stack->arena, thread);
	for (size_t i = 0; i < omis_value_length(frames); i++) {
		stack->frames = cli_grow(&stack->arena, stack->frames, stack->count, sizeof(*stack->frames));
		struct frame *frame = &stack->frames[stack->count++];

		*frame = read_frame(omis_value_item(frames, i), &stack->arena);
		frame->thread = thread;
		frame->owner = owner;
		frame->index = i;
		frame->depth = is_cut ? 0 : omis_value_length(frames) - i;
	}
	for (size_t i = 0; i < omis_value_length(steppable); i++) {
		uint64_t index = (uint64_t)omis_value_int(omis_value_item(steppable, i));

		if (index < stack->count - first)
			stack->frames[first + index].is_steppable = !is_cut;
	}
	stack->owner = first ? stack->owner : owner;
	stack->ending = is_cut ? "deeper frames are left out" : NULL;
	return row;
}

bool stack_read(struct debugger *debugger, const char *thread, struct stack *stack)
{
	*stack = (struct stack){ARENA(LIMIT_SCRIPT_MEMORY)};
	const struct omis_row *row = add_thread(debugger, thread, stack);

	stack->is_suspended = omis_value_bool(omis_row_get(row, "suspended"));
	return row;
}

static bool serves_a_call(const struct stack *stack, size_t first)
{
	for (size_t i = first; i < stack->count; i++)
		if (strcmp(stack->frames[i].class, "sun.rmi.server.UnicastServerRef") == 0 &&
		    strcmp(stack->frames[i].method, "dispatch") == 0)
			return true;
	return false;
}

static const struct omis_value *find_call(const struct omis_reply *calls, const char *callee)
{
	const struct omis_row *row;

	for (size_t at = 0; calls && (row = job_next(calls, "rmi_get_calls", &at));)
		if (strcmp(debugger_field(omis_row_columns(row), "callee"), callee) == 0)
			return omis_row_columns(row);
	return NULL;
}

void stack_join(struct debugger *debugger, struct stack *stack)
{
	const struct omis_reply *calls = NULL;

	for (size_t first = 0, hops = 0; !stack->is_joined && serves_a_call(stack, first); hops++) {
		calls = calls ? calls : debugger_ask(debugger, ":rmi_get_calls([])");
		const struct omis_value *call = find_call(calls, stack->frames[first].thread);

		first = stack->count;
		if (hops == LIMIT_REMOTE_CALLERS)
			stack->ending = "further callers are left out";
		else if (!*debugger_field(call, "caller") ||
		         !add_thread(debugger, debugger_field(call, "caller"), stack))
			stack->ending = arena_printf(&stack->arena,
			                             "called over RMI%s%s; the caller's JVM is not attached, or its "
			                             "thread is virtual or has given up",
			                             call ? ", on " : "", debugger_field(call, "connection"));
	}
	stack->is_joined = true;
}

void stack_move_top(struct stack *stack, int64_t line)
{
	struct frame *top = stack->frames;
	const char *colon = strrchr(top->text, ':');

	if (!colon || !top->line)
		return;
	top->text = arena_printf(&stack->arena, line ? "%.*s:%" PRId64 ")" : "%.*s)", (int)(colon - top->text),
	                         top->text, line);
	top->line = line;
}

bool stack_is_own(const struct frame *frame)
{
	return frame->line && !typename_is_of_jdk(frame->class);
}

void stack_free(struct stack *stack)
{
	arena_free(&stack->arena);
	*stack = (struct stack){0};
}
