#include "ndu/cluster.h"

#include <inttypes.h>
#include <stdio.h>

#include "ndu/extensions.h"
#include "ndu/rules/services.h"
#include "ndu/store.h"
#include "protocol/base/text.h"
#include "protocol/daemon/log.h"
#include "protocol/daemon/timer.h"

static struct placement *find_placement(const struct ndu *ndu, uint64_t jvm)
{
	struct placement *placement;

	HASH_FIND(hh, ndu->placements, &jvm, sizeof(jvm), placement);
	return placement;
}

bool cluster_place_jvm(struct node *node, uint64_t jvm)
{
	struct placement *placement = find_placement(node->ndu, jvm);

	if (placement)
		return placement->node == node;
	if (node->jvm_count == LIMIT_NODE_JVMS || !(placement = malloc(sizeof(*placement))))
		return false;
	*placement = (struct placement){.jvm = jvm, .node = node};
	HASH_ADD(hh, node->ndu->placements, jvm, sizeof(jvm), placement);
	if (!HASH_ADDED(placement)) {
		free(placement);
		return false;
	}
	DL_APPEND(node->placements, placement);
	node->jvm_count++;
	return true;
}

void cluster_remove_jvm(struct node *node, uint64_t jvm)
{
	struct placement *placement = find_placement(node->ndu, jvm);

	if (!placement || placement->node != node)
		return;
	HASH_DEL(node->ndu->placements, placement); // NOLINT(clang-analyzer-core.NullDereference): it misreads uthash
	DL_DELETE(node->placements, placement);
	free(placement);
	node->jvm_count--;
}

void cluster_remove_jvms(struct node *node)
{
	for (struct placement *placement = node->placements, *next; placement; placement = next) {
		next = placement->next;
		cluster_remove_jvm(node, placement->jvm);
	}
}

static void on_forget(void *data)
{
	struct node *node = data;
	struct ndu *ndu = node->ndu;

	log_line("node %s has not come back; answers no longer count it", node->name);
	cluster_remove_node(node);
	store_save(ndu);
}

struct node *cluster_add_node(struct ndu *ndu, uint64_t number, const char *name)
{
	struct node *node = ndu->node_count < LIMIT_NODES ? malloc(sizeof(*node)) : NULL;

	if (!node)
		return NULL;
	*node = (struct node){.child.token = token_of_node(number),
	                      .ndu = ndu,
	                      .forget = timer_new(ndu->daemon.loop, on_forget, node)};
	if (node->forget)
		HASH_ADD(hh, ndu->numbered, child.token.number, sizeof(number), node);
	if (!node->forget || !HASH_ADDED(node)) {
		timer_free(node->forget);
		free(node);
		return NULL;
	}
	snprintf(node->name, sizeof(node->name), "%s", name);
	timer_start(node->forget, LIMIT_NODE_LOST);
	router_add_child(&ndu->router, &node->child);
	ndu->node_count++;
	return node;
}

void cluster_remove_node(struct node *node)
{
	cluster_remove_jvms(node);
	router_remove_child(&node->ndu->router, &node->child, STATUS_UNREACHABLE, "the node has left the cluster");
	extensions_forget(node);
	HASH_DEL(node->ndu->numbered, node);
	node->ndu->node_count--;
	timer_free(node->forget);
	free(node);
}

struct node *cluster_find_node(const struct ndu *ndu, uint64_t number)
{
	struct node *node;

	HASH_FIND(hh, ndu->numbered, &number, sizeof(number), node);
	return node;
}

struct node *cluster_find_name(const struct ndu *ndu, const char *name)
{
	for (struct child *child = ndu->router.children; child; child = child->next)
		if (strcmp(((struct node *)child)->name, name) == 0)
			return (struct node *)child;
	return NULL;
}

static struct child *find(void *ndu, const struct token *token)
{
	if (token->kind == KIND_NODE)
		return (struct child *)cluster_find_node(ndu, token->number);
	const struct placement *placement = find_placement(ndu, token->jvm);

	return placement ? &placement->node->child : NULL;
}

static enum status explain_unknown(void *data, const struct token *token, struct problem *problem)
{
	const struct ndu *ndu = data;

	if (token->kind == KIND_NODE) {
		problem_write(problem, "there is no node n_%" PRIu64 "; node_get_info([]) lists them", token->number);
		return STATUS_UNKNOWN_OBJECT;
	}
	for (const struct child *child = ndu->router.children; child && token->jvm < ndu->jvms.next;
	     child = child->next) {
		const struct node *node = (const struct node *)child;

		if (!node->heard_from) {
			problem_write(problem,
			              "no connected node has j_%" PRIu64
			              ", but node %s is not connected; check its NLM",
			              token->jvm, node->name);
			return STATUS_UNREACHABLE;
		}
	}
	problem_write(problem, "there is no JVM j_%" PRIu64 ", or it has ended; `omis ps` lists those that run",
	              token->jvm);
	return STATUS_UNKNOWN_OBJECT;
}

static bool matches(const struct child *child, const char *glob)
{
	return text_matches(glob, ((const struct node *)child)->name);
}

static enum reach reach(void *data, struct child *child, const struct call *call, enum aim aim, enum status *status,
                        struct problem *problem)
{
	const struct node *node = (const struct node *)child;

	(void)data;
	(void)call;
	(void)aim;
	if (node->link)
		return REACH_WAIT;
	*status = STATUS_UNREACHABLE;
	problem_write(problem, "node %s is not connected; check its NLM and the network", node->name);
	return REACH_FAIL;
}

static void explain_silence(const struct child *child, struct problem *problem)
{
	problem_write(problem, "node %s did not answer in time; check its NLM and the network, or raise --timeout",
	              ((const struct node *)child)->name);
}

static uint64_t new_request(void *data)
{
	struct ndu *ndu = data;

	return store_take(ndu, &ndu->requests, 1);
}

static bool has_issued(void *data, uint64_t request)
{
	return request < ((const struct ndu *)data)->requests.next;
}

static bool serve_root(void *data, const struct root_call *root)
{
	const struct ndu *ndu = data;

	if (strcmp(root->call->service->name, "node_list") != 0)
		return rules_serve(data, root);
	for (const struct child *child = ndu->router.children; child; child = child->next) {
		answer_text(root->answer, "name", ((const struct node *)child)->name);
		answer_set(root->answer, "connected", value_bool(child->link != NULL));
		answer_row(root->answer, child->token);
	}
	return true;
}

const struct tier cluster_tier = {
	.program = "omis-ndu",
	.child_kind = KIND_NODE,
	.find = find,
	.explain_unknown = explain_unknown,
	.matches = matches,
	.reach = reach,
	.explain_silence = explain_silence,
	.new_request = new_request,
	.has_issued = has_issued,
	.equip = extensions_check,
	.serve_root = serve_root,
};
