/* The numbers in the tokens of objects and loaders. Neither keeps its object alive, or is used for another. */
#ifndef JVMLM_HEAP_OBJECTS_H
#define JVMLM_HEAP_OBJECTS_H

#include "jvmlm/vm/vm.h"
#include "protocol/data/token.h"

/* Any thread. -1 on failure. */
int64_t objects_number(jobject object);

/* Bits that are kept beside the number. */
enum object_mark {
	MARK_SEES_HOOK = 59, /* on a loader */
	MARK_LACKS_HOOK = 60,
	MARK_LOADED = 61,
	MARK_FOLLOWED = 62,
};

/* Any thread. Gives what it was. */
bool objects_mark(jobject object, enum object_mark mark, bool on);
bool objects_has_mark(jobject object, enum object_mark mark);

/* The agent's threads, and callers of the Java API. A token that objects_find knows; KIND_NONE for NULL, and past
 * LIMIT_OBJECT_TOKENS. */
struct token objects_token(JNIEnv *jni, uint64_t jvm, jobject object);
/* A local reference, or NULL if it has been collected. */
jobject objects_find(JNIEnv *jni, uint64_t number);

/* Forgets the objects that have been collected. Any sweep tells the mourner, if there is one, of each. */
void objects_sweep(JNIEnv *jni);
typedef void objects_mourner(uint64_t number, const char *class_name, int64_t size);
void objects_on_freed(objects_mourner *mourner);

#endif
