#include "lang/call/site.h"

#include <string.h>

#include "lang/catalogue/catalogue.h"
#include "lang/eval/operator.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "protocol/version.h"
#include "protocol/wire/frame.h"

static void flatten(const struct expr *expr, struct arena *arena, Wire__Expression *out, struct encoder *constants)
{
	for (uint32_t i = 0; i < expr->count; i++)
		flatten(expr->operands[i], arena, out, constants);
	if (arena->failed)
		return;
	out->operations = arena_grow(arena, out->operations, out->n_operations, sizeof(uint32_t));
	out->operand_counts = arena_grow(arena, out->operand_counts, out->n_operand_counts, sizeof(uint32_t));
	if (!out->operations || !out->operand_counts)
		return;
	out->operations[out->n_operations++] = expr->operation;
	out->operand_counts[out->n_operand_counts++] = expr->count;
	encoder_add(constants, &expr->value);
}

static Wire__Expression *pack_expression(const struct expr *expr, struct arena *arena)
{
	Wire__Expression *out = arena_take(arena, sizeof(*out));
	struct encoder constants = {0};

	if (!out)
		return NULL;
	wire__expression__init(out);
	flatten(expr, arena, out, &constants);
	return encoder_finish(&constants, arena, &out->constants) && !arena->failed ? out : NULL;
}

/* "arg1.owner.id" for $arg1.owner.id. NULL for any other expression. */
static const char *path_of(const struct expr *expr, struct arena *arena)
{
	const char *start = expr->operation == OP_MEMBER ? path_of(expr->operands[0], arena) : NULL;

	return expr->operation == OP_FIELD ? expr->value.text
	       : start                     ? arena_printf(arena, "%s.%s", start, expr->value.text)
	                                   : NULL;
}

static void note_reads(const struct expr *expr, struct arena *arena, struct reads *reads)
{
	const char *path = path_of(expr, arena);

	for (uint32_t i = 0; !path && i < expr->count; i++)
		note_reads(expr->operands[i], arena, reads);
	if (!path || arena->failed)
		return;
	for (size_t i = 0; i < reads->count; i++)
		if (strcmp(reads->paths[i], path) == 0)
			return;
	char **paths = arena_grow(arena, reads->paths, reads->count, sizeof(char *));

	if (paths) {
		paths[reads->count++] = (char *)path;
		reads->paths = paths;
	}
}

bool site_pack(const struct request *request, struct site_limits limits, struct arena *arena,
               ProtobufCBinaryData *packed)
{
	struct reads reads = {0};
	Wire__Trap trap = WIRE__TRAP__INIT;
	Wire__TrapAction *actions = arena_array(arena, request->call_count, sizeof(*actions));

	trap.actions = arena_array(arena, request->call_count, sizeof(Wire__TrapAction *));
	if (!actions || !trap.actions || (request->where && !(trap.where = pack_expression(request->where, arena))))
		return false;
	for (uint32_t i = 0; i < request->call_count; i++) {
		const struct action *call = request->calls[i];

		note_reads(call->arguments, arena, &reads);
		trap.forward |= !call->at_event;
		/* What is passed over would be missing from the sums, with no word of it. */
		if (service_is(call->service, SERVICE_TALLIES))
			limits.cooldown = 0;
		if (!call->at_event)
			continue;
		wire__trap_action__init(&actions[i]);
		actions[i].service = (char *)call->service->name;
		actions[i].action = call->index;
		actions[i].arguments = pack_expression(call->arguments, arena);
		if (!actions[i].arguments)
			return false;
		trap.actions[trap.n_actions++] = &actions[i];
	}
	if (request->where)
		note_reads(request->where, arena, &reads);
	trap.reads = reads.paths;
	trap.n_reads = reads.count;
	FRAME_SET(trap, rate, limits.rate);
	FRAME_SET(trap, budget, limits.budget);
	FRAME_SET(trap, cooldown, limits.cooldown);
	return codec_pack_message(arena, &trap.base, packed) && !arena->failed;
}

/* EVENT_FIELDS_MOST for one that this release does not know. */
static uint32_t find_field(const struct service *event, const char *path)
{
	const struct column *field;

	for (uint32_t i = 0; (field = service_field(event, i)); i++) {
		const char *rest = text_after(path, field->name);

		if (rest && (!*rest || *rest == '.'))
			return i;
	}
	return EVENT_FIELDS_MOST;
}

/* Gives each $field its slot, and returns them all. */
static uint32_t place_fields(const struct service *event, struct expr *expr)
{
	uint32_t fields = 0;

	if (expr->operation == OP_FIELD && (expr->lookup = find_field(event, expr->value.text)) == EVENT_FIELDS_MOST)
		*expr = (struct expr){OP_CONSTANT};
	for (uint32_t i = 0; i < expr->count; i++)
		fields |= place_fields(event, expr->operands[i]);
	return expr->operation == OP_FIELD ? FIELD_BIT(expr->lookup) : fields;
}

static bool may_read(const struct site *site, struct problem *problem)
{
	const struct column *field;

	for (size_t i = 0; (field = service_field(site->call->service, i)); i++)
		if (field->role > site->call->role && (site->used.fields & FIELD_BIT(i)))
			return problem_set(
				problem,
				"$%s needs the %s role, and this tool has %s; connect with credentials for that",
				field->name, role_name(field->role), role_name(site->call->role));
	return true;
}

static bool is_well_formed(uint32_t operation, uint32_t count, const struct value *constant)
{
	if (operation > OP_OR || ((operation == OP_FIELD || operation == OP_MEMBER) && constant->type != VALUE_STRING))
		return false;
	return operator_arity(operation) < 0 || (uint32_t)operator_arity(operation) == count;
}

