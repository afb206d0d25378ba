/* The handlers of the services that the tool's own daemon answers. */
#ifndef LANG_SESSION_ROOT_SERVICES_H
#define LANG_SESSION_ROOT_SERVICES_H

#include "lang/session/run.h"

void root_services_run(const struct root_call *root);

#endif
