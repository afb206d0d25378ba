/* The AgentX session with snmpd. net-snmp dials again when it breaks. */
#ifndef TOOLS_SNMP_MASTER_H
#define TOOLS_SNMP_MASTER_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* NULL is net-snmp's default. Gives the address, or exits with the reason. */
const char *master_open(const char *address);
void master_close(void);
bool master_is_up(void);

/* Waits for snmpd or for one of the others, up to the timeout (-1: none), and then answers snmpd. */
void master_serve(struct pollfd *others, size_t count, int timeout_ms);

#endif
