/* The rule_* services. */
#ifndef NDU_RULES_SERVICES_H
#define NDU_RULES_SERVICES_H

#include "lang/session/run.h"

/* The tier's `serve_root`. */
bool rules_serve(void *ndu, const struct root_call *root);

#endif
