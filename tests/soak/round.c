#include "tests/soak/round.h"

#define STEADY "jvms(\"steady\")"
#define TOTAL "methods(\"Restless$Order.total\")"

enum ending {
	ENDING_EXIT,
	ENDING_KILL,
	ENDING_DETACH,
	ENDINGS
};

/* Each row must be ok. */
static const char *const requests[] = {
	":node_get_info([]) jvm_get_info([]) jvm_get_counters([], \"sun.gc.collector.*\") services(\"thread_*\")",
	":jvm_get_memory([]) jvm_get_pools([]) jvm_get_managers([]) jvm_get_footprint([]) jvm_get_counts([])",
	":jvm_get_properties([], \"java.vm.*\") jvm_get_flags([], \"Max*Size\") jvm_run_command([], \"VM.uptime\")",
	":thread_get_info(threads(\"worker-*\")) thread_get_backtrace(threads(\"restless\")) jvm_get_waits([]) "
	"jvm_find_deadlocks([])",
	":class_get_info(classes(\"Restless*\")) method_get_info(" TOTAL ") loader_get_info([]) "
	"class_get_bytes(classes(\"Restless\"))",
	":mbean_get(" STEADY ", \"java.lang:type=Threading\", [\"ThreadCount\"]) "
	"method_invoke(methods(\"java.lang.Math.floorMod\", " STEADY "), null, [7, 3])",
	":jvm_get_histogram(" STEADY ", 10) class_get_static(classes(\"Restless\"), \"latest\") "
	"class_get_instances(classes(\"Restless$Order\", " STEADY "), 5)",
	":object_get_info(threads(\"main\")) object_get_root_path(classes(\"java.lang.Runtime\", " STEADY "))",
};

/* Each must give a row from the steady JVM. */
static const char *const traps[] = {
	"thread_has_started([]): print([$name])",
	"thread_has_terminated([]): jvm_get_memory([$jvm], 1)",
	"monitor_has_been_contended([]): @waited[$stack] = sum($waited) print([$class])",
	"method_has_exited(" TOTAL "): @time[$this.customer] = hist($elapsed) print([$this, $return])",
	"method_has_been_entered(" TOTAL ") where $arg1 > 0: thread_get_backtrace([$thread])",
	"exception_has_been_thrown([], \"*ArithmeticException\"): print([$message, $stack])",
	"gc_has_ended([]): print([$pause])",
	"pool_has_been_collected([]): print([$pool])",
};

struct puppet *round_start_jvm(const char *name, const char *const *options)
{
	/* The compilers' memory would hide the agent's. */
	struct puppet *puppet =
		puppet_start("a", name, join_words(WORDS("-Xint", "-XX:+UseSerialGC", "-Dpause=200"), options));

	puppet_tell(puppet, "Restless");
	return puppet;
}

static void watch_events(struct omis *tool)
{
	const char *steady = omis_row_object(row_at(ask_ok(tool, ":jvm_get_info(" STEADY ", 0)"), 0));
	struct watch *watches[COUNT_OF(traps)];

	for (size_t i = 0; i < COUNT_OF(traps); i++)
		watches[i] = watch_start(tool, traps[i]);
	watch_start(tool, "deadlock_has_formed([]): print([$jvm])\ntimer_has_expired(100ms): agg_get(null)");
	ask_ok(tool, ":jvm_run_gc(" STEADY ")");
	for (size_t i = 0; i < COUNT_OF(traps); i++)
		watch_await(watches[i], format("%s ok", steady));
}

static void make_mistakes(struct omis *tool)
{
	struct omis_reply *reply;

	REQUIRE(omis_request(tool, ":jvm_get_memroy([])", &reply) == OMIS_ERROR_REJECTED);
	assert_row(ask(tool, ":thread_get_info(threads(\"nobody\"))"), 0, UNKNOWN_OBJECT, "matches nothing");
	REQUIRE(omis_row_status(row_at(ask(tool, ":mbean_get(" STEADY ", \"no:such=bean\")"), 0)) != OMIS_STATUS_OK);
}

static void end_jvm(struct omis *tool, struct puppet *puppet, enum ending ending)
{
	struct watch *end = watch_start(tool, "jvm_has_terminated([]): print([$name])");

	if (ending == ENDING_DETACH)
		ask_ok(tool, ":jvm_detach(jvms(\"brief\"))");
	puppet->may_end = ending == ENDING_KILL;
	if (ending == ENDING_KILL)
		process_signal(puppet->process, SIGKILL);
	puppet_stop(puppet);
	watch_await(end, "brief");
}

static void ignore(const struct omis_reply *reply, void *data)
{
	(void)reply, (void)data;
}

/* It leaves a thread suspended and a request unanswered. */
static void walk_out(struct omis *tool)
{
	static const char script[] = ":thread_get_backtrace([])";

	ask_ok(tool, ":thread_suspend(threads(\"worker-1\"))");
	REQUIRE(omis_send(tool, script, strlen(script), ignore, NULL, NULL) == OMIS_OK);
}

/* The periods of the choices have no common factor, so that every mix of them comes up. */
void round_run(unsigned number)
{
	struct omis *tool = tool_connect(number % 5 ? NULL : nlm_address("a"), NULL);
	struct puppet *brief = round_start_jvm("brief", number % 7 ? NULL : WORDS(agent_option("a")));

	attach(tool, brief);
	ask_ok(tool, ":jvm_detach(jvms(\"rejoining\")); jvm_attach(jvms(\"rejoining\"))");
	for (size_t i = 0; i < COUNT_OF(requests); i++)
		ask_ok(tool, "%s", requests[i]);
	make_mistakes(tool);
	if (number % 5)
		ask_ok(tool, ":rule_add(\"brief\", \"gc_has_ended([]): print([$pause])\"); jvm_run_gc(" STEADY "); "
		             "rule_get_trace(\"brief\"); rule_delete(\"brief\")");
	watch_events(tool);
	end_jvm(tool, brief, number % ENDINGS);
	if (number % 2)
		walk_out(tool);
	else
		ask_ok(tool, ":csr_disable([]); csr_enable([]); csr_delete([])");
	tools_close();
}
