#include <stdlib.h>
#include <string.h>

#include "jvmlm/probes/transform.h"
#include "jvmlm/probes/versions.h"
#include "jvmlm/rewrite/method.h"
#include "jvmlm/vm/digest.h"
#include "jvmlm/work/convert.h"
#include "jvmlm/work/handlers.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"

enum {
	ACCESS_SYNCHRONIZED = 0x20, /* on a class, this bit means something else */
	ACCESS_INTERFACE = 0x200,
};

static void add_modifiers(struct answer *answer, jint access)
{
	static const struct {
		jint bit;
		const char *word;
	} words[] = {{0x1, "public"},
	             {0x4, "protected"},
	             {0x2, "private"},
	             {0x400, "abstract"},
	             {0x8, "static"},
	             {0x10, "final"},
	             {ACCESS_SYNCHRONIZED, "synchronized"},
	             {0x100, "native"},
	             {ACCESS_INTERFACE, "interface"}};
	struct buffer text = {0};

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!(access & words[i].bit))
			continue;
		if (text.length)
			buffer_add_char(&text, ' ');
		buffer_add_string(&text, words[i].word);
	}
	answer_text(answer, "modifiers", buffer_string(&text));
	buffer_free(&text);
}

static struct value class_token(struct invocation *invocation, jclass class)
{
	return classes_token_value(&invocation->classes, class, &invocation->answer->arena);
}

static struct value list_interfaces(struct invocation *invocation, jclass class)
{
	struct value list = value_list(NULL, 0);
	jclass *interfaces = NULL;
	jint count = 0;

	if ((*vm.jvmti)->GetImplementedInterfaces(vm.jvmti, class, &count, &interfaces) != JVMTI_ERROR_NONE)
		return VALUE_OF_NULL;
	for (jint i = 0; i < count; i++)
		value_append(&invocation->answer->arena, &list, class_token(invocation, interfaces[i]));
	vm_free(interfaces);
	return list;
}

enum status class_get_info(struct invocation *invocation, const struct subject *class)
{
	struct answer *answer = invocation->answer;
	JNIEnv *jni = invocation->jni;
	char *file = NULL;
	jint access = 0;

	if (!invocation->call->columns)
		return STATUS_OK;
	jvmtiError error = (*invocation->jvmti)->GetClassModifiers(invocation->jvmti, class->ref, &access);
	int64_t loader = classes_loader_number(jni, class->ref);
	const char *name = classes_java_name(&answer->arena, class->class_name);

	(*invocation->jvmti)->GetSourceFileName(invocation->jvmti, class->ref, &file);
	answer_set(answer, "file", vm_take_string(&answer->arena, file));
	if (answer_wants(answer, "source"))
		answer_set(answer, "source", classes_source(jni, class->ref, &answer->arena));
	answer_text(answer, "name", name);
	if (loader >= 0)
		answer_token(answer, "loader",
		             (struct token){.kind = KIND_LOADER, .number = (uint64_t)loader, .jvm = invocation->jvm});
	answer_set(answer, "super", class_token(invocation, (*jni)->GetSuperclass(jni, class->ref)));
	answer_set(answer, "interfaces", list_interfaces(invocation, class->ref));
	add_modifiers(answer, access & ~ACCESS_SYNCHRONIZED);
	if (answer_wants(answer, "exchanged"))
		answer_set(answer, "exchanged",
		           value_bool(versions_any() &&
		                      versions_have(&(struct class_facts){
					      class->class_name,
					      .loader = classes_loader_number(invocation->jni, class->ref)})));
	if (answer_wants(answer, "hash"))
		answer_set(answer, "hash", digest_class(class->ref, &answer->arena));
	return error ? invocation_fail_jvmti(invocation, error, "cannot describe the class") : STATUS_OK;
}

enum status interface_get_info(struct invocation *invocation, const struct subject *interface)
{
	struct arena *arena = &invocation->answer->arena;
	struct converter converter = {invocation, &invocation->arena};
	struct value implementors = value_list(NULL, 0);
	struct set set = {KIND_CLASS};

	if (answer_wants(invocation->answer, "implementors")) {
		set_add(&converter, &set, *interface);
		set = convert_add_implementors(&converter, set);
	}
	for (size_t i = 1; i < set.count; i++)
		value_append(arena, &implementors, value_token(token_format(arena, &set.items[i].token)));
	answer_set(invocation->answer, "implementors", implementors);
	return class_get_info(invocation, interface);
}

