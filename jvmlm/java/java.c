#include "jvmlm/java/java.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/heap.h"
#include "jvmlm/vm/holds.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

#define THROWABLE "Ljava/lang/Throwable;"

enum {
	TURN_PATIENCE_SECONDS = 2,
	CAUSES_MOST = 8,
	BEAN_NAME_LONGEST = 96,
};

/* Even the JDK's code can block on the application's locks, so only one worker runs it at a time. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool loaded[JAVA_OTHER];

bool java_is_safe(JNIEnv *jni, enum java_use use, struct problem *reason)
{
	if (heap_is_nearly_full(jni))
		return problem_set(reason, "the heap is nearly full, so the agent runs no Java code");
	if (heap_metaspace_is_full())
		return problem_set(reason, "metaspace is nearly full, so the agent runs no Java code");
	if (use < JAVA_OTHER && loaded[use])
		return true;
	if (heap_metaspace_is_nearly_full())
		return problem_set(reason, "metaspace is nearly full, so the agent loads no class");
	return use == JAVA_APPLICATION || !holds_may_block_loading() ||
	       problem_set(reason, "a thread is suspended, so the agent loads no class");
}

bool java_enter(struct java *java, JNIEnv *jni, enum java_use use, struct problem *reason)
{
	struct timespec deadline;

	*java = (struct java){jni, use};
	if (use == JAVA_APPLICATION)
		return java_is_safe(jni, use, reason);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += TURN_PATIENCE_SECONDS;
	if (pthread_mutex_timedlock(&turn, &deadline) != 0)
		return problem_set(reason, "an earlier call to the JVM's beans has not returned");
	if (java_is_safe(jni, use, reason))
		return true;
	pthread_mutex_unlock(&turn);
	return false;
}

/* By fields, since an exception's methods are the application's code. */
static const char *describe(JNIEnv *jni, jthrowable thrown, struct arena *arena)
{
	struct value message = vm_read_string(jni, fields_inherited(jni, thrown, THROWABLE, "detailMessage"), arena);

	return arena_printf(arena, "%.120s%s%.220s", classes_name_of_object(jni, thrown, arena),
	                    message.text ? ": " : "", message.text ? message.text : "");
}

/* JMX wraps the exception that matters. */
static jthrowable unwrap(JNIEnv *jni, jthrowable thrown, struct arena *arena)
{
	for (int i = 0;
	     i < CAUSES_MOST && text_matches("javax.management.*Exception", classes_name_of_object(jni, thrown, arena));
	     i++) {
		jobject inner = fields_object(jni, thrown, "runtimeException");

		if (!inner && !(inner = fields_object(jni, thrown, "exception")))
			break;
		thrown = inner;
	}
	return thrown;
}

enum status java_recover(struct java *java, struct problem *reason)
{
	JNIEnv *jni = java->jni;
	struct arena arena = ARENA(LIMIT_VALUE_BYTES);

	if (!java->thrown)
		return STATUS_OK;
	jthrowable thrown = unwrap(jni, java->thrown, &arena);
	jthrowable cause = fields_inherited(jni, thrown, THROWABLE, "cause");
	const char *text = describe(jni, thrown, &arena);
	bool has_cause = cause && !(*jni)->IsSameObject(jni, cause, thrown);
	bool missing = java->use != JAVA_APPLICATION && text_starts_with(text, "java.lang.NoClassDefFoundError");

	if (missing)
		problem_write(reason, "the JVM has no usable java.management or jdk.management module");
	else
		problem_write(reason, "it threw %s%s%s", text, has_cause ? ", caused by " : "",
		              has_cause ? describe(jni, cause, &arena) : "");
	arena_free(&arena);
	java->thrown = NULL;
	return missing ? STATUS_UNSUPPORTED : STATUS_FAILED;
}

enum status java_leave(struct java *java, struct problem *reason)
{
	enum status status = java_recover(java, reason);

	if (java->use < JAVA_OTHER && status == STATUS_OK)
		loaded[java->use] = true;
	if (java->use != JAVA_APPLICATION)
		pthread_mutex_unlock(&turn);
	return status;
}

bool java_check(struct java *java)
{
	JNIEnv *jni = java->jni;

	if ((*jni)->ExceptionCheck(jni)) {
		jthrowable thrown = (*jni)->ExceptionOccurred(jni);

		(*jni)->ExceptionClear(jni);
		java->thrown = java->thrown ? java->thrown : thrown;
	}
	return !java->thrown;
}

jclass java_class(struct java *java, const char *name)
{
	jclass class = java->thrown ? NULL : (*java->jni)->FindClass(java->jni, name);

	return java_check(java) ? class : NULL;
}

