#include "jvmlm/work/convert.h"

#include <stdlib.h>
#include <string.h>

#include "jvmlm/events/cover.h"
#include "jvmlm/heap/objects.h"
#include "jvmlm/heap/walk.h"
#include "jvmlm/java/virtual.h"
#include "protocol/base/text.h"

void set_add(struct converter *converter, struct set *set, struct subject subject)
{
	struct subject *items = arena_grow(converter->arena, set->items, set->count, sizeof(subject));

	if (items) {
		items[set->count++] = subject;
		set->items = items;
	}
}

static int compare_subjects(const void *a, const void *b)
{
	return token_compare(&((const struct subject *)a)->token, &((const struct subject *)b)->token);
}

void set_settle(struct set *set)
{
	size_t kept = 0;

	if (set->count)
		qsort(set->items, set->count, sizeof(struct subject), compare_subjects);
	for (size_t i = 0; i < set->count; i++)
		if (!kept || compare_subjects(&set->items[kept - 1], &set->items[i]))
			set->items[kept++] = set->items[i];
	set->count = kept;
}

const struct thread_list *convert_threads(struct converter *converter, bool virtual_ones)
{
	struct invocation *invocation = converter->invocation;
	struct problem reason;

	if (!virtual_ones && !converter->threads.items && !converter->error)
		converter->error = thread_list_read(invocation->jni, converter->arena, &converter->threads);
	if (virtual_ones && !converter->knows_virtual &&
	    !virtual_list(invocation->jni, converter->arena, &converter->virtual_threads, &reason))
		answer_fail(invocation->answer, token_of_jvm(invocation->jvm), STATUS_UNSUPPORTED,
		            "not all virtual threads are listed: %s", reason.text);
	converter->knows_virtual |= virtual_ones;
	return virtual_ones ? &converter->virtual_threads : &converter->threads;
}

struct class_index *convert_classes(struct converter *converter)
{
	if (!converter->error)
		converter->error = classes_read(&converter->invocation->classes);
	return &converter->invocation->classes;
}

void set_add_thread(struct converter *converter, struct set *set, jthread thread)
{
	struct invocation *invocation = converter->invocation;

	set_add(converter, set,
	        (struct subject){token_of_thread(invocation->jvm, (uint64_t)thread_id(invocation->jni, thread)),
	                         thread});
}

void set_add_class(struct converter *converter, struct set *set, const struct class_entry *class)
{
	if (class->name)
		set_add(converter, set,
		        (struct subject){classes_token(convert_classes(converter), class->ref, class->name), class->ref,
		                         NULL, class->name});
}

/* Many classes in a row have one loader, and each would keep a local reference. */
void set_add_loader_of(struct converter *converter, struct set *set, jclass class)
{
	int64_t number = classes_loader_number(converter->invocation->jni, class);
	struct subject loader = {{KIND_LOADER, .number = (uint64_t)number, .jvm = converter->invocation->jvm}};

	if (number >= 0 && !(set->count && set->items[set->count - 1].token.number == loader.token.number) &&
	    (*vm.jvmti)->GetClassLoader(vm.jvmti, class, &loader.ref) == JVMTI_ERROR_NONE)
		set_add(converter, set, loader);
}

static void add_object(struct converter *converter, struct set *set, jobject object)
{
	struct token token = objects_token(converter->invocation->jni, converter->invocation->jvm, object);

	if (token.kind)
		set_add(converter, set, (struct subject){token, object});
	else if (object)
		converter->error = JVMTI_ERROR_OUT_OF_MEMORY;
}

/* A method's token is its class's, with the method's name and the hash of its descriptor added. */
static void add_methods(struct converter *converter, struct set *set, const struct subject *class, const char *glob)
{
	const char *class_name = classes_java_name(converter->arena, class->class_name);
	struct buffer name = {0};
	jmethodID *methods = NULL;
	jint count = 0;

	(*vm.jvmti)->GetClassMethods(vm.jvmti, class->ref, &count, &methods);
	for (jint i = 0; methods && i < count; i++) {
		char *method = NULL;
		char *descriptor = NULL;

		if ((*vm.jvmti)->GetMethodName(vm.jvmti, methods[i], &method, &descriptor, NULL) != JVMTI_ERROR_NONE)
			continue;
		buffer_clear(&name);
		buffer_printf(&name, "%s.", class_name);
		text_add_valid(&name, method, strlen(method));
		if (!glob || text_matches(glob, buffer_string(&name))) {
			struct subject subject = {
				.ref = class->ref, .method = methods[i], .class_name = class->class_name};

			buffer_clear(&name);
			buffer_printf(&name, "%s/%s/%08x", class->class_name, method,
			              text_hash(descriptor, strlen(descriptor)));
			subject.token =
				token_of_name(converter->arena, KIND_METHOD, class->token.jvm, buffer_string(&name));
			subject.token.has_loader = class->token.has_loader;
			subject.token.number = class->token.number;
			set_add(converter, set, subject);
		}
		vm_free(method);
		vm_free(descriptor);
	}
	vm_free(methods);
	buffer_free(&name);
}

