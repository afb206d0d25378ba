#include "tools/web/runs.h"

#include <inttypes.h>
#include <stdio.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "tools/web/encode.h"
#include "tools/web/routes.h"

#define BEAT (250 * MILLISECOND)
#define TALLY_INTERVAL (1 * SECOND)
#define UNWATCHED_MOST (30 * SECOND)

enum stage {
	RUN_STARTING,
	RUN_WATCHING, /* it has been answered, and has conditional requests */
	RUN_ENDING,   /* its aggregations are read once more */
	RUN_OVER,
};

struct run {
	struct run *prev, *next;
	struct web *web;
	unsigned id;
	char feed[24];
	char *script;
	struct evhttp_request *waiter; /* for all its rows at once */
	struct omis *omis;             /* NULL once it is over and closed */
	struct session *session;
	struct event *beat;
	enum stage stage;
	uint64_t sent, tally; /* the ids of its script and of agg_get, while they run */
	int64_t tallied_at, watched_at;
	char *error;

	/* Each row is a line. */
	struct buffer rows;
	size_t row_count, fresh_bytes, fresh_events;
	uint64_t omitted, forgotten, left_out;
	struct buffer tallies; /* the last answer of agg_get */
	bool has_news, has_new_tallies;
};

static void disconnect(struct run *run)
{
	if (run->omis) {
		session_free(run->session);
		omis_free(run->omis);
	}
	run->omis = NULL;
	event_del(run->beat);
}

static void destroy(struct run *run)
{
	if (run->waiter)
		server_say(run->waiter, HTTP_SERVUNAVAIL, "omis web is stopping");
	disconnect(run);
	event_free(run->beat);
	DL_DELETE(run->web->runs, run);
	buffer_free(&run->rows);
	buffer_free(&run->tallies);
	free(run->script);
	free(run->error);
	free(run);
}

static void describe(struct run *run, bool is_whole, struct buffer *out)
{
	size_t length = is_whole ? run->rows.length - run->fresh_bytes : run->fresh_bytes;
	size_t start;

	buffer_printf(out,
	              "{\"isWhole\":%s,\"stage\":\"%s\",\"omitted\":%" PRIu64 ",\"forgotten\":%" PRIu64
	              ",\"leftOut\":%" PRIu64 ",\"error\":",
	              is_whole ? "true" : "false",
	              run->stage == RUN_OVER       ? "over"
	              : run->stage == RUN_STARTING ? "starting"
	                                           : "watching",
	              run->omitted, run->forgotten, run->left_out);
	encode_take(out, encode_text(run->error));
	buffer_add_string(out, ",\"script\":");
	encode_take(out, encode_text(is_whole ? run->script : NULL));
	buffer_printf(out, ",\"tallies\":%s,\"rows\":[",
	              run->tallies.length && (is_whole || run->has_new_tallies) ? buffer_string(&run->tallies)
	                                                                        : "null");
	start = out->length;
	buffer_add(out, buffer_string(&run->rows) + (is_whole ? 0 : run->rows.length - length), length - (length > 0));
	for (size_t i = start; i < out->length; i++)
		out->data[i] = (char)(out->data[i] == '\n' ? ',' : out->data[i]);
	buffer_add_string(out, "]}");
}

static void forget_oldest(struct run *run)
{
	for (; run->row_count > LIMIT_WEB_KEPT_ROWS || run->rows.length > 2 * LIMIT_WEB_MESSAGE;
	     run->row_count--, run->forgotten++)
		buffer_consume(&run->rows, strcspn(buffer_string(&run->rows), "\n") + 1);
}

static void flush(struct run *run)
{
	struct buffer news = {0};

	if (run->has_news && !run->waiter) {
		describe(run, false, &news);
		streams_send(run->web, NULL, run->feed, buffer_string(&news));
	}
	buffer_free(&news);
	run->fresh_bytes = run->fresh_events = 0;
	run->has_news = run->has_new_tallies = false;
	forget_oldest(run);
}

static void end(struct run *run, const char *error)
{
	if (run->sent)
		session_cancel(run->session, run->sent);
	if (run->tally)
		session_cancel(run->session, run->tally);
	run->sent = run->tally = 0;
	run->error = error && !run->error ? strdup(error) : run->error;
	run->stage = run->stage < RUN_ENDING && strchr(run->script, '@') && session_is_connected(run->session)
	                     ? RUN_ENDING
	                     : RUN_OVER;
	run->has_news = true;
	event_active(run->beat, EV_TIMEOUT, 0);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct run *run = data;
	bool is_event = omis_reply_kind(reply) == OMIS_REPLY_EVENT;
	const struct omis_row *row;

	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		size_t before = run->rows.length;

		if (is_event ? run->fresh_events >= LIMIT_WEB_EVENT_ROWS && !i
		             : i >= LIMIT_WEB_KEPT_ROWS || run->fresh_bytes > LIMIT_WEB_MESSAGE) {
			run->omitted += omis_reply_count(reply) - i;
			break;
		}
		encode_row(&run->rows, row);
		buffer_add_char(&run->rows, '\n');
		run->fresh_bytes += run->rows.length - before;
		run->fresh_events += is_event;
		run->row_count++;
	}
	run->has_news = true;
	run->left_out = omis_reply_left_out(reply) > run->left_out ? omis_reply_left_out(reply) : run->left_out;
	if (omis_reply_kind(reply) == OMIS_REPLY_END) {
		run->sent = 0;
		end(run, omis_reply_code(reply) ? omis_error(run->omis) : NULL);
	} else if (omis_reply_is_last_answer(reply) && run->waiter) {
		end(run, NULL);
	} else if (omis_reply_is_last_answer(reply)) {
		run->stage = RUN_WATCHING;
	}
}

