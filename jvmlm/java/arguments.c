#include "jvmlm/java/arguments.h"

#include <string.h>

#include "jvmlm/heap/objects.h"
#include "jvmlm/vm/classes.h"
#include "jvmlm/vm/fields.h"
#include "jvmlm/vm/heap.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

#define CLASS "Ljava/lang/Class;"

enum {
	BYTES_PER_UNIT = 24 /* of the application's heap, at most, for a character or an element */
};

static const struct primitive {
	char letter;
	const char *name;
	const char *box;
	int64_t least, most;
} primitives[] = {
	{'Z', "boolean", "java/lang/Boolean"},
	{'B', "byte", "java/lang/Byte", INT8_MIN, INT8_MAX},
	{'C', "char", "java/lang/Character", 0, UINT16_MAX},
	{'S', "short", "java/lang/Short", INT16_MIN, INT16_MAX},
	{'I', "int", "java/lang/Integer", INT32_MIN, INT32_MAX},
	{'J', "long", "java/lang/Long", INT64_MIN, INT64_MAX},
	{'F', "float", "java/lang/Float"},
	{'D', "double", "java/lang/Double"},
};

struct converter {
	struct java *java;
	uint64_t jvm;
	struct arena arena;
	struct problem *problem;
};

static const struct primitive *primitive_of(char letter)
{
	for (size_t i = 0; i < COUNT_OF(primitives); i++)
		if (primitives[i].letter == letter)
			return &primitives[i];
	return NULL;
}

static bool to_primitive(const struct primitive *primitive, const struct value *value, jvalue *out)
{
	int64_t number = value->number;
	uint32_t point;

	if (primitive->letter == 'Z') {
		out->z = value->number != 0;
		return value->type == VALUE_BOOL;
	}
	if (primitive->letter == 'F' || primitive->letter == 'D') {
		double real = value_type_is_numeric(value->type) ? value_as_real(value) : 0;

		*out = primitive->letter == 'F' ? (jvalue){.f = (jfloat)real} : (jvalue){.d = real};
		return value_type_is_numeric(value->type);
	}
	if (primitive->letter == 'C' && value->type == VALUE_STRING && value->length &&
	    text_decode(value->text, value->length, &point) == value->length)
		number = point;
	else if (value->type != VALUE_INT && value->type != VALUE_SIZE)
		return false;
	*out = primitive->letter == 'B'   ? (jvalue){.b = (jbyte)number}
	       : primitive->letter == 'C' ? (jvalue){.c = (jchar)number}
	       : primitive->letter == 'S' ? (jvalue){.s = (jshort)number}
	       : primitive->letter == 'I' ? (jvalue){.i = (jint)number}
	                                  : (jvalue){.j = number};
	return number >= primitive->least && number <= primitive->most;
}

static jobject to_box(struct converter *converter, const struct primitive *primitive, const struct value *value)
{
	struct java *java = converter->java;
	jvalue raw;

	if (!to_primitive(primitive, value, &raw))
		return NULL;
	jclass box = java_class(java, primitive->box);
	const char *signature = arena_printf(&converter->arena, "(%c)L%s;", primitive->letter, primitive->box);

	return java_invoke(java, box, NULL,
	                   box ? (*java->jni)->GetStaticMethodID(java->jni, box, "valueOf", signature) : NULL, 'L',
	                   &raw)
	        .l;
}

static bool convert(struct converter *converter, const struct value *value, jclass type, bool boxed, jvalue *out);

/* By reflection, which unboxes. */
static jobject to_array(struct converter *converter, const struct value *list, jclass type)
{
	struct java *java = converter->java;
	jclass arrays = java_class(java, "java/lang/reflect/Array");
	jclass element = java_call(java, type, "getComponentType", "()" CLASS).l;
	jobject array =
		java_call_static(java, arrays, "newInstance", "(" CLASS "I)" JAVA_OBJECT, element, (jint)list->length)
			.l;
	jvalue item;

	for (uint32_t i = 0; array && i < list->length; i++) {
		if (!convert(converter, &list->items[i], element, true, &item))
			return NULL;
		java_call_static(java, arrays, "set", "(" JAVA_OBJECT "I" JAVA_OBJECT ")V", array, (jint)i, item.l);
		vm_drop(java->jni, item.l);
	}
	return array;
}

