/* Profiles and recordings that pages have asked for. `omis profile` and `omis jfr` make the files, and the feed is
 * `jobs`. */
#ifndef TOOLS_WEB_JOBS_H
#define TOOLS_WEB_JOBS_H

#include "tools/web/streams.h"

/* Takes {kind, jvms, seconds}, and answers {id}. The kind is a profile's, or "dump" or "stop" for Flight Recorder. */
void jobs_start(struct web *web, struct evhttp_request *request, const json_t *body);
/* Takes {id}. A profile keeps what it has. */
void jobs_stop(struct web *web, struct evhttp_request *request, const json_t *body);
/* The path is ID/NAME. */
void jobs_serve_file(struct web *web, struct evhttp_request *request, const char *path);
streams_greeter jobs_greet;
/* After children_close. It removes the files. */
void jobs_close(struct web *web);

#endif
