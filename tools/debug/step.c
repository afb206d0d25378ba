#include "tools/debug/step.h"

#include <inttypes.h>
#include <string.h>

#include "protocol/base/containers.h"
#include "protocol/limits.h"
#include "tools/debug/callees.h"
#include "tools/debug/snare.h"
#include "tools/debug/values.h"

#define HOLD "thread_suspend([$thread])"
#define STEP_BUDGET "1min" /* it slows only the thread that the user is stepping */
#define NO_PROBES                                                                                                      \
	"its call began before its class had a breakpoint, or its method is too long; the agent's `debug` option "     \
	"lifts that"

enum how {
	HOW_INTO,
	HOW_OVER,
	HOW_OUT,
	HOW_BACK, /* to a caller, wherever that can next be stopped */
};

enum {
	SNARE_OWN,     /* where the thread arrives */
	SNARE_CALL,    /* it is about to send an RMI call */
	SNARE_ARRIVAL, /* a thread is about to serve that */
	SNARE_SERVER,  /* where that one arrives */
	SNARES,
};

struct step {
	enum how how;
	struct arena arena;
	const char *thread, *server;
	size_t depth; /* of the frame that it is about */
	int64_t line;
	bool is_by_jvm;
	struct snare snares[SNARES];
};

bool step_includes(const struct step *step, const char *thread)
{
	return strcmp(step->thread, thread) == 0 || (step->server && strcmp(step->server, thread) == 0);
}

/* The step's own threads are dealt with by name, so only a server that is not known yet can be a stray. */
static void end_snare(struct step *step, int which)
{
	if (which != SNARE_ARRIVAL || step->server)
		step->snares[which].request_count = 0;
	snare_end(&step->snares[which]);
}

void step_free(struct stop *stop)
{
	if (!stop->step)
		return;
	for (int i = 0; i < SNARES; i++)
		end_snare(stop->step, i);
	arena_free(&stop->step->arena);
	free(stop->step);
	stop->step = NULL;
}

void step_end(struct debugger *debugger, struct stop *stop, const char *kept)
{
	const char *threads[2] = {0};

	if (stop->step) {
		threads[0] = debugger_text(debugger, "%s", stop->step->thread);
		threads[1] = stop->step->server ? debugger_text(debugger, "%s", stop->step->server) : NULL;
	}
	step_free(stop);
	for (size_t i = 0; i < COUNT_OF(threads) && omis_fd(debugger->cli.omis) >= 0; i++)
		if (threads[i] && (!kept || strcmp(threads[i], kept) != 0))
			debugger_ask(debugger, ":thread_resume([%s])", threads[i]);
}

static void take_arrival(struct debugger *debugger, const struct news *news);
static void take_call(struct debugger *debugger, const struct news *news);
static void take_service(struct debugger *debugger, const struct news *news);

static struct step *open_step(struct debugger *debugger, struct stop *stop, enum how how, const struct frame *frame)
{
	struct step *step = stop->step = debugger_allocate(sizeof(*step));
	void (*const takers[SNARES])(struct debugger *, const struct news *) = {take_arrival, take_call, take_service,
	                                                                        take_arrival};

	*step = (struct step){how, ARENA(LIMIT_SCRIPT_MEMORY), .depth = frame->depth, frame->line};
	step->thread = arena_string(&step->arena, frame->thread);
	for (int i = 0; i < SNARES; i++)
		step->snares[i] = (struct snare){debugger, .take = takers[i], .data = stop};
	step->is_by_jvm =
		snare_set(&step->snares[SNARE_OWN],
	                  debugger_text(debugger, "thread_has_stepped([%s]): print([$thread])", frame->thread),
	                  callees_open(debugger, frame->thread).jvm);
	return step;
}

/* A long method in one of the classes is no reason to give up, so refusals are shown only if nothing is set. */
static bool watch_lines(struct debugger *debugger, struct snare *snare, const struct class_set *classes,
                        const char *thread, const char *condition)
{
	const char *script = debugger_text(debugger,
	                                   ":tool_set_limits(1000, " STEP_BUDGET
	                                   ")\nthread_has_reached_line(%s, 0) where $thread == %s and (%s): " HOLD
	                                   " print([$thread, $leaves])\n:%s",
	                                   callees_select(classes), thread, condition, debugger->limits);

	if (snare_set(snare, script, classes->jvm))
		return true;
	snare->title = "The step";
	return snare_set(snare, script, classes->jvm);
}

static const char *describe_end(struct debugger *debugger, enum how how, const struct frame *frame)
{
	const char *here = how == HOW_BACK  ? "true"
	                   : how == HOW_OUT ? "$leaves"
	                                    : debugger_text(debugger, "$leaves or $line != %" PRId64, frame->line);

	return debugger_text(
		debugger, "$depth < %zu or ($depth == %zu and (%s))%s", frame->depth, frame->depth, here,
		how == HOW_INTO ? debugger_text(debugger, " or ($depth > %zu and not $leaves)", frame->depth) : "");
}

