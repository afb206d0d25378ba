#include "tools/web/guard.h"

#include <arpa/inet.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/text.h"

#define POLICY                                                                                                         \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src "      \
	"'self'; "                                                                                                     \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "            \
	"trusted-types default"

static bool is_named(const char *host, const char *given)
{
	return given && strncasecmp(given, host, strlen(host)) == 0 &&
	       (!given[strlen(host)] || given[strlen(host)] == ':');
}

/* A foreign name that leads here is how a web site gets a browser to take this for its own origin. An address cannot be
 * that. */
static bool is_own_host(const struct web *web, const char *header)
{
	struct in6_addr address;
	char own[HOST_NAME_MAX + 1] = "";
	char host[NI_MAXHOST];
	bool is_v6 = *header == '[';

	snprintf(host, sizeof(host), "%.*s", (int)strcspn(header + is_v6, is_v6 ? "]" : ":"), header + is_v6);
	gethostname(own, sizeof(own) - 1);
	return *host && (inet_pton(is_v6 ? AF_INET6 : AF_INET, host, &address) == 1 || is_named(host, "localhost") ||
	                 is_named(host, own) || is_named(host, web->cli->flags[FLAG_LISTEN]) ||
	                 is_named(host, web->cli->flags[FLAG_NAME]));
}

static bool is_own_origin(const char *origin, const char *host)
{
	const char *rest = text_after(origin, text_starts_with(origin, "https") ? "https://" : "http://");

	return rest && strcasecmp(rest, host) == 0;
}

/* It takes as long wherever they differ. */
static bool has_secret(const struct web *web, const char *path)
{
	unsigned difference = 0;

	if (!path || strlen(path) < WEB_SECRET_LENGTH + 1)
		return false;
	for (size_t i = 0; i < WEB_SECRET_LENGTH; i++)
		difference |= (unsigned char)(path[i + 1] ^ web->secret[i]);
	return !difference;
}

const char *guard_admit(const struct web *web, struct evhttp_request *request)
{
	const struct evkeyvalq *given = evhttp_request_get_input_headers(request);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	const char *host = evhttp_find_header(given, "Host");
	const char *origin = evhttp_find_header(given, "Origin");

	evhttp_add_header(headers, "Content-Security-Policy", POLICY);
	evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
	evhttp_add_header(headers, "Cross-Origin-Resource-Policy", "same-origin");
	if (!host || !is_own_host(web, host))
		server_say(request, HTTP_FORBIDDEN,
		           "omis web does not go by that host name; use its address, or give it --name");
	else if (origin && !is_own_origin(origin, host))
		server_say(request, HTTP_FORBIDDEN, "omis web takes no request from another site's page");
	else if (!has_secret(web, path))
		server_say(request, HTTP_FORBIDDEN,
		           "the secret is missing, or is of an earlier run; use the whole URL that omis web printed");
	else if (path[WEB_SECRET_LENGTH + 1] != '/')
		server_say(request, HTTP_NOTFOUND, "the URL lacks the / after its secret");
	else
		return path + WEB_SECRET_LENGTH + 2;
	return NULL;
}
