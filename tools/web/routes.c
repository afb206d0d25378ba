#include "tools/web/routes.h"

#include <event2/buffer.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "tools/web/children.h"
#include "tools/web/encode.h"
#include "tools/web/guard.h"
#include "tools/web/history.h"
#include "tools/web/jobs.h"
#include "tools/web/polls.h"
#include "tools/web/runs.h"

#define JSON_TYPE "application/json"
#define CAUGHT_EVENTS "50"

void routes_answer(struct evhttp_request *request, const char *json)
{
	evbuffer_add(evhttp_request_get_output_buffer(request), json, strlen(json));
	server_answer(request, HTTP_OK, JSON_TYPE);
}

void routes_answer_json(struct evhttp_request *request, json_t *json)
{
	struct buffer text = {0};

	encode_take(&text, json);
	routes_answer(request, buffer_string(&text));
	buffer_free(&text);
}

static void on_replayed(const struct ending *ending, void *request)
{
	routes_answer_json(request, json_pack("{so so}", "text", encode_text(ending->output), "errors",
	                                      encode_text(ending->errors)));
}

/* Takes {rule}. */
static void replay(struct web *web, struct evhttp_request *request, const json_t *body)
{
	const char *rule = json_string_value(json_object_get(body, "rule"));
	struct problem problem;

	if (!rule)
		server_say(request, HTTP_BADREQUEST, "the body names no rule");
	else if (!children_start(web, web->role,
	                         (const char *[]){"replay", "--last", CAUGHT_EVENTS, "--rule", rule, NULL}, on_replayed,
	                         request, &problem))
		server_say(request, HTTP_SERVUNAVAIL, problem.text);
}

static const struct post {
	const char *path;
	void (*take)(struct web *web, struct evhttp_request *request, const json_t *body);
} posts[] = {
	{"api/run", runs_start}, {"api/stop-run", runs_stop}, {"api/ask", runs_ask},
	{"api/job", jobs_start}, {"api/stop-job", jobs_stop}, {"api/replay", replay},
};

/* No form can send this type, and another site's script cannot without asking first. */
static void take_post(struct web *web, struct evhttp_request *request, const struct post *post)
{
	const char *type = evhttp_find_header(evhttp_request_get_input_headers(request), "Content-Type");
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	json_t *body = type && text_starts_with(type, JSON_TYPE) ? json_loadb((const char *)evbuffer_pullup(input, -1),
	                                                                      evbuffer_get_length(input), 0, NULL)
	                                                         : NULL;

	if (json_is_object(body))
		post->take(web, request, body);
	else
		server_say(request, HTTP_BADREQUEST, "the body must be a JSON object, sent as " JSON_TYPE);
	json_decref(body);
}

static bool greet(struct web *web, struct stream *stream, const char *feed)
{
	return history_greet(web, stream, feed) || runs_greet(web, stream, feed) || jobs_greet(web, stream, feed) ||
	       polls_greet(web, stream, feed);
}

static void serve_asset(struct evhttp_request *request, const char *name)
{
	const struct asset *asset = assets;

	while (asset->name && strcmp(asset->name, name) != 0)
		asset++;
	if (!asset->name) {
		server_say(request, HTTP_NOTFOUND, "omis web has no such page");
		return;
	}
	evbuffer_add_reference(evhttp_request_get_output_buffer(request), asset->bytes, asset->size, NULL, NULL);
	server_answer(request, HTTP_OK,
	              text_matches("*.js", name)    ? "text/javascript; charset=utf-8"
	              : text_matches("*.css", name) ? "text/css; charset=utf-8"
	              : text_matches("*.svg", name) ? "image/svg+xml"
	                                            : "text/html; charset=utf-8");
}

void routes_handle(struct evhttp_request *request, void *data)
{
	struct web *web = data;
	const char *path = guard_admit(web, request);
	enum evhttp_cmd_type method = evhttp_request_get_command(request);
	const struct post *post = NULL;

	if (!path)
		return;
	for (size_t i = 0; i < COUNT_OF(posts); i++)
		post = strcmp(posts[i].path, path) == 0 ? &posts[i] : post;
	if ((method == EVHTTP_REQ_POST) != (post != NULL))
		server_say(request, HTTP_BADMETHOD, post ? "this takes a POST" : "this takes a GET");
	else if (post)
		take_post(web, request, post);
	else if (strcmp(path, "api/events") == 0 && method == EVHTTP_REQ_GET)
		streams_open(web, request, greet);
	else if (text_starts_with(path, "files/"))
		jobs_serve_file(web, request, text_after(path, "files/"));
	else
		serve_asset(request, *path ? path : "index.html");
}
