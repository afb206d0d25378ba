/* The extensions that the NLM's config names. */
#ifndef NLM_EXTENSIONS_EXTENSIONS_H
#define NLM_EXTENSIONS_EXTENSIONS_H

#include "lang/extension/omis_extension.h"
#include "nlm/nlm.h"

/* One that is refused gets a line in the log. */
void extensions_open(struct nlm *nlm);
void extensions_close(struct nlm *nlm);

/* False if the arena fails. */
bool extensions_announce(const struct nlm *nlm, Wire__Hello *hello, struct arena *arena);
/* The tier's `equip`: an agent is sent a library when it first needs it. */
bool extensions_equip(void *data, struct child *child, const struct service *service, struct problem *problem);
const struct omis_ext_service *extensions_handlers(const struct nlm *nlm, const struct service *service);

#endif
