#include "tools/forward/post.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <netdb.h>
#include <openssl/err.h>
#include <string.h>
#include <time.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"
#include "tools/http/loop.h"

struct attempt {
	struct post *post;
	struct event_base *loop;
	int status; /* 0 until an answer's head has come */
	bool is_late;
};

/* Seconds, or a date. */
static int64_t read_retry_after(const char *text)
{
	struct tm date = {0};
	int64_t seconds = !text                                                ? 0
	                  : strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &date) ? timegm(&date) - time(NULL)
	                                                                       : strtoll(text, NULL, 10);

	return seconds < 0 ? 0 : seconds > LIMIT_POST_RETRY_AFTER / SECOND ? LIMIT_POST_RETRY_AFTER : seconds * SECOND;
}

/* The status decides, whatever becomes of the body. That is never shown, since it may repeat the path. */
static int on_head(struct evhttp_request *request, void *data)
{
	struct attempt *attempt = data;

	if (evhttp_request_get_response_code(request) < HTTP_OK)
		return 0;
	attempt->status = evhttp_request_get_response_code(request);
	attempt->post->retry_after =
		read_retry_after(evhttp_find_header(evhttp_request_get_input_headers(request), "Retry-After"));
	return 0;
}

static void on_end(struct evhttp_request *request, void *data)
{
	(void)request;
	event_base_loopexit(((struct attempt *)data)->loop, NULL);
}

static void on_late(evutil_socket_t fd, short what, void *data)
{
	(void)fd;
	(void)what;
	((struct attempt *)data)->is_late = true;
	on_end(NULL, data);
}

static struct evhttp_request *make_request(struct attempt *attempt)
{
	const struct post *post = attempt->post;
	const char *const usual[][2] = {{"Host", post->receiver->authority},
	                                {"Content-Type", "application/json"},
	                                {"User-Agent", "omis"},
	                                {"Idempotency-Key", post->id},
	                                {"Connection", "close"}};
	struct evhttp_request *request = loop_must(evhttp_request_new(on_end, attempt));
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (!evhttp_find_header(&post->receiver->headers, usual[i][0]))
			evhttp_add_header(headers, usual[i][0], usual[i][1]);
	for (const struct evkeyval *header = post->receiver->headers.tqh_first; header; header = header->next.tqe_next)
		evhttp_add_header(headers, header->key, header->value);
	evbuffer_add(evhttp_request_get_output_buffer(request), post->body->data, post->body->length);
	evhttp_request_set_header_cb(request, on_head);
	return request;
}

/* OpenSSL checks the name only when asked to. An address is checked as one, and is no name to announce. */
static SSL *start_tls(const struct receiver *receiver)
{
	SSL *tls = loop_must(SSL_new(receiver->tls));

	if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), receiver->host))
		loop_must(SSL_set1_host(tls, receiver->host) && SSL_set_tlsext_host_name(tls, receiver->host) ? tls
		                                                                                              : NULL);
	ERR_clear_error();
	return tls;
}

static enum verdict judge_status(struct post *post, int status)
{
	bool may_pass =
		status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501 && status != 505);

	problem_write(&post->problem, "it answered %d%s", status,
	              may_pass                         ? ""
	              : status < 400                   ? "; omis follows no redirection, so give the final URL"
	              : status == 401 || status == 403 ? "; check the URL and --header"
	              : status == 413                  ? "; lower --batch"
	                                               : "; check the URL, and whether it takes this --format");
	return status < 300 ? POST_TAKEN : may_pass ? POST_LATER : POST_REFUSED;
}

static enum verdict judge_failure(struct post *post, struct bufferevent *stream, const SSL *tls, bool is_late)
{
	const char *reason = tls ? ERR_reason_error_string(bufferevent_get_openssl_error(stream)) : NULL;

	if (tls && SSL_get_verify_result(tls) != X509_V_OK) {
		problem_write(&post->problem, "its certificate is not trusted: %s; check the URL's host, or give --ca",
		              X509_verify_cert_error_string(SSL_get_verify_result(tls)));
		return POST_REFUSED;
	}
	if (is_late)
		problem_write(&post->problem, "it did not answer in time; check it, or raise --timeout");
	else if (reason)
		problem_write(&post->problem, "TLS failed: %s; check that it speaks https", reason);
	else
		problem_write(&post->problem,
		              "the connection failed, or gave no HTTP answer; check that it listens there");
	return POST_LATER;
}

static enum verdict post_to(struct post *post, const char *address, int64_t timeout)
{
	struct attempt attempt = {post, loop_must(event_base_new())};
	SSL *tls = post->receiver->tls ? start_tls(post->receiver) : NULL;
	int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
	struct bufferevent *stream = loop_must(
		tls ? bufferevent_openssl_socket_new(attempt.loop, -1, tls, BUFFEREVENT_SSL_CONNECTING, options)
		    : bufferevent_socket_new(attempt.loop, -1, options));
	struct evhttp_connection *connection = loop_must(evhttp_connection_base_bufferevent_new(
		attempt.loop, NULL, stream, address, (ev_uint16_t)post->receiver->port));
	struct event *timer = loop_must(evtimer_new(attempt.loop, on_late, &attempt));

	evhttp_connection_set_max_headers_size(connection, LIMIT_POST_ANSWER);
	evhttp_connection_set_max_body_size(connection, LIMIT_POST_ANSWER);
	evhttp_connection_set_timeout(connection, (int)(timeout / SECOND) + 1);
	loop_after(timer, timeout);
	if (evhttp_make_request(connection, make_request(&attempt), EVHTTP_REQ_POST, post->receiver->target) == 0)
		event_base_dispatch(attempt.loop);
	enum verdict verdict =
		attempt.status ? judge_status(post, attempt.status) : judge_failure(post, stream, tls, attempt.is_late);

	post->is_answered = attempt.status;
	event_free(timer);
	evhttp_connection_free(connection);
	/* A stream is freed only once its deferred callbacks have had their turn. */
	event_base_loop(attempt.loop, EVLOOP_NONBLOCK);
	event_base_free(attempt.loop);
	return verdict;
}

/* evhttp would try only a name's first address. Each try begins at the one that answered last, or after one that did
 * not. */
enum verdict post_try(struct post *post)
{
	int64_t deadline = clock_steady() + post->timeout;
	struct addrinfo *found;
	int error = getaddrinfo(post->receiver->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	enum verdict verdict = POST_LATER;
	size_t count = 0;

	post->retry_after = 0;
	post->is_answered = false;
	problem_write(&post->problem, "%s; check the host's name", gai_strerror(error ? error : EAI_AGAIN));
	if (error)
		return POST_LATER;
	for (const struct addrinfo *each = found; each; each = each->ai_next)
		count++;
	for (size_t i = 0; i < count && verdict == POST_LATER && !post->is_answered && clock_steady() < deadline; i++) {
		const struct addrinfo *each = found;
		char address[NI_MAXHOST] = "";

		for (size_t skipped = 0; skipped < post->turn % count; skipped++)
			each = each->ai_next;
		getnameinfo(each->ai_addr, each->ai_addrlen, address, sizeof(address), NULL, 0, NI_NUMERICHOST);
		verdict = post_to(post, address, deadline - clock_steady());
		post->turn += !post->is_answered;
	}
	freeaddrinfo(found);
	return verdict;
}
