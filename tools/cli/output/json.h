#ifndef TOOLS_CLI_OUTPUT_JSON_H
#define TOOLS_CLI_OUTPUT_JSON_H

#include "tools/libomis/omis.h"

/* One object on one line. */
void json_print_row(const struct omis_row *row);

#endif
