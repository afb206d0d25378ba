/*
 * What was last read of the cluster. Nothing is read until a manager asks. Each JVM is asked apart from the others, so
 * that a slow one delays only its own rows.
 */
#ifndef TOOLS_SNMP_CACHE_H
#define TOOLS_SNMP_CACHE_H

#include "tools/snmp/entries.h"

/* In place of a JVM's number. */
#define CACHE_ALL_JVMS 0

void cache_open(const char *listing_request, int64_t interval);
/* Forgets everything. */
void cache_clear(void);
/* Sends the requests that have waited for their turn, and forgets all if the daemon is away. */
void cache_tend(void);

/* Reads what is older than the interval, and waits for that until the deadline at most. */
void cache_renew(enum table_id table, uint64_t number, int64_t deadline);
/* The same for a further step of a walk, which keeps the readings that it began with. */
void cache_continue(enum table_id table, int64_t deadline);
/* Its next use reads it again. */
void cache_expire(enum table_id table, uint64_t number);
/* Whether its rows are not those of an earlier reading, which stand in for a late one. */
bool cache_is_current(enum table_id table, uint64_t number);

/* Of any table but TABLE_STATUS. Valid until the next call of this module or of the link. */
const struct entries *cache_entries(enum table_id table);
/* How many requests have been sent for the JVMs' own rows. */
uint64_t cache_readings(void);

#endif
