/* The formats of the printf service. */
#ifndef LANG_EVAL_TEMPLATE_H
#define LANG_EVAL_TEMPLATE_H

#include "protocol/base/buffer.h"
#include "protocol/base/problem.h"
#include "protocol/data/value.h"

/* Null suits every verb, so the checker can try a format on placeholders. */
bool template_fill(const char *format, const struct value *list, struct buffer *out, struct problem *problem);

#endif
