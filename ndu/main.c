#include "lang/session/tool.h"
#include "ndu/cluster.h"
#include "ndu/member.h"
#include "ndu/rules/shelf.h"
#include "ndu/store.h"
#include "protocol/daemon/log.h"

#define SUMMARY "The node distribution unit: takes requests from tools, and splits them among the NLMs."
#define FAREWELL "the NDU is stopping"

static bool greet(void *data, struct link *link, const Wire__Hello *hello, struct problem *problem)
{
	struct ndu *ndu = data;

	if (hello->peer == WIRE__HELLO__PEER__TOOL)
		return tool_admit(&ndu->router, ndu->cluster, link, hello, problem);
	if (hello->peer == WIRE__HELLO__PEER__NODE)
		return member_admit(ndu, link, hello, problem);
	return problem_set(problem, "this is an NDU, which takes only tools and NLMs");
}

static bool is_busy(void *data)
{
	static uint64_t last_id;
	const struct ndu *ndu = data;
	bool called = last_id != ndu->router.last_id;

	last_id = ndu->router.last_id;
	return called || ndu->router.tools;
}

static void on_reload(void *data, const struct settings *old)
{
	struct ndu *ndu = data;

	(void)old;
	tools_review(&ndu->router);
	members_review(ndu);
}

int main(int argc, char **argv)
{
	static struct ndu ndu = {.daemon.kind = "ndu"};
	struct problem problem;

	daemon_configure(&ndu.daemon, argc, argv, SUMMARY);
	bool ok = daemon_open(&ndu.daemon, &problem);

	ndu.router = (struct router){
		.loop = ndu.daemon.loop, .tier = &cluster_tier, .data = &ndu, &ndu.daemon.live, &ndu.daemon.audit};
	ok = ok && store_load(&ndu, &problem) && shelf_open(&ndu, &problem) &&
	     daemon_listen(&ndu.daemon, greet, &ndu, &problem);
	if (ok) {
		daemon_run(&ndu.daemon, is_busy, on_reload, &ndu);
		tools_dismiss(&ndu.router, FAREWELL);
		store_close(&ndu);
	} else {
		log_warning("%s", problem.text);
	}
	members_dismiss(&ndu, FAREWELL);
	shelf_close(&ndu);
	daemon_close(&ndu.daemon);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
