/* Values as people read them: with units, on one line, and harmless to a terminal. */
#ifndef PROTOCOL_DATA_FORMAT_H
#define PROTOCOL_DATA_FORMAT_H

#include "protocol/base/buffer.h"
#include "protocol/data/value.h"

void format_value(struct buffer *out, const struct value *value);

/* RFC 3339 in UTC, with 3, 6 or 9 decimals. */
void format_time(struct buffer *out, int64_t time, int decimals);

/* printf's %f, %e and %g, with a point in any locale: the agent shares its locale with the application. */
void format_real(struct buffer *out, double real, char verb, int precision);

#endif
