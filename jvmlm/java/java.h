/*
 * Running Java code, which is the agent's last resort. A visit begins only when it cannot harm the application.
 * It remembers its first exception, and later calls then do nothing and give 0, so that callers check once.
 */
#ifndef JVMLM_JAVA_JAVA_H
#define JVMLM_JAVA_JAVA_H

#include "jvmlm/vm/vm.h"
#include "protocol/base/problem.h"
#include "protocol/data/status.h"

#define JAVA_STRING "Ljava/lang/String;"
#define JAVA_OBJECT "Ljava/lang/Object;"
#define JAVA_LIST "Ljava/util/List;"
#define JAVA_MANAGEMENT "java/lang/management/"
/* The JDK's own factory loads a tenth of what the public one does, and leaves the LogManager alone. */
#define JAVA_FACTORY "sun/management/ManagementFactoryHelper"

#define JAVA_PUBLIC_FACTORY JAVA_MANAGEMENT "ManagementFactory"

enum {
	JAVA_FIRST_MODULAR = 9 /* JDK */
};

enum java_use {
	/* Each of these runs the same code every time, so that only its first visit loads classes. */
	JAVA_MEMORY,
	JAVA_THREADS,
	JAVA_POOLS,
	JAVA_MANAGERS,

	JAVA_PROPERTIES,
	JAVA_VIRTUAL,
	/* These may load classes at any time. */
	JAVA_OTHER,
	JAVA_APPLICATION, /* it may never return, so it is for errands alone */
};

struct java {
	JNIEnv *jni;
	enum java_use use;
	jthrowable thrown;
};

/* Why Java code could harm the application now, if it could. */
bool java_is_safe(JNIEnv *jni, enum java_use use, struct problem *reason);
/* After true, java_leave must follow. Its references belong to the caller's local frame. */
bool java_enter(struct java *java, JNIEnv *jni, enum java_use use, struct problem *reason);
/* Unsupported if a class was missing, and failed after any other exception. */
enum status java_leave(struct java *java, struct problem *reason);
/* The same, but the visit goes on with the exception forgotten. */
enum status java_recover(struct java *java, struct problem *reason);
/* Notes an exception that a direct JNI call has left. False if the visit has one. */
bool java_check(struct java *java);

/* It initialises the class. */
jclass java_class(struct java *java, const char *name);
/* Results are widened as by field_read. A NULL object or class gives 0. */
jvalue java_call(struct java *java, jobject object, const char *name, const char *signature, ...);
jvalue java_call_static(struct java *java, jclass class, const char *name, const char *signature, ...);
jobject java_new(struct java *java, jclass class, const char *signature, ...);
/* A method of any kind: `object` is NULL for a static one. */
jvalue java_invoke(struct java *java, jclass class, jobject object, jmethodID method, char result,
                   const jvalue *arguments);
/* The platform bean that the factory's getter gives: java_bean(java, "Thread"). */
jobject java_bean(struct java *java, const char *kind);
jobject java_bean_from(struct java *java, const char *factory, const char *kind);
/* The same for a kind that has several. */
jobjectArray java_beans(struct java *java, const char *kind);

jstring java_string(struct java *java, const char *text, size_t length);
jstring java_string_of(struct java *java, const char *text);
/* Calls a getter of a string. */
struct value java_text(struct java *java, jobject object, const char *getter, struct arena *arena);
/* A java.util.Collection as an array. */
jobjectArray java_array(struct java *java, jobject collection);
/* 0 for NULL. */
jsize java_length(struct java *java, jarray array);
jobject java_item(struct java *java, jobjectArray array, jsize index);
struct value java_strings(struct java *java, jobjectArray array, struct arena *arena);

#endif
