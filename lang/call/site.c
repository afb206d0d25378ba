#include "lang/call/site.h"

#include <string.h>

#include "lang/call/pure.h"
#include "lang/catalogue/catalogue.h"
#include "lang/eval/operator.h"
#include "protocol/version.h"
#include "protocol/wire/frame.h"

struct firing {
	struct scope scope;
	Wire__Event *event;
};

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

static void note_reads(const struct expr *expr, struct arena *arena, Wire__Trap *trap)
{
	for (uint32_t i = 0; i < expr->count; i++)
		note_reads(expr->operands[i], arena, trap);
	if (expr->operation != OP_FIELD || arena->failed)
		return;
	for (size_t i = 0; i < trap->n_reads; i++)
		if (strcmp(trap->reads[i], expr->value.text) == 0)
			return;
	char **reads = arena_grow(arena, trap->reads, trap->n_reads, sizeof(char *));

	if (reads) {
		reads[trap->n_reads++] = (char *)expr->value.text;
		trap->reads = reads;
	}
}

bool site_pack(const struct request *request, struct arena *arena, ProtobufCBinaryData *packed)
{
	Wire__Trap trap = WIRE__TRAP__INIT;
	Wire__TrapAction *actions = arena_array(arena, request->call_count, sizeof(*actions));

	trap.actions = arena_array(arena, request->call_count, sizeof(Wire__TrapAction *));
	if (!actions || !trap.actions || (request->where && !(trap.where = pack_expression(request->where, arena))))
		return false;
	for (uint32_t i = 0; i < request->call_count; i++) {
		const struct action *call = request->calls[i];

		note_reads(call->arguments, arena, &trap);
		trap.forward |= !call->at_event;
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
		note_reads(request->where, arena, &trap);
	return codec_pack_message(arena, &trap.base, packed) && !arena->failed;
}

bool site_reads(const struct site *site, const char *field)
{
	for (size_t i = 0; i < site->read_count; i++)
		if (strcmp(site->reads[i], field) == 0)
			return true;
	return false;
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

static bool may_run_at(const struct service *action, const struct service *event)
{
	return service_is(action, SERVICE_PURE) ||
	       (service_is(action, SERVICE_AT_EVENT) && service_is(event, SERVICE_IN_THREAD));
}

enum status site_unpack(const struct call *call, struct arena *arena, struct site *site, struct problem *problem)
{
	const Wire__Trap *trap = codec_unpack_message(arena, &wire__trap__descriptor, call->trap);

	problem_write(problem, "the request uses what omis %s cannot run at the event; simplify it, or upgrade",
	              OMIS_RELEASE);
	if (!trap)
		return STATUS_UNSUPPORTED;
	*site = (struct site){
		.call = call,
		.where = trap->where ? unpack_expression(trap->where, arena) : NULL,
		.actions = arena_array(arena, trap->n_actions, sizeof(struct site_action)),
		.action_count = trap->n_actions,
		.forward = trap->forward,
		.reads = trap->reads,
		.read_count = trap->n_reads,
	};
	if (!site->actions || (trap->where && !site->where))
		return STATUS_UNSUPPORTED;
	for (size_t i = 0; i < trap->n_actions; i++) {
		struct site_action *action = &site->actions[i];

		*action = (struct site_action){catalogue_find(trap->actions[i]->service), trap->actions[i]->action,
		                               unpack_expression(trap->actions[i]->arguments, arena)};
		if (!action->service || !may_run_at(action->service, call->service) || !action->arguments ||
		    action->arguments->operation != OP_LIST)
			return STATUS_UNSUPPORTED;
		if (!service_allows(action->service, call->role, problem))
			return STATUS_DENIED;
	}
	return STATUS_OK;
}

static void keep_rows(void *data, Wire__Rows *batch)
{
	struct firing *firing = data;
	struct arena *arena = firing->scope.arena;
	Wire__Event *event = firing->event;
	ProtobufCBinaryData packed;

	if (arena->failed || !codec_pack_message(arena, &batch->base, &packed))
		return;
	event->rows = arena_grow(arena, event->rows, event->n_rows, sizeof(Wire__Rows *));
	if (event->rows)
		event->rows[event->n_rows++] = codec_unpack_message(arena, &wire__rows__descriptor, packed);
}

static void run_action(const struct site *site, const struct site_action *action, const struct occurrence *occurrence,
                       struct firing *firing)
{
	struct call call = {.service = action->service,
	                    .action = action->index,
	                    .tool = site->call->tool,
	                    .role = site->call->role};
	struct problem problem;
	struct answer answer;
	struct sample sample;
	bool ready = call_evaluate(&call, action->arguments, &firing->scope, &problem);

	if (ready && service_is(call.service, SERVICE_TALLIES) &&
	    (ready = sample_read(&call.arguments, &sample, &problem))) {
		occurrence->tally(occurrence->data, &sample);
		return;
	}
	answer_open(&answer, &call, keep_rows, firing);
	if (!ready)
		answer_fail(&answer, pure_origin(firing->scope.fields), STATUS_FAILED, "%s", problem.text);
	else if (service_is(call.service, SERVICE_PURE))
		pure_run(&call, firing->scope.fields, &answer);
	else
		occurrence->act(occurrence->data, &call, &answer);
	answer_close(&answer);
}

static void report_predicate(const struct site *site, struct firing *firing, const struct problem *problem)
{
	struct answer answer;

	answer_open(&answer, site->call, keep_rows, firing);
	answer_fail(&answer, pure_origin(firing->scope.fields), STATUS_FAILED, "`where` failed: %s; mend the predicate",
	            problem->text);
	answer_close(&answer);
}

static struct value all_fields(const struct site *site, const struct occurrence *occurrence, struct arena *arena)
{
	struct token node = token_of_node(occurrence->node);
	struct token request = token_of_request(site->call->request);
	struct value fields = value_record(NULL, 0);

	for (size_t i = 0; i < value_item_count(&occurrence->fields); i += 2)
		value_add_field(arena, &fields, occurrence->fields.items[i].text, occurrence->fields.items[i + 1]);
	value_add_field(arena, &fields, "time", value_number(VALUE_TIME, occurrence->time));
	value_add_field(arena, &fields, "node", value_token(occurrence->node ? token_format(arena, &node) : NULL));
	value_add_field(arena, &fields, "request", value_token(token_format(arena, &request)));
	return fields;
}

enum site_outcome site_fire(const struct site *site, const struct occurrence *occurrence, struct arena *arena,
                            Wire__Event *event)
{
	struct value fields = all_fields(site, occurrence, arena);
	struct firing firing = {{.arena = arena, .fields = &fields}, event};
	struct value verdict = value_bool(true);
	struct problem problem;

	wire__event__init(event);
	event->request = site->call->request;
	FRAME_SET(*event, time, occurrence->time);
	if (arena->failed)
		return SITE_LOST;
	if (site->where && !eval(site->where, &firing.scope, &verdict, &problem)) {
		report_predicate(site, &firing, &problem);
		return arena->failed ? SITE_LOST : SITE_FIRED;
	}
	if (verdict.type != VALUE_BOOL || !verdict.number)
		return SITE_IGNORED;
	for (size_t i = 0; i < site->action_count; i++)
		run_action(site, &site->actions[i], occurrence, &firing);
	if (!site->forward && !event->n_rows && !arena->failed)
		return SITE_TALLIED;
	event->has_fields = site->forward;
	if (site->forward && !codec_pack(arena, &fields, 1, &event->fields))
		return SITE_LOST;
	return arena->failed ? SITE_LOST : SITE_FIRED;
}
