#include <stdio.h>
#include <unistd.h>

#include "lang/session/tool.h"
#include "nlm/agent.h"
#include "nlm/roster.h"
#include "nlm/services/create.h"
#include "nlm/services/files.h"
#include "nlm/store.h"
#include "nlm/tier.h"
#include "nlm/uplink.h"
#include "protocol/base/file.h"
#include "protocol/daemon/log.h"
#include "protocol/hotspot/load.h"

#define SUMMARY "The node-local monitor: finds and attaches this machine's JVMs, and relays requests to them."
#define FAREWELL "the NLM is stopping"

static bool greet(void *data, struct link *link, const Wire__Hello *hello, struct problem *problem)
{
	struct nlm *nlm = data;

	if (hello->peer == WIRE__HELLO__PEER__AGENT)
		return agent_admit(nlm, link, hello, problem);
	if (hello->peer != WIRE__HELLO__PEER__TOOL)
		return problem_set(problem, "this is an NLM; give --ndu the address of an NDU");
	if (!nlm->router.node)
		return problem_set(problem,
		                   "this node has never reached its NDU, so it has no tokens yet; see its log");
	return tool_admit(&nlm->router, link, problem);
}

static bool is_busy(void *data)
{
	const struct nlm *nlm = data;

	return nlm->uplink.welcomed || nlm->router.tools;
}

static bool choose_name(struct nlm *nlm, struct problem *problem)
{
	static struct tls_identity own;

	if (!nlm->name && nlm->daemon.tls)
		tls_own_identity(nlm->daemon.tls, &own);
	else if (!nlm->name)
		gethostname(own.name, sizeof(own.name) - 1);
	if (!nlm->name)
		nlm->name = own.name;
	return strlen(nlm->name) <= LIMIT_NODE_NAME ||
	       problem_set(problem, "a node's name may have %d bytes at most; shorten --name", LIMIT_NODE_NAME);
}

static bool find_agent(struct nlm *nlm, struct problem *problem)
{
	char beside[PATH_MAX] = "";
	const char *path = nlm->agent_flag ? nlm->agent_flag : beside;

	file_beside_program(beside, "../lib/" LOAD_LIBRARY_NAME);
	return realpath(path, nlm->agent_library) ||
	       problem_set(problem, "the agent %.500s is missing; say where it is with --agent", path);
}

int main(int argc, char **argv)
{
	static struct nlm nlm = {.daemon.kind = "nlm"};
	const struct option_spec options[] = {
		{"ndu", "ADDRESS", OPTION_TEXT, &nlm.ndu_address,
	         "the NDU to join; without one, it serves only tools of its own"},
		{"name", "NAME", OPTION_TEXT, &nlm.name, "the node's name (default: the certificate's, or the host's)"},
		{"only", "SELECTOR", OPTION_LIST, &nlm.only,
	         "see only the JVMs that jvms(SELECTOR) matches; may repeat"},
		{"attach", "SELECTOR", OPTION_LIST, &nlm.attach, "attach matching JVMs as they are found; may repeat"},
		{"agent", "FILE", OPTION_TEXT, &nlm.agent_flag,
	         "the agent (default: ../lib/" LOAD_LIBRARY_NAME " from this program)"},
		{"run-as", "USER", OPTION_TEXT, &nlm.run_as,
	         "whose the JVMs of jvm_create are; as root, it refuses without this"},
		{0},
	};
	struct problem problem;

	daemon_parse_flags(&nlm.daemon, argc, argv, SUMMARY, options);
	bool ok = daemon_open(&nlm.daemon, &problem) && choose_name(&nlm, &problem) && find_agent(&nlm, &problem);

	nlm.router = (struct router){.loop = nlm.daemon.loop, .tier = &node_tier, .data = &nlm, .node_name = nlm.name};
	ok = ok && store_load(&nlm, &problem) && uplink_open(&nlm, &problem) &&
	     daemon_listen(&nlm.daemon, greet, &nlm, &problem) &&
	     (roster_open(&nlm) || problem_set(&problem, "out of memory"));
	if (ok) {
		daemon_run(&nlm.daemon, is_busy, &nlm);
		tools_dismiss(&nlm.router, FAREWELL);
		store_close(&nlm);
	} else {
		log_line("%s", problem.text);
	}
	uplink_close(&nlm, FAREWELL);
	roster_close(&nlm);
	creations_close(&nlm);
	files_close(&nlm);
	daemon_close(&nlm.daemon);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
