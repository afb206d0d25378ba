/*
 * A private cluster for one test: real daemons, and JVMs that only its own NLMs can see. At the end of every
 * test, each daemon must stop cleanly, and each JVM must be alive with nothing added to its output.
 */
#ifndef TESTS_HARNESS_WORLD_H
#define TESTS_HARNESS_WORLD_H

#include "tests/harness/process.h"

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, world_open, world_close)

struct puppet {
	struct puppet *next;
	struct process *process;
	pid_t pid;
	bool may_end;   /* the test ends it */
	bool may_print; /* the test judges its output */
	bool is_dismissed;
};

int world_open(void **state);
int world_close(void **state);

/* `prefix` is what runs the daemon, such as nsenter. Each of these lists may be NULL. */
struct process *ndu_launch(const char *const *prefix, const char *const *flags);
struct process *ndu_start(const char *const *flags);
struct process *nlm_launch(const char *const *prefix, const char *node, const char *const *flags);
/* Joins the NDU over its Unix socket, and returns once it is a member. */
struct process *nlm_start(const char *node, const char *const *flags);
/* The same, for a node that may run jvm_create. */
void nlm_start_for_children(const char *node);
void node_await(const char *node);
const char *ndu_address(void);
const char *nlm_home(const char *node);
const char *nlm_address(const char *node);
/* An NDU and the node "a". */
void cluster_start(void);
/* For a daemon that the test means to kill. */
void daemon_kill(struct process *daemon);
void daemon_stop(struct process *daemon);

const char *jdk_tool(const char *name);
/* Whether the JVMs have ASan's runtime in them. */
bool is_sanitized(void);
/* 8, 11, 17 and so on. */
int jdk_version(void);
/* The words that must come before a JVM's command. */
const char *const *java_environment(void);
/* The command of a JVM on a node, up to its main class. Words like NAME=VALUE among the options are its environment. */
const char *const *java_command(const char *node, const char *name, const char *const *options);
/* The option for the workloads, and these jars of Debian's. */
const char *class_path_with(const char *const *jars);
#define TOMCAT                                                                                                         \
	WORDS("tomcat9-catalina", "tomcat9-coyote", "tomcat9-servlet-api", "tomcat9-api", "tomcat9-util",              \
	      "tomcat9-util-scan", "tomcat9-juli", "tomcat9-jni", "tomcat9-jaspic-api", "tomcat9-annotations-api")
const char *agent_option(const char *node);

struct puppet *puppet_launch(const char *const *prefix, const char *node, const char *name, const char *const *options);
/* The next answer, without its "= ". */
const char *puppet_await(struct puppet *puppet);
struct puppet *puppet_start(const char *node, const char *name, const char *const *options);
const char *puppet_tell(struct puppet *puppet, const char *command);
int64_t puppet_number(struct puppet *puppet, const char *command);
/* Lets two call each other by RMI. */
void puppets_link(struct puppet *const pair[2]);
/* Tells it to end, and does not wait: HotSpot takes 300 ms over an exit while the agent has threads. */
void puppet_dismiss(struct puppet *puppet);
/* Ends it, and checks its exit and its output. */
void puppet_stop(struct puppet *puppet);

/* The command line, on this world's NDU. */
const char *const *omis_command(const char *const *words);
#define OMIS(...) process_run(omis_command(WORDS(__VA_ARGS__)))
/* Has a daemon read its config again, and gives what it has logged of that. */
const char *daemon_reload(struct process *daemon);
/* As on a full disk, none of its files may grow past this size. A negative one lifts that. */
void process_limit_files(const struct process *process, int64_t size);

#endif
