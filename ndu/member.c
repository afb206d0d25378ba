#include "ndu/member.h"

#include <inttypes.h>

#include "lang/router/trap.h"
#include "ndu/cluster.h"
#include "ndu/extensions.h"
#include "ndu/store.h"
#include "protocol/daemon/access.h"
#include "protocol/daemon/log.h"
#include "protocol/daemon/timer.h"

static void fire(struct node *node, const char *event, const char *reason)
{
	struct value fields[] = {value_string("name"), value_string(node->name), value_string("reason"),
	                         value_string(reason)};

	traps_fire(&node->ndu->router, event, &node->child, value_record(fields, reason ? 2 : 1));
}

static void grant(struct node *node, const Wire__Claim *claim)
{
	Wire__Grant grant = WIRE__GRANT__INIT;

	if (claim->count <= LIMIT_NODE_JVMS)
		grant.first = store_take(node->ndu, &node->ndu->jvms, claim->count);
	grant.count = grant.first ? claim->count : 0;
	link_send(node->link, FRAME(GRANT, grant, &grant));
}

static void take_inventory(struct node *node, const Wire__Inventory *inventory)
{
	bool joining = !node->child.link;

	if (joining)
		cluster_remove_jvms(node);
	for (size_t i = 0; i < inventory->n_removed; i++)
		cluster_remove_jvm(node, inventory->removed[i]);
	for (size_t i = 0; i < inventory->n_added; i++)
		if (!cluster_place_jvm(node, inventory->added[i]))
			log_line("node %s cannot have j_%" PRIu64
			         ": it has too many JVMs, or another node has that one",
			         node->name, inventory->added[i]);
	if (!joining)
		return;
	log_line("node %s has joined as n_%" PRIu64 ", with %zu JVM%s", node->name, node->child.token.number,
	         node->jvm_count, node->jvm_count == 1 ? "" : "s");
	node->heard_from = true;
	router_child_up(&node->ndu->router, &node->child, node->link);
	fire(node, "node_has_joined", NULL);
}

static void on_message(void *data, Wire__Message *message)
{
	struct node *node = data;

	if (message->body_case == WIRE__MESSAGE__BODY_CLAIM)
		grant(node, message->claim);
	else if (message->body_case == WIRE__MESSAGE__BODY_INVENTORY)
		take_inventory(node, message->inventory);
	else
		router_child_message(&node->ndu->router, &node->child, message);
}

static void disconnect(struct node *node, const char *reason)
{
	bool was_member = node->child.link != NULL;
	struct problem problem;

	log_line("node %s has left: %s", node->name, reason);
	node->link = NULL;
	problem_write(&problem, "node %s has left (%.200s); check its NLM and the network", node->name, reason);
	router_child_down(&node->child, STATUS_UNREACHABLE, problem.text);
	router_child_fail(&node->child, STATUS_UNREACHABLE, problem.text);
	timer_start(node->forget, LIMIT_NODE_LOST);
	if (!was_member)
		return;
	problem_write(&problem, "node %s has left (%.200s), and its events are missed until it is back", node->name,
	              reason);
	traps_report_gap(&node->ndu->router, &node->child, problem.text);
	fire(node, "node_has_left", reason);
}

/* A node that vanishes is expected back. So is one that says goodbye, briefly, if answers would lack its JVMs. */
static void on_closed(void *data, const char *reason, bool on_purpose)
{
	struct node *node = data;
	struct ndu *ndu = node->ndu;

	disconnect(node, reason);
	if (!on_purpose)
		return;
	node->is_stopped = true;
	if (node->jvm_count || !node->heard_from)
		timer_start(node->forget, LIMIT_NODE_RESTART);
	else
		cluster_remove_node(node);
	store_save(ndu);
}

