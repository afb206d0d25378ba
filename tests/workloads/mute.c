/* An agent that loads with success and never connects. */
#include <jvmti.h>

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *java, char *options, void *reserved)
{
	(void)java;
	(void)options;
	(void)reserved;
	return JNI_OK;
}
