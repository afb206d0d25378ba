/* Scripts in flight: sending them, gathering their replies, and calling back in the right order. */
#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/wire/codec.h"
#include "tools/libomis/client.h"
#include "tools/libomis/reply.h"

/* The daemon keeps the deadline. This much later, it is the daemon that is at fault. */
#define GRACE (2 * SECOND)

enum {
	EARLY_EVENTS_MOST = 100000
};

/* Where a blocking call leaves its result. */
struct outcome {
	bool settled;
	enum omis_code code;
	struct omis_reply *reply;
};

struct pending {
	struct pending *prev, *next;
	uint64_t id;
	omis_callback *callback;
	void *data;
	bool blocking;           /* its answers become one reply, and its events go to omis_on_event */
	struct outcome *outcome; /* while the caller waits */
	bool over;               /* it is freed after the dispatch */
	int64_t sent_at, timeout;
	uint32_t position; /* how many requests have been answered */
	bool answered;
	struct omis_reply *answer;
	struct omis_reply *partial; /* events whose actions are still running */
	struct omis_reply *early;   /* events that overtook the answer to their own request */
	size_t early_count;
};

static void free_replies(struct omis_reply *list)
{
	for (struct omis_reply *next; list; list = next) {
		next = list->next;
		omis_reply_free(list);
	}
}

static void reap(struct omis *omis, bool all)
{
	for (struct pending *pending = omis->pendings, *next; pending; pending = next) {
		next = pending->next;
		if (!all && !pending->over)
			continue;
		DL_DELETE(omis->pendings, pending);
		omis_reply_free(pending->answer);
		free_replies(pending->partial);
		free_replies(pending->early);
		free(pending);
	}
}

void pendings_free(struct omis *omis)
{
	reap(omis, true);
}

static struct pending *find(const struct omis *omis, uint64_t id)
{
	struct pending *pending;

	DL_SEARCH_SCALAR(omis->pendings, pending, id, id);
	return pending && !pending->over ? pending : NULL;
}

static void call_back(const struct omis *omis, const struct pending *pending, const struct omis_reply *reply)
{
	if (pending->over)
		return;
	if (!pending->blocking)
		pending->callback(reply, pending->data);
	else if (omis->on_event && reply->kind != OMIS_REPLY_END)
		omis->on_event(reply, omis->event_data);
}

static void settle(struct pending *pending, enum omis_code code, struct omis_reply *reply)
{
	if (pending->outcome)
		*pending->outcome = (struct outcome){true, code, reply};
	pending->outcome = NULL;
}

static void end(struct omis *omis, struct pending *pending, enum omis_code code)
{
	settle(pending, code, NULL);
	call_back(omis, pending, &(struct omis_reply){.kind = OMIS_REPLY_END, .code = code});
	pending->over = true;
}

static void withdraw(struct omis *omis, uint64_t id)
{
	Wire__Cancel cancel = WIRE__CANCEL__INIT;
	struct problem ignored;

	cancel.id = id;
	if (omis->stream.fd >= 0 && frame_add(&omis->stream.out, FRAME(CANCEL, cancel, &cancel)))
		stream_flush(&omis->stream, &ignored);
}

static bool fits(struct omis *omis, struct pending *pending, const struct omis_reply *reply)
{
	if (reply && !reply->arena.failed)
		return true;
	withdraw(omis, pending->id);
	end(omis, pending,
	    client_fail(omis, OMIS_ERROR_MEMORY, "the reply needs more than %zu MiB; ask for less at once",
	                LIMIT_REPLY_MEMORY / MIB));
	return false;
}

static void deliver_early(struct omis *omis, struct pending *pending)
{
	while (pending->early &&
	       (pending->early->position < pending->position || pending->early_count > EARLY_EVENTS_MOST)) {
		struct omis_reply *reply = pending->early;

		DL_DELETE(pending->early, reply);
		pending->early_count--;
		call_back(omis, pending, reply);
		omis_reply_free(reply);
	}
}