#define CALL(Type)                                                                                                     \
	(object ? (*jni)->Call##Type##MethodA(jni, object, method, arguments)                                          \
	        : (*jni)->CallStatic##Type##MethodA(jni, class, method, arguments))

static jvalue invoke(JNIEnv *jni, jclass class, jobject object, jmethodID method, char result, const jvalue *arguments)
{
	switch (result) {
	case 'V':
		CALL(Void);
		return (jvalue){.j = 0};
	case 'Z':
		return (jvalue){.j = CALL(Boolean)};
	case 'B':
		return (jvalue){.j = CALL(Byte)};
	case 'C':
		return (jvalue){.j = CALL(Char)};
	case 'S':
		return (jvalue){.j = CALL(Short)};
	case 'I':
		return (jvalue){.j = CALL(Int)};
	case 'J':
		return (jvalue){.j = CALL(Long)};
	case 'F':
		return (jvalue){.d = CALL(Float)};
	case 'D':
		return (jvalue){.d = CALL(Double)};
	default:
		return (jvalue){.l = CALL(Object)};
	}
}

jvalue java_invoke(struct java *java, jclass class, jobject object, jmethodID method, char result,
                   const jvalue *arguments)
{
	jvalue none = {.j = 0};
	jvalue value = java_check(java) && method ? invoke(java->jni, class, object, method, result, arguments) : none;

	return java_check(java) ? value : none;
}

enum {
	ARGUMENTS_MOST = 6 /* of the methods that the agent calls by name, none of which takes a real */
};

/* Returns the descriptor of the result. */
static char gather(const char *signature, va_list list, jvalue arguments[ARGUMENTS_MOST])
{
	const char *at = signature + 1;

	for (jvalue *argument = arguments; *at != ')'; argument++, at++) {
		if (*at == 'J')
			argument->j = va_arg(list, jlong);
		else if (*at == 'I')
			argument->i = va_arg(list, jint);
		else if (*at == 'Z')
			argument->z = (jboolean)va_arg(list, int);
		else
			argument->l = va_arg(list, jobject);
		at += strspn(at, "[");
		at = *at == 'L' ? strchr(at, ';') : at;
	}
	return at[1];
}

jvalue java_call(struct java *java, jobject object, const char *name, const char *signature, ...)
{
	JNIEnv *jni = java->jni;
	jvalue arguments[ARGUMENTS_MOST];
	va_list list;

	if (!object || java->thrown)
		return (jvalue){.j = 0};
	jclass class = (*jni)->GetObjectClass(jni, object);

	va_start(list, signature);
	char result = gather(signature, list, arguments);

	va_end(list);
	jvalue value =
		java_invoke(java, class, object, (*jni)->GetMethodID(jni, class, name, signature), result, arguments);

	vm_drop(jni, class);
	return value;
}

jvalue java_call_static(struct java *java, jclass class, const char *name, const char *signature, ...)
{
	jvalue arguments[ARGUMENTS_MOST];
	va_list list;

	if (!class || java->thrown)
		return (jvalue){.j = 0};
	va_start(list, signature);
	char result = gather(signature, list, arguments);

	va_end(list);
	return java_invoke(java, class, NULL, (*java->jni)->GetStaticMethodID(java->jni, class, name, signature),
	                   result, arguments);
}

jobject java_new(struct java *java, jclass class, const char *signature, ...)
{
	JNIEnv *jni = java->jni;
	jmethodID constructor = class && !java->thrown ? (*jni)->GetMethodID(jni, class, "<init>", signature) : NULL;
	va_list list;

	if (!java_check(java) || !constructor)
		return NULL;
	va_start(list, signature);
	jobject object = (*jni)->NewObjectV(jni, class, constructor, list);

	va_end(list);
	return java_check(java) ? object : NULL;
}

jobject java_bean(struct java *java, const char *kind)
{
	return java_bean_from(java, JAVA_FACTORY, kind);
}

jobject java_bean_from(struct java *java, const char *factory, const char *kind)
{
	char getter[BEAN_NAME_LONGEST];
	char signature[BEAN_NAME_LONGEST];

	snprintf(getter, sizeof(getter), "get%sMXBean", kind);
	snprintf(signature, sizeof(signature), "()L" JAVA_MANAGEMENT "%sMXBean;", kind);
	return java_call_static(java, java_class(java, factory), getter, signature).l;
}

jobjectArray java_beans(struct java *java, const char *kind)
{
	char getter[BEAN_NAME_LONGEST];

	snprintf(getter, sizeof(getter), "get%sMXBeans", kind);
	return java_array(java, java_call_static(java, java_class(java, JAVA_FACTORY), getter, "()" JAVA_LIST).l);
}

/* By way of UTF-16, since NewStringUTF takes only the JVM's modified UTF-8. */
jstring java_string(struct java *java, const char *text, size_t length)
{
	struct buffer units = {0};
	uint32_t point;

	for (size_t size; length && (size = text_decode(text, length, &point)); text += size, length -= size) {
		jchar pair[] = {(jchar)(0xD7C0 + (point >> 10)),
		                (jchar)(point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point)};

		buffer_add(&units, point > 0xFFFF ? pair : pair + 1, point > 0xFFFF ? sizeof(pair) : sizeof(jchar));
	}
	const jchar *chars = (const void *)buffer_string(&units);
	jstring string =
		java->thrown ? NULL : (*java->jni)->NewString(java->jni, chars, (jsize)(units.length / sizeof(jchar)));

	buffer_free(&units);
	return java_check(java) ? string : NULL;
}

jstring java_string_of(struct java *java, const char *text)
{
	return java_string(java, text, strlen(text));
}

struct value java_text(struct java *java, jobject object, const char *getter, struct arena *arena)
{
	jstring string = java_call(java, object, getter, "()" JAVA_STRING).l;
	struct value text = vm_read_string(java->jni, string, arena);

	vm_drop(java->jni, string);
	return text;
}

jobjectArray java_array(struct java *java, jobject collection)
{
	return java_call(java, collection, "toArray", "()[" JAVA_OBJECT).l;
}

jsize java_length(struct java *java, jarray array)
{
	return array ? (*java->jni)->GetArrayLength(java->jni, array) : 0;
}

jobject java_item(struct java *java, jobjectArray array, jsize index)
{
	return (*java->jni)->GetObjectArrayElement(java->jni, array, index);
}

struct value java_strings(struct java *java, jobjectArray array, struct arena *arena)
{
	struct value list = value_list(NULL, 0);

	for (jsize i = 0; i < java_length(java, array); i++)
		value_append(arena, &list, vm_read_string(java->jni, java_item(java, array, i), arena));
	return array ? list : VALUE_OF_NULL;
}
