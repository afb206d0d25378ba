/* Walks the catalogue: runs each service's own example, and holds what comes back to its declaration. */
#include "lang/catalogue/catalogue.h"
#include "tests/harness/tool.h"
#include <sys/resource.h>
#include <unistd.h>

struct walk {
	const struct service *service;
	size_t rows; /* ok rows of an action, or events of an event */
	const char *fault;
	bool answered;
};

static bool has_type(const struct omis_value *value, const struct column *column)
{
	enum omis_type type = omis_value_type(value);
	struct token token;

	if (type == OMIS_TOKEN && column->kind &&
	    !(token_parse(omis_value_text(value), omis_value_length(value), &token) && token.kind == column->kind))
		return false;
	return type == OMIS_NULL || column->type == VALUE_ANY || (int)type == (int)column->type;
}

/* The row's columns must be declared ones, in their order. With `all`, none may be missing. */
static const char *check_columns(const struct service *service, const struct omis_row *row, bool all)
{
	const struct omis_value *columns = omis_row_columns(row);
	int last = -1;

	for (size_t i = 0; i < omis_value_length(columns); i++) {
		const char *name = omis_value_name(columns, i);
		int index = service_column_index(service, name);

		if (index <= last || !has_type(omis_value_item(columns, i), &service->columns[index]))
			return format("the column %s is undeclared, out of order, or of another type", name);
		last = index;
	}
	return all && omis_value_length(columns) != service_column_count(service) ? "a declared column is missing"
	                                                                          : NULL;
}

static void on_example(const struct omis_reply *reply, void *data)
{
	struct walk *walk = data;
	const char *name = walk->service->name;

	walk->answered |= omis_reply_is_last_answer(reply) || omis_reply_kind(reply) == OMIS_REPLY_END;
	if (omis_reply_code(reply))
		walk->fault = "it was rejected";
	for (size_t i = 0; i < omis_reply_count(reply) && !walk->fault; i++) {
		const struct omis_row *row = omis_reply_row(reply, i);
		const struct service *service = catalogue_find(omis_row_service(row));
		bool of_event = omis_reply_kind(reply) == OMIS_REPLY_EVENT;

		if (omis_reply_kind(reply) == OMIS_REPLY_NOTICE)
			continue;
		if (omis_row_status(row) != OMIS_STATUS_OK)
			walk->fault = format("%s", omis_row_error(row));
		else if (service)
			walk->fault = check_columns(service, row, false);
		if (service && !walk->fault &&
		    strstr(" jvm_dump_heap jfr_dump jfr_stop ", format(" %s ", service->name)))
			unlink(omis_value_text(omis_row_get(row, "file")));
		walk->rows += of_event ? strcmp(omis_row_event(row), name) == 0
		                       : service == walk->service || service_is(walk->service, SERVICE_TALLIES);
	}
}

/* Makes every kind of event happen once. */
static void stir(struct omis *tool, struct puppet *puppet)
{
	struct puppet *brief = puppet_start("a", "brief", NULL);

	brief->may_end = brief->may_print = true;
	REQUIRE(prlimit(brief->pid, RLIMIT_CORE, &(struct rlimit){0}, NULL) == 0);
	ask_ok(tool, ":jvm_kill([%s], \"SEGV\")", token_of(tool, brief));
	puppet_tell(puppet, "churn 1");
	ask_ok(tool, ":user_event_raise(\"deploy\", [1])");
	puppet_tell(puppet, "Trouble bump");
	puppet_tell(puppet, "Zoo total 3");
	puppet_tell(puppet, "Zoo total 2000000000");
	puppet_tell(puppet, "Peer relay 1");
	puppet_tell(puppet, "Ledger post 5");
	ask_ok(tool, ":thread_suspend(threads(\"worker-2\")); thread_step(threads(\"worker-2\"), \"into\")");
	puppet_tell(puppet, "Probed allocate 4");
	puppet_tell(puppet, "Zoo twin");
	ask_ok(tool, ":class_get_static([c_Zoo_j_1], \"loose\")");
	puppet_tell(puppet, "Zoo drop");
	puppet_tell(puppet, "Trouble overreach");
	puppet_tell(puppet, "gc");
	daemon_stop(nlm_start("b", NULL));
}

static bool is_impossible(const struct service *service)
{
	return jdk_version() == 8 && strcmp(service->name, "object_has_been_allocated") == 0;
}

static void send_example(struct omis *tool, struct walk *walk)
{
	walk->rows = is_impossible(walk->service);
	if (walk->rows)
		return;
	REQUIRE(omis_send(tool, walk->service->example, strlen(walk->service->example), on_example, walk, NULL) ==
	        OMIS_OK);
	while (!walk->answered)
		omis_dispatch(tool, -1);
}

