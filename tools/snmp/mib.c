#include "tools/snmp/mib.h"

#include <assert.h>
#include <string.h>

#include "protocol/base/containers.h"

static const struct mib_column status[] = {
	{"version", SYNTAX_TEXT}, {"connected", SYNTAX_TRUTH},  {"writable", SYNTAX_TRUTH},
	{"jvms", SYNTAX_GAUGE},   {"unattached", SYNTAX_GAUGE}, {"nodes_down", SYNTAX_GAUGE},
	{"gaps", SYNTAX_GAUGE},   {"readings", SYNTAX_WIDE},    {"sent", SYNTAX_WIDE},
	{"lost", SYNTAX_WIDE},
};

static const struct mib_column nodes[] = {
	{"token", SYNTAX_TEXT}, {"name", SYNTAX_TEXT},  {"host", SYNTAX_TEXT},
	{"up", SYNTAX_TRUTH},   {"jvms", SYNTAX_GAUGE}, {"error", SYNTAX_TEXT},
};

static const struct mib_column jvms[] = {
	{"token", SYNTAX_TEXT},
	{"name", SYNTAX_TEXT},
	{"node_name", SYNTAX_TEXT},
	{"pid", SYNTAX_GAUGE},
	{"attached", SYNTAX_TRUTH},
	{"stopped", SYNTAX_TRUTH},
	{"version", SYNTAX_TEXT},
	{"vm_name", SYNTAX_TEXT},
	{"vm_vendor", SYNTAX_TEXT},
	{"uptime", SYNTAX_SECONDS},
	{"cpu_time", SYNTAX_MILLISECONDS},
	{"rss", SYNTAX_WIDE},
	{"descriptors", SYNTAX_GAUGE},
	{"descriptors_max", SYNTAX_GAUGE},
};

static const struct mib_column usage[] = {
	{"heap_used", SYNTAX_WIDE},         {"heap_committed", SYNTAX_WIDE},
	{"heap_max", SYNTAX_WIDE},          {"nonheap_used", SYNTAX_WIDE},
	{"nonheap_committed", SYNTAX_WIDE}, {"pending_finalization", SYNTAX_GAUGE},
	{"threads_live", SYNTAX_GAUGE},     {"threads_peak", SYNTAX_GAUGE},
	{"threads_daemon", SYNTAX_GAUGE},   {"threads_started", SYNTAX_WIDE},
	{"classes_loaded", SYNTAX_GAUGE},   {"classes_total", SYNTAX_WIDE},
	{"classes_unloaded", SYNTAX_WIDE},  {"compile_time", SYNTAX_MILLISECONDS},
};

static const struct mib_column pools[] = {
	{"name", SYNTAX_TEXT}, {"heap", SYNTAX_TRUTH},     {"init", SYNTAX_WIDE},
	{"used", SYNTAX_WIDE}, {"committed", SYNTAX_WIDE}, {"max", SYNTAX_WIDE},
	{"peak", SYNTAX_WIDE}, {"collected", SYNTAX_WIDE}, {"threshold", SYNTAX_KIB, WRITE_THRESHOLD},
};

static const struct mib_column collectors[] = {
	{"name", SYNTAX_TEXT},
	{"collections", SYNTAX_WIDE},
	{"collection_time", SYNTAX_MILLISECONDS},
	{"pools", SYNTAX_TEXT},
};

static const char *const thread_states[] = {"NEW",           "RUNNABLE",   "BLOCKED", "WAITING",
                                            "TIMED_WAITING", "TERMINATED", NULL};

static const struct mib_column threads[] = {
	{"token", SYNTAX_TEXT},
	{"name", SYNTAX_TEXT},
	{"state", SYNTAX_ENUM, .labels = thread_states},
	{"daemon", SYNTAX_TRUTH},
	{"in_native", SYNTAX_TRUTH},
	{"suspended", SYNTAX_TRUTH},
	{"cpu_time", SYNTAX_MILLISECONDS},
	{"allocated", SYNTAX_WIDE},
	{"blocked_count", SYNTAX_WIDE},
	{"blocked_time", SYNTAX_MILLISECONDS},
	{"waited_count", SYNTAX_WIDE},
	{"waited_time", SYNTAX_MILLISECONDS},
	{"lock", SYNTAX_TEXT},
	{"lock_owner", SYNTAX_TEXT},
};

static const struct mib_column controls[] = {
	{"verbose_gc", SYNTAX_TRUTH, WRITE_SWITCH},
	{"verbose_class", SYNTAX_TRUTH, WRITE_SWITCH},
	{"contention", SYNTAX_TRUTH, WRITE_SWITCH},
	{"cpu_time", SYNTAX_TRUTH, WRITE_SWITCH},
	{"gc", SYNTAX_ENUM, WRITE_GC},
};

static const struct mib_column gaps[] = {{"kind", SYNTAX_ENUM}, {"reason", SYNTAX_TEXT}, {"age", SYNTAX_SECONDS}};

const struct mib_table mib_tables[TABLE_END] = {
	[TABLE_STATUS] = {"omisStatus", 1, status, COUNT_OF(status)},
	[TABLE_NODES] = {"omisNodeTable", 2, nodes, COUNT_OF(nodes)},
	[TABLE_JVMS] = {"omisJvmTable", 3, jvms, COUNT_OF(jvms)},
	[TABLE_USAGE] = {"omisUsageTable", 1, usage, COUNT_OF(usage)},
	[TABLE_POOLS] = {"omisPoolTable", 2, pools, COUNT_OF(pools)},
	[TABLE_COLLECTORS] = {"omisCollectorTable", 2, collectors, COUNT_OF(collectors)},
	[TABLE_THREADS] = {"omisThreadTable", 3, threads, COUNT_OF(threads)},
	[TABLE_CONTROLS] = {"omisControlTable", 1, controls, COUNT_OF(controls)},
	[TABLE_GAPS] = {"omisGapTable", 4, gaps, COUNT_OF(gaps)},
};

size_t mib_place(enum table_id table, const char *name)
{
	size_t place = 0;

	while (place < mib_tables[table].count && strcmp(mib_tables[table].columns[place].name, name) != 0)
		place++;
	assert(place < mib_tables[table].count);
	return place;
}
