#include "jvmlm/vm/fields.h"

#include <string.h>

static void add_declared(jclass class, struct arena *arena, struct field_list *list)
{
	jfieldID *ids = NULL;
	jint count = 0;

	(*vm.jvmti)->GetClassFields(vm.jvmti, class, &count, &ids);
	for (jint i = 0; ids && i < count && !arena->failed; i++) {
		struct field field = {ids[i], class};
		char *name = NULL;
		char *type = NULL;

		(*vm.jvmti)->GetFieldName(vm.jvmti, class, ids[i], &name, &type, NULL);
		(*vm.jvmti)->GetFieldModifiers(vm.jvmti, class, ids[i], &field.access);
		field.name = vm_take_string(arena, name).text;
		field.type = vm_take_string(arena, type).text;
		struct field *items = arena_grow(arena, list->items, list->count, sizeof(field));

		if (items && field.name && field.type) {
			items[list->count++] = field;
			list->items = items;
		}
	}
	vm_free(ids);
}

struct field_list fields_of(JNIEnv *jni, jclass class, struct arena *arena)
{
	struct field_list list = {0};

	for (; class; class = (*jni)->GetSuperclass(jni, class))
		add_declared(class, arena, &list);
	return list;
}

const struct field *fields_find(const struct field_list *fields, const char *name)
{
	for (size_t i = 0; i < fields->count; i++)
		if (strcmp(fields->items[i].name, name) == 0)
			return &fields->items[i];
	return NULL;
}

bool field_is_reference(const struct field *field)
{
	return *field->type == 'L' || *field->type == '[';
}

#define READ(Type)                                                                                                     \
	(field->access & ACCESS_STATIC ? (*jni)->GetStatic##Type##Field(jni, field->class, field->id)                  \
	                               : (*jni)->Get##Type##Field(jni, object, field->id))

jvalue field_read(JNIEnv *jni, jobject object, const struct field *field)
{
	switch (*field->type) {
	case 'Z':
		return (jvalue){.j = READ(Boolean)};
	case 'B':
		return (jvalue){.j = READ(Byte)};
	case 'C':
		return (jvalue){.j = READ(Char)};
	case 'S':
		return (jvalue){.j = READ(Short)};
	case 'I':
		return (jvalue){.j = READ(Int)};
	case 'J':
		return (jvalue){.j = READ(Long)};
	case 'F':
		return (jvalue){.d = READ(Float)};
	case 'D':
		return (jvalue){.d = READ(Double)};
	default:
		return (jvalue){.l = READ(Object)};
	}
}

void field_write(JNIEnv *jni, jobject object, const struct field *field, jvalue value)
{
	switch (*field->type) {
	case 'Z':
		(*jni)->SetBooleanField(jni, object, field->id, value.z);
		break;
	case 'B':
		(*jni)->SetByteField(jni, object, field->id, value.b);
		break;
	case 'C':
		(*jni)->SetCharField(jni, object, field->id, value.c);
		break;
	case 'S':
		(*jni)->SetShortField(jni, object, field->id, value.s);
		break;
	case 'I':
		(*jni)->SetIntField(jni, object, field->id, value.i);
		break;
	case 'J':
		(*jni)->SetLongField(jni, object, field->id, value.j);
		break;
	case 'F':
		(*jni)->SetFloatField(jni, object, field->id, value.f);
		break;
	case 'D':
		(*jni)->SetDoubleField(jni, object, field->id, value.d);
		break;
	default:
		(*jni)->SetObjectField(jni, object, field->id, value.l);
	}
}

#define ELEMENT(Type, member) ((*jni)->Get##Type##ArrayRegion(jni, array, index, 1, &raw.member), raw.member)

jvalue field_read_element(JNIEnv *jni, jarray array, jsize index, char type)
{
	jvalue raw = {.j = 0};

	switch (type) {
	case 'Z':
		return (jvalue){.j = ELEMENT(Boolean, z)};
	case 'B':
		return (jvalue){.j = ELEMENT(Byte, b)};
	case 'C':
		return (jvalue){.j = ELEMENT(Char, c)};
	case 'S':
		return (jvalue){.j = ELEMENT(Short, s)};
	case 'I':
		return (jvalue){.j = ELEMENT(Int, i)};
	case 'J':
		return (jvalue){.j = ELEMENT(Long, j)};
	case 'F':
		return (jvalue){.d = ELEMENT(Float, f)};
	case 'D':
		return (jvalue){.d = ELEMENT(Double, d)};
	default:
		return (jvalue){.l = (*jni)->GetObjectArrayElement(jni, array, index)};
	}
}

enum wanted {
	WANT_OBJECT,
	WANT_NUMBER,
	WANT_STATIC,
};

static bool read_declared(JNIEnv *jni, jclass class, jobject object, const char *name, enum wanted wanted,
                          jvalue *value)
{
	jfieldID *ids = NULL;
	jint count = 0;
	bool found = false;

	(*vm.jvmti)->GetClassFields(vm.jvmti, class, &count, &ids);
	for (jint i = 0; ids && !found && i < count; i++) {
		char *own = NULL;
		char *type = NULL;

		(*vm.jvmti)->GetFieldName(vm.jvmti, class, ids[i], &own, &type, NULL);
		struct field field = {ids[i], class, own, type};

		found = own && type && strcmp(own, name) == 0 &&
		        (*vm.jvmti)->GetFieldModifiers(vm.jvmti, class, ids[i], &field.access) == JVMTI_ERROR_NONE &&
		        (field.access & ACCESS_STATIC ? WANT_STATIC
		         : field_is_reference(&field) ? WANT_OBJECT
		                                      : WANT_NUMBER) == wanted;
		if (found)
			*value = field_read(jni, object, &field);
		vm_free(own);
		vm_free(type);
	}
	vm_free(ids);
	return found;
}

static jvalue read_named(JNIEnv *jni, jobject object, const char *name, enum wanted wanted)
{
	jvalue value = {.j = 0};

	for (jclass class = object ? (*jni)->GetObjectClass(jni, object) : NULL, super; class; class = super) {
		super = read_declared(jni, class, object, name, wanted, &value) ? NULL
		                                                                : (*jni)->GetSuperclass(jni, class);
		vm_drop(jni, class);
	}
	return value;
}

jobject fields_object(JNIEnv *jni, jobject object, const char *name)
{
	return read_named(jni, object, name, WANT_OBJECT).l;
}

int64_t fields_number(JNIEnv *jni, jobject object, const char *name)
{
	return read_named(jni, object, name, WANT_NUMBER).j;
}

jobject fields_inherited(JNIEnv *jni, jobject object, const char *signature, const char *name)
{
	jvalue value = {.j = 0};

	for (jclass class = object ? (*jni)->GetObjectClass(jni, object) : NULL, super; class; class = super) {
		char *own = NULL;

		(*vm.jvmti)->GetClassSignature(vm.jvmti, class, &own, NULL);
		if (own && strcmp(own, signature) == 0)
			read_declared(jni, class, object, name, WANT_OBJECT, &value);
		vm_free(own);
		super = (*jni)->GetSuperclass(jni, class);
		vm_drop(jni, class);
	}
	return value.l;
}

jvalue fields_static(JNIEnv *jni, jclass class, const char *name)
{
	jvalue value = {.j = 0};

	if (vm_is_initialised(class))
		read_declared(jni, class, NULL, name, WANT_STATIC, &value);
	return value;
}
