/*
 * What each variable's slot is sure to hold at each instruction, as the verifier sees it. A load of anything else
 * would make the class fail to verify or, where nothing verifies it, give the collector a number for an object.
 */
#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "jvmlm/rewrite/opcodes.h"

enum {
	EFFORT_MOST = 1 << 24 /* slots and handlers that are looked at, before it gives up on a method's variables */
};

struct flow {
	struct method_work *work;
	const struct code_parts *parts;
	char *slots;
	char **states; /* by offset, where paths meet */
	bool has_frames, has_changed, is_lost;
	bool is_constructor;
	uint32_t initialised; /* of a constructor: where `this` has become an object; 0 if that is not plain */
	uint32_t unfinished;  /* objects whose constructors have not been called */
	size_t effort;
};

char slots_kind(char type)
{
	return (char)(method_is_reference(type) ? 'L'
	              : !type                   ? 0
	              : strchr("JFD", type)     ? type
	              : strchr("ZBCSI", type)   ? 'I'
	                                        : 0);
}

static bool spend(struct flow *flow, size_t effort)
{
	flow->is_lost |= (flow->effort += effort) > EFFORT_MOST;
	return !flow->is_lost;
}

static void keep_state(void *data, uint32_t offset, const char *slots)
{
	struct flow *flow = data;

	if (offset < flow->work->old_length && spend(flow, flow->work->old_locals))
		flow->is_lost |= !(flow->states[offset] =
		                           arena_copy(flow->work->class->pool.arena, slots, flow->work->old_locals));
	flow->has_changed = true;
}

/* A stack map says what holds where paths meet. Without one, it is what all of them agree on. */
static void merge(void *data, int64_t target)
{
	struct flow *flow = data;

	if (flow->has_frames || target < 0 || target >= flow->work->old_length || !spend(flow, flow->work->old_locals))
		return;
	char *state = flow->states[target];

	if (!state)
		keep_state(flow, (uint32_t)target, flow->slots);
	for (uint32_t slot = 0; state && slot < flow->work->old_locals; slot++) {
		if (state[slot] && state[slot] != flow->slots[slot]) {
			state[slot] = 0;
			flow->has_changed = true;
		}
	}
}

static void merge_into_handlers(struct flow *flow, uint32_t offset)
{
	for (struct cursor table = flow->parts->handlers; table.left && !flow->has_frames && spend(flow, 1);) {
		struct handler_range range = method_take_handler(&table);

		if (offset >= range.start && offset < range.end)
			merge(flow, range.code);
	}
}

/* What may be an object that is still being made counts as nothing. */
static void store(struct flow *flow, uint32_t offset, char kind, uint32_t slot)
{
	uint32_t size = kind == 'J' || kind == 'D' ? 2 : 1;
	bool is_unmade =
		flow->unfinished || (flow->is_constructor && (!flow->initialised || offset < flow->initialised));

	if (slot + size > flow->work->old_locals) {
		flow->is_lost = true;
		return;
	}
	if (slot && (flow->slots[slot - 1] == 'J' || flow->slots[slot - 1] == 'D'))
		flow->slots[slot - 1] = 0;
	flow->slots[slot + size - 1] = 0;
	flow->slots[slot] = (char)(kind == 'L' && is_unmade ? 0 : kind);
}

static void count_objects(struct flow *flow, struct cursor instruction)
{
	if (*instruction.at == OPCODE_NEW)
		flow->unfinished++;
	else if (flow->unfinished && instruction_is_construction(&flow->work->class->pool, instruction))
		flow->unfinished--;
}

/* False if the next instruction does not follow it. */
static bool run(struct flow *flow, uint32_t offset, struct cursor instruction)
{
	uint32_t opcode = *instruction.at;
	uint32_t slot;
	char kind = instruction_store(instruction, &slot);

	flow->is_lost |= opcode == OPCODE_JSR || opcode == OPCODE_JSR_W;
	merge_into_handlers(flow, offset);
	if (kind) {
		store(flow, offset, kind, slot);
		merge_into_handlers(flow, offset);
	}
	if (offset + instruction.left == flow->initialised && flow->work->old_locals)
		*flow->slots = 'L';
	instruction_each_target(instruction, offset, merge, flow);
	return !instruction_leaves(opcode);
}

static void sweep(struct flow *flow, slots_visitor *visit, void *data)
{
	uint32_t count = flow->work->old_locals;
	bool is_reached = false;

	flow->has_changed = false;
	flow->unfinished = 0;
	for (struct cursor code = flow->parts->code; code.left;) {
		uint32_t offset = flow->work->old_length - (uint32_t)code.left;
		struct cursor instruction = instruction_take(&code, offset);

		if (instruction.failed)
			return;
		if (flow->states[offset] && is_reached)
			merge(flow, offset);
		if (flow->states[offset])
			memcpy(flow->slots, flow->states[offset], count);
		is_reached |= flow->states[offset] != NULL;
		if (visit)
			visit(data, offset, instruction, is_reached && !flow->is_lost ? flow->slots : NULL);
		is_reached = is_reached && spend(flow, 1) && run(flow, offset, instruction);
		count_objects(flow, instruction);
	}
}

void slots_walk(struct method_work *work, const struct code_parts *parts, slots_visitor *visit, void *data)
{
	struct arena *arena = work->class->pool.arena;
	struct flow flow = {work, parts, arena_alloc(arena, work->old_locals + 1),
	                    arena_array(arena, work->old_length, sizeof(char *))};
	struct cursor attributes = parts->attributes;
	struct cursor frames = {0};

	if (!flow.slots || !flow.states)
		return;
	flow.is_constructor = strcmp(work->method.name, "<init>") == 0;
	flow.initialised = flow.is_constructor ? instructions_find_initialised(&work->class->pool, parts->code) : 0;
	/* The JVM may pass over the stack map of an older class, if that is wrong. */
	flow.has_frames = work->class->version > FIRST_VERSION_WITH_FRAMES &&
	                  method_next_attribute(work, &attributes, "StackMapTable", &frames);
	if (work->class->version == FIRST_VERSION_WITH_FRAMES)
		method_next_attribute(work, &attributes, "StackMapTable", &frames);
	stackmap_read(work, frames, keep_state, &flow);
	flow.is_lost |= work->refusal != NULL;
	do
		sweep(&flow, NULL, NULL);
	while (flow.has_changed && !flow.is_lost);
	sweep(&flow, visit, data);
}
