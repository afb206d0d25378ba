#include "jvmlm/java/jcmd.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "protocol/limits.h"
#include "protocol/net/address.h"
#include "protocol/net/stream.h"

#define INTERNAL "com/sun/management/internal/"
#define TOO_LARGE "the command's output is too large; have it write a file"

enum {
	ARGUMENT_LONGEST = 1023, /* the listener hangs up on a longer one */
	LOOK_MILLISECONDS = 100,
	WORDS = 4, /* an operation and its three arguments */
};

static int dial(void)
{
	char path[64];
	struct ucred peer;

	snprintf(path, sizeof(path), "/tmp/.java_pid%d", getpid());
	int fd = address_connect_unix(path);

	if (fd < 0 || (address_peer(fd, &peer) && peer.pid == getpid()))
		return fd;
	close(fd);
	return -1;
}

bool jcmd_has_listener(void)
{
	int fd = dial();

	return fd >= 0 && close(fd) == 0;
}

static enum status fail(struct jcmd *jcmd, const char *text)
{
	problem_write(jcmd->problem, "%.*s", (int)strcspn(text, "\n"), text);
	return STATUS_FAILED;
}

/* The reply is a status, a newline, and the output. Takes the descriptor. */
static enum status converse(struct jcmd *jcmd, int fd, const char *const words[WORDS])
{
	struct stream stream = {.fd = fd};
	struct problem ended;
	bool open = true;

	buffer_add(&stream.out, "1", sizeof("1"));
	for (size_t i = 0; i < WORDS; i++)
		buffer_add(&stream.out, words[i] ? words[i] : "", words[i] ? strlen(words[i]) + 1 : 1);
	while (open && !(jcmd->cancelled && *jcmd->cancelled) && stream.in.length < LIMIT_COMMAND_OUTPUT) {
		struct pollfd wait = {.fd = fd, .events = POLLIN};

		open = stream_flush(&stream, &ended) &&
		       (poll(&wait, 1, LOOK_MILLISECONDS) <= 0 || stream_fill(&stream, &ended));
	}
	const char *reply = buffer_string(&stream.in);
	const char *rest = strchr(reply, '\n') ? strchr(reply, '\n') + 1 : "";
	enum status status = STATUS_OK;

	if (open || stream.in.failed)
		status = fail(jcmd, TOO_LARGE);
	else if (!text_starts_with(reply, "0\n"))
		status = fail(jcmd, *rest ? rest : "the JVM's attach listener gave no answer; try again");
	else
		buffer_add(&jcmd->output, rest, stream.in.length - (size_t)(rest - reply));
	stream_close(&stream);
	return status;
}

/* False if the beans must do it. */
static bool ask_listener(struct jcmd *jcmd, const char *const words[WORDS], enum status *status)
{
	for (size_t i = 0; i < WORDS; i++)
		if (words[i] && strlen(words[i]) > ARGUMENT_LONGEST)
			return false;
	int fd = dial();

	if (fd >= 0)
		*status = converse(jcmd, fd, words);
	return fd >= 0;
}

/* Since JDK 9 these beans are in a module of their own, whose provider loads their native library. */
static jobject load_bean(struct java *java, const char *getter, const char *signature, const char *modular_class)
{
	if (vm.release >= JAVA_FIRST_MODULAR)
		java_class(java, INTERNAL "PlatformMBeanProviderImpl");
	return java_call_static(java, java_class(java, vm.release >= JAVA_FIRST_MODULAR ? modular_class : JAVA_FACTORY),
	                        getter, signature)
	        .l;
}

static jobject hotspot_bean(struct java *java)
{
	return load_bean(java, "getDiagnosticMXBean", "()Lcom/sun/management/HotSpotDiagnosticMXBean;",
	                 INTERNAL "PlatformMBeanProviderImpl");
}

static bool enter(struct jcmd *jcmd, struct java *java)
{
	struct problem reason;

	return java_enter(java, jcmd->jni, JAVA_OTHER, &reason) ||
	       problem_set(jcmd->problem,
	                   "%.400s, and the JVM was started with the agent but without -XX:+StartAttachListener; `omis "
	                   "heap` and its --holders still work",
	                   reason.text);
}

enum status jcmd_run(struct jcmd *jcmd, const char *command)
{
	struct arena arena = ARENA(LIMIT_COMMAND_OUTPUT);
	enum status status;
	struct java java;

	if (ask_listener(jcmd, (const char *[WORDS]){"jcmd", command}, &status))
		return status;
	if (!enter(jcmd, &java))
		return STATUS_UNSUPPORTED;
	jobject bean = load_bean(&java, "getDiagnosticCommandMBean", "()Lcom/sun/management/DiagnosticCommandMBean;",
	                         INTERNAL "DiagnosticCommandImpl");
	struct value output = vm_read_string(java.jni,
	                                     java_call(&java, bean, "executeDiagnosticCommand",
	                                               "(" JAVA_STRING ")" JAVA_STRING, java_string_of(&java, command))
	                                             .l,
	                                     &arena);

	buffer_add(&jcmd->output, output.text, output.length);
	status = java_leave(&java, jcmd->problem);
	if (status == STATUS_OK && (arena.failed || jcmd->output.failed))
		status = fail(jcmd, TOO_LARGE);
	arena_free(&arena);
	return status;
}

enum status jcmd_set_flag(struct jcmd *jcmd, const char *name, const char *value)
{
	enum status status;
	struct java java;
	/* The listener of JDK 8 takes a boolean only as a digit, and the bean only as a word. */
	const char *digit = strcmp(value, "true") == 0 ? "1" : strcmp(value, "false") == 0 ? "0" : value;

	if (ask_listener(jcmd, (const char *[WORDS]){"setflag", name, digit}, &status))
		return status;
	if (!enter(jcmd, &java))
		return STATUS_UNSUPPORTED;
	java_call(&java, hotspot_bean(&java), "setVMOption", "(" JAVA_STRING JAVA_STRING ")V",
	          java_string_of(&java, name), java_string_of(&java, value));
	return java_leave(&java, jcmd->problem);
}

enum status jcmd_dump_heap(struct jcmd *jcmd, const char *path)
{
	enum status status;
	struct java java;

	if (ask_listener(jcmd, (const char *[WORDS]){"dumpheap", path, "-live"}, &status))
		return status;
	if (!enter(jcmd, &java))
		return STATUS_UNSUPPORTED;
	java_call(&java, hotspot_bean(&java), "dumpHeap", "(" JAVA_STRING "Z)V", java_string_of(&java, path), JNI_TRUE);
	return java_leave(&java, jcmd->problem);
}
