#include "jvmlm/work/resolve.h"

#include <stdlib.h>
#include <string.h>

#include "jvmlm/vm/thread.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/text.h"

struct set {
	enum kind kind;
	struct subject *items;
	size_t count;
};

struct resolver {
	struct invocation *invocation;
	struct arena *arena;
	struct thread_list threads; /* read at the first need */
	jvmtiError error;
};

static void add(struct resolver *resolver, struct set *set, struct subject subject)
{
	struct subject *items = arena_grow(resolver->arena, set->items, set->count, sizeof(subject));

	if (items) {
		items[set->count++] = subject;
		set->items = items;
	}
}

static const struct thread_list *threads_of(struct resolver *resolver)
{
	if (!resolver->threads.items && !resolver->error)
		resolver->error = thread_list_read(resolver->invocation->jni, resolver->arena, &resolver->threads);
	return &resolver->threads;
}

static struct class_index *classes_of(struct resolver *resolver)
{
	if (!resolver->error)
		resolver->error = classes_read(&resolver->invocation->classes);
	return &resolver->invocation->classes;
}

static void add_thread(struct resolver *resolver, struct set *set, const struct thread_entry *thread)
{
	add(resolver, set,
	    (struct subject){token_of_thread(resolver->invocation->jvm, (uint64_t)thread->id), thread->ref});
}

static void add_class(struct resolver *resolver, struct set *set, jclass class, const char *name)
{
	add(resolver, set, (struct subject){classes_token(classes_of(resolver), class, name), class, NULL, name});
}

/* A method's token is its class's, with the method's name and the hash of its descriptor added. */
static void add_methods(struct resolver *resolver, struct set *set, const struct subject *class, const char *glob)
{
	const char *class_name = classes_java_name(resolver->arena, class->class_name);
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
				token_of_name(resolver->arena, KIND_METHOD, class->token.jvm, buffer_string(&name));
			subject.token.has_loader = class->token.has_loader;
			subject.token.number = class->token.number;
			add(resolver, set, subject);
		}
		vm_free(method);
		vm_free(descriptor);
	}
	vm_free(methods);
	buffer_free(&name);
}

/* Listing a class's methods makes ids that the JVM never frees, so classes that cannot match are skipped. */
static bool may_have_match(const char *class_name, const char *glob)
{
	const char *dot = strrchr(glob, '.');
	size_t literal = strcspn(glob, "*?[\\");
	size_t length = strlen(class_name);
	char class_glob[LIMIT_GLOB_BYTES + 1];

	if (strncmp(class_name, glob, literal < length ? literal : length) != 0 ||
	    (literal > length && glob[length] != '.'))
		return false;
	if (!dot || strpbrk(dot, "*?]"))
		return true;
	*(char *)mempcpy(class_glob, glob, (size_t)(dot - glob)) = '\0';
	return text_matches(class_glob, class_name);
}

