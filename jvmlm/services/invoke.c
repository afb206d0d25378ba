/* Calls of the application's methods, and changes to its fields. These are errands. */
#include <stdlib.h>
#include <string.h>

#include "jvmlm/heap/objects.h"
#include "jvmlm/java/arguments.h"
#include "jvmlm/rewrite/rewrite.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/work/handlers.h"

struct method {
	const struct subject *subject;
	const char *name, *descriptor;
	bool is_static;
	jvalue self;
	jvalue *arguments;
};

static struct method read_method(struct invocation *invocation, const struct subject *subject)
{
	char *name = NULL;
	char *descriptor = NULL;
	jint access = 0;

	(*vm.jvmti)->GetMethodName(vm.jvmti, subject->method, &name, &descriptor, NULL);
	(*vm.jvmti)->GetMethodModifiers(vm.jvmti, subject->method, &access);
	return (struct method){subject, vm_take_string(&invocation->arena, name).text,
	                       vm_take_string(&invocation->arena, descriptor).text, access & ACCESS_STATIC};
}

static bool fit_arguments(struct invocation *invocation, struct java *java, struct method *method)
{
	struct problem *problem = &invocation->problem;
	struct value self = call_argument(invocation->call, 1);
	struct value list = call_argument(invocation->call, 2);
	size_t count = value_item_count(&list);

	if (!method->name || !method->descriptor || *method->name == '<')
		return problem_set(problem, "a constructor or an initialiser cannot be called; choose a method");
	if (method->is_static ? self.type != VALUE_NULL : self.type == VALUE_NULL)
		return problem_set(problem,
		                   method->is_static
		                           ? "the method is static; give null for the object"
		                           : "the method needs an object; class_get_instances gives their tokens");
	jobject reflected = (*java->jni)
	                            ->ToReflectedMethod(java->jni, method->subject->ref, method->subject->method,
	                                                method->is_static);
	jobjectArray types =
		java_check(java) ? java_call(java, reflected, "getParameterTypes", "()[Ljava/lang/Class;").l : NULL;

	if (java_recover(java, problem) != STATUS_OK)
		return false;
	if ((size_t)java_length(java, types) != count)
		return problem_set(problem, "the list of arguments has %zu, and for %.200s%.300s must have %d", count,
		                   method->name, method->descriptor, java_length(java, types));
	if (!(method->arguments = arena_array(&invocation->arena, count + 1, sizeof(jvalue))))
		return problem_set(problem, "the agent is out of memory");
	for (size_t i = 0; i < count; i++)
		if (!arguments_convert(java, invocation->jvm, &list.items[i], java_item(java, types, (jsize)i), false,
		                       &method->arguments[i], problem))
			return false;
	return method->is_static ||
	       arguments_convert(java, invocation->jvm, &self, method->subject->ref, false, &method->self, problem);
}

static enum status call_method(struct invocation *invocation, struct java *java, const struct method *method)
{
	struct snapshot snapshot = invocation_snapshot(invocation);
	JNIEnv *jni = invocation->jni;
	char type = *rewrite_result_type(method->descriptor);
	/* Looking it up again initialises its class, which a call by JVMTI's id would skip. */
	jmethodID id = method->is_static
	                       ? (*jni)->GetStaticMethodID(jni, method->subject->ref, method->name, method->descriptor)
	                       : method->subject->method;
	jvalue result = java_invoke(java, method->subject->ref, method->self.l, id, type, method->arguments);

	answer_set(invocation->answer, "value", snapshot_take(&snapshot, type, result));
	if ((type == 'L' || type == '[') && result.l)
		answer_token(invocation->answer, "reference", objects_token(jni, invocation->jvm, result.l));
	return java_recover(java, &invocation->problem);
}

