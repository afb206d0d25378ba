/* Class loaders. */
#include <stdlib.h>
#include <string.h>

#include "jvmlm/heap/objects.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/work/handlers.h"

/* What one loader has defined. */
struct holdings {
	int64_t count;
	struct value classes, sources;
};

static int compare_number(const void *number, const void *subject)
{
	uint64_t a = *(const uint64_t *)number;
	uint64_t b = ((const struct subject *)subject)->token.number;

	return (a > b) - (a < b);
}

static void add_source(struct invocation *invocation, struct value *sources, jclass class)
{
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);

	if (!vm_push_frame(invocation->jni))
		return;
	struct value source = classes_source(invocation->jni, class, &scratch);
	bool is_new = source.type == VALUE_STRING;

	for (size_t i = sources->length; is_new && i--;)
		is_new = !value_equal(&sources->items[i], &source);
	if (is_new)
		value_append(&invocation->arena, sources, value_string(arena_string(&invocation->arena, source.text)));
	vm_pop_frame(invocation->jni);
	arena_free(&scratch);
}

/* The loaders are in order of number. */
static void sort_classes(struct invocation *invocation, const struct subject *loaders, size_t count,
                         struct holdings *all)
{
	const struct class_index *classes = &invocation->classes;
	bool wants_classes = answer_wants(invocation->answer, "classes");
	bool wants_sources = answer_wants(invocation->answer, "sources");

	for (size_t i = 0; i < count; i++)
		all[i] = (struct holdings){0, value_list(NULL, 0), value_list(NULL, 0)};
	for (const struct class_entry *class = classes->items; class < classes->items + classes->count; class ++) {
		uint64_t number = (uint64_t)classes_loader_number(invocation->jni, class->ref);
		const struct subject *loader = bsearch(&number, loaders, count, sizeof(*loaders), compare_number);

		if (!loader || *class->name == '[')
			continue;
		struct holdings *own = &all[loader - loaders];

		own->count++;
		if (wants_classes)
			value_append(&invocation->arena, &own->classes,
			             classes_token_value(classes, class->ref, &invocation->arena));
		if (wants_sources && number)
			add_source(invocation, &own->sources, class->ref);
	}
}

static void describe(struct invocation *invocation, jobject loader)
{
	struct answer *answer = invocation->answer;
	JNIEnv *jni = invocation->jni;
	jclass class = (*jni)->GetObjectClass(jni, loader);

	struct value name =
		vm_read_string(jni, fields_inherited(jni, loader, "Ljava/lang/ClassLoader;", "name"), &answer->arena);
	jobject parent = fields_inherited(jni, loader, "Ljava/lang/ClassLoader;", "parent");
	/* A token that leads back to the parent, which may have defined no class. */
	struct token token = objects_token(jni, invocation->jvm, parent);

	answer_text(answer, "name", name.text ? name.text : classes_name_of_object(jni, loader, &answer->arena));
	answer_set(answer, "class", classes_token_value(&invocation->classes, class, &answer->arena));
	if (!parent || token.kind)
		answer_token(answer, "parent",
		             (struct token){KIND_LOADER, .number = token.number, .jvm = invocation->jvm});
}

void loader_get_info(struct invocation *invocation, const struct subject *loaders, size_t count)
{
	struct holdings *all = arena_array(&invocation->arena, count, sizeof(*all));
	jvmtiError error = all ? classes_read(&invocation->classes) : JVMTI_ERROR_OUT_OF_MEMORY;
	struct answer *answer = invocation->answer;

	if (!error)
		sort_classes(invocation, loaders, count, all);
	for (size_t i = 0; i < count; i++) {
		if (error || invocation->arena.failed || !vm_push_frame(invocation->jni)) {
			invocation_end_row(invocation, &loaders[i],
			                   invocation_fail_jvmti(invocation, error ? error : JVMTI_ERROR_OUT_OF_MEMORY,
			                                         "cannot describe the loader"));
			continue;
		}
		answer_text(answer, "name", "bootstrap");
		if (loaders[i].ref)
			describe(invocation, loaders[i].ref);
		answer_number(answer, "count", all[i].count);
		answer_set(answer, "sources", all[i].sources);
		answer_set(answer, "classes", all[i].classes);
		answer_row(answer, loaders[i].token);
		vm_pop_frame(invocation->jni);
	}
}