static void on_tallies(const struct omis_reply *reply, void *data)
{
	struct run *run = data;

	if (omis_reply_kind(reply) == OMIS_REPLY_ANSWER) {
		buffer_clear(&run->tallies);
		buffer_printf(&run->tallies, "{\"time\":%" PRId64 ",", clock_wall() / MILLISECOND);
		encode_reply(&run->tallies, reply);
		buffer_add_char(&run->tallies, '}');
		run->has_news = run->has_new_tallies = true;
	} else if (omis_reply_kind(reply) == OMIS_REPLY_END) {
		run->tally = 0;
		if (run->stage == RUN_ENDING)
			end(run, NULL);
	}
}

static void read_tallies(struct run *run)
{
	bool is_due = run->stage == RUN_ENDING ||
	              (run->stage == RUN_WATCHING && clock_steady() - run->tallied_at >= TALLY_INTERVAL - BEAT / 2);

	if (!is_due || run->tally || !strchr(run->script, '@'))
		return;
	run->tallied_at = clock_steady();
	if (session_send(run->session, ":agg_get()", run->web->timeout, on_tallies, run, &run->tally) &&
	    run->stage == RUN_ENDING)
		end(run, NULL);
}

/* The connection is closed here, since no callback of the library may do that. */
static void on_beat(evutil_socket_t fd, short what, void *data)
{
	struct run *run = data;
	struct buffer whole = {0};

	(void)fd, (void)what;
	if (run->waiter || streams_want(run->web, run->feed))
		run->watched_at = clock_steady();
	if (run->stage == RUN_WATCHING && clock_steady() - run->watched_at > UNWATCHED_MOST)
		end(run, "it was stopped, since no page had shown it for 30 seconds");
	read_tallies(run);
	flush(run);
	/* To close it during a dial would hold up the loop until that ends. */
	if (run->stage != RUN_OVER || session_is_dialling(run->session))
		return;
	disconnect(run);
	if (!run->waiter)
		return;
	describe(run, true, &whole);
	routes_answer(run->waiter, buffer_string(&whole));
	run->waiter = NULL;
	buffer_free(&whole);
	destroy(run);
}

static void on_dialled(enum omis_code code, void *data)
{
	struct run *run = data;

	if (run->stage == RUN_STARTING &&
	    (code || session_send(run->session, run->script, run->web->timeout, on_reply, run, &run->sent)))
		end(run, session_error(run->session));
}

static struct run *add(struct web *web, struct evhttp_request *request, const json_t *body)
{
	const char *script = json_string_value(json_object_get(body, "script"));
	struct run *run;
	size_t count;

	DL_COUNT(web->runs, run, count);
	DL_SEARCH_SCALAR(web->runs, run, omis, NULL);
	if (!script || (count >= LIMIT_WEB_RUNS && !run)) {
		server_say(request, script ? HTTP_BUSY : HTTP_BADREQUEST,
		           script ? "too many requests are running; stop some" : "the body has no script");
		return NULL;
	}
	if (count >= LIMIT_WEB_RUNS)
		destroy(run);
	run = loop_must(malloc(sizeof(*run)));
	*run = (struct run){.web = web,
	                    ++web->last_id,
	                    .script = loop_must(strdup(script)),
	                    .omis = web_new_handle(web, web->role),
	                    .beat = loop_must(event_new(web->loop, -1, EV_PERSIST, on_beat, run)),
	                    .watched_at = clock_steady()};
	snprintf(run->feed, sizeof(run->feed), "run/%u", run->id);
	run->session = session_new(web->loop, run->omis, web->address, on_dialled, run);
	DL_APPEND(web->runs, run);
	loop_after(run->beat, BEAT);
	session_dial(run->session);
	return run;
}

void runs_start(struct web *web, struct evhttp_request *request, const json_t *body)
{
	const struct run *run = add(web, request, body);

	if (run)
		routes_answer_json(request, json_pack("{si}", "id", run->id));
}

void runs_ask(struct web *web, struct evhttp_request *request, const json_t *body)
{
	struct run *run = add(web, request, body);

	if (run)
		run->waiter = request;
}

void runs_stop(struct web *web, struct evhttp_request *request, const json_t *body)
{
	struct run *run;

	DL_SEARCH_SCALAR(web->runs, run, id, json_integer_value(json_object_get(body, "id")));
	if (run && run->stage < RUN_ENDING)
		end(run, NULL);
	routes_answer(request, "{}");
}

bool runs_greet(struct web *web, struct stream *stream, const char *feed)
{
	struct buffer whole = {0};
	struct run *run = web->runs;

	while (run && (run->waiter || strcmp(run->feed, feed) != 0))
		run = run->next;
	if (!run)
		return false;
	describe(run, true, &whole);
	streams_send(web, stream, feed, buffer_string(&whole));
	buffer_free(&whole);
	return true;
}

void runs_close(struct web *web)
{
	for (struct run *run = web->runs, *next; run; run = next) {
		next = run->next;
		destroy(run);
	}
}
