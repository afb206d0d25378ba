#include "tools/web/streams.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <poll.h>

#include "protocol/base/containers.h"
#include "tools/web/encode.h"

struct stream {
	struct stream *prev, *next;
	struct evhttp_request *request; /* evhttp leaves it to us, with no connection, once that has failed */
	struct evkeyvalq feeds;
	bool is_behind;
};

static struct bufferevent *socket_of(const struct stream *stream)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(stream->request);

	return connection ? evhttp_connection_get_bufferevent(connection) : NULL;
}

/* evhttp would notice only at the second write. */
static bool is_alive(const struct stream *stream)
{
	struct bufferevent *socket = socket_of(stream);

	return socket && !stream->is_behind && poll(&(struct pollfd){bufferevent_getfd(socket), POLLRDHUP}, 1, 0) == 0;
}

static bool wants(const struct stream *stream, const char *feed)
{
	for (const struct evkeyval *each = stream->feeds.tqh_first; each; each = each->next.tqe_next)
		if (strcmp(each->value, feed) == 0)
			return true;
	return false;
}

bool streams_want(const struct web *web, const char *feed)
{
	for (const struct stream *stream = web->streams; stream; stream = stream->next)
		if (wants(stream, feed) && is_alive(stream))
			return true;
	return false;
}

static void write_text(struct stream *stream, const char *text, size_t length)
{
	struct bufferevent *socket = socket_of(stream);

	stream->is_behind |= socket && evbuffer_get_length(bufferevent_get_output(socket)) > LIMIT_WEB_BACKLOG;
	if (!socket || stream->is_behind)
		return;
	struct evbuffer *chunk = loop_must(evbuffer_new());

	evbuffer_add(chunk, text, length);
	evhttp_send_reply_chunk(stream->request, chunk);
	evbuffer_free(chunk);
}

void streams_send(struct web *web, struct stream *only, const char *feed, const char *json)
{
	struct buffer event = {0};

	buffer_add_string(&event, "data: [");
	encode_take(&event, encode_text(feed));
	buffer_printf(&event, ",%s]\n\n", json);
	for (struct stream *stream = web->streams; stream && !event.failed; stream = stream->next)
		if (only ? stream == only : wants(stream, feed))
			write_text(stream, event.data, event.length);
	buffer_free(&event);
}

void streams_send_json(struct web *web, struct stream *only, const char *feed, json_t *json)
{
	struct buffer text = {0};

	encode_take(&text, json);
	streams_send(web, only, feed, buffer_string(&text));
	buffer_free(&text);
}

static void destroy(struct web *web, struct stream *stream)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(stream->request);

	/* Each frees the request. */
	if (connection)
		evhttp_connection_free(connection);
	else
		evhttp_send_reply_end(stream->request);
	evhttp_clear_headers(&stream->feeds);
	DL_DELETE(web->streams, stream);
	free(stream);
}

void streams_sweep(struct web *web)
{
	static const char beat[] = "event: beat\ndata: 0\n\n";

	for (struct stream *stream = web->streams, *next; stream; stream = next) {
		next = stream->next;
		if (is_alive(stream))
			write_text(stream, beat, strlen(beat));
		else
			destroy(web, stream);
	}
}

void streams_close(struct web *web)
{
	while (web->streams)
		destroy(web, web->streams);
}

void streams_open(struct web *web, struct evhttp_request *request, streams_greeter *greet)
{
	static const char retry[] = "retry: 1000\n\n";
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct stream *stream;
	size_t count = 0;

	streams_sweep(web);
	DL_COUNT(web->streams, stream, count);
	if (count >= LIMIT_WEB_STREAMS) {
		server_say(request, HTTP_BUSY, "too many pages are open; close some");
		return;
	}
	stream = loop_must(calloc(1, sizeof(*stream)));
	stream->request = request;
	evhttp_parse_query_str(query ? query : "", &stream->feeds);
	evhttp_add_header(headers, "Content-Type", "text/event-stream");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	/* A page says nothing for as long as it listens. */
	evhttp_connection_set_timeout(evhttp_request_get_connection(request), (int)(LIMIT_DEADLINE / SECOND));
	evhttp_send_reply_start(request, HTTP_OK, NULL);
	DL_APPEND(web->streams, stream);
	write_text(stream, retry, strlen(retry));
	count = 0;
	for (struct evkeyval *each = stream->feeds.tqh_first; each; each = each->next.tqe_next) {
		if (++count <= LIMIT_WEB_STREAM_FEEDS && greet(web, stream, each->value))
			continue;
		streams_send(web, stream, each->value,
		             "{\"error\":\"omis web does not have this, or has no room for more\"}");
		*each->value = '\0';
	}
}
