/* The events that repeat a JVM's properties, environment and command lines. */
#ifndef JVMLM_JFR_SECRETS_H
#define JVMLM_JFR_SECRETS_H

#include "protocol/base/problem.h"
#include "protocol/jfr/jfr.h"

bool secrets_are_in(const struct jfr_type *type);
/* Of such an event, with all its fields. */
struct value secrets_mask_fields(struct value fields, struct arena *arena);
/* Overwrites them with stars, so that the file keeps its layout. */
bool secrets_mask_file(int fd, struct problem *problem);

#endif