static struct omis_reply *answer_of(struct omis *omis, struct pending *pending, const Wire__Rows *batch)
{
	if (!pending->answer)
		pending->answer = reply_new(OMIS_REPLY_ANSWER);
	if (pending->answer && batch)
		reply_add(pending->answer, batch, pending->position);
	return fits(omis, pending, pending->answer) ? pending->answer : NULL;
}

static void take_done(struct omis *omis, struct pending *pending, const Wire__Done *done)
{
	struct omis_reply *answer = pending->answered ? NULL : answer_of(omis, pending, NULL);

	if (answer) {
		answer->reached = answer->reached > done->reached ? answer->reached : done->reached;
		answer->left_out = answer->left_out > done->left_out ? answer->left_out : done->left_out;
		answer->is_last_answer = pending->answered = !done->more;
		pending->position++;
	}
	if (answer && (pending->answered || !pending->blocking)) {
		reply_sort(answer);
		pending->answer = NULL;
		if (pending->blocking) {
			settle(pending, OMIS_OK, answer);
		} else {
			call_back(omis, pending, answer);
			omis_reply_free(answer);
		}
	}
	deliver_early(omis, pending);
	if (!done->more && !done->watching)
		end(omis, pending, OMIS_OK);
}

static struct omis_reply *begin_event(struct pending *pending, const Wire__Event *event)
{
	struct omis_reply *reply = reply_new(event->has_time ? OMIS_REPLY_EVENT : OMIS_REPLY_NOTICE);
	struct token request = token_of_request(event->request);
	const char *name = event->name ? event->name : "";

	if (!reply)
		return NULL;
	reply->serial = event->serial;
	reply->position = event->position;
	reply->time = event->has_time ? event->time : clock_wall();
	reply->request = token_format(&reply->arena, &request);
	reply->event = value_string_repaired(&reply->arena, name, strlen(name)).text;
	DL_APPEND(pending->partial, reply);
	return reply;
}

static void take_event(struct omis *omis, struct pending *pending, const Wire__Event *event)
{
	struct omis_reply *reply;

	DL_SEARCH_SCALAR(pending->partial, reply, serial, event->serial);
	if (!reply)
		reply = begin_event(pending, event);
	for (size_t i = 0; reply && i < event->n_rows; i++)
		reply_add(reply, event->rows[i], 0);
	if (!fits(omis, pending, reply) || !reply || event->more)
		return;
	reply->left_out = event->left_out;
	reply_sort(reply);
	DL_DELETE(pending->partial, reply);
	DL_APPEND(pending->early, reply);
	pending->early_count++;
	deliver_early(omis, pending);
}

/* An event that must wait for its request's answer needs memory of its own. */
static void keep_line(struct omis *omis, struct pending *pending, const Wire__Event *burst, int64_t time,
                      const struct value *cells)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	Wire__Rows batch = **burst->rows;
	Wire__Event event = *burst;

	event.time = time;
	event.rows = &(Wire__Rows *){&batch};
	if (!codec_pack(&arena, cells, 1, &batch.cells))
		batch.cells = (ProtobufCBinaryData){0};
	take_event(omis, pending, &event);
	arena_free(&arena);
}

/* Its events differ only in their time and their cells, so one reply serves them in turn. */
static void take_burst(struct omis *omis, struct pending *pending, const Wire__Event *event)
{
	struct omis_reply *reply = begin_event(pending, event);
	struct value lines;

	if (reply)
		DL_DELETE(pending->partial, reply);
	bool readable = reply && reply_add_burst(reply, event, &lines);

	if (fits(omis, pending, reply) && !readable)
		take_event(omis, pending, event);
	for (size_t i = 0; readable && i < lines.length && !pending->over; i++) {
		reply_show_line(reply, i ? event->later[i - 1] : 0, &lines.items[i]);
		if (pending->early || reply->position >= pending->position)
			keep_line(omis, pending, event, reply->time, &lines.items[i]);
		else
			call_back(omis, pending, reply);
	}
	omis_reply_free(reply);
}