static struct expr *unpack_expression(const Wire__Expression *in, struct arena *arena)
{
	struct expr *exprs = arena_array(arena, in->n_operations, sizeof(*exprs));
	struct expr **stack = arena_array(arena, in->n_operations, sizeof(struct expr *));
	struct value constants;
	size_t depth = 0;

	if (!exprs || !stack || !codec_unpack(arena, in->constants, &constants) ||
	    constants.length != in->n_operations || in->n_operand_counts != in->n_operations)
		return NULL;
	for (size_t i = 0; i < in->n_operations; i++) {
		struct expr *expr = &exprs[i];
		uint32_t count = in->operand_counts[i];

		if (count > depth || !is_well_formed(in->operations[i], count, &constants.items[i]))
			return NULL;
		*expr = (struct expr){.operation = in->operations[i],
		                      .value = constants.items[i],
		                      .count = count,
		                      .height = 1,
		                      .operands = arena_array(arena, count, sizeof(struct expr *))};
		depth -= count;
		for (uint32_t k = 0; expr->operands && k < count; k++) {
			expr->operands[k] = stack[depth + k];
			if (expr->height <= expr->operands[k]->height)
				expr->height = expr->operands[k]->height + 1;
		}
		if (!expr->operands || expr->height > LIMIT_NESTING)
			return NULL;
		stack[depth++] = expr;
	}
	return depth == 1 ? stack[0] : NULL;
}

/* The checker has seen to it that the name and the function are written out. */
static bool read_aggregation(const struct service *event, struct site_action *action)
{
	struct expr *const *operands = action->arguments->operands;

	if (action->arguments->count < 3 || operands[0]->operation != OP_CONSTANT ||
	    operands[0]->value.type != VALUE_STRING || operands[1]->value.type != VALUE_STRING)
		return false;
	action->name = operands[0]->value.text;
	action->function = tally_function_named(operands[1]->value.text);
	action->key_fields = place_fields(event, operands[2]);
	return action->function != TALLY_FUNCTIONS;
}

/* The checker has seen to it that the number is written out. */
static void read_hold(const struct site_action *action, struct site *site)
{
	const struct expr *most = action->arguments->count > 1 ? action->arguments->operands[1] : NULL;

	site->holds = true;
	site->holds_most = most && most->value.type == VALUE_INT ? (size_t)most->value.number
	                                                         : service_is(site->call->service, SERVICE_LINES);
}

static enum status unpack_actions(const Wire__Trap *trap, struct arena *arena, struct site *site,
                                  struct problem *problem)
{
	const struct service *event = site->call->service;
	size_t lines = 0;
	size_t others = 0;

	for (size_t i = 0; i < trap->n_actions; i++) {
		struct site_action *action = &site->actions[i];

		*action = (struct site_action){catalogue_find(trap->actions[i]->service), trap->actions[i]->action,
		                               unpack_expression(trap->actions[i]->arguments, arena)};
		if (!action->service || !action->arguments || action->arguments->operation != OP_LIST ||
		    !(service_is(action->service, SERVICE_PURE) || service_subject_at(action->service, event)))
			return STATUS_UNSUPPORTED;
		site->used.fields |= place_fields(event, action->arguments);
		if (service_is(action->service, SERVICE_TALLIES) && !read_aggregation(event, action))
			return STATUS_UNSUPPORTED;
		if (!service_allows(action->service, site->call->role, problem))
			return STATUS_DENIED;
		if (service_is(action->service, SERVICE_HOLDS))
			read_hold(action, site);
		site->needs_thread |= action->service->object == KIND_THREAD;
		site->aggregates |= action->name != NULL;
		others += !service_is(action->service, SERVICE_PURE);
		lines += service_is(action->service, SERVICE_PURE) && !action->name;
	}
	site->has_one_line = lines == 1 && !others && !site->forward;
	return STATUS_OK;
}

enum status site_unpack(const struct call *call, struct arena *arena, struct site *site, struct problem *problem)
{
	const Wire__Trap *trap = codec_unpack_message(arena, &wire__trap__descriptor, call->trap);
	struct token request = token_of_request(call->request);

	problem_write(problem, "the request uses what omis %s cannot run at the event; simplify it, or upgrade",
	              OMIS_RELEASE);
	if (!trap)
		return STATUS_UNSUPPORTED;
	*site = (struct site){
		.call = call,
		.request = value_token(token_format(arena, &request)),
		.where = trap->where ? unpack_expression(trap->where, arena) : NULL,
		.actions = arena_array(arena, trap->n_actions, sizeof(struct site_action)),
		.action_count = trap->n_actions,
		.forward = trap->forward,
		.used = {trap->reads, trap->n_reads},
		.limits = {trap->rate      ? trap->rate
	                   : trap->forward ? RATE_FORWARDED_DEFAULT
	                                   : RATE_DEFAULT,
	                   trap->budget ? trap->budget : BUDGET_DEFAULT, trap->cooldown},
	};
	if (!site->actions || (trap->where && !site->where))
		return STATUS_UNSUPPORTED;
	if (site->where) {
		site->used.fields = site->tested.fields = place_fields(call->service, site->where);
		note_reads(site->where, arena, &site->tested);
	}
	for (size_t i = 0; i < trap->n_reads; i++)
		site->used.fields |=
			FIELD_BIT(find_field(call->service, trap->reads[i])) & ~FIELD_BIT(EVENT_FIELDS_MOST);
	enum status status = unpack_actions(trap, arena, site, problem);

	return status != STATUS_OK       ? status
	       : arena->failed           ? STATUS_UNSUPPORTED
	       : may_read(site, problem) ? STATUS_OK
	                                 : STATUS_DENIED;
}
