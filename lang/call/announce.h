/* The Hello in which an NLM or an agent says what it is and which services it has. */
#ifndef LANG_CALL_ANNOUNCE_H
#define LANG_CALL_ANNOUNCE_H

#include "lang/catalogue/service.h"
#include "protocol/wire/wire.pb-c.h"

/* With no `offers`, all that are built in. False if the arena fails. */
bool announce(Wire__Hello *hello, Wire__Hello__Peer peer, bool (*offers)(const struct service *service),
              struct arena *arena);

#endif
