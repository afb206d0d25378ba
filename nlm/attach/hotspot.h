/* HotSpot's attach mechanism, used in the one order that cannot hurt the JVM. */
#ifndef NLM_ATTACH_HOTSPOT_H
#define NLM_ATTACH_HOTSPOT_H

#include "nlm/nlm.h"

/* What can be refused from the JVM's options and memory map alone. */
enum status hotspot_check(const struct jvm *jvm, struct problem *problem);

/* For a child process only: it blocks for up to LIMIT_ATTACH_TIME, and becomes the JVM's user. Follow it with
 * parcel_remove. */
enum status hotspot_attach(struct jvm *jvm, struct problem *problem);

#endif
