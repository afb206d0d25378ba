#include "lang/call/target.h"

#include <stdlib.h>
#include <string.h>

#include "lang/catalogue/catalogue.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

struct collector {
	const struct scope *scope;
	const struct service *service;
	struct targets *targets;
	struct problem *problem;
};

enum kind target_kind(const struct target *target)
{
	return target->step_count ? target->steps[target->step_count - 1].kind : target->token.kind;
}

static bool target_has_step(const struct target *target, enum kind kind)
{
	for (uint32_t i = 0; i < target->step_count; i++)
		if (target->steps[i].kind == kind)
			return true;
	return false;
}

bool target_is_exact(const struct target *target)
{
	return kind_is_inside_jvm(target_kind(target)) &&
	       (!target->step_count || !strpbrk(target->steps[target->step_count - 1].glob, "*?"));
}

bool target_names_jvm(const struct target *target)
{
	return target->token.kind == KIND_JVM || target_has_step(target, KIND_JVM);
}

static bool too_many(const struct collector *collector)
{
	return problem_set(collector->problem, "an action may name %d objects at most; use a selector", LIMIT_TARGETS);
}

static bool add_target(const struct collector *collector, struct token token)
{
	struct targets *targets = collector->targets;

	if (targets->count == LIMIT_TARGETS)
		return too_many(collector);
	targets->items = arena_grow(collector->scope->arena, targets->items, targets->count, sizeof(struct target));
	if (!targets->items)
		return too_many(collector);
	targets->items[targets->count++] = (struct target){.token = token};
	return true;
}

static bool add_value(const struct collector *collector, const struct value *value)
{
	struct token token;

	if (value->type == VALUE_TOKEN && token_parse(value->text, value->length, &token))
		return add_target(collector, token);
	if (value->type != VALUE_LIST && value->type != VALUE_NULL)
		return problem_set(collector->problem, "%s takes tokens or selectors here, not %s%s",
		                   collector->service->name, value_type_phrase(value->type),
		                   value->type == VALUE_INT ? "; a pid is written jvms(\"pid=4711\")" : "");
	for (size_t i = 0; i < value_item_count(value); i++)
		if (!add_value(collector, &value->items[i]))
			return false;
	return true;
}

static bool add_step(const struct collector *collector, struct target *target, struct step step)
{
	enum kind within = target_kind(target);

	if (step.kind == KIND_JVM && !target->step_count && kind_is_inside_jvm(within))
		target->token = token_of_jvm(target->token.jvm);
	else if (within == KIND_REQUEST || (step.kind <= KIND_JVM && within > step.kind))
		return problem_set(collector->problem, "%s() cannot look in %s", catalogue_selector_name(step.kind),
		                   kind_plural(within));
	target->steps = arena_grow(collector->scope->arena, target->steps, target->step_count, sizeof(step));
	if (!target->steps)
		return too_many(collector);
	target->steps[target->step_count++] = step;
	return true;
}

static uint32_t add_name(const struct collector *collector, const char *name)
{
	struct targets *targets = collector->targets;

	targets->selectors =
		arena_grow(collector->scope->arena, targets->selectors, targets->selector_count, sizeof(char *));
	if (!targets->selectors)
		return 0;
	targets->selectors[targets->selector_count++] = name;
	return targets->selector_count;
}

static const char *name_step(struct arena *arena, const char *selector, struct step step)
{
	struct buffer glob = {0};

	text_add_quoted(&glob, step.glob, strlen(step.glob));
	const char *name = arena_printf(arena, "%s(%s)", selector, buffer_string(&glob));

	buffer_free(&glob);
	return name;
}

static bool add_expr(const struct collector *collector, const struct expr *expr, bool outermost);

