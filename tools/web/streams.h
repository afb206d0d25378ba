/* Server-sent events. Each open page has one stream, with the feeds that it shows. */
#ifndef TOOLS_WEB_STREAMS_H
#define TOOLS_WEB_STREAMS_H

#include "tools/web/web.h"

/* Sends a newcomer the feed's present state. False if there is no such feed. */
typedef bool streams_greeter(struct web *web, struct stream *stream, const char *feed);

/* Answers the request, whose query has `feed=NAME` for each. */
void streams_open(struct web *web, struct evhttp_request *request, streams_greeter *greet);
void streams_close(struct web *web);
/* Forgets pages that have gone. Not from a greeter. */
void streams_sweep(struct web *web);

bool streams_want(const struct web *web, const char *feed);
/* `json` is one value on one line. Without a stream, it goes to all that want the feed. */
void streams_send(struct web *web, struct stream *only, const char *feed, const char *json);
/* The same, and frees it. */
void streams_send_json(struct web *web, struct stream *only, const char *feed, json_t *json);

#endif
