/* Who may use the console. */
#ifndef TOOLS_WEB_GUARD_H
#define TOOLS_WEB_GUARD_H

#include "tools/web/web.h"

/* Gives the path after the secret and its slash. Otherwise it answers the request, and gives NULL. */
const char *guard_admit(const struct web *web, struct evhttp_request *request);

#endif