static bool thread_matches(struct resolver *resolver, jthread thread, const char *glob)
{
	struct thread_facts facts;
	struct arena scratch = ARENA(LIMIT_VALUE_BYTES);
	bool matches = !glob || (thread_read(resolver->invocation->jni, thread, &scratch, &facts) == JVMTI_ERROR_NONE &&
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
	bool matches = kind == KIND_METHOD ? may_have_match(java_name, glob) : text_matches(glob, java_name);

	arena_free(&scratch);
	return matches;
}

/* The JVM itself, or all of its threads, or all of its classes. */
static struct set expand(struct resolver *resolver, enum kind kind, const char *glob)
{
	struct set set = {kind == KIND_METHOD ? KIND_CLASS : kind};

	if (kind == KIND_JVM) {
		add(resolver, &set, (struct subject){token_of_jvm(resolver->invocation->jvm)});
	} else if (kind == KIND_THREAD) {
		const struct thread_list *threads = threads_of(resolver);

		for (size_t i = 0; i < threads->count; i++)
			if (thread_matches(resolver, threads->items[i].ref, glob))
				add_thread(resolver, &set, &threads->items[i]);
	} else {
		const struct class_index *classes = classes_of(resolver);

		for (size_t i = 0; i < classes->count; i++)
			if (class_matches(classes->items[i].name, kind, glob))
				add_class(resolver, &set, classes->items[i].ref, classes->items[i].name);
	}
	return set;
}

static bool is_code(enum kind kind)
{
	return kind == KIND_CLASS || kind == KIND_METHOD;
}

static bool method_matches(struct resolver *resolver, const struct subject *method, const char *glob)
{
	const char *full = token_unescaped_name(resolver->arena, &method->token);
	const char *name = full + strnlen(full, strlen(method->class_name) + 1);

	return !glob || text_matches(glob, arena_printf(resolver->arena, "%s.%.*s",
	                                                classes_java_name(resolver->arena, method->class_name),
	                                                (int)strcspn(name, "/"), name));
}

/* A container expands, a part stands for its container, and anything else goes by way of the JVM. */
static struct set convert(struct resolver *resolver, struct set from, enum kind kind, const char *glob)
{
	struct set set = {kind};

	if (from.count && (kind == KIND_JVM || (from.kind != kind && !(is_code(from.kind) && is_code(kind))))) {
		from = expand(resolver, kind, glob);
		if (kind != KIND_METHOD)
			return from;
	}
	for (const struct subject *item = from.items; item && item < from.items + from.count; item++) {
		if (kind == KIND_METHOD && from.kind == KIND_CLASS)
			add_methods(resolver, &set, item, glob);
		else if (kind == KIND_CLASS && class_matches(item->class_name, kind, glob))
			add_class(resolver, &set, item->ref, item->class_name);
		else if (kind == KIND_THREAD ? thread_matches(resolver, item->ref, glob)
		                             : kind == KIND_METHOD && method_matches(resolver, item, glob))
			add(resolver, &set, *item);
	}
	return set;
}

static struct set find_classes(struct resolver *resolver, const struct token *token, const char *name)
{
	struct class_index *classes = classes_of(resolver);
	struct set set = {KIND_CLASS};

	for (size_t i = name ? classes_first(classes, name) : 0; i < classes->count; i++) {
		const struct class_entry *class = &classes->items[i];

		if (name && strcmp(class->name, name) != 0)
			break;
		if ((name && !token->has_loader) ||
		    classes_loader_number(classes->jni, class->ref) == (int64_t)token->number)
			add_class(resolver, &set, class->ref, class->name);
	}
	return set;
}

static struct set find_methods(struct resolver *resolver, const struct token *token)
{
	const char *name = token_unescaped_name(resolver->arena, token);
	const char *hash = strrchr(name, '/');
	const char *method = hash ? memrchr(name, '/', (size_t)(hash - name)) : NULL;
	struct set set = {KIND_METHOD};

	if (!method)
		return set;
	struct set all = convert(
		resolver,
		find_classes(resolver, token, arena_printf(resolver->arena, "%.*s", (int)(method - name), name)),
		KIND_METHOD, NULL);

	for (size_t i = 0; i < all.count; i++)
		if (strcmp(token_unescaped_name(resolver->arena, &all.items[i].token), name) == 0)
			add(resolver, &set, all.items[i]);
	return set;
}

static struct set find(struct resolver *resolver, const struct token *token)
{
	struct set set = {token->kind};
	const struct thread_entry *thread;

	if (!kind_is_inside_jvm(token->kind))
		return expand(resolver, KIND_JVM, NULL);
	if (token->kind == KIND_THREAD && (thread = thread_list_find(threads_of(resolver), (int64_t)token->number)))
		add_thread(resolver, &set, thread);
	else if (token->kind == KIND_CLASS || token->kind == KIND_LOADER)
		set = find_classes(resolver, token, token->name ? token_unescaped_name(resolver->arena, token) : NULL);
	else if (token->kind == KIND_METHOD)
		set = find_methods(resolver, token);
	if (!set.count && !resolver->error && !resolver->arena->failed)
		answer_fail(resolver->invocation->answer, *token, STATUS_UNKNOWN_OBJECT,
		            "the JVM has no such %s now; %s", kind_name(token->kind),
		            token->kind == KIND_THREAD ? "thread_get_info lists those that are alive"
		                                       : "class_get_info and method_get_info list what is loaded");
	return set;
}

static void note_match(struct invocation *invocation, uint32_t selector)
{
	uint32_t *matched =
		arena_grow(&invocation->arena, invocation->matched, invocation->matched_count, sizeof(selector));

	if (matched) {
		matched[invocation->matched_count++] = selector;
		invocation->matched = matched;
	}
}

static struct set resolve(struct resolver *resolver, const struct target *target, enum kind wanted)
{
	/* A part stands for its JVM even when it is gone, as a thread is after its last event. */
	if (wanted == KIND_JVM && !kind_is_inside_jvm(target->step_count ? target_kind(target) : KIND_NONE))
		return expand(resolver, KIND_JVM, NULL);
	struct set set = find(resolver, &target->token);
	bool explained = !set.count;

	/* Steps for nodes and JVMs were taken on the way here. */
	for (uint32_t i = 0; i < target->step_count; i++)
		if (kind_is_inside_jvm(target->steps[i].kind))
			set = convert(resolver, set, target->steps[i].kind, target->steps[i].glob);
	if (target->selector && (set.count || explained))
		note_match(resolver->invocation, target->selector);
	return set.kind == wanted ? set : convert(resolver, set, wanted, NULL);
}

static int compare_subjects(const void *a, const void *b)
{
	return token_compare(&((const struct subject *)a)->token, &((const struct subject *)b)->token);
}

void resolve_and_run(struct invocation *invocation)
{
	struct resolver resolver = {invocation, &invocation->arena};
	const struct call *call = invocation->call;
	struct set all = {call->service->object};
	size_t kept = 0;

	for (size_t i = 0; i < call->targets.count && !*invocation->cancelled; i++) {
		struct set set = resolve(&resolver, &call->targets.items[i], all.kind);

		for (size_t k = 0; k < set.count && call->targets.count > 1; k++)
			add(&resolver, &all, set.items[k]);
		if (call->targets.count == 1)
			all = set;
	}
	if (resolver.error || invocation->arena.failed) {
		invocation_end_row(invocation, &(struct subject){token_of_jvm(invocation->jvm)},
		                   invocation_fail_jvmti(invocation,
		                                         resolver.error ? resolver.error : JVMTI_ERROR_OUT_OF_MEMORY,
		                                         "cannot list what was asked for"));
		return;
	}
	if (all.count)
		qsort(all.items, all.count, sizeof(struct subject), compare_subjects);
	for (size_t i = 0; i < all.count; i++)
		if (!kept || compare_subjects(&all.items[kept - 1], &all.items[i]))
			all.items[kept++] = all.items[i];
	handlers_run(invocation, all.items, kept);
}

bool resolve_any_exists(struct invocation *invocation)
{
	struct resolver resolver = {invocation, &invocation->arena};
	const struct call *call = invocation->call;
	bool any = false;

	for (const struct target *target = call->targets.items; target < call->targets.items + call->targets.count;
	     target++)
		any |= call->service->object != KIND_THREAD || target->token.kind != KIND_THREAD ||
		       find(&resolver, &target->token).count;
	return any;
}
