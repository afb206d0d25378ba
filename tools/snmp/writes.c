#include "tools/snmp/writes.h"

#include <inttypes.h>

#include "protocol/base/clock.h"
#include "protocol/base/text.h"
#include "tools/snmp/cache.h"
#include "tools/snmp/cells.h"
#include "tools/snmp/collections.h"
#include "tools/snmp/link.h"
#include "tools/snmp/sources.h"

struct change {
	enum table_id table;
	const struct mib_column *column;
	uint64_t jvm;
	char pool[BOUND_TEXT + 1];
	int64_t before, after;
	enum omis_status outcome;
	bool is_chosen; /* for the next request */
};

/* snmpd runs one SET at a time, and names its variables in the same order in each phase. */
static struct change changes[BOUND_WRITES];
static size_t change_count;
static bool is_writable;

void writes_allow(void)
{
	is_writable = true;
}

bool writes_are_allowed(void)
{
	return is_writable && link_may_control();
}

/* SNMP carries only the code, so the reason goes to the log. */
static int refuse(int code, const char *reason)
{
	cli_note("refused a SET: %s", reason);
	return code;
}

static int check_value(const netsnmp_variable_list *variable, struct change *change)
{
	enum write write = change->column->write;

	if (variable->type != cells_type(change->column->syntax))
		return refuse(SNMP_ERR_WRONGTYPE, write == WRITE_THRESHOLD ? "a threshold is an Unsigned32, in KiB"
		                                                           : "a control is an INTEGER");
	long value = *variable->val.integer;

	if (write == WRITE_GC && value != GC_RUN)
		return refuse(SNMP_ERR_WRONGVALUE, "a collection is asked for with run(2)");
	if (write == WRITE_SWITCH && value != TV_TRUE && value != TV_FALSE)
		return refuse(SNMP_ERR_WRONGVALUE, "a switch is true(1) or false(2)");
	change->after = write == WRITE_THRESHOLD ? (int64_t)((uint32_t)value * KIB) : value == TV_TRUE;
	return SNMP_ERR_NOERROR;
}

static int check_row(const struct place *place, struct change *change, int64_t deadline)
{
	/* An undo must not bring back what the cache had before somebody else's change. */
	cache_expire(place->table, place->jvm);
	cache_renew(place->jvm ? place->table : TABLE_JVMS, place->jvm, deadline);
	const struct entry *jvm = place->jvm ? entries_find(cache_entries(TABLE_JVMS), place->index, 2) : NULL;

	if (!jvm)
		return refuse(SNMP_ERR_NOCREATION, "there is no such JVM; omisJvmTable lists them");
	if (!entry_cell(jvm, "attached")->number)
		return refuse(SNMP_ERR_INCONSISTENTNAME, "the JVM is not attached; `omis attach` does that");
	if (!cache_is_current(place->table, place->jvm))
		return refuse(SNMP_ERR_RESOURCEUNAVAILABLE, "the JVM does not answer in time; try again");
	const struct entry *entry = entries_find(cache_entries(place->table), place->index, place->index_length);

	if (!entry)
		return refuse(SNMP_ERR_NOCREATION, "there is no such row; walk the table for its indexes");
	if (change->column->write == WRITE_GC)
		return collections_room() > change_count
		               ? SNMP_ERR_NOERROR
		               : refuse(SNMP_ERR_RESOURCEUNAVAILABLE, "too many collections are waiting; try again");
	if (!entry->cells[place->at].is_known)
		return refuse(SNMP_ERR_INCONSISTENTVALUE, "the JVM cannot change that now; omisGapTable says why");
	change->before = entry->cells[place->at].number;
	if (change->column->write != WRITE_THRESHOLD)
		return SNMP_ERR_NOERROR;
	const struct cell *max = entry_cell(entry, "max");
	const struct cell *name = entry_cell(entry, "name");

	snprintf(change->pool, sizeof(change->pool), "%s", name->is_known ? name->text : "");
	return max->is_known && change->after > max->number
	               ? refuse(SNMP_ERR_INCONSISTENTVALUE, "the threshold is above omisPoolMax; it counts KiB")
	               : SNMP_ERR_NOERROR;
}

