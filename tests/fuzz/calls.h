/* The way of a script after its check, and of a call after its link, with no daemon and no JVM. */
#ifndef TESTS_FUZZ_CALLS_H
#define TESTS_FUZZ_CALLS_H

#include "lang/syntax/tree.h"
#include "protocol/wire/wire.pb-c.h"

/* Parses and checks, with the names that the catalogue's examples use, and `first` as $1. Free script->arena. */
bool calls_understand(ProtobufCBinaryData text, ProtobufCBinaryData first, struct script *script,
                      struct diagnostic *diagnostic);
/* Gives each action and event whose arguments can be evaluated, as the root would send it. */
void calls_each(const struct script *script, void (*take)(Wire__Call *call, void *data), void *data);
/* As an agent would, and fires its trap once. False if it is refused. */
bool calls_take(const Wire__Call *message);

#endif
