#include "tools/snmp/notify.h"

#include "protocol/base/containers.h"
#include "tools/cli/jobs/job.h"
#include "tools/snmp/cells.h"
#include "tools/snmp/link.h"

enum notification {
	NOTIFICATION_LOW_MEMORY = 1,
	NOTIFICATION_DEADLOCK,
};

/* The objects under omisEvent. */
enum field {
	FIELD_JVM = 1,
	FIELD_JVM_NAME,
	FIELD_NODE_NAME,
	FIELD_PID,
	FIELD_POOL,
	FIELD_USED,
	FIELD_MAX,
	FIELD_THREAD_COUNT,
	FIELD_THREADS,
};

static struct {
	netsnmp_variable_list *waiting[BOUND_NOTIFICATIONS];
	size_t count;
	uint64_t sent, lost;
	bool is_starting;
} queue;

const char *notify_script(struct arena *arena, const char *targets, const char *threshold)
{
	return arena_printf(arena,
	                    "memory_is_low(%s%s%s): print([$jvm, $pool, $used, $max])\n"
	                    "  jvm_get_info([$jvm], [" JOB_NAMES "])\n"
	                    "deadlock_has_formed(%s): print([$jvm, $threads])\n"
	                    "  jvm_get_info([$jvm], [" JOB_NAMES "]) thread_get_info($threads, [\"name\"])",
	                    targets, threshold ? ", " : "", threshold ? threshold : "", targets);
}

static void add(netsnmp_variable_list **list, enum field field, enum syntax syntax, struct cell cell)
{
	const oid name[] = {MIB_OBJECTS, TABLE_STATUS, 2, field, 0};
	netsnmp_variable_list *variable = snmp_varlist_add_variable(list, name, COUNT_OF(name), ASN_NULL, NULL, 0);

	if (variable)
		cells_put(variable, syntax, &cell);
}

static void add_text(netsnmp_variable_list **list, enum field field, const char *text)
{
	char safe[BOUND_TEXT + 1];

	text_for_snmp(safe, text, text ? strlen(text) : 0);
	add(list, field, SYNTAX_TEXT, (struct cell){.text = safe});
}

static void add_number(netsnmp_variable_list **list, enum field field, enum syntax syntax,
                       const struct omis_value *value)
{
	add(list, field, syntax, (struct cell){.number = omis_value_int(value) > 0 ? omis_value_int(value) : 0});
}

static void add_threads(netsnmp_variable_list **list, const struct omis_reply *event, const struct omis_value *threads)
{
	struct buffer text = {0};

	for (size_t i = 0; i < omis_value_length(threads) && text.length <= BOUND_TEXT; i++) {
		const char *token = omis_value_text(omis_value_item(threads, i));
		const char *name = omis_value_text(omis_row_get(job_find(event, "thread_get_info", token), "name"));

		buffer_printf(&text, "%s%s", i ? ", " : "", token ? token : "");
		if (name)
			buffer_printf(&text, " (%s)", name);
	}
	add(list, FIELD_THREAD_COUNT, SYNTAX_GAUGE, (struct cell){.number = (int64_t)omis_value_length(threads)});
	add_text(list, FIELD_THREADS, buffer_string(&text));
	buffer_free(&text);
}

static netsnmp_variable_list *describe(const struct omis_reply *event, const struct omis_row *printed)
{
	static const oid snmp_trap_oid[] = {1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0};
	bool is_deadlock = strcmp(omis_row_event(printed), "deadlock_has_formed") == 0;
	const oid kind[] = {MIB_ROOT, 0, is_deadlock ? NOTIFICATION_DEADLOCK : NOTIFICATION_LOW_MEMORY};
	const struct omis_value *values = omis_row_get(printed, "values");
	const struct omis_row *info = job_next(event, "jvm_get_info", &(size_t){0});
	netsnmp_variable_list *list = NULL;

	if (!snmp_varlist_add_variable(&list, snmp_trap_oid, COUNT_OF(snmp_trap_oid), ASN_OBJECT_ID, kind,
	                               sizeof(kind)))
		return NULL;
	add_text(&list, FIELD_JVM, omis_value_text(omis_value_item(values, 0)));
	add_text(&list, FIELD_JVM_NAME, omis_value_text(omis_row_get(info, "name")));
	add_text(&list, FIELD_NODE_NAME, omis_value_text(omis_row_get(info, "node_name")));
	add_number(&list, FIELD_PID, SYNTAX_GAUGE, omis_row_get(info, "pid"));
	if (is_deadlock) {
		add_threads(&list, event, omis_value_item(values, 1));
	} else {
		add_text(&list, FIELD_POOL, omis_value_text(omis_value_item(values, 1)));
		add_number(&list, FIELD_USED, SYNTAX_WIDE, omis_value_item(values, 2));
		add_number(&list, FIELD_MAX, SYNTAX_WIDE, omis_value_item(values, 3));
	}
	return list;
}

static void enqueue(const struct omis_reply *event, const struct omis_row *printed)
{
	netsnmp_variable_list *list = queue.count < BOUND_NOTIFICATIONS ? describe(event, printed) : NULL;

	if (list)
		queue.waiting[queue.count++] = list;
	else
		queue.lost++;
}

static void on_reply(const struct omis_reply *reply, void *unused)
{
	const struct omis_row *row;

	(void)unused;
	if (omis_reply_kind(reply) == OMIS_REPLY_END) {
		queue.lost++;
		if (omis_reply_code(reply) != OMIS_ERROR_CONNECTION)
			cli_note("no notifications will be sent: %s",
			         omis_reply_code(reply) ? link_error() : "none of the JVMs can be watched");
	}
	if (omis_reply_kind(reply) == OMIS_REPLY_END || omis_reply_is_last_answer(reply))
		queue.is_starting = false;
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		int64_t count = omis_value_int(omis_row_get(row, "count"));

		if (omis_row_status(row) == OMIS_STATUS_DROPPED)
			queue.lost += count > 0 ? (uint64_t)count : 1;
		if (omis_row_status(row) != OMIS_STATUS_OK && omis_reply_kind(reply) != OMIS_REPLY_EVENT)
			cli_note("notifications may be missed: %s", omis_row_error(row));
		else if (omis_row_status(row) == OMIS_STATUS_OK && omis_row_event(row) &&
		         strcmp(omis_row_service(row), "print") == 0)
			enqueue(reply, row);
	}
}

void notify_watch(const char *script)
{
	queue.is_starting = link_send(script, on_reply, NULL);
	if (!queue.is_starting)
		cli_note("no notifications will be sent: %s", link_error());
}

bool notify_is_starting(void)
{
	return queue.is_starting;
}

void notify_flush(void)
{
	for (size_t i = 0; i < queue.count; i++)
		send_v2trap(queue.waiting[i]);
	queue.sent += queue.count;
	notify_close();
}

void notify_close(void)
{
	while (queue.count)
		snmp_free_varbind(queue.waiting[--queue.count]);
}

uint64_t notify_sent(void)
{
	return queue.sent;
}

uint64_t notify_lost(void)
{
	return queue.lost;
}
