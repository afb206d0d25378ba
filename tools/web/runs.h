/* Scripts that pages have posted. Each is a tool of its own, so its aggregations and holds are its own, and end with
 * it. */
#ifndef TOOLS_WEB_RUNS_H
#define TOOLS_WEB_RUNS_H

#include "tools/web/streams.h"

/* Both take {script}. The first answers {id}, whose feed is `run/ID`, and the second answers with the rows. */
void runs_start(struct web *web, struct evhttp_request *request, const json_t *body);
void runs_ask(struct web *web, struct evhttp_request *request, const json_t *body);
/* Takes {id}. */
void runs_stop(struct web *web, struct evhttp_request *request, const json_t *body);
streams_greeter runs_greet;
void runs_close(struct web *web);

#endif