/* Each selector that it looks in stays a selector of its own, so that a mistyped one is reported. */
static bool add_selector(const struct collector *collector, const struct expr *expr)
{
	struct arena *arena = collector->scope->arena;
	struct targets *targets = collector->targets;
	size_t first = targets->count;
	uint32_t first_inner = targets->selector_count;
	uint32_t own = 0;
	struct value glob;

	if (!eval(expr->operands[0], collector->scope, &glob, collector->problem))
		return false;
	if (glob.type != VALUE_STRING || glob.length > LIMIT_GLOB_BYTES || strlen(glob.text) != glob.length)
		return problem_set(collector->problem, "%s() takes a string of %d bytes at most, with no NUL",
		                   expr->value.text, LIMIT_GLOB_BYTES);
	if (!add_expr(collector, expr->count > 1 ? expr->operands[1] : NULL, true))
		return false;
	struct step step = {expr->selects, glob.text, strcmp(expr->value.text, SELECTOR_VIRTUAL) == 0};
	const char *name = name_step(arena, expr->value.text, step);

	for (uint32_t i = first_inner; i < targets->selector_count; i++)
		targets->selectors[i] = arena_printf(arena, "%s in %s", name, targets->selectors[i]);
	for (size_t i = first; i < targets->count; i++) {
		struct target *target = &targets->items[i];

		if (!target->selector && !own && !(own = add_name(collector, name)))
			return too_many(collector);
		if (!target->selector)
			target->selector = own;
		if (!add_step(collector, target, step))
			return false;
	}
	return targets->selector_count > first_inner || add_name(collector, name) || too_many(collector);
}

static bool add_expr(const struct collector *collector, const struct expr *expr, bool outermost)
{
	struct value value;

	/* Only a [] that is written out means everything. */
	if (!expr || (outermost && expr->operation == OP_LIST && !expr->count))
		return add_target(collector, (struct token){0});
	if (expr->operation == OP_SELECTOR && !expr->lookup)
		return add_selector(collector, expr);
	if (expr->operation != OP_LIST)
		return eval(expr, collector->scope, &value, collector->problem) && add_value(collector, &value);
	for (uint32_t i = 0; i < expr->count; i++)
		if (!add_expr(collector, expr->operands[i], false))
			return false;
	return true;
}

static bool check_target(const struct service *service, struct target *target, struct problem *problem)
{
	enum kind kind = target_kind(target);
	bool takes_jvms = !service_is(service, SERVICE_EXACT);
	bool too_wide = service_is(service, SERVICE_NARROW | SERVICE_EXACT) && kind != service->object &&
	                !(takes_jvms && kind == KIND_JVM);
	bool unrelated = kind != KIND_NONE && (kind == KIND_REQUEST) != (service->object == KIND_REQUEST);

	if (too_wide && kind == KIND_NONE)
		return problem_set(problem, "%s refuses [], which means everything; name the %s", service->name,
		                   kind_plural(service->object));
	if (too_wide || unrelated)
		return problem_set(problem, "%s takes %s%s, not %s", service->name, kind_plural(service->object),
		                   too_wide && takes_jvms && service->object != KIND_JVM ? " and JVMs" : "",
		                   kind_plural(kind));
	if (service->place != PLACE_AGENT && !target->step_count && kind_is_inside_jvm(kind))
		target->token = token_of_jvm(target->token.jvm);
	return true;
}

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left;
	const struct target *b = right;

	if (a->selector != b->selector)
		return a->selector < b->selector ? -1 : 1;
	return token_compare(&a->token, &b->token);
}

bool targets_collect(const struct expr *expr, const struct scope *scope, const struct service *service,
                     struct targets *targets, struct problem *problem)
{
	const struct collector collector = {scope, service, targets, problem};
	size_t kept = 0;

	*targets = (struct targets){0};
	if (!add_expr(&collector, expr, true))
		return false;
	for (size_t i = 0; i < targets->count; i++)
		if (!check_target(service, &targets->items[i], problem))
			return false;
	if (targets->count)
		qsort(targets->items, targets->count, sizeof(struct target), compare_targets);
	for (size_t i = 0; i < targets->count; i++)
		if (!kept || targets->items[i].selector ||
		    compare_targets(&targets->items[kept - 1], &targets->items[i]))
			targets->items[kept++] = targets->items[i];
	targets->count = kept;
	return true;
}
