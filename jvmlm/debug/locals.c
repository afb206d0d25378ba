#include "jvmlm/debug/locals.h"

#include <stdlib.h>
#include <string.h>

#include "jvmlm/debug/option.h"
#include "jvmlm/probes/paths.h"
#include "lang/eval/eval.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

#define CAPTURED "val$"

struct locals locals_of_point(const struct passed *passed, struct arena *arena)
{
	const struct point *point = passed->point;
	struct local *items = arena_take(arena, point->local_count * sizeof(*items));

	for (uint32_t i = 0; items && i < point->local_count; i++) {
		const struct variable *variable = &passed->points->variables[point->locals[i].variable];
		int32_t position = point->locals[i].position;

		items[i] = (struct local){variable->name, variable->descriptor,
		                          .is_in_this = variable->source == VARIABLE_IN_THIS};
		if (position >= 0 && strchr("L[", *variable->descriptor))
			items[i].value.l = passed->objects[position];
		else if (position >= 0)
			items[i].value.j = passed->numbers[position];
		else if (!items[i].is_in_this)
			items[i].gap = "more variables are in scope than a probe can pass on";
	}
	return (struct locals){items, items ? point->local_count : 0, passed->points->lacks_names};
}

static jvmtiError read_slot(jthread thread, jint depth, const jvmtiLocalVariableEntry *entry, jvalue *value)
{
	jvmtiEnv *jvmti = option_environment();
	jvmtiError error;
	jfloat real = 0;
	jint whole = 0;

	switch (*entry->signature) {
	case 'L':
	case '[':
		return (*jvmti)->GetLocalObject(jvmti, thread, depth, entry->slot, &value->l);
	case 'J':
		return (*jvmti)->GetLocalLong(jvmti, thread, depth, entry->slot, &value->j);
	case 'D':
		return (*jvmti)->GetLocalDouble(jvmti, thread, depth, entry->slot, &value->d);
	case 'F':
		error = (*jvmti)->GetLocalFloat(jvmti, thread, depth, entry->slot, &real);
		value->d = real;
		return error;
	default:
		error = (*jvmti)->GetLocalInt(jvmti, thread, depth, entry->slot, &whole);
		value->j = whole;
		return error;
	}
}

static void add(struct locals *locals, struct local local, struct arena *arena)
{
	struct local *items = arena_grow(arena, locals->items, locals->count, sizeof(*items));

	if (items) {
		items[locals->count++] = local;
		locals->items = items;
	}
}

static void add_captured(JNIEnv *jni, struct locals *locals, struct arena *arena)
{
	jobject self = locals_self(locals);
	struct field_list fields = fields_of(jni, self ? (*jni)->GetObjectClass(jni, self) : NULL, arena);

	for (size_t i = 0; i < fields.count; i++)
		if (text_starts_with(fields.items[i].name, CAPTURED))
			add(locals,
			    (struct local){fields.items[i].name + strlen(CAPTURED), fields.items[i].type,
			                   .is_in_this = true},
			    arena);
}

static int compare_slots(const void *one, const void *other)
{
	return ((const jvmtiLocalVariableEntry *)one)->slot - ((const jvmtiLocalVariableEntry *)other)->slot;
}