static bool may_join(struct link *link, const char *name, struct problem *problem)
{
	struct link_peer peer;

	link_identify(link, &peer);
	if (!name || !*name || strlen(name) > LIMIT_NODE_NAME)
		return problem_set(problem, "a node needs a name of 1 to %d bytes; give it --name", LIMIT_NODE_NAME);
	if (peer.is_unix)
		return address_peer_is_trusted(&peer.credentials) ||
		       problem_set(problem, "%s may not join this NDU; run the NLM as root or as the NDU's user",
		                   peer.name);
	if (strcmp(peer.certificate.unit, TLS_UNIT_NODE) != 0)
		return problem_set(problem, "the certificate of %s is not a node's; make one with `omis cert node`",
		                   peer.name);
	return strcmp(peer.name, name) == 0 ||
	       problem_set(problem, "the certificate is for node %s, not %s; leave --name out, or make another",
	                   peer.name, name);
}

/* The number that the node had, if it is this cluster's and no other node's. Otherwise 0. */
static uint64_t former_number(const struct ndu *ndu, const Wire__Hello *hello)
{
	const struct node *holder = cluster_find_node(ndu, hello->node);

	if (hello->cluster != ndu->cluster || hello->node >= ndu->nodes.next)
		return 0;
	return !holder || strcmp(holder->name, hello->name) == 0 ? hello->node : 0;
}

static struct node *find_seat(struct ndu *ndu, const Wire__Hello *hello, struct problem *problem)
{
	struct node *node = hello->cluster == ndu->cluster ? cluster_find_node(ndu, hello->node) : NULL;

	/* It was stopped to be renamed. */
	if (node && node->is_stopped && strcmp(node->name, hello->name) != 0)
		cluster_remove_node(node);
	node = cluster_find_name(ndu, hello->name);
	uint64_t number = former_number(ndu, hello);

	if (node && node->child.token.number == number) {
		struct link *stale = node->link;

		if (stale) {
			disconnect(node, "it has connected again");
			link_free(stale);
		}
		return node;
	}
	if (node && node->link) {
		problem_write(problem, "a node named %s is already connected; give this one another --name",
		              hello->name);
		return NULL;
	}
	if (node)
		cluster_remove_node(node);
	if (!number)
		number = store_take(ndu, &ndu->nodes, 1);
	node = number ? cluster_add_node(ndu, number, hello->name) : NULL;
	if (node)
		store_save(ndu);
	else
		problem_write(problem, "the NDU cannot save its state, or has %d nodes already; see its log",
		              LIMIT_NODES);
	return node;
}

bool member_admit(struct ndu *ndu, struct link *link, const Wire__Hello *hello, struct problem *problem)
{
	static const struct link_handler handler = {on_message, on_closed};
	Wire__Welcome welcome = listener_welcome();
	struct node *node = !access_is_revoked(&ndu->daemon.live, link, problem) && may_join(link, hello->name, problem)
	                            ? find_seat(ndu, hello, problem)
	                            : NULL;

	if (!node)
		return false;
	node->link = link;
	timer_stop(node->forget);
	if (node->is_stopped) {
		node->is_stopped = false;
		store_save(ndu);
	}
	router_learn_child(&node->child, hello);
	extensions_learn(node, hello);
	link_admit(link, LINK_BEATS | LINK_LISTENS, &handler, node);
	FRAME_SET(welcome, cluster, ndu->cluster);
	FRAME_SET(welcome, node, node->child.token.number);
	link_send(link, FRAME(WELCOME, welcome, &welcome));
	return true;
}

void members_dismiss(struct ndu *ndu, const char *reason)
{
	while (ndu->router.children) {
		struct node *node = (struct node *)ndu->router.children;

		if (node->link)
			link_dismiss(node->link, reason, false);
		link_free(node->link);
		router_child_down(&node->child, STATUS_UNREACHABLE, reason);
		cluster_remove_node(node);
	}
}

void members_review(struct ndu *ndu)
{
	struct problem problem;

	for (struct child *child = ndu->router.children; child; child = child->next) {
		const struct node *node = (const struct node *)child;

		if (node->link && access_is_revoked(&ndu->daemon.live, node->link, &problem))
			link_dismiss(node->link, problem.text, true);
	}
}
