/* The names of Java's types. */
#ifndef PROTOCOL_DATA_TYPENAME_H
#define PROTOCOL_DATA_TYPENAME_H

#include "protocol/base/arena.h"

/* "byte[]" for "[B". Any other name stays as it is. */
const char *typename_for_people(struct arena *arena, const char *name);

#endif