static void take_progress(const struct omis *omis, const Wire__Progress *progress)
{
	struct token token;

	if (omis->on_progress && token_parse(progress->object, strlen(progress->object), &token))
		omis->on_progress(progress->object, progress->done, progress->total, omis->progress_data);
}

static bool take_message(struct omis *omis, const Wire__Message *message, struct problem *problem)
{
	struct pending *pending;

	if (message->body_case == WIRE__MESSAGE__BODY_BYE)
		return problem_set(problem, "%s", message->bye->reason);
	if (message->body_case == WIRE__MESSAGE__BODY_ROWS && (pending = find(omis, message->rows->id)))
		answer_of(omis, pending, message->rows);
	else if (message->body_case == WIRE__MESSAGE__BODY_PROGRESS && find(omis, message->progress->id))
		take_progress(omis, message->progress);
	else if (message->body_case == WIRE__MESSAGE__BODY_DONE && (pending = find(omis, message->done->id)))
		take_done(omis, pending, message->done);
	else if (message->body_case == WIRE__MESSAGE__BODY_EVENT && (pending = find(omis, message->event->id)))
		(message->event->n_later ? take_burst : take_event)(omis, pending, message->event);
	else if (message->body_case == WIRE__MESSAGE__BODY_REJECTED && (pending = find(omis, message->rejected->id)))
		end(omis, pending,
		    client_fail(omis, message->rejected->incomplete ? OMIS_ERROR_INCOMPLETE : OMIS_ERROR_REJECTED, "%s",
		                message->rejected->text));
	return true;
}

/* When the daemon's silence will have been too long, or 0 if no answer is due. */
static int64_t patience_end(const struct omis *omis)
{
	int64_t earliest = 0;

	for (const struct pending *pending = omis->pendings; pending; pending = pending->next) {
		int64_t at = (pending->sent_at > omis->heard_at ? pending->sent_at : omis->heard_at) +
		             pending->timeout + GRACE;

		if (!pending->answered && !pending->over && (!earliest || at < earliest))
			earliest = at;
	}
	return earliest;
}

int omis_poll_timeout(const struct omis *omis)
{
	int64_t at = patience_end(omis);

	return at ? clock_poll_timeout(at) : -1;
}

static bool receive(struct omis *omis, int timeout_ms, struct problem *problem)
{
	struct arena arena = ARENA(LIMIT_FRAME_MEMORY);
	int patience = omis_poll_timeout(omis);
	bool open = client_exchange(
		omis, timeout_ms < 0 || (patience >= 0 && patience < timeout_ms) ? patience : timeout_ms, problem);
	Wire__Message *message = NULL;
	bool sane;

	while ((sane = frame_take(&omis->stream.in, LIMIT_FRAME_BYTES, &arena, &message, problem)) && message &&
	       (sane = take_message(omis, message, problem)))
		arena_reset(&arena);
	arena_free(&arena);
	int64_t at = patience_end(omis);

	return open && sane && (!at || clock_steady() < at || problem_set(problem, "it has stopped answering"));
}

static enum omis_code check_usable(struct omis *omis, bool waits)
{
	if (waits && omis->dispatching)
		return client_fail(omis, OMIS_ERROR_USAGE, "a callback may not wait or dispatch; use omis_send");
	return omis->stream.fd >= 0 ? OMIS_OK
	                            : client_fail(omis, OMIS_ERROR_CONNECTION, "not connected; call omis_connect");
}

enum omis_code omis_dispatch(struct omis *omis, int timeout_ms)
{
	enum omis_code code = check_usable(omis, true);
	struct problem problem;

