#include "tests/fuzz/calls.h"

#include "lang/call/occurrence.h"
#include "lang/call/pure.h"
#include "lang/check/binding.h"
#include "lang/check/check.h"
#include "lang/syntax/parse.h"
#include "tests/fuzz/fuzz.h"

bool calls_understand(ProtobufCBinaryData text, ProtobufCBinaryData first, struct script *script,
                      struct diagnostic *diagnostic)
{
	struct arena *arena = &script->arena;
	Wire__Binding binding = {.name = (char *)"1", .form = WIRE__BINDING__FORM__LITERAL, .data = first};

	if (!parse_script((const char *)text.data, text.len, script, diagnostic))
		return false;
	struct value *bound = arena_take(arena, sizeof(*bound));

	PROMISE(bound);
	*bound = bindings_read(&(Wire__Binding *){&binding}, 1, arena);
	value_add_field(arena, bound, "dump", value_string("/a.hprof"));
	value_add_field(arena, bound, "order", value_token("o_1_j_1"));
	value_add_field(arena, bound, "patched", value_text(VALUE_BYTES, "\xca\xfe", 2));
	return check_script(script, bound, diagnostic);
}

static struct value sample_of(const struct column *field)
{
	static const char *const tokens[] = {
		"j_1", "n_1", "j_1", "t_1_j_1", "c_Cart_j_1", "m_Cart/total/5f0c1e2a_j_1", "o_1_j_1", "l_1_j_1", "r_1"};

	if (field->type == VALUE_TOKEN)
		return value_token(tokens[field->kind]);
	if (value_type_is_text(field->type))
		return value_text(field->type, "cart", strlen("cart"));
	if (value_type_is_real(field->type))
		return value_real(field->type, 0.5);
	if (field->type == VALUE_LIST || field->type == VALUE_RECORD)
		return (struct value){.type = field->type};
	return value_number(field->type == VALUE_ANY ? VALUE_INT : field->type, field->type == VALUE_BOOL ? 1 : SECOND);
}

static struct value fields_of(const struct service *event, struct arena *arena)
{
	struct value record = value_record(NULL, 0);
	const struct column *field;

	for (size_t i = 0; event && (field = service_field(event, i)); i++)
		value_add_field(arena, &record, field->name, sample_of(field));
	return record;
}

static bool pack(const struct request *request, const struct action *action, struct arena *arena, Wire__Call *message)
{
	struct value fields = fields_of(request->event ? request->event->service : NULL, arena);
	struct value *lookups = arena_array(arena, action->lookup_count, sizeof(*lookups));
	struct call call = {action->service, action->index, .role = request->role, .request = action == request->event};
	struct problem problem;

	for (uint32_t i = 0; lookups && i < action->lookup_count; i++)
		lookups[i] = value_list(NULL, 0);
	return lookups && call_evaluate(&call, action->arguments, &(struct scope){arena, &fields, lookups}, &problem) &&
	       !arena->failed && (!call.request || site_pack(request, (struct site_limits){0}, arena, &call.trap)) &&
	       call_pack(&call, arena, message);
}

void calls_each(const struct script *script, void (*take)(Wire__Call *call, void *data), void *data)
{
	for (size_t i = 0; i < script->count; i++) {
		const struct request *request = &script->requests[i];

		for (uint32_t k = 0; k <= request->call_count; k++) {
			const struct action *action = k ? request->calls[k - 1] : request->event;
			struct arena arena = ARENA(FUZZ_MEMORY);
			Wire__Call message;

			if (action && pack(request, action, &arena, &message))
				take(&message, data);
			arena_free(&arena);
		}
	}
}

static void tally(const struct occurrence *occurrence, const struct site_action *action, const struct sample *sample)
{
	(void)action;
	tally_add(occurrence->data, sample);
}

static void act(const struct occurrence *occurrence, const struct call *call, struct answer *answer)
{
	(void)occurrence, (void)call;
	answer_row(answer, token_of_jvm(1));
}

static void fire(const struct site *site)
{
	static const struct occurrence_hooks hooks = {tally, .act = act};
	struct tally_table table = TALLY_TABLE(FUZZ_MEMORY);
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	struct occurrence occurrence = {
		SECOND, value_token("n_1"), value_token("j_1"), fields_of(site->call->service, &arena), &hooks, &table};
	Wire__Event event;

	occurrence_run(&occurrence, site, &arena, &event);
	tally_clear(&table);
	arena_free(&arena);
}

static void discard(void *data, Wire__Rows *batch)
{
	(void)data, (void)batch;
}

bool calls_take(const Wire__Call *message)
{
	struct arena arena = ARENA(LIMIT_SCRIPT_MEMORY);
	struct problem problem;
	struct answer answer;
	struct call call;
	struct site site;
	bool is_taken = call_unpack(message, &arena, &call, &problem) == STATUS_OK &&
	                (!call.request || site_unpack(&call, &arena, &site, &problem) == STATUS_OK);

	if (is_taken && call.request) {
		fire(&site);
	} else if (is_taken && service_is(call.service, SERVICE_PURE) && !service_is(call.service, SERVICE_TALLIES)) {
		answer_open(&answer, &call, discard, NULL);
		pure_run(&call, token_of_jvm(1), &answer);
		answer_close(&answer);
	}
	arena_free(&arena);
	return is_taken;
}