jvmtiError locals_of_frame(JNIEnv *jni, jthread thread, jint depth, struct arena *arena, struct locals *locals)
{
	jvmtiEnv *jvmti = option_environment();
	jvmtiLocalVariableEntry *table = NULL;
	jlocation location;
	jmethodID method;
	jint count = 0;
	jvmtiError error = (*jvmti)->GetFrameLocation(jvmti, thread, depth, &method, &location);

	*locals = (struct locals){0};
	if (error || (error = (*jvmti)->GetLocalVariableTable(jvmti, method, &count, &table)))
		return error == JVMTI_ERROR_ABSENT_INFORMATION && !(*jvmti)->GetMaxLocals(jvmti, method, &count) &&
		                       !count
		               ? JVMTI_ERROR_NONE
		               : error;
	if (count)
		qsort(table, (size_t)count, sizeof(*table), compare_slots);
	for (const jvmtiLocalVariableEntry *entry = table; entry && entry < table + count; entry++) {
		if (!error && location >= entry->start_location && location < entry->start_location + entry->length) {
			struct local local = {arena_string(arena, entry->name), arena_string(arena, entry->signature)};
			jvmtiError own = read_slot(thread, depth, entry, &local.value);

			local.gap = own ? "the JVM has not kept it here" : NULL;
			error = own == JVMTI_ERROR_INVALID_SLOT || own == JVMTI_ERROR_TYPE_MISMATCH ? JVMTI_ERROR_NONE
			                                                                            : own;
			add(locals, local, arena);
		}
		vm_free(entry->name);
		vm_free(entry->signature);
		vm_free(entry->generic_signature);
	}
	vm_free(table);
	add_captured(jni, locals, arena);
	return error;
}

const struct local *locals_find(const struct locals *locals, const char *name)
{
	for (size_t i = 0; i < locals->count; i++)
		if (strcmp(locals->items[i].name, name) == 0)
			return &locals->items[i];
	return NULL;
}

jobject locals_self(const struct locals *locals)
{
	const struct local *self = locals_find(locals, "this");

	return self && *self->descriptor == 'L' ? self->value.l : NULL;
}

jvalue locals_value(JNIEnv *jni, const struct locals *locals, const struct local *local)
{
	jobject self = local->is_in_this ? locals_self(locals) : NULL;
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	jvalue value = local->value;

	if (self &&
	    paths_field(jni, self, arena_printf(&arena, CAPTURED "%s", local->name), &value) != *local->descriptor)
		value = (jvalue){0};
	arena_free(&arena);
	return value;
}

const char *locals_name(const struct local *local, struct arena *arena)
{
	struct value name = value_string_repaired(arena, local->name, strlen(local->name));

	return name.text ? name.text : "";
}

static struct value read_local(struct snapshot *snapshot, const struct reads *reads, const struct locals *locals,
                               const struct local *local, const char *path)
{
	return !local || local->gap ? VALUE_OF_NULL
	                            : paths_read(snapshot, reads, path, *local->descriptor,
	                                         locals_value(snapshot->jni, locals, local));
}

struct value locals_read_one(struct snapshot *snapshot, const struct reads *reads, const struct locals *locals,
                             const char *name, const char *field)
{
	return read_local(snapshot, reads, locals, locals_find(locals, name), field);
}

static struct value read_whole(struct snapshot *snapshot, const struct locals *locals)
{
	struct value record = value_record(NULL, 0);

	for (const struct local *local = locals->items; local && local < locals->items + locals->count; local++)
		value_add_field(snapshot->arena, &record, locals_name(local, snapshot->arena),
		                read_local(snapshot, &(struct reads){0}, locals, local, ""));
	return record;
}

struct value locals_read(struct snapshot *snapshot, const struct reads *reads, const struct locals *locals)
{
	struct value record = value_record(NULL, 0);

	for (size_t i = 0; i < reads->count; i++)
		if (strcmp(reads->paths[i], LOCALS_FIELD) == 0)
			value_add_field(snapshot->arena, &record, EVAL_WHOLE, read_whole(snapshot, locals));
	for (size_t i = 0; i < reads->count; i++) {
		const char *rest = text_after(reads->paths[i], LOCALS_FIELD ".");
		const char *path = rest ? arena_copy(snapshot->arena, reads->paths[i],
		                                     (size_t)(rest - reads->paths[i]) + strcspn(rest, "."))
		                        : NULL;
		const char *name = path ? path + strlen(LOCALS_FIELD ".") : NULL;

		if (name && !value_field(&record, name))
			value_add_field(snapshot->arena, &record, name,
			                locals_read_one(snapshot, reads, locals, name, path));
	}
	return record;
}
