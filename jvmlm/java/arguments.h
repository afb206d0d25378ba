/* A request's values as Java values, checked against the type that is to take them. JNI checks nothing itself. */
#ifndef JVMLM_JAVA_ARGUMENTS_H
#define JVMLM_JAVA_ARGUMENTS_H

#include "jvmlm/java/java.h"

/* `type` is a class as reflection gives it, perhaps a primitive one. With `boxed`, a primitive comes in its box. */
bool arguments_convert(struct java *java, uint64_t jvm, const struct value *value, jclass type, bool boxed, jvalue *out,
                       struct problem *problem);
/* The class that JMX names so: "int", "java.lang.String", "[J". Object for one that is not the JDK's. */
jclass arguments_type_named(struct java *java, const char *name);

#endif