static void call_first_fit(struct invocation *invocation, struct method *overloads, size_t count)
{
	enum status status = STATUS_FAILED;
	struct method *method = overloads;
	struct java java;

	if (!java_enter(&java, invocation->jni, JAVA_APPLICATION, &invocation->problem)) {
		invocation_end_row(invocation, method->subject, STATUS_UNSUPPORTED);
		return;
	}
	while (method < overloads + count && !fit_arguments(invocation, &java, method))
		method++;
	if (method < overloads + count)
		status = call_method(invocation, &java, method);
	else if (method--, count > 1)
		invocation_fail(
			invocation, status,
			"the arguments fit none of %zu overloads, which method_get_info lists; for the last, %s", count,
			invocation->problem.text);
	java_leave(&java, &invocation->problem);
	invocation_end_row(invocation, method->subject, status);
}

/* Overloads are equal. */
static int compare_methods(const void *left, const void *right)
{
	const struct method *a = left;
	const struct method *b = right;
	int order = strcmp(a->subject->class_name, b->subject->class_name);

	if (!order && a->subject->token.number != b->subject->token.number)
		order = a->subject->token.number < b->subject->token.number ? -1 : 1;
	return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

/* Whole numbers come before reals, so that 7 is taken as an int where it can be. */
static int compare_overloads(const void *left, const void *right)
{
	const char *a = ((const struct method *)left)->descriptor;
	const char *b = ((const struct method *)right)->descriptor;
	int order = compare_methods(left, right);

	if (order || !a || !b)
		return order;
	while (*a && *a == *b)
		a++, b++;
	return (int)strcspn("ZIJDFSBC[L", (char[]){*a, 0}) - (int)strcspn("ZIJDFSBC[L", (char[]){*b, 0});
}

void method_invoke(struct invocation *invocation, const struct subject *subjects, size_t count)
{
	struct method *methods = arena_array(&invocation->arena, count, sizeof(*methods));

	if (!methods) {
		invocation_end_row(
			invocation, subjects,
			invocation_fail_jvmti(invocation, JVMTI_ERROR_OUT_OF_MEMORY, "cannot list the methods"));
		return;
	}
	for (size_t i = 0; i < count; i++)
		methods[i] = read_method(invocation, &subjects[i]);
	qsort(methods, count, sizeof(*methods), compare_overloads);
	for (size_t first = 0, end = 0; first < count && !*invocation->cancelled; first = end) {
		while (end < count && compare_methods(&methods[first], &methods[end]) == 0)
			end++;
		call_first_fit(invocation, methods + first, end - first);
	}
}

enum status object_set_field(struct invocation *invocation, const struct subject *object)
{
	JNIEnv *jni = invocation->jni;
	struct snapshot snapshot = invocation_snapshot(invocation);
	struct field_list fields = fields_of(jni, (*jni)->GetObjectClass(jni, object->ref), snapshot.arena);
	const char *name = call_argument(invocation->call, 1).text;
	const struct field *field = fields_find(&fields, name);
	struct value value = call_argument(invocation->call, 2);
	struct java java;
	jvalue converted;

	if (!field || (field->access & ACCESS_STATIC))
		return invocation_fail(invocation, STATUS_FAILED,
		                       "the object has no field %.200s; object_get_info shows its fields", name);
	if (field->access & ACCESS_FINAL)
		return invocation_fail(invocation, STATUS_FAILED,
		                       "%.200s is final, and compiled code may rely on its value", name);
	if (!java_enter(&java, jni, JAVA_APPLICATION, &invocation->problem))
		return STATUS_UNSUPPORTED;
	jobject reflected = (*jni)->ToReflectedField(jni, field->class, field->id, JNI_FALSE);
	jclass type = java_check(&java) ? java_call(&java, reflected, "getType", "()Ljava/lang/Class;").l : NULL;
	bool fits = arguments_convert(&java, invocation->jvm, &value, type, false, &converted, &invocation->problem);

	java_leave(&java, &invocation->problem);
	if (!fits)
		return STATUS_FAILED;
	answer_set(invocation->answer, "before",
	           snapshot_take(&snapshot, *field->type, field_read(jni, object->ref, field)));
	field_write(jni, object->ref, field, converted);
	snapshot.values = 0;
	answer_set(invocation->answer, "value",
	           snapshot_take(&snapshot, *field->type, field_read(jni, object->ref, field)));
	return STATUS_OK;
}
