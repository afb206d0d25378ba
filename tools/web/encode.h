/* Rows as JSON for the page. Unlike --json, each value keeps its unit; page/types.d.ts has the form. */
#ifndef TOOLS_WEB_ENCODE_H
#define TOOLS_WEB_ENCODE_H

#include <jansson.h>

#include "protocol/base/buffer.h"
#include "tools/libomis/omis.h"

json_t *encode_value(const struct omis_value *value);
/* Appends on one line, and frees it. */
void encode_take(struct buffer *out, json_t *json);
void encode_row(struct buffer *out, const struct omis_row *row);
/* The members "rows", "omitted" for those past LIMIT_WEB_MESSAGE, and "leftOut". */
void encode_reply(struct buffer *out, const struct omis_reply *reply);
/* It may be invalid UTF-8. NULL gives null. */
json_t *encode_text(const char *text);

#endif
