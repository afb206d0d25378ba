#include "tools/snmp/reads.h"

#include "protocol/base/clock.h"
#include "tools/snmp/cache.h"
#include "tools/snmp/cells.h"
#include "tools/snmp/collections.h"
#include "tools/snmp/link.h"
#include "tools/snmp/notify.h"
#include "tools/snmp/writes.h"

static struct entries status = {{.limit = BOUND_SCRATCH_MEMORY}};

static int64_t count_false(enum table_id table, const char *column)
{
	const struct entries *entries = cache_entries(table);
	int64_t count = 0;

	for (size_t i = 0; i < entries->count; i++)
		count += !entry_cell(entries->items[i], column)->number;
	return count;
}

static const struct entries *entries_of(enum table_id table)
{
	if (table != TABLE_STATUS)
		return cache_entries(table);
	entries_clear(&status);
	struct entry *entry = entries_add(&status, table, &(struct index){{0}, 1});

	entries_set_text(&status, entry, "version", omis_version());
	entry_set_number(entry, "connected", link_omis() != NULL);
	entry_set_number(entry, "writable", writes_are_allowed());
	if (link_omis()) {
		entry_set_number(entry, "jvms", (int64_t)cache_entries(TABLE_JVMS)->count);
		entry_set_number(entry, "unattached", count_false(TABLE_JVMS, "attached"));
		entry_set_number(entry, "nodes_down", count_false(TABLE_NODES, "up"));
	}
	entry_set_number(entry, "gaps", (int64_t)cache_entries(TABLE_GAPS)->count);
	entry_set_number(entry, "readings", (int64_t)cache_readings());
	entry_set_number(entry, "sent", (int64_t)notify_sent());
	entry_set_number(entry, "lost", (int64_t)notify_lost());
	return &status;
}

/* False if the cell is unknown. */
static bool put(netsnmp_variable_list *variable, const struct entry *entry, size_t at)
{
	const struct mib_column *column = &mib_tables[entry->table].columns[at];
	struct cell cell = entry->cells[at];
	uint64_t jvm;

	if (column->write == WRITE_GC && index_read_number(entry->index, &jvm))
		cell = (struct cell){true, collections_state(jvm)};
	if (cell.is_known)
		cells_put(variable, column->syntax, &cell);
	return cell.is_known;
}

static void renew(netsnmp_request_info *requests, int64_t deadline)
{
	struct place place;

	for (netsnmp_request_info *request = requests; request; request = request->next)
		if (cells_locate(request->requestvb, &place))
			cache_renew(place.jvm ? place.table : TABLE_JVMS, place.jvm, deadline);
}

void reads_get(netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
	int64_t deadline = clock_steady() + BOUND_WAIT;
	struct place place;

	/* All are asked before any is waited for, so that a stuck JVM takes no time from the others. */
	cache_renew(TABLE_JVMS, CACHE_ALL_JVMS, deadline - BOUND_WAIT / 2);
	if (requests->next)
		renew(requests, 0);
	renew(requests, deadline);
	for (netsnmp_request_info *request = requests; request; request = request->next) {
		if (!cells_locate(request->requestvb, &place)) {
			netsnmp_set_request_error(info, request, SNMP_NOSUCHOBJECT);
			continue;
		}
		const struct entry *entry = entries_find(entries_of(place.table), place.index, place.index_length);

		if (!entry || !put(request->requestvb, entry, place.at))
			netsnmp_set_request_error(info, request, SNMP_NOSUCHINSTANCE);
	}
}

/* `name` has the column's OID, and room for an index. */
static bool next_in_column(netsnmp_request_info *request, const struct entries *entries, oid *name, size_t at)
{
	netsnmp_variable_list *variable = request->requestvb;
	int order = snmp_oidtree_compare(variable->name, variable->name_length, name, MIB_AT_INDEX);
	size_t row = order > 0 ? entries->count : 0;

	if (order == 0 && variable->name_length > MIB_AT_INDEX) {
		const oid *index = variable->name + MIB_AT_INDEX;
		size_t length = variable->name_length - MIB_AT_INDEX;

		row = entries_seek(entries, index, length) +
		      (!request->inclusive && entries_find(entries, index, length));
	}
	while (row < entries->count && !put(variable, entries->items[row], at))
		row++;
	if (row == entries->count)
		return false;
	const struct entry *entry = entries->items[row];

	memcpy(name + MIB_AT_INDEX, entry->index, entry->index_length * sizeof(oid));
	snmp_set_var_objid(variable, name, MIB_AT_INDEX + entry->index_length);
	return true;
}

static bool next_in_table(netsnmp_request_info *request, enum table_id table, int64_t deadline)
{
	const netsnmp_variable_list *variable = request->requestvb;
	oid name[MAX_OID_LEN] = {MIB_OBJECTS, table, 1};
	struct place place;

	if (snmp_oidtree_compare(variable->name, variable->name_length, name, MIB_AT_COLUMN) > 0)
		return false;
	/* A walk goes on from a row that it was given. */
	if (cells_locate(variable, &place) && place.table == table &&
	    entries_find(entries_of(table), place.index, place.index_length))
		cache_continue(table, deadline);
	else
		cache_renew(table, CACHE_ALL_JVMS, deadline);
	const struct entries *entries = entries_of(table);

	for (size_t at = 0; at < mib_tables[table].count; at++) {
		name[MIB_AT_COLUMN] = mib_tables[table].first + at;
		if (next_in_column(request, entries, name, at))
			return true;
	}
	return false;
}

/* A variable that is left as it is goes on to whoever serves the next subtree. */
void reads_get_next(netsnmp_request_info *requests)
{
	int64_t deadline = clock_steady() + BOUND_WAIT;

	for (netsnmp_request_info *request = requests; request; request = request->next)
		for (enum table_id table = TABLE_STATUS; table < TABLE_END && !next_in_table(request, table, deadline);)
			table++;
}

void reads_close(void)
{
	entries_clear(&status);
}
