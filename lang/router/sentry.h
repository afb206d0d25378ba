/* Behind deadlock_has_formed, at the root: surveys when an agent has a suspicion, and reports each cycle once. */
#ifndef LANG_ROUTER_SENTRY_H
#define LANG_ROUTER_SENTRY_H

#include "lang/router/router.h"

/* `fields` is a record. It may free the sentry. */
typedef void sentry_alarm(void *data, uint64_t node, struct value fields);

/* It borrows the call. NULL if memory is out. */
struct sentry *sentry_new(struct router *router, const struct call *call, sentry_alarm *alarm, void *data);
void sentry_alert(struct sentry *sentry);
void sentry_free(struct sentry *sentry);

#endif
