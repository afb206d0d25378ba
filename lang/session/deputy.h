/* Runs a rule's actions in an NLM while the NDU is away, if they are all on the event's own JVM. */
#ifndef LANG_SESSION_DEPUTY_H
#define LANG_SESSION_DEPUTY_H

#include "lang/session/submission.h"

struct deputy;

/* At the NDU: the Standing message of a rule's request. */
bool deputy_pack(const struct submission *submission, const struct request *request, struct arena *arena,
                 ProtobufCBinaryData *packed);

/* NULL if the request's actions need the NDU, or this release cannot run them. The sink gets each finished event. */
struct deputy *deputy_new(struct router *router, const Wire__Call *trap, void (*sink)(void *data, Wire__Event *event),
                          void *data);
/* Takes an event that has fields. */
void deputy_run(struct deputy *deputy, const Wire__Event *event);
bool deputy_is_busy(const struct deputy *deputy);
void deputy_free(struct deputy *deputy);

#endif
