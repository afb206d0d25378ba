/* A daemon's log, on standard error. Lines are made harmless, and a flood is damped. For journald they have a priority,
 * and no time. */
#ifndef PROTOCOL_DAEMON_LOG_H
#define PROTOCOL_DAEMON_LOG_H

#include "protocol/base/buffer.h"

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For what an operator must mend. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* However many lines there have been. */
void log_always(const struct buffer *message);

#endif
