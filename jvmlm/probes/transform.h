/* Exchanges and rewrites a class as it is loaded or retransformed, in whichever thread does that. */
#ifndef JVMLM_PROBES_TRANSFORM_H
#define JVMLM_PROBES_TRANSFORM_H

#include "jvmlm/probes/sites.h"
#include "jvmlm/vm/vm.h"

/* Who follows the retransformations of the calling thread. Both are optional. */
struct audience {
	/* `method` is NULL for the whole class. */
	void (*refuse)(void *data, const struct class_facts *class, const struct probe_site *method,
	               const char *reason);
	struct buffer *bytes; /* gets the class file, before its probes */
	void *data;
};

/* NULL is nobody. */
void transform_listen(const struct audience *audience);
/* NULL, or why no method of a class with this name can be probed. */
const char *transform_forbids(const char *name);
/* NULL, or why a method with these modifiers can have no probe by its nature. A pattern passes such ones over. */
const char *transform_excuses(const char *class_name, jint access);
/* The token of a refusal's row. */
struct token transform_subject(const struct class_facts *class, const struct probe_site *method, struct arena *arena);

void JNICALL transform_on_class(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                jobject domain, jint length, const unsigned char *bytes, jint *new_length,
                                unsigned char **new_bytes);

#endif
