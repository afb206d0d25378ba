/* Another agent, which adds a field to Probed$Plugin. It begins when the workload loads it. */
#include <jvmti.h>
#include <string.h>

#include "tests/harness/classfile.h"

static void JNICALL on_class(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                             jobject domain, jint length, const unsigned char *bytes, jint *new_length,
                             unsigned char **new_bytes)
{
	struct buffer out = {0};

	(void)jni, (void)redefined, (void)loader, (void)name, (void)domain;
	if (!memmem(bytes, (size_t)length, "original", strlen("original")))
		return;
	classfile_add_field((struct cursor){bytes, (size_t)length}, &out);
	if (out.data && (*jvmti)->Allocate(jvmti, (jlong)out.length, new_bytes) == JVMTI_ERROR_NONE) {
		memcpy(*new_bytes, out.data, out.length);
		*new_length = (jint)out.length;
	}
	buffer_free(&out);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *java, void *reserved)
{
	jvmtiEnv *jvmti;

	(void)reserved;
	(*java)->GetEnv(java, (void **)&jvmti, JVMTI_VERSION_1_2);
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_retransform_classes = 1});
	(*jvmti)->SetEventCallbacks(jvmti, &(jvmtiEventCallbacks){.ClassFileLoadHook = on_class},
	                            sizeof(jvmtiEventCallbacks));
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
	return JNI_VERSION_1_8;
}
