#include "lang/router/split.h"

#include "protocol/base/text.h"

struct splitter {
	struct router *router;
	struct arena *arena;
	bool *selectors;
	struct split *split;
};

static bool at_node(const struct router *router)
{
	return router_place(router) == PLACE_NODE;
}

/* At an NLM, what a target says of nodes is about the NLM itself. */
static bool admits_node(const struct router *router, const struct target *target)
{
	if (!at_node(router))
		return true;
	for (uint32_t i = 0; i < target->step_count; i++)
		if (target->steps[i].kind == KIND_NODE && !text_matches(target->steps[i].glob, router->node_name))
			return false;
	return true;
}

static bool admits_child(const struct router *router, const struct target *target, const struct child *child)
{
	for (uint32_t i = 0; i < target->step_count; i++)
		if (target->steps[i].kind == router->tier->child_kind &&
		    !router->tier->matches(child, target->steps[i].glob))
			return false;
	return true;
}

static bool starts_everywhere(const struct router *router, const struct target *target)
{
	return target->token.kind == KIND_NONE ||
	       (at_node(router) && target->token.kind == KIND_NODE && target->token.number == router->node);
}

bool split_covers(struct router *router, const struct call *call, const struct child *child)
{
	for (size_t i = 0; i < call->targets.count; i++) {
		const struct target *target = &call->targets.items[i];

		if ((starts_everywhere(router, target) || router->tier->find(router->data, &target->token) == child) &&
		    admits_node(router, target) && admits_child(router, target, child))
			return true;
	}
	return false;
}

bool split_covers_node(struct router *router, const struct call *call)
{
	for (const struct target *target = call->targets.items; target < call->targets.items + call->targets.count;
	     target++)
		if (target_kind(target) <= KIND_NODE && starts_everywhere(router, target) &&
		    admits_node(router, target))
			return true;
	for (const struct child *child = router->children; child; child = child->next)
		if (split_covers(router, call, child))
			return true;
	return false;
}

static void offer(const struct splitter *splitter, const struct target *target, struct child *child)
{
	struct part *part = child->forming;
	enum aim aim = target_names_jvm(target) ? AIM_NAME : target->token.jvm ? AIM_INSIDE : AIM_SWEEP;

	if (splitter->arena->failed || !admits_child(splitter->router, target, child))
		return;
	if (!part) {
		part = child->forming = arena_alloc(splitter->arena, sizeof(*part));
		if (!part)
			return;
		*part = (struct part){.sibling = splitter->split->parts, .child = child};
		splitter->split->parts = part;
	}
	part->targets = arena_grow(splitter->arena, part->targets, part->target_count, sizeof(*target));
	if (!part->targets)
		return;
	part->targets[part->target_count++] = *target;
	if (part->aim < aim)
		part->aim = aim;
	splitter->selectors[target->selector] |= target_kind(target) == splitter->router->tier->child_kind;
}

static void offer_everywhere(const struct splitter *splitter, const struct target *target, struct child *only)
{
	if (target_kind(target) <= (at_node(splitter->router) ? KIND_NODE : KIND_NONE)) {
		splitter->split->names_whole = true;
		splitter->selectors[target->selector] = true;
	}
	if (only)
		offer(splitter, target, only);
	for (struct child *child = splitter->router->children; child && !only; child = child->next)
		offer(splitter, target, child);
}

bool split_call(struct router *router, const struct call *call, struct child *only, struct arena *arena,
                bool *selectors, struct answer *answer, struct split *split)
{
	const struct splitter splitter = {router, arena, selectors, split};
	struct problem problem;

	*split = (struct split){0};
	for (size_t i = 0; i < call->targets.count; i++) {
		const struct target *target = &call->targets.items[i];

		if (!admits_node(router, target))
			continue;
		if (starts_everywhere(router, target)) {
			offer_everywhere(&splitter, target, only);
			continue;
		}
		struct child *child = router->tier->find(router->data, &target->token);

		if (child && (!only || child == only)) {
			offer(&splitter, target, child);
		} else if (!only) {
			enum status status = router->tier->explain_unknown(router->data, &target->token, &problem);

			answer_fail(answer, target->token, status, "%s", problem.text);
			selectors[target->selector] = true;
		}
	}
	for (struct part *part = split->parts; part; part = part->sibling)
		part->child->forming = NULL;
	return !arena->failed;
}
