/* The RMI calls in progress, from stacks and sockets alone. The root joins the two sides of each. */
#include <inttypes.h>
#include <string.h>

#include "jvmlm/waits/look.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/text.h"

static const char *text_of(const struct value *frame, const char *field)
{
	const struct value *value = value_field(frame, field);

	return value && value->text ? value->text : "";
}

/* The innermost such frame, or the count of frames. */
static size_t find_frame(struct value frames, const char *class, const char *method)
{
	size_t i = 0;

	while (i < value_item_count(&frames) && (strcmp(text_of(&frames.items[i], "class"), class) != 0 ||
	                                         strcmp(text_of(&frames.items[i], "method"), method) != 0))
		i++;
	return i;
}

/* The outermost frame above this one that is not the JDK's way of making the call. */
static const struct value *find_handler(struct value frames, size_t dispatch)
{
	while (dispatch--) {
		const char *class = text_of(&frames.items[dispatch], "class");

		if (!strstr(class, ".reflect.") && !text_starts_with(class, "java.lang.invoke.") &&
		    !strstr(class, "$$Lambda"))
			return &frames.items[dispatch];
	}
	return NULL;
}

static void write_call(struct invocation *invocation, const struct wait *wait, int fd, bool as_server,
                       const char *method)
{
	struct answer *answer = invocation->answer;
	struct token thread = token_of_thread(invocation->jvm, (uint64_t)wait->id);
	struct exchange exchange = sockets_exchange(fd, as_server);

	if (!exchange.id)
		return;
	answer_text(answer, "call", arena_printf(&answer->arena, "%016" PRIx64, exchange.id));
	answer_text(answer, "method", method);
	answer_token(answer, as_server ? "callee" : "caller", thread);
	answer_number(answer, "elapsed", exchange.age);
	answer_text(answer, "connection", sockets_connection(fd, as_server, &answer->arena));
	answer_row(answer, thread);
}

static const char *name_frame(const struct value *frame, struct arena *arena)
{
	return frame ? arena_printf(arena, "%s.%s", text_of(frame, "class"), text_of(frame, "method")) : NULL;
}

static void write_calls(struct invocation *invocation, const struct wait *wait, int served, struct arena *scratch)
{
	struct value frames = frames_of_thread(&invocation->frames, wait->ref, scratch);
	size_t count = value_item_count(&frames);
	size_t dispatch = find_frame(frames, "sun.rmi.server.UnicastServerRef", "dispatch");
	size_t execute = find_frame(frames, "sun.rmi.transport.StreamRemoteCall", "executeCall");
	size_t stub = execute + 1;

	while (stub < count && strstr(text_of(&frames.items[stub], "class"), ".rmi.server."))
		stub++;
	if (served >= 0 && dispatch < count)
		write_call(invocation, wait, served, true, name_frame(find_handler(frames, dispatch), scratch));
	if (wait->io == IO_READ && execute < count)
		write_call(invocation, wait, wait->fd, false,
		           name_frame(stub < count ? &frames.items[stub] : NULL, scratch));
}

enum status rmi_get_calls(struct invocation *invocation, const struct subject *jvm)
{
	struct look look = {invocation->jni, &invocation->arena, invocation->cancelled};
	struct socket_finder finder = {look.jni, look.arena};
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	jvmtiError error = look_at_states(&look);

	(void)jvm;
	for (size_t i = 0; i < look.count && !*look.cancelled; i++, arena_reset(&scratch)) {
		int served = calls_rmi_socket(&look, &finder, look.items[i].ref, &scratch);

		if (served >= 0 || look.items[i].via == VIA_CALL)
			write_calls(invocation, &look.items[i], served, &scratch);
	}
	arena_free(&scratch);
	if (error)
		return invocation_fail_jvmti(invocation, error, "cannot list the threads");
	return *look.gap.text ? invocation_fail(invocation, STATUS_UNSUPPORTED, "%s", look.gap.text) : STATUS_OK;
}
