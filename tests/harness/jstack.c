#include "tests/harness/jstack.h"

#include "protocol/base/text.h"

const char *jstack_of(pid_t pid)
{
	return process_must(WORDS(jdk_tool("jstack"), format("%d", pid)));
}

/* "java.lang.Thread.run(java.base@17/Thread.java:840)" loses its module. A lambda's class
 * loses its suffix, which JDK 11 gives to jstack as an address and to JVMTI as a hash. */
static void add_frame(struct buffer *out, const char *line, size_t length)
{
	const char *open = memchr(line, '(', length);

	REQUIRE(open);
	const char *slash = memchr(open, '/', length - (size_t)(open - line));
	const char *rest = slash ? slash + 1 : open + 1;

	const char *suffix = memchr(line, '/', (size_t)(open - line));
	const char *method = suffix ? strchr(suffix, '.') : open;

	buffer_add(out, line, (size_t)((suffix ? suffix : open) - line));
	buffer_add(out, method, (size_t)(open + 1 - method));
	buffer_add(out, rest, length - (size_t)(rest - line));
	buffer_add_char(out, '\n');
}

const char *jstack_thread(const char *dump, const char *name)
{
	const char *line = strstr(dump, format("\n\"%s\" #", name));
	struct buffer out = {0};

	if (!line)
		return NULL;
	const char *id = strstr(line, " nid=");

	REQUIRE(id);
	buffer_printf(&out, "%ld\n", strtol(id + strlen(" nid="), NULL, 0));
	for (line = strchr(line + 1, '\n') + 1; *line && *line != '\n'; line += strcspn(line, "\n") + 1) {
		size_t length = strcspn(line, "\n");

		if (text_starts_with(line, "\tat "))
			add_frame(&out, line, length);
		else if (text_starts_with(line, "   java.lang.Thread.State"))
			buffer_add(&out, line, length + 1);
	}
	const char *text = format("%s", buffer_string(&out));

	buffer_free(&out);
	return text;
}