/* A caller in another JVM is only waiting, and must be held first. */
static bool run_by_jvm(struct debugger *debugger, const char *thread, bool is_held, enum how how, size_t index)
{
	static const char *const words[] = {"into", "over", "out", "out"};
	bool is_running =
		(is_held || debugger_check(debugger, debugger_ask(debugger, ":thread_suspend([%s])", thread))) &&
		debugger_check(debugger, debugger_ask(debugger, ":thread_step([%s], \"%s\", %zu)", thread, words[how],
	                                              index - (how == HOW_BACK)));

	if (!is_running && !is_held)
		debugger_ask(debugger, ":thread_resume([%s])", thread);
	return is_running;
}

/* A constructor has no probe for an exception that leaves it, so its callers must tell. */
static void add_frames(struct class_set *classes, const struct stack *stack, size_t index)
{
	const struct frame *frame = &stack->frames[index];

	do
		if (frame->is_steppable)
			callees_add(classes, frame->class);
	while (strcmp(frame->method, "<init>") == 0 && ++frame < stack->frames + stack->count && frame->index);
}

/* Sets the step on its way. False if this frame cannot be stepped; the stop is then as it was. */
static bool launch(struct debugger *debugger, struct stop *stop, enum how how, size_t index)
{
	const struct frame *frame = &stop->stack.frames[index];
	struct class_set classes = callees_open(debugger, frame->thread);
	struct step *step = open_step(debugger, stop, how, frame);
	bool is_ready = step->is_by_jvm || frame->is_steppable;

	add_frames(&classes, &stop->stack, index);
	if (is_ready && how == HOW_INTO && callees_of_line(&classes, frame))
		snare_set(&step->snares[SNARE_CALL],
		          debugger_text(debugger,
		                        "rmi_call_has_started(%s) where $thread == %s: " HOLD
		                        " print([$thread, $call])",
		                        classes.jvm, frame->thread),
		          classes.jvm);
	if (step->is_by_jvm)
		is_ready = run_by_jvm(debugger, frame->thread, frame->thread == stops_thread(stop), how, frame->index);
	else if (is_ready)
		is_ready = watch_lines(debugger, &step->snares[SNARE_OWN], &classes, frame->thread,
		                       describe_end(debugger, how, frame));
	if (!is_ready)
		step_free(stop);
	else if (!step->is_by_jvm || frame->thread != stops_thread(stop))
		debugger_ask(debugger, ":thread_resume([%s])", stops_thread(stop));
	return is_ready;
}

/* On to the first caller that can be stopped, in this JVM or one that has called it. */
static bool go_back(struct debugger *debugger, struct stop *stop, enum how how, size_t from)
{
	const char *tried = NULL;

	for (size_t i = from + 1; i < stop->stack.count; i++) {
		const struct frame *frame = &stop->stack.frames[i];

		if (!frame->is_steppable && (!stack_is_own(frame) || frame->thread == tried))
			continue;
		/* The caller's line may have further calls to step into. */
		if (launch(debugger, stop,
		           how == HOW_INTO && stop->is_leaving && frame->thread == stops_thread(stop) ? HOW_INTO
		                                                                                      : HOW_BACK,
		           i))
			return true;
		tried = frame->thread;
	}
	return false;
}

static bool has_own_frame(const struct stack *stack)
{
	for (size_t i = 0; i < stack->count && stack->frames[i].thread == stack->frames->thread; i++)
		if (stack_is_own(&stack->frames[i]))
			return true;
	return false;
}

/* Says whether the method throws. */
static bool tell_result(struct debugger *debugger, const struct stop *stop)
{
	const struct omis_reply *reply =
		debugger->may_read ? debugger_ask(debugger, ":thread_get_locals([%s])", stops_thread(stop)) : NULL;
	const struct omis_row *first = reply ? omis_reply_row(reply, 0) : NULL;
	const char *name = debugger_field(omis_row_columns(first), "name");
	const struct omis_value *value = omis_row_get(first, "value");
	const char *method = stop->stack.frames->method;

	if (strcmp(name, "throw") == 0)
		debugger_say(debugger, "%s throws %s %s.", method, debugger_field(omis_row_columns(first), "type"),
		             values_format(&debugger->scratch, omis_value_get(value, "detailMessage"), VALUES_BRIEF));
	else if (strcmp(name, "return") == 0)
		debugger_say(debugger, "%s returns %s.", method,
		             values_format(&debugger->scratch, value, VALUES_BRIEF));
	else
		debugger_say(debugger, "%s %s.", method, reply ? "returns" : "ends");
	return strcmp(name, "throw") == 0;
}

static void call_off(struct debugger *debugger, struct stop *stop)
{
	debugger_say(debugger, "The step of %s is called off, and the thread runs on.", stop->stack.owner);
	stops_release(debugger, stop);
	debugger->announcements++;
	stops_review(debugger);
}

