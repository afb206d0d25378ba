/* A frame's variables: as a line probe has passed them, or as the JVM tells them under the `debug` option. */
#ifndef JVMLM_DEBUG_LOCALS_H
#define JVMLM_DEBUG_LOCALS_H

#include "jvmlm/heap/snapshot.h"
#include "jvmlm/rewrite/points.h"
#include "lang/call/site.h"

#define LOCALS_FIELD "local"
#define LOCALS_NO_NAMES "its class has no table of local variables; compile it with -g"

struct local {
	const char *name, *descriptor;
	jvalue value;    /* widened as by field_read */
	bool is_in_this; /* so locals_value must read it */
	const char *gap; /* why its value is unknown, or NULL */
};

struct locals {
	struct local *items;
	size_t count;
	bool lacks_names;
};

/* What a probe has passed. */
struct passed {
	const struct points *points;
	const struct point *point;
	const jobject *objects;
	const jlong *numbers;
};

/* It does not enter the JVM. */
struct locals locals_of_point(const struct passed *passed, struct arena *arena);
/* `depth` counts the hook's frames too. The references are in the caller's local frame. */
jvmtiError locals_of_frame(JNIEnv *jni, jthread thread, jint depth, struct arena *arena, struct locals *locals);

/* NULL if there is none. */
const struct local *locals_find(const struct locals *locals, const char *name);
/* NULL if it has no `this`. In other languages than Java, a number may have that name. */
jobject locals_self(const struct locals *locals);
/* As valid UTF-8. */
const char *locals_name(const struct local *local, struct arena *arena);
jvalue locals_value(JNIEnv *jni, const struct locals *locals, const struct local *local);
/* One variable as the $field of this name, along the paths that are read. Null if it is not in scope. */
struct value locals_read_one(struct snapshot *snapshot, const struct reads *reads, const struct locals *locals,
                             const char *name, const char *field);
/* $local, with only the variables that are read. */
struct value locals_read(struct snapshot *snapshot, const struct reads *reads, const struct locals *locals);

#endif
