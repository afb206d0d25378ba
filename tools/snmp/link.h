/* The connection to the omis daemon, which comes back by itself and never holds up an answer to snmpd. */
#ifndef TOOLS_SNMP_LINK_H
#define TOOLS_SNMP_LINK_H

#include "tools/cli/cli.h"

/* Exits on failure. */
void link_open(struct cli *cli);
void link_close(void);

/* NULL while the daemon is away. */
struct omis *link_omis(void);
/* Why it is away. */
const char *link_error(void);
bool link_may_control(void);

/* Runs the callbacks that are due, waiting up to the deadline for some. */
void link_dispatch(int64_t deadline);
/* Dials when that is due. True once for each time that the daemon is back. */
bool link_tend(void);

/* These two fail at once while the daemon is away. A failure of the first gives 0. */
uint64_t link_send(const char *script, omis_callback *callback, void *data);
/* Within BOUND_WAIT, after which a call that has not begun is withdrawn. NULL on failure. */
struct omis_reply *link_ask_briefly(const char *script);

#endif
