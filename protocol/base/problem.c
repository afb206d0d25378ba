#include "protocol/base/problem.h"

#include <stdarg.h>
#include <stdio.h>

void problem_write(struct problem *problem, const char *format, ...)
{
	struct problem next; /* the old text may be one of the arguments */
	va_list args;

	va_start(args, format);
	vsnprintf(next.text, sizeof(next.text), format, args);
	va_end(args);
	*problem = next;
}
