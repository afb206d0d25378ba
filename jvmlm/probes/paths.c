#include "jvmlm/probes/paths.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

enum {
	FIELD_LISTS = 256
};

/* To list a class's fields takes microseconds. Entries are only ever added, so the lists need no lock. */
struct known_field {
	struct known_field *next;
	jweak class; /* of the object */
	jfieldID id;
	char type; /* 0 if it has no such field */
	char name[];
};

static _Atomic(struct known_field *) known_fields[FIELD_LISTS];
static atomic_uint known_count;

/* Whether one of them is this path followed by that character. */
static bool has_path(const struct reads *reads, const char *path, char next)
{
	for (size_t i = 0; i < reads->count; i++)
		if (text_after(reads->paths[i], path) && *text_after(reads->paths[i], path) == next)
			return true;
	return false;
}

static const struct known_field *recall(JNIEnv *jni, jclass class, const char *name, struct known_field *list)
{
	while (list && !(strcmp(list->name, name) == 0 && (*jni)->IsSameObject(jni, list->class, class)))
		list = list->next;
	return list;
}

static void remember(JNIEnv *jni, jclass class, const char *name, const struct field *field,
                     _Atomic(struct known_field *) *list)
{
	struct known_field *item = known_count < LIMIT_KNOWN_FIELDS ? malloc(sizeof(*item) + strlen(name) + 1) : NULL;

	if (!item)
		return;
	*item = (struct known_field){*list, (*jni)->NewWeakGlobalRef(jni, class), field->id, *field->type};
	memcpy(item->name, name, strlen(name) + 1);
	if (vm_failed(jni) || !item->class) {
		free(item);
		return;
	}
	known_count++;
	while (!atomic_compare_exchange_weak(list, &item->next, item))
		continue;
}

char paths_field(JNIEnv *jni, jobject object, const char *name, jvalue *value)
{
	_Atomic(struct known_field *) *list = &known_fields[text_hash(name, strlen(name)) % FIELD_LISTS];
	jclass class = (*jni)->GetObjectClass(jni, object);
	const struct known_field *known = recall(jni, class, name, *list);
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	struct field field = {known ? known->id : NULL, .type = known ? &known->type : ""};

	if (!known) {
		struct field_list fields = fields_of(jni, class, &scratch);

		field = fields_find(&fields, name) ? *fields_find(&fields, name) : field;
		if (!(field.access & ACCESS_STATIC) && !scratch.failed)
			remember(jni, class, name, &field, list);
	}
	char type = *field.type;

	if (type)
		*value = field_read(jni, object, &field);
	arena_free(&scratch);
	return type;
}

jobject paths_object(JNIEnv *jni, jobject object, const char *name)
{
	jvalue value;

	return object && paths_field(jni, object, name, &value) == 'L' ? value.l : NULL;
}

/* What is no field may be a length, the class, or a key of a map. */
static struct value read_member(struct snapshot *snapshot, const struct reads *reads, const char *path, jobject object,
                                const char *name)
{
	JNIEnv *jni = snapshot->jni;
	jvalue value;
	char type = paths_field(jni, object, name, &value);

	if (type)
		return paths_read(snapshot, reads, path, type, value);
	if (strcmp(name, "length") == 0 && (*jni)->IsInstanceOf(jni, object, vm.string_class))
		return value_int((*jni)->GetStringLength(jni, object));
	const char *class_name = classes_name_of_object(jni, object, snapshot->arena);

	if (strcmp(name, "class") == 0)
		return value_string(class_name);
	if (containers_find(snapshot, object, class_name, name, &value.l))
		return paths_read(snapshot, reads, path, 'L', value);
	int64_t count = strcmp(name, "length") == 0 || strcmp(name, "size") == 0
	                        ? containers_count(snapshot, object, class_name)
	                        : -1;

	if (count >= 0)
		return value_int(count);
	struct value natural = snapshot_natural(snapshot, object);

	if (!value_field(&natural, name))
		snapshot->missing = arena_printf(snapshot->arena, "$%s is null where there is no such field, as in %s",
		                                 path, class_name);
	return value_field(&natural, name) ? *value_field(&natural, name) : VALUE_OF_NULL;
}

/* A record of just the fields on the paths. */
static struct value read_members(struct snapshot *snapshot, const struct reads *reads, const char *path, jobject object)
{
	struct value record = value_record(NULL, 0);

	if (has_path(reads, path, '\0'))
		value_add_field(snapshot->arena, &record, EVAL_WHOLE, snapshot_object(snapshot, object, 0));
	for (size_t i = 0; i < reads->count && !snapshot->arena->failed; i++) {
		const char *rest = text_after(reads->paths[i], path);
		const char *name =
			rest && *rest == '.' ? arena_copy(snapshot->arena, rest + 1, strcspn(rest + 1, ".")) : NULL;

		if (!name || value_field(&record, name))
			continue;
		/* The path so far is a start of this one. */
		const char *longer = arena_copy(snapshot->arena, reads->paths[i], strlen(path) + 1 + strlen(name));

		if (longer)
			value_add_field(snapshot->arena, &record, name,
			                read_member(snapshot, reads, longer, object, name));
	}
	return record;
}

struct value paths_read(struct snapshot *snapshot, const struct reads *reads, const char *path, char type, jvalue value)
{
	if ((type != 'L' && type != '[') || !value.l || !has_path(reads, path, '.'))
		return snapshot_take(snapshot, type, value);
	if (!vm_push_frame(snapshot->jni))
		return VALUE_OF_NULL;
	struct value record = read_members(snapshot, reads, path, value.l);

	vm_pop_frame(snapshot->jni);
	return record;
}
