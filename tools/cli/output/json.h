#ifndef TOOLS_CLI_OUTPUT_JSON_H
#define TOOLS_CLI_OUTPUT_JSON_H

#include <jansson.h>

#include "tools/libomis/omis.h"

/* Escaping all but ASCII also keeps C1 controls and direction marks from a terminal. */
#define JSON_DUMP_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* One object on one line. */
void json_print_row(const struct omis_row *row);
/* For a job that adds columns of its own, or makes an ok row from nothing. Printing frees the object. */
json_t *json_of_row(const struct omis_row *row);
json_t *json_row(const char *service, const char *object);
void json_print(json_t *object);

#endif
