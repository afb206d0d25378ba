#include "jvmlm/probes/duties.h"

#include <string.h>

#include "protocol/base/text.h"

#define RMI_EVENTS "rmi_call_*"
#define RMI_SERVER "sun/rmi/server/UnicastServerRef"

/* They are the same from JDK 8 to 25. No constructor of Throwable calls another. */
static const struct duty duties[] = {
	{"exception_has_been_thrown", "java/lang/Throwable", "<init>", "", WANT_EXIT | WANT_CAPTURE(0),
         exceptions_take},
	{RMI_EVENTS, "sun/rmi/server/UnicastRef", "invoke", "(Ljava/rmi/Remote;Ljava/lang/reflect/Method;",
         WANT_ENTRY | WANT_EXIT | WANT_CAPTURE(2), rmi_take_invoke},
	{RMI_EVENTS, "sun/rmi/transport/StreamRemoteCall", "executeCall", "()", WANT_ENTRY | WANT_CAPTURE(0),
         rmi_take_execute},
	{RMI_EVENTS, RMI_SERVER, "dispatch", "(Ljava/rmi/Remote;Ljava/rmi/server/RemoteCall;)",
         WANT_ENTRY | WANT_EXIT | WANT_CAPTURE(2), rmi_take_dispatch},
	{RMI_EVENTS, RMI_SERVER, "logCall", "(Ljava/rmi/Remote;Ljava/lang/Object;)",
         WANT_ENTRY | WANT_CAPTURE(1) | WANT_CAPTURE(2), rmi_take_arrival},
};

static bool is_in(const struct duty *duty, const struct class_facts *class)
{
	return !class->loader && strcmp(duty->class_name, class->name) == 0;
}

const struct duty *duties_find(const struct class_facts *class, const char *name, const char *descriptor)
{
	for (const struct duty *duty = duties; duty < duties + COUNT_OF(duties); duty++)
		if (is_in(duty, class) && strcmp(duty->name, name) == 0 &&
		    text_starts_with(descriptor, duty->descriptor))
			return duty;
	return NULL;
}

bool duty_serves(const struct duty *duty, const struct service *event)
{
	return text_matches(duty->events, event->name);
}

bool duties_need_class(const struct class_facts *class, const struct service *event)
{
	for (const struct duty *duty = duties; duty < duties + COUNT_OF(duties); duty++)
		if (is_in(duty, class) && duty_serves(duty, event))
			return true;
	return false;
}
