/* Stack frames as Java programmers read them. */
#ifndef TOOLS_CLI_OUTPUT_STACK_H
#define TOOLS_CLI_OUTPUT_STACK_H

#include "protocol/base/arena.h"
#include "tools/cli/cli.h"

/* "com.shop.Cart.total(Cart.java:42)". With `portable`, a generated class loses the suffix that differs by JVM. */
void stack_add_frame(struct buffer *out, const struct omis_value *frame, bool portable);
void stack_add_frames(struct buffer *out, const struct omis_value *frames, bool portable);
/* A line for each of the row's frames, and one that says so if there are more. */
void stack_add(struct buffer *out, const struct omis_row *row, bool portable);
void stack_print(const struct omis_row *row);
void stack_print_innermost(const struct omis_row *row, size_t depth);
/* The innermost frame that is not the JDK's, or else the innermost. */
const char *stack_place(struct arena *arena, const struct omis_row *row);

#endif
