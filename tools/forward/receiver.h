/* Where posts go. Its path and its headers may be secrets, so messages name only `origin`. */
#ifndef TOOLS_FORWARD_RECEIVER_H
#define TOOLS_FORWARD_RECEIVER_H

#include <event2/keyvalq_struct.h>
#include <openssl/ssl.h>

#include "tools/cli/cli.h"

struct receiver {
	const char *origin;    /* "https://host:port" */
	const char *authority; /* as the Host header has it */
	const char *host;      /* with no brackets */
	int port;
	const char *target; /* the path and the query */
	struct evkeyvalq headers;
	SSL_CTX *tls; /* NULL for http */
};

/* From the URL or @FILE, --header and --ca. Exits for bad usage. */
void receiver_open(struct receiver *receiver, struct cli *cli, const char *url);
void receiver_close(struct receiver *receiver);

#endif
