/* The MBean server, and the open data that its beans give. For errands, during a visit. */
#ifndef JVMLM_JAVA_MBEANS_H
#define JVMLM_JAVA_MBEANS_H

#include "jvmlm/heap/snapshot.h"
#include "jvmlm/java/java.h"

#define JMX "javax/management/"
#define JMX_NAME "L" JMX "ObjectName;"

/* NULL, with the reason, if making one could harm the application. `is_private` says that it has only the platform's
 * beans. */
jobject mbeans_server(struct java *java, bool *is_private, struct problem *reason);
/* What is not open data is a snapshot. */
struct value mbeans_read(struct java *java, struct snapshot *snapshot, jobject object);

#endif
