#include "ndu/extensions.h"

#include "lang/extension/declaration.h"
#include "ndu/store.h"
#include "protocol/daemon/log.h"

static const struct service *own_version(const struct child *child, const char *name)
{
	const struct node *node = (const struct node *)child;

	for (size_t i = 0; i < node->extension_count; i++)
		if (strcmp(node->extensions[i]->name, name) == 0)
			return node->extensions[i];
	return NULL;
}

/*
 * Where nodes declare a service differently, the present version stays while any node has it. NULL if no node has
 * any; but one that has not spoken since this NDU started may have it.
 */
static const struct service *elect(const struct ndu *ndu, const struct service *present, bool may_drop)
{
	const struct service *other = NULL;

	for (const struct child *child = ndu->router.children; child; child = child->next) {
		const struct service *own = own_version(child, present->name);

		if (own == present)
			return present;
		other = own ? own : other;
		may_drop &= *child->release != '\0';
	}
	return other || may_drop ? other : present;
}

/* Says whether anything has changed. */
static bool review(const struct ndu *ndu, bool may_drop)
{
	const struct service *service;
	bool has_changed = false;

	for (size_t i = 0; (service = catalogue_at(i));) {
		const struct service *chosen = service->extension ? elect(ndu, service, may_drop) : service;

		has_changed |= chosen != service;
		if (!chosen)
			catalogue_remove(service);
		else if (chosen != service)
			catalogue_add(chosen);
		i += chosen != NULL;
	}
	return has_changed;
}

void extensions_learn(struct node *node, const Wire__Hello *hello)
{
	size_t count =
		hello->n_declarations < LIMIT_NODE_DECLARATIONS ? hello->n_declarations : LIMIT_NODE_DECLARATIONS;
	struct problem problem;

	free(node->extensions);
	node->extensions = count ? calloc(count, sizeof(const struct service *)) : NULL;
	node->extension_count = 0;
	for (size_t i = 0; node->extensions && i < count; i++) {
		const struct service *service = declaration_take(hello->declarations[i], &problem);

		if (service)
			node->extensions[node->extension_count++] = service;
		else
			log_warning("a service of node %s is refused: %s", node->name, problem.text);
	}
	bool has_changed = review(node->ndu, true);

	for (size_t i = 0; node->extensions && i < node->extension_count; i++) {
		const struct service *service = node->extensions[i];
		const struct service *present = catalogue_find(service->name);

		if (!present && !catalogue_add(service))
			log_warning("%s of node %s is refused: a cluster's extensions may have %d services",
			            service->name, node->name, LIMIT_EXTENSION_SERVICES);
		else if (present && present != service)
			log_warning("node %s declares %s otherwise than other nodes; give them all one build of the "
			            "extension %s",
			            node->name, service->name, service->extension);
		has_changed |= !present;
	}
	if (has_changed)
		store_save(node->ndu);
}

/* Nothing is dropped, since the node may only be restarting. */
void extensions_forget(struct node *node)
{
	if (node->extension_count)
		review(node->ndu, false);
	free(node->extensions);
}

bool extensions_check(void *ndu, struct child *child, const struct service *service, struct problem *problem)
{
	const struct service *own = own_version(child, service->name);

	(void)ndu;
	if (!own)
		return problem_set(problem,
		                   "node %s lacks %s; name the extension %s in its NLM's config, or see its log",
		                   ((struct node *)child)->name, service->name, service->extension);
	return own == service ||
	       problem_set(problem,
	                   "node %s declares %s otherwise; give all nodes one build of the extension %s, and ask again",
	                   ((struct node *)child)->name, service->name, service->extension);
}

void extensions_recall(const State__Ndu *state)
{
	struct problem problem;

	for (size_t i = 0; i < state->n_declarations; i++) {
		const struct service *service = declaration_take(state->declarations[i], &problem);

		if (service)
			catalogue_add(service);
		else
			log_warning("a service of an extension is forgotten: %s", problem.text);
	}
}

void extensions_note(State__Ndu *state, struct arena *arena)
{
	const struct service *service;

	state->declarations = arena_array(arena, LIMIT_EXTENSION_SERVICES, sizeof(ProtobufCBinaryData));
	for (size_t i = 0; state->declarations && (service = catalogue_at(i)); i++)
		if (service->extension)
			state->declarations[state->n_declarations++] = declaration_bytes(service);
}
