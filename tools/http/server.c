#include "tools/http/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "tools/http/loop.h"

#define ACCEPT_PAUSE (100 * MILLISECOND)

struct client {
	struct client *prev, *next;
	struct server *server;
	struct bufferevent *stream;
	struct evhttp_connection *connection;
	bool is_busy; /* from a whole request to the end of its answer */
};

struct server {
	struct server_options options;
	struct evhttp *http;
	struct event *adoption;
	struct client *newcomers, *clients; /* the one that has been idle for longest is first */
	size_t client_count;
	char host[NI_MAXHOST];
	char url[NI_MAXHOST + 32];
};

static void on_close(struct evhttp_connection *connection, void *data)
{
	struct client *client = data;

	(void)connection;
	DL_DELETE(client->server->clients, client);
	client->server->client_count--;
	free(client);
}

/* Idle connections make way, so that no number of them can keep a new client out. */
static void adopt(struct server *server, struct client *client)
{
	void *connection = NULL;
	struct client *idle;

	bufferevent_getcb(client->stream, NULL, NULL, NULL, &connection);
	bufferevent_decref(client->stream);
	if (!connection) {
		free(client);
		return;
	}
	client->connection = connection;
	evhttp_connection_set_closecb(connection, on_close, client);
	DL_APPEND(server->clients, client);
	DL_SEARCH_SCALAR(server->clients, idle, is_busy, false);
	if (++server->client_count > LIMIT_HTTP_CONNECTIONS && idle)
		evhttp_connection_free(idle->connection);
}

static void on_adoption(evutil_socket_t fd, short what, void *data)
{
	struct server *server = data;
	struct client *client = server->newcomers;

	(void)fd;
	(void)what;
	server->newcomers = NULL;
	for (struct client *next; client; client = next) {
		next = client->next;
		adopt(server, client);
	}
}

/*
 * evhttp 2.1 tells of a new connection only by asking for its stream. It then makes the connection that stream's
 * argument, which is read before the loop polls again.
 */
static struct bufferevent *on_accept(struct event_base *loop, void *data)
{
	struct server *server = data;
	struct client *client = loop_must(malloc(sizeof(*client)));

	*client = (struct client){.server = server, loop_must(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE))};
	/* Else it reads without bound while it writes an answer. */
	bufferevent_setwatermark(client->stream, EV_READ, 0, 2 * LIMIT_HTTP_HEAD + server->options.body_most);
	bufferevent_incref(client->stream);
	DL_APPEND(server->newcomers, client);
	event_active(server->adoption, EV_TIMEOUT, 0);
	return client->stream;
}

static void on_answered(struct evhttp_request *request, void *data)
{
	struct client *client = data;

	(void)request;
	client->is_busy = false;
	DL_DELETE(client->server->clients, client);
	DL_APPEND(client->server->clients, client);
}

static void on_request(struct evhttp_request *request, void *data)
{
	struct server *server = data;
	struct client *client;

	DL_SEARCH_SCALAR(server->clients, client, connection, evhttp_request_get_connection(request));
	if (client) {
		client->is_busy = true;
		evhttp_request_set_on_complete_cb(request, on_answered, client);
	}
	server->options.handle(request, server->options.data);
}

static struct addrinfo *resolve(const char *address, struct problem *problem)
{
	const char *colon = strrchr(address, ':');
	const char *port = colon ? colon + 1 : address;
	int length = colon ? (int)(colon - address) : 0;
	int bracket = length > 2 && *address == '[' && address[length - 1] == ']';
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *found = NULL;
	char host[NI_MAXHOST];

	snprintf(host, sizeof(host), "%.*s", length - 2 * bracket, address + bracket);
	if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX ||
	    (!bracket && strchr(host, ':'))) {
		problem_write(problem, "cannot listen at \"%.300s\"; give a port up to 65535, HOST:PORT or [IPV6]:PORT",
		              address);
		return NULL;
	}
	int error = getaddrinfo(!*host || strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, port, &hints, &found);

	if (error)
		problem_write(problem, "cannot listen at %.300s: %s; check the host's name", address,
		              gai_strerror(error));
	return error ? NULL : found;
}

static void name_address(struct server *server, int fd)
{
	struct sockaddr_storage own = {0};
	socklen_t size = sizeof(own);
	char port[8] = "";

	getsockname(fd, (struct sockaddr *)&own, &size);
	getnameinfo((struct sockaddr *)&own, size, server->host, sizeof(server->host), port, sizeof(port),
	            NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(server->url, sizeof(server->url), own.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s",
	         server->host, port);
}

/* With no descriptor left, the listener stays readable. The pause keeps the loop from spinning. */
static void on_accept_error(struct evconnlistener *listener, void *data)
{
	(void)listener;
	(void)data;
	nanosleep(&(struct timespec){0, ACCEPT_PAUSE}, NULL);
}

static struct evconnlistener *listen_at(struct event_base *loop, const char *address, struct problem *problem)
{
	struct addrinfo *found = resolve(address, problem);

	if (!found)
		return NULL;
	struct evconnlistener *listener = evconnlistener_new_bind(
		loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
		LIMIT_HTTP_CONNECTIONS, found->ai_addr, (int)found->ai_addrlen);

	if (!listener)
		problem_write(problem, "cannot listen at %.300s: %s; choose another %s", address, strerror(errno),
		              errno == EADDRNOTAVAIL ? "host, which must be this one" : "port, or 0 for any");
	freeaddrinfo(found);
	return listener;
}

struct server *server_new(struct event_base *loop, const struct server_options *options, struct problem *problem)
{
	struct evconnlistener *listener = listen_at(loop, options->address, problem);

	if (!listener)
		return NULL;
	struct server *server = loop_must(malloc(sizeof(*server)));

	*server = (struct server){*options, loop_must(evhttp_new(loop)),
	                          loop_must(evtimer_new(loop, on_adoption, server))};
	name_address(server, evconnlistener_get_fd(listener));
	/* Connections inherit it. The end of an answer would otherwise wait for an acknowledgement. */
	setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	evconnlistener_set_error_cb(listener, on_accept_error);
	evhttp_set_allowed_methods(server->http,
	                           EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | (options->body_most ? EVHTTP_REQ_POST : 0));
	evhttp_set_max_headers_size(server->http, LIMIT_HTTP_HEAD);
	evhttp_set_max_body_size(server->http, (ev_ssize_t)options->body_most);
	evhttp_set_timeout(server->http, LIMIT_HTTP_SILENCE / SECOND);
	evhttp_set_bevcb(server->http, on_accept, server);
	evhttp_set_gencb(server->http, on_request, server);
	loop_must(evhttp_bind_listener(server->http, listener));
	return server;
}

void server_free(struct server *server)
{
	on_adoption(-1, 0, server);
	evhttp_free(server->http);
	event_free(server->adoption);
	free(server);
}

const char *server_url(const struct server *server)
{
	return server->url;
}

bool server_is_loopback(const struct server *server)
{
	return text_starts_with(server->host, "127.") || strcmp(server->host, "::1") == 0;
}

void server_answer(struct evhttp_request *request, int status, const char *type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	/* evhttp would send the body all the same. */
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(evhttp_request_get_output_buffer(request), SIZE_MAX);
	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_send_reply(request, status, NULL, NULL);
}

void server_say(struct evhttp_request *request, int status, const char *text)
{
	evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
	server_answer(request, status, "text/plain; charset=utf-8");
}
