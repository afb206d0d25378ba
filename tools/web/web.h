/* omis web. Pages listen to named feeds, which all of them share, and post what they want done. */
#ifndef TOOLS_WEB_WEB_H
#define TOOLS_WEB_WEB_H

#include <jansson.h>

#include "protocol/data/status.h"
#include "protocol/limits.h"
#include "tools/cli/cli.h"
#include "tools/http/loop.h"
#include "tools/http/server.h"
#include "tools/http/session.h"

enum {
	WEB_SECRET_LENGTH = 32,
	HTTP_FORBIDDEN = 403,
	HTTP_BUSY = 429,
};

struct web {
	struct cli *cli;
	struct event_base *loop;
	struct server *server;
	char secret[WEB_SECRET_LENGTH + 1];
	const char *address; /* of the daemon */
	enum role role;      /* for what is posted */
	int64_t interval, timeout;
	/* For all feeds. It always has the observe role, so no GET can attach a JVM, or change one. */
	struct session *reader;

	struct stream *streams;
	struct history *history;
	struct poll *polls;
	struct run *runs;
	struct job *jobs;
	struct child *children;
	struct event *reaper;
	unsigned last_id;
};

/* With the command line's credentials, and not yet connected. */
struct omis *web_new_handle(const struct web *web, enum role role);

#endif