static struct puppet *start_subject(void)
{
	ndu_start(NULL);
	nlm_start_for_children("a");
	struct puppet *puppet =
		puppet_start("a", "cart", WORDS("-XX:+UseSerialGC", format("%s,debug", agent_option("a"))));

	/* The JVM prints a line when it runs out of memory while that is watched. */
	puppet->may_print = true;
	for (const char *const *step = WORDS("deadlock ml", "Zoo stock", "Zoo till", "Logs install", "Trouble idle");
	     *step; step++)
		puppet_tell(puppet, *step);
	/* It calls itself by RMI, and one call never returns. */
	puppet_tell(puppet, format("Peer export %s", scratch("stub")));
	puppet_tell(puppet, format("Peer link %s", scratch("stub")));
	puppet_tell(puppet, "Peer hold");
	puppet_tell(puppet, "Peer call");
	EVENTUALLY(puppet_number(puppet, "Peer arrived") == 1);
	return puppet;
}

static void bind_names(struct omis *tool)
{
	const struct omis_value *bytes =
		omis_row_get(row_at(ask_ok(tool, ":class_get_bytes([c_Zoo$Order_j_1])"), 0), "bytes");

	REQUIRE(omis_bind_bytes(tool, "patched", omis_value_text(bytes), omis_value_length(bytes)) == OMIS_OK);
	REQUIRE(omis_bind(tool, "order",
	                  omis_row_object(row_at(ask_ok(tool, ":class_get_instances([c_Zoo$Order_j_1])"), 0))) ==
	        OMIS_OK);
	REQUIRE(omis_bind_string(tool, "dump",
	                         cell(ask_ok(tool, ":jvm_dump_heap([j_1], \"%s\")", scratch("")), 0, "file")) ==
	        OMIS_OK);
}

TEST(every_example_runs_and_answers_as_declared)
{
	struct puppet *puppet = start_subject();
	struct omis *tool = tool_connect(NULL, NULL);
	struct omis *watcher = tool_connect(NULL, NULL);
	const struct omis_reply *listed = ask_ok(tool, ":services()");
	size_t count = omis_reply_count(listed);
	struct walk *walks = keep(count * sizeof(*walks));

	assert_null(catalogue_at(count));
	attach(tool, puppet);
	bind_names(tool);
	for (size_t i = 0; i < count; i++) {
		walks[i].service = catalogue_find(cell(listed, i, "name"));
		REQUIRE(walks[i].service);

		attach(tool, puppet);
		/* For the csr_* examples to act on. */
		ask_ok(tool, "node_has_left([]): print([])");
		if (strcmp(walks[i].service->name, "rule_get_aggregations") == 0) {
			puppet_tell(puppet, "gc");
			EVENTUALLY(omis_reply_count(ask(tool, "%s", walks[i].service->example)));
		}
		send_example(service_is(walks[i].service, SERVICE_EVENT) ? watcher : tool, &walks[i]);
		/* The JVM of jvm_create's example then ends. */
		if (strcmp(walks[i].service->name, "jvm_continue") == 0)
			EVENTUALLY(omis_reply_count(ask(tool, ":jvm_get_info([], 0)")) == 1);
	}
	stir(tool, puppet);
	for (struct walk *walk = walks; walk < walks + count; walk++) {
		for (int64_t deadline = clock_steady() + PATIENCE; service_is(walk->service, SERVICE_EVENT) &&
		                                                   !walk->rows && !walk->fault &&
		                                                   clock_steady() < deadline;)
			omis_dispatch(watcher, clock_poll_timeout(deadline));
		if (walk->fault || !walk->rows)
			FAIL("the example of %s: %s", walk->service->name,
			     walk->fault ? walk->fault : "the service did not run");
	}
}

/* What is null on a healthy JVM with default settings. Every other column must have a value in some row. */
static bool may_stay_null(const char *column)
{
	return strstr(" note carries nonheap_max blocked_time waited_time cgroup_memory cgroup_memory_max cgroup_cpus "
	              "boot_class_path unit container pod pod_uid extension ",
	              format(" %s ", column)) != NULL;
}

