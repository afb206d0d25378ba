/* The limits of omis snmp. docs/snmp.md lists those that users can meet. */
#ifndef TOOLS_SNMP_BOUNDS_H
#define TOOLS_SNMP_BOUNDS_H

#include "protocol/limits.h"

/* How long a reading serves, unless --interval says otherwise. */
#define BOUND_INTERVAL (5 * SECOND)
/* snmpd gives a subagent one second, and so do most managers. */
#define BOUND_WAIT (600 * MILLISECOND)
/* A walk keeps its readings while its steps are this close, and for this long in all. */
#define BOUND_WALK_STEP (2 * SECOND)
#define BOUND_WALK (60 * SECOND)
/* Older rows do not stand in for a late reading. It is above the usual five minutes between polls. */
#define BOUND_KEPT (600 * SECOND)
/* Between tries to reach the daemon. */
#define BOUND_REDIAL SECOND

/* Of one JVM's rows in one table, of the list of JVMs, and of all readings together. */
#define BOUND_READING_MEMORY (32 * MIB)
#define BOUND_LISTING_MEMORY (256 * MIB)
#define BOUND_CACHE_MEMORY (1024 * MIB)
/* Of a request's text, a SET or a notification. */
#define BOUND_SCRATCH_MEMORY MIB

enum {
	BOUND_PING_SECONDS = 1,     /* between pings of snmpd, and tries to reach it */
	BOUND_TEXT = 255,           /* OmisText */
	BOUND_KEY = 64,             /* OmisKey, since an OID has 128 parts at most */
	BOUND_ROWS = 20000,         /* of one JVM in one table */
	BOUND_READINGS = 512,       /* under way at once: half of the scripts that a tool may have */
	BOUND_WRITES = 64,          /* in one SET */
	BOUND_COLLECTIONS = 256,    /* that wait for their turn */
	BOUND_NOTIFICATIONS = 1024, /* that wait for snmpd */
};

#endif
