/* Whether a trap's target takes a class or a method, by names alone, so that it need not be loaded yet. */
#ifndef JVMLM_EVENTS_COVER_H
#define JVMLM_EVENTS_COVER_H

#include "jvmlm/vm/classes.h"
#include "lang/call/target.h"

bool cover_any_class(const struct targets *targets, const struct class_facts *class);
/* `token_name` is that of the method's token, unescaped. `java_name` is what methods() matches. */
bool cover_method(const struct target *target, const struct class_facts *class, const char *token_name,
                  const char *java_name, struct arena *arena);
/* False if no method of this class can match the glob. */
bool cover_may_match(const char *class_name, const char *glob);

#endif
