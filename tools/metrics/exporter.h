/* Runs scrapes on an event loop, each within its time, and shares one among all who can use it. */
#ifndef TOOLS_METRICS_EXPORTER_H
#define TOOLS_METRICS_EXPORTER_H

#include <event2/buffer.h>
#include <event2/event.h>

#include "tools/cli/cli.h"

struct exporter;

/* The page is lent, and NULL if the exporter closes first. `status` is what a command would exit with. */
typedef void exporter_callback(struct evbuffer *page, enum exit_status status, void *data);

/* A page is given again for `interval`. Failures go to standard error, whenever they differ from the last. */
struct exporter *exporter_new(struct event_base *loop, struct cli *cli, const char *request, int64_t interval);
void exporter_free(struct exporter *exporter);

/* Calls back within the timeout, perhaps at once. False if too many scrapes are under way. */
bool exporter_ask(struct exporter *exporter, int64_t timeout, exporter_callback *callback, void *data);

#endif