static bool thread_matches(struct converter *converter, jthread thread, const char *glob)
{
	struct thread_facts facts;
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	bool matches =
		!glob || (thread_read(converter->invocation->jni, thread, &scratch, &facts) == JVMTI_ERROR_NONE &&
	                  text_matches(glob, facts.name.text));

	arena_free(&scratch);
	return matches;
}

static bool class_matches(const char *name, enum kind kind, const char *glob)
{
	if (!glob)
		return true;
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	const char *java_name = classes_java_name(&scratch, name);
	bool matches = kind == KIND_METHOD ? cover_may_match(java_name, glob) : text_matches(glob, java_name);

	arena_free(&scratch);
	return matches;
}

static bool method_matches(struct converter *converter, const struct subject *method, const char *glob)
{
	const char *full = token_unescaped_name(converter->arena, &method->token);
	const char *name = full + strnlen(full, strlen(method->class_name) + 1);

	return !glob || text_matches(glob, arena_printf(converter->arena, "%s.%.*s",
	                                                classes_java_name(converter->arena, method->class_name),
	                                                (int)strcspn(name, "/"), name));
}

/* The JVM itself, or all of its threads, or all of its classes. */
static struct set expand(struct converter *converter, struct step step)
{
	struct set set = {step.kind == KIND_JVM || step.kind == KIND_THREAD ? step.kind : KIND_CLASS};

	if (step.kind == KIND_JVM) {
		set_add(converter, &set, (struct subject){token_of_jvm(converter->invocation->jvm)});
	} else if (step.kind == KIND_THREAD) {
		const struct thread_list *threads = convert_threads(converter, step.is_virtual);

		for (size_t i = 0; i < threads->count; i++)
			if (thread_matches(converter, threads->items[i].ref, step.glob))
				set_add_thread(converter, &set, threads->items[i].ref);
	} else {
		const struct class_index *classes = convert_classes(converter);
		bool arrays = step.glob && text_starts_with(step.glob, "\\[");

		for (size_t i = 0; i < classes->count; i++)
			if ((*classes->items[i].name == '[') == arrays &&
			    class_matches(classes->items[i].name, step.kind, step.glob))
				set_add_class(converter, &set, &classes->items[i]);
	}
	return set;
}

static bool is_implementor(JNIEnv *jni, const struct class_entry *class, jclass interface)
{
	return *class->name != '[' && (*jni)->IsAssignableFrom(jni, class->ref, interface) &&
	       !classes_is_interface(class->ref);
}

struct set convert_add_implementors(struct converter *converter, struct set classes)
{
	const struct class_index *all = convert_classes(converter);

	for (size_t i = 0, count = classes.count; i < count && !*converter->invocation->cancelled; i++)
		for (size_t k = classes_is_interface(classes.items[i].ref) ? 0 : all->count; k < all->count; k++)
			if (is_implementor(all->jni, &all->items[k], classes.items[i].ref))
				set_add_class(converter, &classes, &all->items[k]);
	return classes;
}

struct set convert_to_interfaces(struct converter *converter, struct set classes, bool widen)
{
	const struct class_index *all = convert_classes(converter);
	struct set set = {KIND_CLASS};

	for (const struct subject *class = classes.items; class && class < classes.items + classes.count; class ++) {
		bool is_interface = classes_is_interface(class->ref);

		if (is_interface)
			set_add(converter, &set, *class);
		for (size_t k = 0; widen && !is_interface && k < all->count; k++)
			if ((*all->jni)->IsAssignableFrom(all->jni, class->ref, all->items[k].ref) &&
			    classes_is_interface(all->items[k].ref))
				set_add_class(converter, &set, &all->items[k]);
	}
	return set;
}

static struct set find_instances(struct converter *converter, struct set classes)
{
	struct invocation *invocation = converter->invocation;
	jclass *refs = arena_array(converter->arena, classes.count, sizeof(jclass));
	struct set set = {KIND_OBJECT};
	struct instances found;

