/* Reports the progress of a long call, from a thread that no pause of the JVM stops. Each report renews the deadline.
 */
#ifndef JVMLM_WORK_TICKER_H
#define JVMLM_WORK_TICKER_H

#include "jvmlm/work/invocation.h"

/* Bytes done so far. It may not enter the JVM. */
typedef uint64_t ticker_measure(const char *subject);

/* `measure` may be NULL. The subject is borrowed until ticker_stop. NULL if no thread can be made. */
struct ticker *ticker_start(const struct invocation *invocation, ticker_measure *measure, const char *subject,
                            uint64_t total);
void ticker_stop(struct ticker *ticker);

#endif
