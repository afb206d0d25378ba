#include "lang/session/submission.h"

#include <stdlib.h>

#include "lang/check/binding.h"
#include "lang/check/check.h"
#include "lang/session/watch.h"
#include "lang/syntax/parse.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/timer.h"

static void destroy(struct tool *tool, struct submission *submission)
{
	run_stop(&submission->run);
	watches_end_of(submission);
	tool->running -= !submission->answered;
	tool->memory -= submission->memory;
	DL_DELETE(tool->submissions, submission);
	timer_free(submission->advance);
	arena_free(&submission->script.arena);
	free(submission);
}

static void send_rows(void *data, Wire__Rows *batch)
{
	struct submission *submission = data;

	batch->id = submission->id;
	tool_send(submission->tool, FRAME(ROWS, rows, batch));
}

static void send_done(struct submission *submission, uint64_t reached, uint64_t left_out)
{
	Wire__Done done = WIRE__DONE__INIT;

	done.id = submission->id;
	FRAME_SET(done, reached, reached);
	FRAME_SET(done, left_out, left_out);
	FRAME_SET(done, more, submission->position < submission->script.count);
	FRAME_SET(done, watching, submission->users > 0);
	tool_send(submission->tool, FRAME(DONE, done, &done));
}

static void skip_ended(struct submission *submission)
{
	while (submission->former && submission->position < submission->script.count &&
	       !submission->former[submission->position])
		submission->position++;
}

static void on_request_done(void *data)
{
	struct submission *submission = data;

	skip_ended(submission);

	send_done(submission, submission->run.reached, submission->run.left_out);
	run_stop(&submission->run);
	if (submission->position < submission->script.count) {
		/* By way of the sockets, so that a long script keeps no other tool waiting. */
		timer_start(submission->advance, 0);
	} else if (submission->users) {
		submission->answered = true;
		submission->tool->running--;
	} else {
		destroy(submission->tool, submission);
	}
}

static void on_advance(void *data)
{
	struct submission *submission = data;

	if (submission->position < submission->script.count) {
		const struct request *request = &submission->script.requests[submission->position++];

		run_init(&submission->run, submission, request,
		         (struct run_sink){send_rows, on_request_done, submission});
		run_start(&submission->run);
	} else if (!submission->users) {
		send_done(submission, 0, 0);
		destroy(submission->tool, submission);
	}
}

void submission_use(struct submission *submission)
{
	submission->users++;
}

void submission_unuse(struct submission *submission)
{
	if (--submission->users == 0 && submission->answered)
		timer_soon(submission->advance);
}

static void reject(struct submission *submission, const struct diagnostic *diagnostic)
{
	const struct script *script = &submission->script;
	Wire__Rejected rejected = WIRE__REJECTED__INIT;
	struct buffer text = {0};

	diagnostic_render(diagnostic, script->text, script->length, &text);
	diagnostic_position(script->text, diagnostic->span.start, &rejected.line, &rejected.column);
	rejected.id = submission->id;
	rejected.text = (char *)buffer_string(&text);
	FRAME_SET(rejected, incomplete, diagnostic->incomplete);
	tool_send(submission->tool, FRAME(REJECTED, rejected, &rejected));
	buffer_free(&text);
	destroy(submission->tool, submission);
}

static bool recall(struct submission *submission, const Wire__Script *message)
{
	struct script *script = &submission->script;

	submission->former = arena_array(&script->arena, script->count, sizeof(Wire__Watch *));
	for (size_t i = 0; submission->former && i < message->n_watches; i++) {
		const Wire__Watch *watch = message->watches[i];

		if (watch->position < script->count && script->requests[watch->position].event &&
		    watch->state != WIRE__WATCH__STATE__ENDED)
			submission->former[watch->position] = (void *)arena_copy(&script->arena, watch, sizeof(*watch));
	}
	skip_ended(submission);
	return !script->arena.failed;
}

static bool understand(struct submission *submission, const Wire__Script *message, struct diagnostic *diagnostic)
{
	struct script *script = &submission->script;
	struct tool *tool = submission->tool;

	if (!parse_script((const char *)message->text.data, message->text.len, script, diagnostic))
		return false;
	if (tool->running > LIMIT_TOOL_SCRIPTS)
		return diagnostic_report(diagnostic, (struct span){0}, "wait for some of their replies",
		                         "this tool already has %d scripts in progress", LIMIT_TOOL_SCRIPTS);
	if (message->n_bindings > LIMIT_BINDINGS)
		return diagnostic_report(diagnostic, (struct span){0}, "bind lists in place of single values",
		                         "a script may have %d bindings at most", LIMIT_BINDINGS);
	submission->bindings =
		tool->link ? bindings_read(message->bindings, message->n_bindings, &script->arena) : tool->bindings;
	if (!check_script(script, &submission->bindings, diagnostic))
		return false;
	if ((message->is_resumed && !recall(submission, message)) ||
	    tool->memory + script->arena.total > LIMIT_TOOL_MEMORY)
		return diagnostic_report(diagnostic, (struct span){0}, "wait for some of their replies, or bind less",
		                         "the scripts of one tool may take %zu MiB together", LIMIT_TOOL_MEMORY / MIB);
	tool->memory += submission->memory = script->arena.total;
	return true;
}

void submission_start(struct tool *tool, const Wire__Script *message)
{
	struct submission *submission = calloc(1, sizeof(*submission));
	struct diagnostic diagnostic = {0};

	if (!submission || !(submission->advance = timer_new(tool->router->loop, on_advance, submission))) {
		free(submission);
		tool_report_no_memory(tool);
		return;
	}
	submission->tool = tool;
	submission->id = message->id;
	submission->timeout = message->timeout <= 0               ? DEADLINE_DEFAULT
	                      : message->timeout < LIMIT_DEADLINE ? message->timeout
	                                                          : LIMIT_DEADLINE;
	DL_APPEND(tool->submissions, submission);
	tool->running++;
	if (!understand(submission, message, &diagnostic)) {
		reject(submission, &diagnostic);
		return;
	}
	if (message->check_only)
		submission->position = submission->script.count;
	on_advance(submission);
}

void submission_cancel(struct tool *tool, uint64_t id)
{
	struct submission *submission;

	DL_SEARCH_SCALAR(tool->submissions, submission, id, id);
	if (submission)
		destroy(tool, submission);
}

void submission_cancel_all(struct tool *tool)
{
	while (tool->submissions)
		destroy(tool, tool->submissions);
}
