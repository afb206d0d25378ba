/* The methods that probed code calls, which it names by number. They are kept for the life of the JVM. */
#ifndef JVMLM_PROBES_CALLEES_H
#define JVMLM_PROBES_CALLEES_H

#include "protocol/data/value.h"

/* As in a class file. Past the limit, all have number 0. */
uint32_t callees_number(const char *class_name, const char *name);
/* "java.util.Map.get". It takes no lock. */
struct value callees_name(int64_t number);

#endif