TEST(every_chosen_column_is_filled)
{
	struct puppet *puppet = start_subject();
	struct omis *tool = tool_connect(NULL, NULL);
	const struct service *service;

	attach(tool, puppet);
	ask_ok(tool, "node_has_left([]): print([])");
	for (size_t i = 0; (service = catalogue_at(i)); i++) {
		size_t parameters = service_parameter_count(service);

		if (!parameters || service->parameters[parameters - 1].use != USE_COLUMNS)
			continue;
		const struct omis_reply *reply =
			ask_ok(tool, ":%s(%s, -1)", service->name,
		               service->object == KIND_OBJECT ? "[c_Zoo$Order_j_1, c_java/util/LinkedList_j_1]"
		               : service_has_targets(service) ? "[]"
		                                              : "\"*\"");

		for (size_t k = 0; k < omis_reply_count(reply); k++)
			if (check_columns(service, row_at(reply, k), true))
				FAIL("%s: %s", service->name, check_columns(service, row_at(reply, k), true));
		for (const struct column *column = service->columns; column->name; column++) {
			size_t k = 0;

			while (k < omis_reply_count(reply) &&
			       omis_value_type(omis_row_get(row_at(reply, k), column->name)) == OMIS_NULL)
				k++;
			if (k == omis_reply_count(reply) && !may_stay_null(column->name) &&
			    !(service_is(service, SERVICE_INTERFACES) && strcmp(column->name, "super") == 0))
				FAIL("%s never fills %s", service->name, column->name);
		}
	}
}

static const char *arguments_for(const struct service *event)
{
	return strcmp(event->name, "memory_is_low") == 0             ? "[], 1%"
	       : strcmp(event->name, "timer_has_expired") == 0       ? "50ms"
	       : strcmp(event->name, "jfr_event") == 0               ? "[], \"jdk.ThreadPark\", 1ms"
	       : service_is(event, SERVICE_LINES)                    ? "classes(\"Zoo$Order\"), 0"
	       : strcmp(event->name, "field_has_been_modified") == 0 ? "classes(\"Ledger\"), \"balance\""
	       : event->object == KIND_METHOD                        ? "methods(\"*Order.total\")"
	                                                             : "";
}

/* What is null by its nature in these events. tests/system/probes.c and trace.c hold them to their values. */
static bool may_be_null(const struct service *event, const struct column *field)
{
	if (field->kind == KIND_NODE)
		return service_is(event, SERVICE_LOCAL);
	if (service_is(event, SERVICE_LINES))
		return strcmp(field->name, "exception") == 0;
	if (fnmatch("rmi_*", event->name, 0) == 0)
		return strstr(" parent caller callee thrown ", format(" %s ", field->name));
	return fnmatch("arg[2-8]", field->name, 0) == 0 || strcmp(field->name, "return") == 0;
}

static void on_fields(const struct omis_reply *reply, void *data)
{
	struct walk *walk = data;
	const struct omis_value *values = omis_row_get(omis_reply_row(reply, 0), "values");
	const struct column *field;

	walk->answered = true;
	if (omis_reply_kind(reply) != OMIS_REPLY_EVENT || walk->rows)
		return;
	walk->fault = NULL;
	for (size_t i = 0; (field = service_field(walk->service, i)); i++)
		if ((omis_value_type(omis_value_item(values, i)) == OMIS_NULL && !may_be_null(walk->service, field)) ||
		    !has_type(omis_value_item(values, i), field))
			walk->fault = field->name;
	walk->rows += !walk->fault;
}

TEST(every_field_of_every_event_is_filled)
{
	struct puppet *puppet = start_subject();
	struct omis *tool = tool_connect(NULL, NULL);
	struct walk *walks = keep(CATALOGUE_MOST * sizeof(*walks));
	const struct service *service;
	const struct column *field;
	size_t count = 0;

	attach(tool, puppet);
	for (size_t i = 0; (service = catalogue_at(i)); i++) {
		const char *fields = "$time";

		if (!service_is(service, SERVICE_EVENT) || is_impossible(service))
			continue;
		for (size_t k = 1; (field = service_field(service, k)); k++)
			fields = format("%s, $%s", fields, field->name);
		const char *script = format("%s(%s): print([%s])", service->name, arguments_for(service), fields);

		walks[count].service = service;
		REQUIRE(omis_send(tool, script, strlen(script), on_fields, &walks[count], NULL) == OMIS_OK);
		while (!walks[count].answered)
			omis_dispatch(tool, -1);
		count++;
	}
	stir(tool, puppet);
	for (struct walk *walk = walks; walk < walks + count; walk++) {
		for (int64_t deadline = clock_steady() + PATIENCE; !walk->rows && clock_steady() < deadline;)
			omis_dispatch(tool, clock_poll_timeout(deadline));
		if (!walk->rows)
			FAIL("no %s had $%s filled as declared", walk->service->name,
			     walk->fault ? walk->fault : "time");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(every_example_runs_and_answers_as_declared),
		WORLD_TEST(every_chosen_column_is_filled),
		WORLD_TEST(every_field_of_every_event_is_filled),
	};

	return RUN_TESTS(tests);
}
