/* An HTTP listener with the bounds that evhttp lacks. It binds to loopback unless its address names another host. */
#ifndef TOOLS_HTTP_SERVER_H
#define TOOLS_HTTP_SERVER_H

#include <event2/http.h>

#include "protocol/base/problem.h"

struct server;

struct server_options {
	const char *address; /* "PORT", ":PORT", "HOST:PORT" or "[IPV6]:PORT"; with port 0, any that is free */
	size_t body_most;    /* with 0, it takes only GET and HEAD */
	/* It must answer each request, now or later, and before server_free. */
	void (*handle)(struct evhttp_request *request, void *data);
	void *data;
};

/* NULL if the address is wrong, or cannot be had. */
struct server *server_new(struct event_base *loop, const struct server_options *options, struct problem *problem);
void server_free(struct server *server);

/* "http://127.0.0.1:9404", with the port that it has. */
const char *server_url(const struct server *server);
bool server_is_loopback(const struct server *server);

/* Sends what is in the request's output buffer. */
void server_answer(struct evhttp_request *request, int status, const char *type);
/* A line of plain text. */
void server_say(struct evhttp_request *request, int status, const char *text);

#endif
