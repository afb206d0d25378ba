/* An extension with a service of each kind, and with each fault. The test builds it, with the macros below changed. */
#include <jvmti.h>
#include <omis_extension.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION OMIS_EXTENSION_VERSION
#endif
#ifndef NAME
#define NAME "gadget"
#endif
#ifndef ECHO
#define ECHO NAME "_echo"
#endif
#ifndef BUILD
#define BUILD 1
#endif
#ifndef COLUMN
#define COLUMN "build"
#endif

#define FIELDS(...) ((const struct omis_ext_field[]){__VA_ARGS__, {0}})
#define ADD(call, ...) (call)->add(call, (const struct omis_ext_cell[]){__VA_ARGS__, {0}})

static const char *echo(const struct omis_ext_call *call)
{
	const struct omis_ext_cell *given = call->arguments;

	for (int64_t i = 0; i < given[1].number; i++)
		ADD(call, {"text", .text = given[0].text}, {"index", i},
		    {given[2].name ? "size" : NULL, given[2].number});
	return NULL;
}

static const char *misbehave(const struct omis_ext_call *call)
{
	const char *how = call->arguments->text;

	if (strcmp(how, "crash") == 0)
		raise(SIGKILL);
	while (strcmp(how, "hang") == 0)
		pause();
	if (strcmp(how, "stray") == 0)
		ADD(call, {"stray", 1});
	return strcmp(how, "fail") == 0 ? "the gadget is \033[2Jbroken; mend it" : NULL;
}

static const char *tick(const struct omis_ext_call *call)
{
	ADD(call, {"pid", getpid()});
	return NULL;
}

static const char *refuse(const struct omis_ext_call *call)
{
	(void)call;
	return "there is no gadget here; plug it in";
}

static const char *get_property(const struct omis_ext_call *call)
{
	JavaVM *java = call->java;
	jvmtiEnv *jvmti;
	char *value = NULL;

	if ((*java)->GetEnv(java, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
		return "the JVM has no JVMTI";
	(*jvmti)->GetSystemProperty(jvmti, call->arguments->text, &value);
	ADD(call, {"value", .text = value}, {COLUMN, BUILD});
	(*jvmti)->Deallocate(jvmti, (unsigned char *)value);
	(*jvmti)->DisposeEnvironment(jvmti);
	return NULL;
}

static const struct omis_ext_call *listener;
static jvmtiEnv *listening;

static void JNICALL on_thread(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	jvmtiThreadInfo info;

	(void)jni;
	if ((*jvmti)->GetThreadInfo(jvmti, thread, &info) != JVMTI_ERROR_NONE)
		return;
	ADD(listener, {"name", .text = info.name});
	(*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
}

static const char *listen_for_threads(const struct omis_ext_call *call)
{
	jvmtiEventCallbacks callbacks = {.ThreadStart = on_thread};
	JavaVM *java = call->java;

	listener = call;
	if (!listening && (*java)->GetEnv(java, (void **)&listening, JVMTI_VERSION_1_2) != JNI_OK)
		return "the JVM has no JVMTI";
	(*listening)->SetEventCallbacks(listening, &callbacks, sizeof(callbacks));
	(*listening)->SetEventNotificationMode(listening, JVMTI_ENABLE, JVMTI_EVENT_THREAD_START, NULL);
	return NULL;
}

static const char *stop_listening(const struct omis_ext_call *call)
{
	FILE *mark = getenv("GADGET_MARK") ? fopen(getenv("GADGET_MARK"), "we") : NULL;

	(void)call;
	(*listening)->SetEventNotificationMode(listening, JVMTI_DISABLE, JVMTI_EVENT_THREAD_START, NULL);
	if (mark)
		fclose(mark);
	return NULL;
}

#define HOW FIELDS({"how", OMIS_EXT_STRING, "crash, hang, stray or fail"})

static const struct omis_ext_service services[] = {
	{ECHO, OMIS_EXT_NODE, OMIS_EXT_OBSERVE, false,
         FIELDS({"text", OMIS_EXT_STRING, "what"}, {"times", OMIS_EXT_INT, "how often"},
                {"size", OMIS_EXT_SIZE, "any", true}),
         FIELDS({"text", OMIS_EXT_STRING, "as given"}, {"index", OMIS_EXT_INT, "from 0"},
                {"size", OMIS_EXT_SIZE, "as given"}),
         "Repeats itself.", ":" ECHO "([], \"hi\", 2)", echo},
	{NAME "_upset_node", OMIS_EXT_NODE, OMIS_EXT_CONTROL, false, HOW, NULL, "Goes wrong.", "-", misbehave},
	{NAME "_upset_jvm", OMIS_EXT_AGENT, OMIS_EXT_CONTROL, false, HOW, NULL, "Goes wrong.", "-", misbehave},
	{NAME "_get_property", OMIS_EXT_AGENT, OMIS_EXT_MODIFY, false, FIELDS({"name", OMIS_EXT_STRING, "which"}),
         FIELDS({"value", OMIS_EXT_STRING, "its value"}, {COLUMN, OMIS_EXT_INT, "of the library"}), "Reads a property.",
         "-", get_property},
	{NAME "_has_ticked", OMIS_EXT_NODE, OMIS_EXT_OBSERVE, true, NULL, FIELDS({"pid", OMIS_EXT_INT, "its process"}),
         "Time has passed.", "-", tick},
	{NAME "_has_seen_thread", OMIS_EXT_AGENT, OMIS_EXT_OBSERVE, true, NULL,
         FIELDS({"name", OMIS_EXT_STRING, "the thread's"}), "A thread has started.", "-", NULL, listen_for_threads,
         stop_listening},
	{NAME "_node_has_hummed", OMIS_EXT_NODE, OMIS_EXT_OBSERVE, true, NULL, NULL, "Never.", "-", NULL, refuse},
	{NAME "_jvm_has_hummed", OMIS_EXT_AGENT, OMIS_EXT_OBSERVE, true, NULL, NULL, "Never.", "-", NULL, refuse},
	{0},
};

const struct omis_extension omis_extension = {VERSION, NAME, services};
