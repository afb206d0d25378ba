/* Hides what looks like a secret in options and command lines. */
#ifndef PROTOCOL_DATA_SECRET_H
#define PROTOCOL_DATA_SECRET_H

#include "protocol/data/value.h"

/*
 * Masks all that follows a name such as "db.password=" or "--token ", and the password of a URL. Only a
 * string can change; the result is in the arena.
 */
struct value secret_mask(struct value value, struct arena *arena);
/* The same through lists and records. A string is masked whole if its name, which may be NULL, sounds secret. */
struct value secret_mask_named(const char *name, struct value value, struct arena *arena);

#endif
