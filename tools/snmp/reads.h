/* GET and GETNEXT. */
#ifndef TOOLS_SNMP_READS_H
#define TOOLS_SNMP_READS_H

#include "tools/snmp/netsnmp.h"

void reads_get(netsnmp_agent_request_info *info, netsnmp_request_info *requests);
void reads_get_next(netsnmp_request_info *requests);
void reads_close(void);

#endif
