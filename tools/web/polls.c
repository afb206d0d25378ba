#include "tools/web/polls.h"

#include <stdio.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/token.h"
#include "tools/web/children.h"
#include "tools/web/encode.h"
#include "tools/web/history.h"

/* In a request, J stands for the JVM and P for the pattern. With none, it is `omis doctor`. */
static const struct kind_of_poll {
	const char *name, *request;
	int intervals; /* from one answer to the next request */
	void (*also)(struct web *web, const struct omis_reply *reply);
} kinds[] = {
	{"doctor", NULL, 7},
	{"deadlocks", ":jvm_find_deadlocks([], true)", 2},
	{"rules", ":rule_get_counts()", 1},
	{"services", ":services(\"*\", [\"name\", \"kind\", \"signature\", \"summary\", \"columns\"])", 30},
	{"info", ":jvm_get_info([J], 15)", 3},
	{"pools", ":jvm_get_pools([J])", 1, history_add_pools},
	{"threads", ":thread_get_backtrace([J], 256, true) thread_get_info([J], [\"cpu_time\"])", 3},
	{"settings", ":jvm_get_flags([J]) jvm_get_properties([J])", 15},
	{"mbeans", ":mbean_get([J], P)", 3},
};

struct poll {
	struct poll *prev, *next;
	struct web *web;
	const struct kind_of_poll *kind;
	struct buffer feed, request;
	struct buffer answer; /* the last */
	struct event *timer;  /* runs between requests */
	uint64_t script;
};

static void destroy(struct poll *poll)
{
	if (poll->script)
		session_cancel(poll->web->reader, poll->script);
	DL_DELETE(poll->web->polls, poll);
	event_free(poll->timer);
	buffer_free(&poll->feed);
	buffer_free(&poll->request);
	buffer_free(&poll->answer);
	free(poll);
}

/* Takes the buffer. */
static void publish(struct poll *poll, struct buffer *answer)
{
	if (strcmp(buffer_string(answer), buffer_string(&poll->answer)) != 0)
		streams_send(poll->web, NULL, buffer_string(&poll->feed), buffer_string(answer));
	buffer_free(&poll->answer);
	poll->answer = *answer;
}

static void fail(struct poll *poll, const char *error)
{
	struct buffer answer = {0};

	encode_take(&answer, json_pack("{so}", "error", encode_text(error)));
	publish(poll, &answer);
	loop_after(poll->timer, poll->web->interval);
}

static void on_reply(const struct omis_reply *reply, void *data)
{
	struct poll *poll = data;
	struct buffer answer = {0};

	if (omis_reply_kind(reply) == OMIS_REPLY_ANSWER) {
		buffer_add_char(&answer, '{');
		encode_reply(&answer, reply);
		buffer_add_char(&answer, '}');
		publish(poll, &answer);
		if (poll->kind->also)
			poll->kind->also(poll->web, reply);
		/* A page whose JVM has just been attached should not have to wait. */
		loop_after(poll->timer,
		           poll->web->interval * (omis_row_status(omis_reply_row(reply, 0)) == OMIS_STATUS_NOT_ATTACHED
		                                          ? 1
		                                          : poll->kind->intervals));
	} else if (omis_reply_kind(reply) == OMIS_REPLY_END) {
		poll->script = 0;
		if (omis_reply_code(reply))
			fail(poll, session_error(poll->web->reader));
	}
}

static void on_examined(const struct ending *ending, void *data)
{
	struct poll *poll = data;
	json_t *findings = json_array();
	struct buffer answer = {0};

	for (const char *line = ending->output; *line; line += strcspn(line, "\n"), line += *line != '\0')
		json_array_append_new(findings, json_loadb(line, strcspn(line, "\n"), 0, NULL));
	encode_take(&answer, json_pack("{so so sb}", "findings", findings, "notes", encode_text(ending->errors),
	                               "hasFailed", ending->status > EXIT_SOME_FAILED));
	publish(poll, &answer);
	loop_after(poll->timer, poll->web->interval * (ending->status > EXIT_SOME_FAILED ? 1 : poll->kind->intervals));
}

static void start(struct poll *poll)
{
	struct web *web = poll->web;
	struct problem problem = {"there is no connection to the daemon"};
	bool is_connected = session_is_connected(web->reader);

	if (is_connected && poll->kind->request) {
		if (session_send(web->reader, buffer_string(&poll->request), web->timeout, on_reply, poll,
		                 &poll->script))
			fail(poll, session_error(web->reader));
	} else if (!is_connected || !children_start(web, ROLE_OBSERVE, (const char *[]){"doctor", "--json", NULL},
	                                            on_examined, poll, &problem)) {
		fail(poll, problem.text);
	}
}

/* A poll lasts until its next turn, so a page that is loaded again and again asks no more often. */
static void on_timer(evutil_socket_t fd, short what, void *data)
{
	struct poll *poll = data;

	(void)fd, (void)what;
	if (streams_want(poll->web, buffer_string(&poll->feed)))
		start(poll);
	else
		destroy(poll);
}

/* False unless the feed has just the parts that the request takes. */
static bool write_request(const char *request, const char *parts, struct buffer *out)
{
	const char *jvm = parts + (*parts != '\0');
	size_t length = strcspn(jvm, "/");
	const char *pattern = jvm[length] ? jvm + length + 1 : NULL;
	struct token token;

	if (!strchr(request, 'J')
	            ? *parts
	            : !token_parse(jvm, length, &token) || token.kind != KIND_JVM || !pattern != !strchr(request, 'P'))
		return false;
	for (; *request; request++) {
		if (*request == 'J')
			buffer_add(out, jvm, length);
		else if (*request == 'P' && pattern)
			text_add_quoted(out, pattern, strlen(pattern));
		else
			buffer_add_char(out, *request);
	}
	return true;
}

bool polls_greet(struct web *web, struct stream *stream, const char *feed)
{
	const struct kind_of_poll *kind = kinds;
	size_t length = strcspn(feed, "/");
	struct buffer request = {0};
	struct poll *poll;
	size_t count = 0;

	for (poll = web->polls; poll && strcmp(buffer_string(&poll->feed), feed) != 0; poll = poll->next)
		count++;
	if (poll && poll->answer.length)
		streams_send(web, stream, feed, buffer_string(&poll->answer));
	if (poll)
		return true;
	while (kind < kinds + COUNT_OF(kinds) && (strlen(kind->name) != length || !text_starts_with(feed, kind->name)))
		kind++;
	if (count >= LIMIT_WEB_POLLS || kind == kinds + COUNT_OF(kinds) ||
	    !write_request(kind->request ? kind->request : "", feed + length, &request))
		return false;
	poll = loop_must(malloc(sizeof(*poll)));
	*poll = (struct poll){
		.web = web, kind, .request = request, .timer = loop_must(evtimer_new(web->loop, on_timer, poll))};
	buffer_add_string(&poll->feed, feed);
	DL_APPEND(web->polls, poll);
	start(poll);
	return true;
}

void polls_close(struct web *web)
{
	for (struct poll *poll = web->polls, *next; poll; poll = next) {
		next = poll->next;
		destroy(poll);
	}
}

void polls_explain(void)
{
	puts("# and only while a page shows them, for its JVM J and pattern P:");
	for (const struct kind_of_poll *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		printf("# %s\n", kind->request ? kind->request : "what `omis doctor --explain` prints");
}
