/* Objects and static fields, read with no call into the application. */
#include <string.h>

#include "jvmlm/heap/objects.h"
#include "jvmlm/heap/walk.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/work/convert.h"
#include "jvmlm/work/handlers.h"

static int64_t size_of(jobject object)
{
	jlong size = -1;

	(*vm.jvmti)->GetObjectSize(vm.jvmti, object, &size);
	return size;
}

/* In a sample, a small object stands for a whole stride. */
static double weight_of(const struct instances *found, jint index)
{
	int64_t size = size_of(found->items[index]);

	return (double)(size > found->stride ? size : found->stride);
}

static void write_instances(struct invocation *invocation, const struct instances *found)
{
	struct answer *answer = invocation->answer;
	double total = 0;

	for (jint i = 0; found->stride && i < found->count; i++)
		total += weight_of(found, i);
	for (jint i = 0; i < found->count && !*invocation->cancelled; i++) {
		struct token token = objects_token(invocation->jni, invocation->jvm, found->items[i]);

		if (!token.kind) {
			answer_fail(answer, token_of_jvm(invocation->jvm), STATUS_FAILED,
			            "%d live objects have tokens already, so no more get one", LIMIT_OBJECT_TOKENS);
			return;
		}
		answer_text(answer, "class", classes_name_of_object(invocation->jni, found->items[i], &answer->arena));
		answer_number(answer, "size", size_of(found->items[i]));
		if (total > 0)
			answer_set(answer, "share", value_real(VALUE_SHARE, weight_of(found, i) / total));
		answer_set(answer, "truncated", value_bool(found->truncated));
		answer_row(answer, token);
	}
}

void class_get_instances(struct invocation *invocation, const struct subject *classes, size_t count)
{
	struct converter converter = {invocation, &invocation->arena};
	int64_t limit = call_argument(invocation->call, 1).number;
	struct instances found = {0};
	struct set set = {KIND_CLASS};

	for (size_t i = 0; i < count; i++)
		set_add(&converter, &set, classes[i]);
	set = convert_add_implementors(&converter, set);
	jclass *refs = arena_array(&invocation->arena, set.count, sizeof(jclass));

	for (size_t i = 0; refs && i < set.count; i++)
		refs[i] = set.items[i].ref;
	jvmtiError error = !refs || invocation->arena.failed
	                           ? JVMTI_ERROR_OUT_OF_MEMORY
	                           : walk_find_instances(refs, set.count, limit ? (size_t)limit : INSTANCES_DEFAULT,
	                                                 call_argument(invocation->call, 2).number, &found);

	if (error)
		invocation_end_row(invocation, &(struct subject){token_of_jvm(invocation->jvm)},
		                   invocation_fail_jvmti(invocation, error, "cannot walk the heap"));
	else
		write_instances(invocation, &found);
	vm_free(found.items);
}

static void write_static(struct invocation *invocation, const struct subject *class, const char *name,
                         const struct trail *trail)
{
	answer_text(invocation->answer, "name", name);
	invocation_set_value(invocation, trail);
	answer_row(invocation->answer, class->token);
}

static struct trail start_at(JNIEnv *jni, const struct field *field)
{
	return (struct trail){field->name, field->type, field_read(jni, NULL, field)};
}

static enum status follow_path(struct invocation *invocation, const struct subject *class,
                               const struct field_list *fields, const char *path)
{
	struct snapshot snapshot = invocation_snapshot(invocation);
	char *rest = arena_copy(&invocation->arena, path, strlen(path));
	const char *first = rest ? strsep(&rest, ".") : "";
	const struct field *field = fields_find(fields, first);

	if (!field || !(field->access & ACCESS_STATIC))
		return invocation_fail(invocation, STATUS_FAILED,
		                       "the class has no static field %.200s; leave the path out to see them all",
		                       first);
	struct trail trail = start_at(invocation->jni, field);

	while (rest)
		if (!trail_step(&snapshot, &trail, strsep(&rest, "."), &invocation->problem))
			return STATUS_FAILED;
	write_static(invocation, class, path, &trail);
	return STATUS_OK;
}

enum status class_get_static(struct invocation *invocation, const struct subject *class)
{
	struct value path = call_argument(invocation->call, 1);

	if (!vm_is_initialised(class->ref))
		return invocation_fail(
			invocation, STATUS_UNSUPPORTED,
			"the application has not initialised this class yet, so its fields have no values");
	struct field_list fields = fields_of(invocation->jni, class->ref, &invocation->arena);

	if (path.type == VALUE_STRING)
		return follow_path(invocation, class, &fields, path.text);
	for (const struct field *field = fields.items; field && field < fields.items + fields.count; field++) {
		if (field->class != class->ref || !(field->access & ACCESS_STATIC))
			continue;
		struct trail trail = start_at(invocation->jni, field);

		write_static(invocation, class, field->name, &trail);
	}
	return STATUS_OK;
}

enum status object_get_info(struct invocation *invocation, const struct subject *object)
{
	struct answer *answer = invocation->answer;
	struct snapshot of_value = invocation_snapshot(invocation);
	struct snapshot of_fields = of_value;
	jint hash;

	answer_text(answer, "class", classes_name_of_object(invocation->jni, object->ref, &answer->arena));
	answer_number(answer, "size", size_of(object->ref));
	if (answer_wants(answer, "fields"))
		answer_set(answer, "fields", snapshot_fields(&of_fields, object->ref));
	if (answer_wants(answer, "value"))
		answer_set(answer, "value", snapshot_natural(&of_value, object->ref));
	if (answer_wants(answer, "hash") &&
	    (*vm.jvmti)->GetObjectHashCode(vm.jvmti, object->ref, &hash) == JVMTI_ERROR_NONE)
		answer_number(answer, "hash", hash);
	return STATUS_OK;
}
