#include "tools/forward/receiver.h"

#include <ctype.h>
#include <errno.h>
#include <event2/http.h>
#include <string.h>
#include <sys/queue.h>

#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

#define SPACE " \t\r\n"

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(SPACE, end[-1]))
		*--end = '\0';
	return text + strspn(text, SPACE);
}

/* The text itself, or what is in @FILE. */
static char *read_setting(struct cli *cli, const char *text)
{
	struct buffer file = {0};

	if (*text != '@')
		buffer_add_string(&file, text);
	else if (!file_read(text + 1, &file, LIMIT_POST_SETTING))
		cli_exit(EXIT_USAGE, "cannot read %s: %s; after @ comes a file of up to %zu KiB", text + 1,
		         strerror(errno), LIMIT_POST_SETTING / KIB);
	char *kept = arena_copy(&cli->arena, buffer_string(&file), file.length);

	buffer_free(&file);
	if (!kept)
		cli_exit(EXIT_SOME_FAILED, "out of memory");
	return kept;
}

static bool read_url(struct receiver *receiver, struct arena *arena, const struct evhttp_uri *uri)
{
	const char *scheme = evhttp_uri_get_scheme(uri);
	const char *host = evhttp_uri_get_host(uri);
	const char *path = evhttp_uri_get_path(uri);
	const char *query = evhttp_uri_get_query(uri);
	int port = evhttp_uri_get_port(uri);
	bool is_tls = scheme && strcasecmp(scheme, "https") == 0;

	if (!scheme || !host || !*host || !port || (!is_tls && strcasecmp(scheme, "http") != 0))
		return false;
	receiver->authority = port < 0 ? arena_string(arena, host) : arena_printf(arena, "%s:%d", host, port);
	receiver->origin = arena_printf(arena, "%s://%s", is_tls ? "https" : "http", receiver->authority);
	receiver->host =
		*host == '[' ? arena_printf(arena, "%.*s", (int)strlen(host) - 2, host + 1) : arena_string(arena, host);
	receiver->port = port > 0 ? port : is_tls ? 443 : 80;
	receiver->target =
		arena_printf(arena, "%s%s%s", path && *path ? path : "/", query ? "?" : "", query ? query : "");
	return true;
}

static bool is_header(const char *name, const char *value)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return false;
	for (const char *at = value; *at; at++)
		if (iscntrl((unsigned char)*at) && *at != '\t')
			return false;
	return *name;
}

static void add_header(struct receiver *receiver, char *line, const char *place)
{
	static const char *const own[] = {"Content-Length", "Transfer-Encoding", "Connection", "Expect",
	                                  "Idempotency-Key"};
	const char *name = strsep(&line, ":");

	if (!line || !is_header(name, line) || evhttp_add_header(&receiver->headers, name, trim(line)) != 0)
		cli_exit(EXIT_USAGE, "%s is no header; write NAME: VALUE, with no control character", place);
	for (size_t i = 0; i < COUNT_OF(own); i++)
		if (strcasecmp(name, own[i]) == 0)
			cli_exit(EXIT_USAGE, "omis decides on %s itself; leave that header out", own[i]);
}

static void read_headers(struct receiver *receiver, struct cli *cli)
{
	const char *flag = cli->flags[FLAG_HEADER];
	char *flags = flag ? arena_copy(&cli->arena, flag, strlen(flag)) : NULL;

	for (const char *each; (each = strsep(&flags, "\n"));) {
		char *lines = read_setting(cli, each);
		char *line;

		for (int number = 1; (line = strsep(&lines, "\n")); number++)
			if (*each != '@' || *trim(line))
				add_header(receiver, trim(line),
				           *each == '@' ? arena_printf(&cli->arena, "line %d of %s", number, each + 1)
				                        : "the value of --header");
		if (strncasecmp(each, "Authorization:", strlen("Authorization:")) == 0)
			cli_note("every user of this machine can see a command line; put that header in a file, and "
			         "give --header @FILE");
	}
}

static void open_tls(struct receiver *receiver, const char *authorities)
{
	receiver->tls = SSL_CTX_new(TLS_client_method());
	if (!receiver->tls)
		cli_exit(EXIT_SOME_FAILED, "cannot set up TLS; check OpenSSL's configuration");
	SSL_CTX_set_min_proto_version(receiver->tls, TLS1_2_VERSION);
	SSL_CTX_set_options(receiver->tls, SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_verify(receiver->tls, SSL_VERIFY_PEER, NULL);
	if (!authorities)
		SSL_CTX_set_default_verify_paths(receiver->tls);
	else if (!SSL_CTX_load_verify_file(receiver->tls, authorities))
		cli_exit(EXIT_USAGE, "cannot read a certificate from %s; --ca takes a PEM file", authorities);
}

void receiver_open(struct receiver *receiver, struct cli *cli, const char *url)
{
	struct evhttp_uri *uri = evhttp_uri_parse(trim(read_setting(cli, url)));

	*receiver = (struct receiver){0};
	TAILQ_INIT(&receiver->headers);
	if (!uri || !read_url(receiver, &cli->arena, uri))
		cli_exit(EXIT_USAGE, "%s is no URL such as https://HOST/PATH; give one first, or @FILE that has one",
		         *url == '@' ? arena_printf(&cli->arena, "what is in %s", url + 1) : "the first argument");
	if (evhttp_uri_get_userinfo(uri))
		cli_exit(
			EXIT_USAGE,
			"the URL has a user's name; put `Authorization: Basic ...` in a file, and give --header @FILE");
	evhttp_uri_free(uri);
	read_headers(receiver, cli);
	if (text_starts_with(receiver->origin, "https:"))
		open_tls(receiver, cli->flags[FLAG_CA]);
	else if (cli->flags[FLAG_CA])
		cli_exit(EXIT_USAGE, "--ca goes with an https URL");
}

void receiver_close(struct receiver *receiver)
{
	evhttp_clear_headers(&receiver->headers);
	SSL_CTX_free(receiver->tls);
}
