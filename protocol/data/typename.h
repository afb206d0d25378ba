/* The names of Java's types. */
#ifndef PROTOCOL_DATA_TYPENAME_H
#define PROTOCOL_DATA_TYPENAME_H

#include "protocol/base/arena.h"

#define TYPENAME_LAMBDA "$$Lambda"

/* "byte[]" for "[B". Any other name stays as it is. */
const char *typename_for_people(struct arena *arena, const char *name);
/* "int" for "I", and "java.lang.String" for "Ljava/lang/String;". */
const char *typename_of_descriptor(struct arena *arena, const char *descriptor);
/* How much of a class's name is the same in every JVM: lambdas and hidden classes end in numbers and addresses. */
size_t typename_portable_length(const char *name);
/* Whether a class, named with dots or with slashes, is in one of the JDK's packages. */
bool typename_is_of_jdk(const char *name);

#endif
