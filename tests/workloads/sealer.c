/* An agent that makes its JVM non-dumpable, as setcap or a change of user would. */
#include <jvmti.h>
#include <sys/prctl.h>

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI fixes the signature
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *java, char *options, void *reserved)
{
	(void)java;
	(void)options;
	(void)reserved;
	return prctl(PR_SET_DUMPABLE, 0);
}
