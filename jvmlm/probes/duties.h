/* The JDK's own methods that are probed for other events. Nothing in the lookups enters the JVM. */
#ifndef JVMLM_PROBES_DUTIES_H
#define JVMLM_PROBES_DUTIES_H

#include "jvmlm/probes/hit.h"

typedef void duty_handler(const struct hit *hit);

struct duty {
	const char *events; /* a glob */
	const char *class_name, *name;
	const char *descriptor; /* its start */
	uint32_t wants;
	duty_handler *take;
};

/* NULL if the method has none. */
const struct duty *duties_find(const struct class_facts *class, const char *name, const char *descriptor);
bool duty_serves(const struct duty *duty, const struct service *event);
bool duties_need_class(const struct class_facts *class, const struct service *event);

/* exceptions.c */
duty_handler exceptions_take;

/* rmi.c */
duty_handler rmi_take_invoke, rmi_take_execute, rmi_take_dispatch, rmi_take_arrival;

#endif