	if (!refs || converter->error)
		return set;
	for (size_t i = 0; i < classes.count; i++)
		refs[i] = classes.items[i].ref;
	converter->error = walk_find_instances(refs, classes.count, LIMIT_CONVERTED_INSTANCES, false, &found);
	for (jint i = 0; i < found.count; i++)
		add_object(converter, &set, found.items[i]);
	vm_free(found.items);
	if (found.truncated)
		answer_fail(invocation->answer, token_of_jvm(invocation->jvm), STATUS_FAILED,
		            "these are only %d of the instances; choose some with class_get_instances",
		            LIMIT_CONVERTED_INSTANCES);
	return set;
}

static struct set classes_of(struct converter *converter, struct set from)
{
	const struct class_index *all = convert_classes(converter);
	struct set set = {KIND_CLASS};

	set_settle(&from);
	for (size_t i = 0; from.kind == KIND_OBJECT && i < from.count; i++) {
		jclass class = (*all->jni)->GetObjectClass(all->jni, from.items[i].ref);

		set_add_class(converter, &set, &(struct class_entry){classes_name(converter->arena, class), class});
	}
	for (size_t i = 0; from.kind == KIND_LOADER && i < all->count; i++) {
		struct subject loader = {{KIND_LOADER,
		                          .number = (uint64_t)classes_loader_number(all->jni, all->items[i].ref),
		                          .jvm = all->jvm}};

		if (*all->items[i].name != '[' &&
		    bsearch(&loader, from.items, from.count, sizeof(loader), compare_subjects))
			set_add_class(converter, &set, &all->items[i]);
	}
	return set;
}

static bool is_code(enum kind kind)
{
	return kind == KIND_CLASS || kind == KIND_METHOD;
}

static bool are_threads(const struct converter *converter, struct set from)
{
	JNIEnv *jni = converter->invocation->jni;
	bool all = true;

	for (size_t i = 0; from.kind == KIND_OBJECT && i < from.count; i++)
		all &= (*jni)->IsInstanceOf(jni, from.items[i].ref, vm.thread_class);
	return from.kind == KIND_THREAD || (from.kind == KIND_OBJECT && all);
}

/* One of `from` as the step's kind, where the two are next to each other. */
static void add_converted(struct converter *converter, struct set *set, enum kind from, const struct subject *item,
                          struct step step)
{
	if (step.kind == KIND_THREAD) {
		if (thread_matches(converter, item->ref, step.glob) &&
		    (!step.is_virtual || thread_is_virtual(converter->invocation->jni, item->ref)))
			set_add_thread(converter, set, item->ref);
	} else if (step.kind == KIND_CLASS) {
		if (class_matches(item->class_name, KIND_CLASS, step.glob))
			set_add_class(converter, set, &(struct class_entry){item->class_name, item->ref});
	} else if (step.kind == KIND_LOADER) {
		set_add_loader_of(converter, set, item->ref);
	} else if (step.kind == KIND_OBJECT) {
		add_object(converter, set, item->ref);
	} else if (from == KIND_CLASS) {
		add_methods(converter, set, item, step.glob);
	} else if (method_matches(converter, item, step.glob)) {
		set_add(converter, set, *item);
	}
}

struct set convert(struct converter *converter, struct set from, struct step step)
{
	struct set set = {step.kind};
	bool is_own_object = step.kind == KIND_OBJECT && (from.kind == KIND_THREAD || from.kind == KIND_LOADER);

	if (!from.count)
		return set;
	if (step.kind == KIND_JVM || (step.kind == KIND_THREAD && !are_threads(converter, from)))
		return expand(converter, step);
	if (step.kind != KIND_THREAD && !is_own_object && !is_code(from.kind)) {
		bool holds_classes = from.kind == KIND_OBJECT || from.kind == KIND_LOADER;

		from = holds_classes ? classes_of(converter, from) : expand(converter, step);
		if (!holds_classes && step.kind == KIND_CLASS)
			return from;
		if (!holds_classes && step.kind == KIND_OBJECT)
			return find_instances(converter, from);
	}
	if (step.kind == KIND_OBJECT && !is_own_object)
		return find_instances(converter, convert_add_implementors(converter, from));
	for (const struct subject *item = from.items; item && item < from.items + from.count; item++)
		add_converted(converter, &set, from.kind, item, step);
	return set;
}