static int check(const netsnmp_variable_list *variable, int64_t deadline)
{
	struct place place;

	if (!cells_locate(variable, &place) || !place.column->write)
		return refuse(SNMP_ERR_NOTWRITABLE, "only omisPoolThreshold and omisControlTable can be set");
	if (!is_writable)
		return refuse(SNMP_ERR_NOTWRITABLE, "writes are off; start omis snmp with --writable");
	if (!link_omis())
		return refuse(SNMP_ERR_RESOURCEUNAVAILABLE, link_error());
	if (!link_may_control())
		return refuse(SNMP_ERR_NOACCESS, "it needs the control role, and omis snmp has only observe");
	if (change_count == BOUND_WRITES)
		return refuse(SNMP_ERR_RESOURCEUNAVAILABLE, "it has too many variables; send them in several");
	struct change change = {place.table, place.column, place.jvm, .outcome = OMIS_STATUS_FAILED};
	int code = check_value(variable, &change);

	if (!code && !(code = check_row(&place, &change, deadline)))
		changes[change_count++] = change;
	return code;
}

static void add_action(struct buffer *script, const struct change *change, int64_t value)
{
	struct arena arena = ARENA(BOUND_SCRATCH_MEMORY);
	const char *target = sources_target(&arena, change->jvm);

	if (change->column->write == WRITE_SWITCH) {
		buffer_printf(script, " jvm_set_monitoring(%s, \"%s\", %s)", target, change->column->name,
		              value ? "true" : "false");
	} else {
		buffer_printf(script, " jvm_set_threshold(%s, ", target);
		text_add_quoted(script, change->pool, strlen(change->pool));
		buffer_printf(script, ", %" PRId64 ")", value);
	}
	arena_free(&arena);
}

/* All in one request, so that they share the time that snmpd gives. With no answer, each may have happened. */
static void send_chosen(bool is_undo)
{
	struct change *sent[BOUND_WRITES];
	struct buffer script = {0};
	const struct omis_row *row;
	size_t count = 0;

	buffer_add_char(&script, ':');
	for (struct change *change = changes; change < changes + change_count; change++) {
		if (!change->is_chosen)
			continue;
		add_action(&script, change, is_undo ? change->before : change->after);
		change->outcome = OMIS_STATUS_TIMEOUT;
		sent[count++] = change;
	}
	struct omis_reply *reply = count ? link_ask_briefly(buffer_string(&script)) : NULL;

	if (count && !reply)
		cli_note("a SET failed: %s", link_error());
	for (size_t i = 0; reply && (row = omis_reply_row(reply, i)); i++) {
		if (omis_row_action(row) >= 1 && omis_row_action(row) <= count)
			sent[omis_row_action(row) - 1]->outcome = omis_row_status(row);
		if (omis_row_status(row) != OMIS_STATUS_OK)
			cli_note("a SET %s: %s", is_undo ? "could not be undone" : "failed", omis_row_error(row));
	}
	for (size_t i = 0; i < count; i++)
		cache_expire(sent[i]->table, sent[i]->jvm);
	omis_reply_free(reply);
	buffer_free(&script);
}

static void apply(netsnmp_agent_request_info *info, netsnmp_request_info *request, bool is_undo)
{
	for (struct change *change = changes; change < changes + change_count; change++)
		change->is_chosen =
			is_undo ? change->outcome == OMIS_STATUS_OK || change->outcome == OMIS_STATUS_TIMEOUT
				: change->column->write != WRITE_GC;
	send_chosen(is_undo);
	for (size_t i = 0; request && i < change_count; i++, request = request->next)
		if (changes[i].is_chosen && changes[i].outcome != OMIS_STATUS_OK)
			netsnmp_set_request_error(info, request, is_undo ? SNMP_ERR_UNDOFAILED : SNMP_ERR_COMMITFAILED);
}

void writes_set(netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
	int64_t deadline = clock_steady() + BOUND_WAIT;
	int code = SNMP_ERR_NOERROR;

	switch (info->mode) {
	case MODE_SET_RESERVE1:
		change_count = 0;
		for (netsnmp_request_info *request = requests; request && !code; request = request->next)
			if ((code = check(request->requestvb, deadline)))
				netsnmp_set_request_error(info, request, code);
		break;
	case MODE_SET_ACTION:
	case MODE_SET_UNDO:
		apply(info, requests, info->mode == MODE_SET_UNDO);
		break;
	case MODE_SET_COMMIT:
		/* A collection cannot be undone, so it waits until all else has succeeded. */
		for (size_t i = 0; i < change_count; i++)
			if (changes[i].column->write == WRITE_GC)
				collections_add(changes[i].jvm);
		change_count = 0;
		break;
	default:
		break;
	}
}
