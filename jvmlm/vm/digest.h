/* What the JVM has of a class's code, as a pool that can be read and as a hash. */
#ifndef JVMLM_VM_DIGEST_H
#define JVMLM_VM_DIGEST_H

#include "jvmlm/rewrite/constants.h"
#include "jvmlm/vm/vm.h"

/* The pool's arena is set, and then holds it. */
bool digest_read_pool(jclass class, struct constants *pool);
/* Null if the class is not linked. It is the same again once a probe has gone. */
struct value digest_class(jclass class, struct arena *arena);

#endif