/* A gap may have hidden the step's end, or ended it. */
static bool is_gap(struct debugger *debugger, const struct news *news)
{
	bool is_gap = !news->thread;

	if (is_gap)
		call_off(debugger, news->snare->data);
	return is_gap;
}

static void take_arrival(struct debugger *debugger, const struct news *news)
{
	struct stop *stop = news->snare->data;
	struct stack stack;

	if (is_gap(debugger, news))
		return;
	if (!stack_read(debugger, news->thread, &stack) || !stack.is_suspended || !stack.count) {
		if (!stack.count)
			call_off(debugger, stop);
		stack_free(&stack);
		return;
	}
	enum how how = stop->step->how;
	bool was_own = has_own_frame(&stop->stack);
	bool has_moved = strcmp(stops_thread(stop), news->thread) != 0;

	int64_t line = how != HOW_OUT && !has_moved && stack.frames->depth == stop->step->depth ? stop->step->line : 0;

	step_end(debugger, stop, news->thread);
	stops_move(stop, &stack);
	stop->is_leaving = news->words[0] && strcmp(news->words[0], "true") == 0;
	bool throws = stop->is_leaving && tell_result(debugger, stop);

	if (throws)
		stack_move_top(&stop->stack, line);
	if (throws || (stop->is_leaving && how != HOW_BACK) || (was_own && !has_own_frame(&stop->stack))) {
		stack_join(debugger, &stop->stack);
		if (go_back(debugger, stop, how, 0))
			return;
	}
	stops_announce(debugger, stop, has_moved ? how == HOW_BACK ? "Back over RMI" : "Over RMI" : NULL);
}

/* The caller waits until the servers know its call's id. Its own step goes on, for a server that is not among them. */
static void take_call(struct debugger *debugger, const struct news *news)
{
	struct stack stack = {0};

	if (is_gap(debugger, news))
		return;
	struct step *step = ((struct stop *)news->snare->data)->step;

	end_snare(step, SNARE_CALL);
	snare_set(&step->snares[SNARE_ARRIVAL],
	          debugger_text(debugger,
	                        "rmi_call_has_arrived(%s) where $call == %s: " HOLD
	                        " print([$thread, $target, $method])",
	                        debugger->jvms, debugger_quote(debugger, news->words[0] ? news->words[0] : "")),
	          debugger->jvms);
	if (!step->is_by_jvm || !stack_read(debugger, step->thread, &stack) || !step->depth ||
	    stack.count <= step->depth ||
	    !run_by_jvm(debugger, step->thread, true, HOW_BACK, stack.count - step->depth))
		debugger_ask(debugger, ":thread_resume([%s])", step->thread);
	stack_free(&stack);
}

static void take_service(struct debugger *debugger, const struct news *news)
{
	if (is_gap(debugger, news))
		return;
	struct step *step = ((struct stop *)news->snare->data)->step;
	struct class_set classes = callees_open(debugger, news->thread);

	step->server = arena_string(&step->arena, news->thread);
	end_snare(step, SNARE_ARRIVAL);
	callees_of_target(&classes, news->words[0] ? news->words[0] : "", news->words[1] ? news->words[1] : "");
	if (classes.count)
		watch_lines(debugger, &step->snares[SNARE_SERVER], &classes, step->server, "not $leaves");
	debugger_ask(debugger, ":thread_resume([%s])", step->server);
}

static void start(struct debugger *debugger, enum how how, const char *rest)
{
	struct stop *stop = !*rest || debugger_complain(debugger, "a step takes no argument; an empty line repeats it")
	                            ? stops_require(debugger)
	                            : NULL;

	if (!stop)
		return;
	size_t index = how == HOW_OUT ? stop->frame : stop->base;
	const char *text = stop->stack.frames[index].text;
	bool is_back = stop->is_leaving && !index;

	stops_thaw(debugger, stop);
	if ((is_back || !launch(debugger, stop, how, index)) &&
	    !((is_back || how == HOW_OUT) && go_back(debugger, stop, how, index))) {
		if (is_back)
			debugger_complain(
				debugger,
				"no caller of %s can be stopped: " NO_PROBES ". `continue` lets the thread go", text);
		else
			debugger_complain(debugger, "cannot step in %s: " NO_PROBES, text);
		stops_freeze(debugger, stop);
		return;
	}
	if (!stops_await(debugger, 0) && !debugger->is_leaving)
		debugger_say(debugger,
		             "The thread is still on its step, and stops at its end. `continue` calls that off.");
}

void step_over(struct debugger *debugger, const char *rest)
{
	start(debugger, HOW_OVER, rest);
}

void step_into(struct debugger *debugger, const char *rest)
{
	start(debugger, HOW_INTO, rest);
}

void step_out(struct debugger *debugger, const char *rest)
{
	start(debugger, HOW_OUT, rest);
}
