/* What each path does. A GET only reads, and all else is a POST of JSON. */
#ifndef TOOLS_WEB_ROUTES_H
#define TOOLS_WEB_ROUTES_H

#include "tools/web/web.h"

/* One of the page's files, which the build has embedded. A NULL name ends the list. */
struct asset {
	const char *name;
	const unsigned char *bytes;
	size_t size;
};

extern const struct asset assets[];

/* For the server. Its data is the `struct web`. */
void routes_handle(struct evhttp_request *request, void *data);
void routes_answer(struct evhttp_request *request, const char *json);
/* Frees it. */
void routes_answer_json(struct evhttp_request *request, json_t *json);

#endif
