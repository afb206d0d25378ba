/* SET: all of a request is checked, then applied, and taken back if a part of it fails. */
#ifndef TOOLS_SNMP_WRITES_H
#define TOOLS_SNMP_WRITES_H

#include <stdbool.h>

#include "tools/snmp/netsnmp.h"

void writes_allow(void);
/* By --writable and by the daemon. */
bool writes_are_allowed(void);
/* Runs the phase that `info` names. */
void writes_set(netsnmp_agent_request_info *info, netsnmp_request_info *requests);

#endif
