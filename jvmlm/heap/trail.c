#include "jvmlm/heap/trail.h"

#include <stdlib.h>
#include <string.h>

#include "jvmlm/vm/classes.h"
#include "protocol/base/buffer.h"
#include "protocol/limits.h"

#define ANY_OBJECT "Ljava/lang/Object;"

jobject trail_object(const struct trail *trail)
{
	return trail->descriptor && strchr("L[", *trail->descriptor) ? trail->value.l : NULL;
}

struct value trail_value(struct snapshot *snapshot, const struct trail *trail)
{
	return trail->descriptor ? snapshot_take(snapshot, *trail->descriptor, trail->value) : trail->plain;
}

/* "a, b, c" */
static const char *trail_list_fields(const struct field_list *fields, struct arena *arena)
{
	struct buffer names = {0};

	for (size_t i = 0; i < fields->count; i++)
		if (!(fields->items[i].access & ACCESS_STATIC))
			buffer_printf(&names, "%s%s", names.length ? ", " : "", fields->items[i].name);
	const char *list = arena_string(arena, names.length ? buffer_string(&names) : "none");

	buffer_free(&names);
	return list;
}

/* -1 if it is none. */
static long read_index(const char *step)
{
	char *end;
	long index = strtol(step, &end, 10);

	return end == step || *end ? -1 : index;
}

static bool is_length(const char *step)
{
	return strcmp(step, "length") == 0 || strcmp(step, "size") == 0;
}

static bool step_into_array(struct snapshot *snapshot, struct trail *trail, jarray array, jsize length,
                            const char *step, struct problem *problem)
{
	const char *element = classes_name_of_object(snapshot->jni, array, snapshot->arena) + 1;
	long index = read_index(step);

	if (is_length(step))
		*trail = (struct trail){step, .plain = value_int(length)};
	else if (index >= 0 && index < length && element[-1] == '[')
		*trail =
			(struct trail){step, element, field_read_element(snapshot->jni, array, (jsize)index, *element)};
	else
		return problem_set(problem, "%.200s is an array of %d; give an index below that", trail->name, length);
	return true;
}

/* A snapshot that is cut ends with a remark. */
static bool step_into_value(struct trail *trail, struct value value, const char *step)
{
	bool is_cut = value.length > LIMIT_SNAPSHOT_ITEMS;
	long index = value.type == VALUE_LIST ? read_index(step) : -1;

	if (index >= 0 && index < (long)value.length - is_cut)
		*trail = (struct trail){step, .plain = value.items[index]};
	else if (value_field(&value, step))
		*trail = (struct trail){step, .plain = *value_field(&value, step)};
	else if (is_length(step) && !is_cut && (value.type == VALUE_LIST || value.type == VALUE_RECORD))
		*trail = (struct trail){step, .plain = value_int(value.length)};
	else
		return false;
	return true;
}

static bool step_into_object(struct snapshot *snapshot, struct trail *trail, const char *step, struct problem *problem)
{
	JNIEnv *jni = snapshot->jni;
	jobject object = trail->value.l;
	const char *class_name = classes_name_of_object(jni, object, snapshot->arena);

	if (*class_name == '[')
		return step_into_array(snapshot, trail, object, (*jni)->GetArrayLength(jni, object), step, problem);
	struct field_list fields = fields_of(jni, (*jni)->GetObjectClass(jni, object), snapshot->arena);
	const struct field *field = fields_find(&fields, step);
	jarray items =
		strcmp(class_name, "java.util.ArrayList") == 0 ? fields_object(jni, object, "elementData") : NULL;
	jobject item = NULL;
	int64_t count;

	if (field) {
		*trail = (struct trail){step, field->type, field_read(jni, object, field)};
	} else if (items) {
		jsize size = (jsize)fields_number(jni, object, "size");
		jsize room = (*jni)->GetArrayLength(jni, items);

		return step_into_array(snapshot, trail, items, size < room ? size : room, step, problem);
	} else if (is_length(step) && (*jni)->IsInstanceOf(jni, object, vm.string_class)) {
		*trail = (struct trail){step, .plain = value_int((*jni)->GetStringLength(jni, object))};
	} else if (containers_find(snapshot, object, class_name, step, &item) && (item || !is_length(step))) {
		*trail = (struct trail){step, ANY_OBJECT, {.l = item}};
	} else if (is_length(step) && (count = containers_count(snapshot, object, class_name)) >= 0) {
		*trail = (struct trail){step, .plain = value_int(count)};
	} else if (is_length(step) && fields_find(&fields, "size")) {
		*trail = (struct trail){step, .plain = value_int(fields_number(jni, object, "size"))};
	} else if (!step_into_value(trail, snapshot_natural(snapshot, object), step)) {
		return problem_set(problem, "%.60s is a %.100s, which has no field %.60s; it has %.250s", trail->name,
		                   class_name, step, trail_list_fields(&fields, snapshot->arena));
	}
	return true;
}

bool trail_step(struct snapshot *snapshot, struct trail *trail, const char *step, struct problem *problem)
{
	if (trail_object(trail))
		return step_into_object(snapshot, trail, step, problem);
	if (!trail->descriptor)
		return step_into_value(trail, trail->plain, step) ||
		       problem_set(problem, "the snapshot of %.200s has no %.200s; leave that step out to see it",
		                   trail->name, step);
	return problem_set(problem, "%.200s is %s, so the path ends there", trail->name,
	                   strchr("L[", *trail->descriptor) ? "null" : "no object");
}
