/* Fields, found through JVMTI. JNI's own lookup initialises the class, and allocates an exception when it fails. */
#ifndef JVMLM_VM_FIELDS_H
#define JVMLM_VM_FIELDS_H

#include "jvmlm/vm/vm.h"

enum {
	ACCESS_STATIC = 0x8,
	ACCESS_FINAL = 0x10,
};

struct field {
	jfieldID id;
	jclass class; /* that declares it */
	const char *name;
	const char *type; /* a descriptor */
	jint access;
};

struct field_list {
	struct field *items;
	size_t count;
};

/* Static or not: the class's own first, and then those of its superclasses. */
struct field_list fields_of(JNIEnv *jni, jclass class, struct arena *arena);
/* The first of that name, or NULL. */
const struct field *fields_find(const struct field_list *fields, const char *name);
bool field_is_reference(const struct field *field);

/* A whole number or a boolean is widened into `j`, and a float into `d`. A static field needs no object. */
jvalue field_read(JNIEnv *jni, jobject object, const struct field *field);
/* Of an instance. The value has the field's own type, and is not widened. */
void field_write(JNIEnv *jni, jobject object, const struct field *field, jvalue value);
/* As field_read, for an array whose elements have this descriptor. */
jvalue field_read_element(JNIEnv *jni, jarray array, jsize index, char type);

/* These give NULL or 0 for a NULL object, and for one with no such field, so that reads can be chained. */
jobject fields_object(JNIEnv *jni, jobject object, const char *name);
int64_t fields_number(JNIEnv *jni, jobject object, const char *name);
/* The field that this superclass declares, such as "Ljava/lang/Thread;", whatever a subclass has of that name. */
jobject fields_inherited(JNIEnv *jni, jobject object, const char *signature, const char *name);
jvalue fields_static(JNIEnv *jni, jclass class, const char *name);

#endif