static jobject to_object(struct converter *converter, const struct value *value, jclass type, const char *signature)
{
	struct java *java = converter->java;
	struct token token;

	if (value->type == VALUE_TOKEN)
		return token_parse(value->text, value->length, &token) && token.kind == KIND_OBJECT &&
		                       token.jvm == converter->jvm
		               ? objects_find(java->jni, token.number)
		               : NULL;
	if (value->type == VALUE_LIST)
		return *signature == '[' ? to_array(converter, value, type) : NULL;
	for (size_t i = 0; i < COUNT_OF(primitives); i++)
		if (strcmp(signature, arena_printf(&converter->arena, "L%s;", primitives[i].box)) == 0)
			return to_box(converter, &primitives[i], value);
	if (value->type == VALUE_STRING) {
		jstring string = java_string(java, value->text, value->length);

		return !java_call(java, type, "isEnum", "()Z").j
		               ? string
		               : java_call_static(java, java_class(java, "java/lang/Enum"), "valueOf",
		                                  "(" CLASS JAVA_STRING ")Ljava/lang/Enum;", type, string)
		                         .l;
	}
	for (const char *letter = "ZIJD"; *letter; letter++) {
		jobject box = to_box(converter, primitive_of(*letter), value);

		if (box)
			return box;
	}
	return NULL;
}

static bool convert(struct converter *converter, const struct value *value, jclass type, bool boxed, jvalue *out)
{
	JNIEnv *jni = converter->java->jni;
	char *raw = NULL;

	out->l = NULL;
	if (!type || !heap_has_room(jni, (int64_t)value->length * BYTES_PER_UNIT))
		return problem_set(converter->problem, "the JVM has no room for that value, or lacks its class");
	(*vm.jvmti)->GetClassSignature(vm.jvmti, type, &raw, NULL);
	struct value signature = vm_take_string(&converter->arena, raw);
	const struct primitive *primitive = signature.text ? primitive_of(*signature.text) : NULL;
	bool ok = false;

	if (primitive)
		ok = boxed ? (out->l = to_box(converter, primitive, value)) != NULL
		           : to_primitive(primitive, value, out);
	else if (signature.text)
		ok = value->type == VALUE_NULL || ((out->l = to_object(converter, value, type, signature.text)) &&
		                                   (*jni)->IsInstanceOf(jni, out->l, type));
	if (java_recover(converter->java, converter->problem) != STATUS_OK)
		return false;
	const char *name = ok || primitive ? NULL : classes_name(&converter->arena, type);

	return ok || problem_set(converter->problem, "%s does not fit the type %.300s",
	                         value->type == VALUE_TOKEN ? "that token is no live object of this JVM, or its object"
	                         : value->type == VALUE_INT ? "that integer"
	                                                    : value_type_phrase(value->type),
	                         primitive ? primitive->name : classes_java_name(&converter->arena, name ? name : ""));
}

bool arguments_convert(struct java *java, uint64_t jvm, const struct value *value, jclass type, bool boxed, jvalue *out,
                       struct problem *problem)
{
	struct converter converter = {java, jvm, ARENA(LIMIT_SCRIPT_MEMORY), problem};
	bool ok = java_recover(java, problem) == STATUS_OK && convert(&converter, value, type, boxed, out);

	arena_free(&converter.arena);
	return ok;
}

jclass arguments_type_named(struct java *java, const char *name)
{
	const char *element = name + strspn(name, "[");
	char internal[LIMIT_GLOB_BYTES];

	for (size_t i = 0; i < COUNT_OF(primitives); i++)
		if (strcmp(name, primitives[i].name) == 0)
			return fields_static(java->jni, java_class(java, primitives[i].box), "TYPE").l;
	if (strlen(name) >= sizeof(internal) ||
	    !(text_starts_with(element + (element > name), "java.") || strlen(element) == 1))
		return java_class(java, "java/lang/Object");
	for (size_t i = 0; i <= strlen(name); i++)
		internal[i] = (char)(name[i] == '.' ? '/' : name[i]);
	return java_class(java, internal);
}
