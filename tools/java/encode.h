/* Replies as bytes for Decoder.java, which is built with this, so the form has no version. */
#ifndef TOOLS_JAVA_ENCODE_H
#define TOOLS_JAVA_ENCODE_H

#include <omis.h>

#include "protocol/base/buffer.h"

void encode_reply(struct buffer *out, const struct omis_reply *reply);
/* A reply of one row that has only the status `dropped`, an error and a count. */
void encode_gap(struct buffer *out, const char *error, int64_t count);

#endif
