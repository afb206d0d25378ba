#include "lang/session/tool.h"

#include <stdlib.h>
#include <string.h>

#include "lang/session/ledger.h"
#include "lang/session/raise.h"
#include "lang/session/submission.h"
#include "protocol/base/containers.h"
#include "protocol/daemon/access.h"
#include "protocol/daemon/listener.h"
#include "protocol/daemon/state.h"

static void on_message(void *data, Wire__Message *message)
{
	if (message->body_case == WIRE__MESSAGE__BODY_SCRIPT)
		submission_start(data, message->script);
	else if (message->body_case == WIRE__MESSAGE__BODY_CANCEL)
		submission_cancel(data, message->cancel->id);
}

/* Calls and traps are withdrawn first, so that nothing new is held after the release. */
static void on_closed(void *data, const char *reason, bool on_purpose)
{
	struct tool *tool = data;

	(void)reason;
	(void)on_purpose;
	submission_cancel_all(tool);
	if (tool->may_hold)
		router_release_tool(tool->router, tool->id);
	ledger_free(tool->ledger);
	raises_cancel(tool);
	DL_DELETE(tool->router->tools, tool);
	free(tool);
}

bool tool_admit(struct router *router, struct link *link, struct problem *problem)
{
	static const struct link_handler handler = {on_message, on_closed};
	Wire__Welcome welcome = listener_welcome();
	struct link_peer peer;

	link_identify(link, &peer);
	if (!(peer.role = access_role(router->settings, link, problem)))
		return false;
	struct tool *tool = malloc(sizeof(*tool));

	if (!tool)
		return problem_set(problem, "the daemon is out of memory; try again later");
	*tool = (struct tool){.router = router, .link = link, .id = state_random_id(), .role = peer.role};
	memcpy(tool->name, peer.name, sizeof(tool->name));
	DL_APPEND(router->tools, tool);
	router->take_tallies = ledger_take;
	link_admit(link, 0, &handler, tool);
	link_send(link, FRAME(WELCOME, welcome, &welcome));
	return true;
}

static void dismiss(struct tool *tool, const char *reason)
{
	struct link *link = tool->link;

	link_dismiss(link, reason, false);
	on_closed(tool, reason, true);
	link_free(link);
}

void tools_dismiss(struct router *router, const char *reason)
{
	for (struct tool *tool = router->tools, *next; tool; tool = next) {
		next = tool->next;
		dismiss(tool, reason);
	}
}

void tools_review(struct router *router)
{
	for (struct tool *tool = router->tools, *next; tool; tool = next) {
		struct problem problem = {"the daemon's config now gives this tool a lower role"};

		next = tool->next;
		if (access_role(router->settings, tool->link, &problem) < tool->role)
			dismiss(tool, problem.text);
	}
}
