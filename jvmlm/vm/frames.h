/* Stacks as values. A cache serves one call, so it never outlives a method id by long. */
#ifndef JVMLM_VM_FRAMES_H
#define JVMLM_VM_FRAMES_H

#include "jvmlm/vm/vm.h"

#define FRAMES_HOOK_PREFIX "java.omis.Hook"

enum {
	FRAMES_OF_HOOK_MOST = 2,
	FRAMES_FIELDS = 5,
};

struct frame_cache {
	JNIEnv *jni;
	struct arena *arena;
	struct known_method *methods;
	bool strips_numbers; /* from the names of classes, for frames that may become keys */
};

/* Those of lambdas and hidden classes, which would keep the stacks of two JVMs apart. */
struct value frames_strip_numbers(struct value class_name, struct arena *arena);

/* The list is in `arena`, and its frames in the cache's, where equal ones have one address. */
struct value frames_describe(struct frame_cache *cache, const jvmtiFrameInfo *frames, size_t count,
                             struct arena *arena);
/* A record that the cache does not keep, with only its strings there. Null if the cache is full. */
struct value frames_describe_one(struct frame_cache *cache, const jvmtiFrameInfo *frame,
                                 struct value fields[static 2 * FRAMES_FIELDS]);
/* Null without a line table. */
struct value frames_line(struct frame_cache *cache, jmethodID method, jlocation location);
/* Whether the thread may be loading or initialising a class. */
bool frames_are_loading(jthread thread);
/* How many frames at the top are a probe's, which are not shown. */
jint frames_of_hook(struct frame_cache *cache, const jvmtiFrameInfo *frames, jint count);
jint frames_of_hook_in(struct frame_cache *cache, jthread thread);
/* One thread's stack, to STACK_DEPTH_DEFAULT. Null if it cannot be had. */
struct value frames_of_thread(struct frame_cache *cache, jthread thread, struct arena *arena);
void frames_forget(struct frame_cache *cache);

#endif
