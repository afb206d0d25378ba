/*
 * Before JDK 20, the bytes that the JVM gives for a retransformation lack the names of parameters, which reflection
 * would then lose for good. Frameworks bind by them.
 */
#ifndef JVMLM_PROBES_PARAMETERS_H
#define JVMLM_PROBES_PARAMETERS_H

#include "jvmlm/rewrite/bytes.h"
#include "jvmlm/vm/vm.h"

/* The class must be linked. `out` stays empty if nothing is missing, or if /proc does not let it be read. */
void parameters_mend(jclass class, struct cursor bytes, struct buffer *out);

#endif
