/* net-snmp's headers, in the order that they need. */
#ifndef TOOLS_SNMP_NETSNMP_H
#define TOOLS_SNMP_NETSNMP_H

/* It has a MIB of its own, and ours is a size. */
#pragma push_macro("MIB")
#undef MIB

#include <net-snmp/net-snmp-config.h>

#include <net-snmp/net-snmp-includes.h>

#include <net-snmp/agent/net-snmp-agent-includes.h>

#include <net-snmp/agent/agent_callbacks.h>

#undef MIB
#pragma pop_macro("MIB")

#endif
