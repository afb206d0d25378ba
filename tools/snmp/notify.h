/* The notifications: traps in the JVMs, and a queue for the times when snmpd is away. */
#ifndef TOOLS_SNMP_NOTIFY_H
#define TOOLS_SNMP_NOTIFY_H

#include "tools/cli/cli.h"

/* `threshold` may be NULL. */
const char *notify_script(struct arena *arena, const char *targets, const char *threshold);
/* Sets the traps. They end with the connection. */
void notify_watch(const char *script);
/* Whether the daemon has yet to answer that. */
bool notify_is_starting(void);
/* Hands what waits to snmpd, which must be there. */
void notify_flush(void);
void notify_close(void);

uint64_t notify_sent(void);
/* A break in the events counts as one, since nobody knows. */
uint64_t notify_lost(void);

#endif