static int compare_lines(const void *a, const void *b)
{
	return ((const jvmtiLineNumberEntry *)a)->line_number - ((const jvmtiLineNumberEntry *)b)->line_number;
}

static struct value list_lines(jmethodID method, struct arena *arena)
{
	struct value lines = value_list(NULL, 0);
	jvmtiLineNumberEntry *table = NULL;
	jint count = 0;

	if ((*vm.jvmti)->GetLineNumberTable(vm.jvmti, method, &count, &table) != JVMTI_ERROR_NONE || !table)
		return VALUE_OF_NULL;
	qsort(table, (size_t)count, sizeof(*table), compare_lines);
	for (jint i = 0; i < count; i++)
		if (!i || table[i].line_number != table[i - 1].line_number)
			value_append(arena, &lines, value_int(table[i].line_number));
	vm_free(table);
	return lines;
}

static void add_call(struct invocation *invocation, const struct constants *pool, uint32_t callee, struct value line,
                     struct value *calls)
{
	struct arena *arena = &invocation->answer->arena;
	const char *class_name = constants_class_name(pool, constants_link(pool, callee, 0));
	const char *name = constants_member_name(pool, callee);
	struct value call = value_record(NULL, 0);

	if (!class_name || !name || text_starts_with(class_name, HOOK_PREFIX))
		return;
	class_name = classes_java_name(arena, class_name);
	value_add_field(arena, &call, "line", line);
	value_add_field(arena, &call, "class", value_string_repaired(arena, class_name, strlen(class_name)));
	value_add_field(arena, &call, "method", value_string_repaired(arena, name, strlen(name)));
	value_append(arena, calls, call);
}

static struct value list_calls(struct invocation *invocation, const struct subject *method)
{
	struct arena scratch = ARENA(LIMIT_CLASS_BYTES);
	struct constants pool = {&scratch};
	struct value calls = VALUE_OF_NULL;
	unsigned char *bytes = NULL;
	jint length = 0;

	if (!(*vm.jvmti)->GetBytecodes(vm.jvmti, method->method, &length, &bytes) &&
	    digest_read_pool(method->ref, &pool))
		calls = value_list(NULL, 0);
	for (struct cursor code = {bytes, calls.type ? (size_t)length : 0}; code.left;) {
		uint32_t offset = (uint32_t)((size_t)length - code.left);
		uint32_t constant = instruction_constant(instruction_take(&code, offset));
		uint32_t tag = constants_tag(&pool, constant);

		if (tag == TAG_METHOD || tag == TAG_INTERFACE_METHOD)
			add_call(invocation, &pool, constant, frames_line(&invocation->frames, method->method, offset),
			         &calls);
	}
	vm_free(bytes);
	arena_free(&scratch);
	return calls;
}

enum status method_get_info(struct invocation *invocation, const struct subject *method)
{
	struct answer *answer = invocation->answer;
	char *descriptor = NULL;
	char *name = NULL;
	jint access = 0;
	jvmtiError error =
		(*invocation->jvmti)->GetMethodName(invocation->jvmti, method->method, &name, &descriptor, NULL);

	if (error)
		return invocation_fail_jvmti(invocation, error, "cannot describe the method");
	struct value own = vm_take_string(&answer->arena, name);

	answer_set(answer, "name", own);
	answer_set(answer, "signature", vm_take_string(&answer->arena, descriptor));
	answer_set(answer, "class", class_token(invocation, method->ref));
	if ((*invocation->jvmti)->GetMethodModifiers(invocation->jvmti, method->method, &access) == JVMTI_ERROR_NONE)
		add_modifiers(answer, access);
	answer_set(answer, "lines", list_lines(method->method, &answer->arena));
	if (answer_wants(answer, "first_line"))
		answer_set(answer, "first_line", frames_line(&invocation->frames, method->method, 0));
	if (answer_wants(answer, "calls"))
		answer_set(answer, "calls", list_calls(invocation, method));
	if (own.text && call_wants_group(invocation->call, GROUP_EXTRA)) {
		const char *excuse = transform_excuses(method->class_name, access);

		answer_text(answer, "full_name",
		            arena_printf(&answer->arena, "%s.%s", classes_java_name(&answer->arena, method->class_name),
		                         own.text));
		answer_text(answer, "obstacle", excuse ? excuse : transform_forbids(method->class_name));
	}
	return STATUS_OK;
}
