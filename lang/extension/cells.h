/* Between an extension's cells and values. */
#ifndef LANG_EXTENSION_CELLS_H
#define LANG_EXTENSION_CELLS_H

#include "lang/call/call.h"
#include "lang/extension/omis_extension.h"
#include "protocol/limits.h"

/* They borrow from the call, and the rest of the array is cleared. */
void cells_of_arguments(const struct call *call, struct omis_ext_cell arguments[LIMIT_EXTENSION_FIELDS + 1]);
/* A field for each declared column, in the arena. False for a cell that has none, or if the arena fails. */
bool cells_to_record(const struct service *service, const struct omis_ext_cell *cells, struct arena *arena,
                     struct value *record, struct problem *problem);

#endif
