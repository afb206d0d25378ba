/* A method's named variables, and which of them a probe passes on at a point. */
#include <string.h>

#include "jvmlm/rewrite/method.h"

static void add(struct variables *variables, struct variable variable, struct scope_range range)
{
	struct variable *items = arena_grow(variables->arena, variables->items, variables->count, sizeof(*items));
	struct scope_range *ranges = arena_grow(variables->arena, variables->ranges, variables->count, sizeof(*ranges));

	if (!items || !ranges || !variable.name || !variable.descriptor || variables->count == LIMIT_METHOD_VARIABLES)
		return;
	variables->items = items;
	variables->ranges = ranges;
	items[variables->count] = variable;
	ranges[variables->count++] = range;
}

static bool add_table(struct variables *variables, const struct method_work *work, struct cursor attributes)
{
	const struct constants *pool = &work->class->pool;
	struct cursor table;
	bool any = false;

	for (; method_next_attribute(work, &attributes, "LocalVariableTable", &table); any = true) {
		for (uint32_t count = cursor_number(&table, 2); count-- && !table.failed;) {
			uint32_t start = cursor_number(&table, 2);
			uint32_t end = start + cursor_number(&table, 2);
			const char *name = constants_text(pool, cursor_number(&table, 2));
			const char *descriptor = constants_text(pool, cursor_number(&table, 2));
			uint32_t slot = cursor_number(&table, 2);

			if (slot < work->old_locals)
				add(variables, (struct variable){name, descriptor, VARIABLE_IN_SLOT, slot},
				    (struct scope_range){start, end});
		}
	}
	return any;
}

static void add_arguments(struct variables *variables, const struct method_work *work)
{
	const char *class_name = constants_class_name(&work->class->pool, work->class->this_class);
	const char *at = work->method.descriptor + (*work->method.descriptor == '(');
	struct scope_range whole = {0, work->old_length};
	uint32_t slot = !work->method.is_static;
	unsigned number = 0;

	if (slot && class_name && work->old_locals)
		add(variables, (struct variable){"this", arena_printf(variables->arena, "L%s;", class_name)}, whole);
	for (const char *start = at; rewrite_next_type(&at) && slot < work->old_locals; start = at) {
		add(variables,
		    (struct variable){arena_printf(variables->arena, "arg%u", ++number),
		                      arena_copy(variables->arena, start, (size_t)(at - start)), VARIABLE_IN_SLOT,
		                      slot},
		    whole);
		slot += *start == 'J' || *start == 'D' ? 2 : 1;
	}
}

/* By slot, which is the order of their declarations. */
static void sort(struct variables *variables, uint32_t first)
{
	for (uint32_t i = first; i < variables->count; i++) {
		struct variable variable = variables->items[i];
		struct scope_range range = variables->ranges[i];
		uint32_t at = i;

		for (; at > first && variables->items[at - 1].slot > variable.slot; at--) {
			variables->items[at] = variables->items[at - 1];
			variables->ranges[at] = variables->ranges[at - 1];
		}
		variables->items[at] = variable;
		variables->ranges[at] = range;
	}
}

/* The first is the exception, and the second the result if there is one. */
void variables_read(struct variables *variables, const struct method_work *work, struct cursor attributes)
{
	const char *result = rewrite_result_type(work->method.descriptor);

	*variables = (struct variables){work->class->pool.arena};
	add(variables, (struct variable){POINT_EXCEPTION, "Ljava/lang/Throwable;", VARIABLE_ON_STACK},
	    (struct scope_range){0});
	if (*result != 'V')
		add(variables, (struct variable){POINT_RESULT, result, VARIABLE_ON_STACK}, (struct scope_range){0});
	uint32_t first = variables->count;

	variables->lacks_names = !add_table(variables, work, attributes) && work->old_locals;
	if (variables->lacks_names)
		add_arguments(variables, work);
	sort(variables, first);
	for (size_t i = 0; i < work->class->captured_count && !work->method.is_static; i++)
		add(variables, work->class->captured[i], (struct scope_range){0, work->old_length});
}

/* The table is only debug data, so a variable counts only where its slot is sure to hold such a value. */
static bool is_readable(const struct variables *variables, uint32_t index, const struct point *point, const char *slots)
{
	const struct variable *variable = &variables->items[index];

	if (variable->source == VARIABLE_ON_STACK)
		return point->kind == (index ? POINT_RETURN : POINT_THROW);
	return slots && point->offset >= variables->ranges[index].start &&
	       point->offset < variables->ranges[index].end && slots[variable->slot] &&
	       slots[variable->slot] ==
	               (variable->source == VARIABLE_IN_THIS ? 'L' : slots_kind(*variable->descriptor));
}

void variables_pass(const struct variables *variables, struct point *point, const char *slots)
{
	for (uint32_t i = 0; i < variables->count; i++) {
		const struct variable *variable = &variables->items[i];
		uint8_t *count = method_is_reference(*variable->descriptor) ? &point->objects : &point->numbers;
		struct passing *locals =
			is_readable(variables, i, point, slots)
				? arena_grow(variables->arena, point->locals, point->local_count, sizeof(*locals))
				: NULL;

		if (!locals)
			continue;
		point->locals = locals;
		locals[point->local_count++] = (struct passing){
			i, variable->source != VARIABLE_IN_THIS && *count < LIMIT_LINE_LOCALS ? (*count)++ : -1};
	}
}
