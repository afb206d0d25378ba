/* The thread behind jfr_event. It keeps a recording for each such trap, and lives only while there is one. */
#ifndef JVMLM_JFR_STREAM_H
#define JVMLM_JFR_STREAM_H

#include "jvmlm/work/invocation.h"

/* Workers only. Waits until the new trap's recording runs, or the call's time is up. */
enum status jfr_stream_subscribe(struct invocation *invocation);

#endif
