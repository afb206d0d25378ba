#include "jvmlm/local/hub.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

#include "jvmlm/local/loop.h"
#include "jvmlm/work/workers.h"
#include "lang/router/trap.h"
#include "lang/session/tool.h"
#include "protocol/daemon/fdwait.h"
#include "protocol/daemon/listener.h"

#define FAREWELL "the Java API's class loader is gone"

enum {
	STOP = -1
};

/* Once it has started, only the hub's thread uses these. */
static struct event_base loop;
static struct router router;
static struct child agent;
static bool is_stopping;
static uint64_t last_request;

static int door[2];                                           /* new sockets come through it, by their numbers */
static pthread_mutex_t door_lock = PTHREAD_MUTEX_INITIALIZER; /* for door[1] */
static atomic_bool has_departed;

static struct child *find(void *data, const struct token *token)
{
	(void)data;
	return token->jvm == HUB_JVM ? &agent : NULL;
}

static enum status explain_unknown(void *data, const struct token *token, struct problem *problem)
{
	(void)data, (void)token;
	problem_write(problem, "the Java API reaches only its own JVM, which is j_1; write [] for that");
	return STATUS_UNKNOWN_OBJECT;
}

/* So that a script that names its JVMs runs here too. */
static bool matches(const struct child *child, const char *glob)
{
	(void)child, (void)glob;
	return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the tier's type
static enum reach reach(void *data, struct child *child, const struct call *call, enum aim aim, enum status *status,
                        struct problem *problem)
{
	(void)data, (void)child, (void)call, (void)aim, (void)status, (void)problem;
	return REACH_WAIT;
}

static void explain_silence(const struct child *child, struct problem *problem)
{
	(void)child;
	problem_write(problem, "the agent did not answer in time; raise the session's timeout");
}

static uint64_t new_request(void *data)
{
	(void)data;
	return ++last_request;
}

static bool has_issued(void *data, uint64_t request)
{
	(void)data;
	return request <= last_request;
}

/* A selector's lookup asks for no column. */
static void serve(void *data, struct child *child, const struct call *call, struct answer *answer,
                  struct fanout *fanout)
{
	struct token object = child ? child->token : token_of_node(HUB_NODE);

	(void)data, (void)fanout;
	if (call->service == catalogue_selector_service(object.kind) && !call->columns)
		answer_row(answer, object);
	else
		answer_fail(answer, object, STATUS_UNSUPPORTED,
		            "%s is a service of the NLM; ask it with the omis command", call->service->name);
}

static const struct tier tier = {"omis.jar", KIND_JVM,        find,        explain_unknown, matches,
                                 reach,      explain_silence, new_request, has_issued,      .serve = serve};

static void on_agent_message(void *data, Wire__Message *message)
{
	(void)data;
	router_child_message(&router, &agent, message);
}

static void on_agent_closed(void *data, const char *reason, bool on_purpose)
{
	(void)data;
	has_departed = on_purpose;
	router_child_down(&agent, STATUS_NOT_ATTACHED, reason);
	traps_report_gap(&router, &agent, "the agent was detached, and its events are missed until the next request");
}

static bool admit_agent(struct link *link, const Wire__Hello *hello, struct problem *problem)
{
	static const struct link_handler handler = {on_agent_message, on_agent_closed};
	Wire__Welcome welcome = listener_welcome();

	if (agent.link && !link_reap(agent.link))
		return problem_set(problem, "the agent is connected already");
	FRAME_SET(welcome, node, HUB_NODE);
	FRAME_SET(welcome, jvm, HUB_JVM);
	router_learn_child(&agent, hello);
	link_admit(link, LINK_BEATS, &handler, NULL);
	link_send(link, FRAME(WELCOME, welcome, &welcome));
	router_child_up(&router, &agent, link);
	return true;
}

static void on_greeting(void *data, Wire__Message *message)
{
	struct link *link = *(struct link **)data;
	struct problem problem = {"it did not greet"};

	if (message->body_case == WIRE__MESSAGE__BODY_HELLO &&
	    (message->hello->peer == WIRE__HELLO__PEER__AGENT
	             ? admit_agent(link, message->hello, &problem)
	             : tool_admit(&router, HUB_NODE, link, message->hello, &problem)))
		free(data);
	else
		link_dismiss(link, problem.text, false);
}

static void on_stranger_closed(void *data, const char *reason, bool on_purpose)
{
	(void)reason, (void)on_purpose;
	free(data);
}

static void on_knock(void *data)
{
	static const struct link_handler handler = {on_greeting, on_stranger_closed};

	(void)data;
	for (int fd; read(door[0], &fd, sizeof(fd)) == sizeof(fd);) {
		struct link **stranger = fd == STOP ? NULL : malloc(sizeof(struct link *));

		is_stopping |= fd == STOP;
		if (!stranger && fd != STOP)
			close(fd);
		else if (stranger && !(*stranger = link_new(&loop, fd, NULL, &handler, stranger)))
			free(stranger);
	}
}

static void *run(void *knocks)
{
	pthread_setname_np(pthread_self(), "omis-hub");
	while (!is_stopping)
		loop_turn(&loop);
	tools_dismiss(&router, FAREWELL);
	link_free(agent.link);
	fdwait_free(knocks);
	buffer_free(&loop.waits);
	close(door[0]);
	return NULL;
}

bool hub_start(void)
{
	static const struct settings none;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, door) != 0)
		return false;
	router = (struct router){&loop, &tier, .settings = &none, .node = HUB_NODE, "local"};
	agent = (struct child){.token = token_of_jvm(HUB_JVM)};
	router_add_child(&router, &agent);
	struct fdwait *knocks = fdwait_new(&loop, door[0], FDWAIT_READ, on_knock, NULL);

	if (knocks && fdwait_start(knocks) && workers_spawn(run, knocks))
		return true;
	fdwait_free(knocks);
	close(door[0]);
	close(door[1]);
	return false;
}

static bool knock(int fd)
{
	pthread_mutex_lock(&door_lock);
	bool is_sent = send(door[1], &fd, sizeof(fd), MSG_NOSIGNAL) == sizeof(fd);

	if (fd == STOP) {
		close(door[1]);
		door[1] = -1;
	}
	pthread_mutex_unlock(&door_lock);
	return is_sent;
}

void hub_stop(void)
{
	knock(STOP);
}

int hub_dial(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	if (knock(ends[1]))
		return ends[0];
	int error = errno;

	close(ends[0]);
	close(ends[1]);
	errno = error;
	return -1;
}

bool hub_take_departure(void)
{
	return atomic_exchange(&has_departed, false);
}