	if (code)
		return code;
	omis->dispatching = true;
	if (!receive(omis, timeout_ms, &problem)) {
		stream_close(&omis->stream);
		code = client_fail(omis, OMIS_ERROR_CONNECTION,
		                   "the connection to the daemon was lost: %s; connect again once it is back",
		                   problem.text);
		/* A callback may connect again and send more. */
		uint64_t last_lost = omis->last_id;

		for (struct pending *pending = omis->pendings; pending && pending->id <= last_lost;
		     pending = pending->next)
			end(omis, pending, code);
	}
	omis->dispatching = false;
	reap(omis, false);
	return code;
}

static bool frame_script(struct omis *omis, Wire__Script *script)
{
	Wire__Binding *bindings[LIMIT_BINDINGS];
	struct problem ignored;

	script->bindings = bindings;
	for (struct binding *binding = omis->bindings; binding; binding = binding->next)
		bindings[script->n_bindings++] = &binding->message;
	bool framed = frame_add(&omis->stream.out, FRAME(SCRIPT, script, script));

	script->bindings = NULL;
	/* A failure here shows again at the next dispatch. */
	stream_flush(&omis->stream, &ignored);
	return framed;
}

static enum omis_code submit(struct omis *omis, const char *text, size_t length, bool check_only, struct pending start)
{
	enum omis_code code = check_usable(omis, start.blocking);
	Wire__Script script = WIRE__SCRIPT__INIT;

	if (code)
		return code;
	struct pending *pending = malloc(sizeof(*pending));

	script.id = ++omis->last_id;
	/* The daemon refuses a script that is too long, and need not be sent all of it for that. */
	script.text = (ProtobufCBinaryData){length < LIMIT_SCRIPT_BYTES + KIB ? length : LIMIT_SCRIPT_BYTES + KIB,
	                                    (uint8_t *)text};
	FRAME_SET(script, timeout, omis->timeout);
	FRAME_SET(script, check_only, check_only);
	if (!pending || !frame_script(omis, &script)) {
		free(pending);
		return client_fail(omis, OMIS_ERROR_MEMORY, "out of memory");
	}
	*pending = start;
	pending->id = script.id;
	pending->sent_at = clock_steady();
	pending->timeout = omis->timeout;
	DL_APPEND(omis->pendings, pending);
	return OMIS_OK;
}

enum omis_code omis_send(struct omis *omis, const char *script, size_t length, omis_callback *callback, void *data,
                         uint64_t *id)
{
	if (!callback)
		return client_fail(omis, OMIS_ERROR_USAGE, "omis_send needs a callback");
	enum omis_code code = submit(omis, script, length, false, (struct pending){.callback = callback, .data = data});

	if (id)
		*id = code ? 0 : omis->last_id;
	return code;
}

static enum omis_code await(struct omis *omis, const char *script, size_t length, bool check_only,
                            struct omis_reply **reply)
{
	struct outcome outcome = {0};
	enum omis_code code =
		submit(omis, script, length, check_only, (struct pending){.blocking = true, .outcome = &outcome});

	/* A dispatch that fails has settled every outcome. */
	while (!code && !outcome.settled)
		code = omis_dispatch(omis, -1);
	*reply = outcome.reply;
	return outcome.settled ? outcome.code : code;
}

enum omis_code omis_request(struct omis *omis, const char *script, struct omis_reply **reply)
{
	return await(omis, script, strlen(script), false, reply);
}

enum omis_code omis_check(struct omis *omis, const char *script, size_t length)
{
	struct omis_reply *reply;
	enum omis_code code = await(omis, script, length, true, &reply);

	omis_reply_free(reply);
	return code;
}

void omis_cancel(struct omis *omis, uint64_t id)
{
	struct pending *pending = find(omis, id);

	if (!pending || pending->blocking)
		return;
	withdraw(omis, id);
	pending->over = true;
	if (!omis->dispatching)
		reap(omis, false);
}
