/* A field's number, in the unit that its annotations give it. */
#ifndef PROTOCOL_JFR_NUMBER_H
#define PROTOCOL_JFR_NUMBER_H

#include "protocol/jfr/reader.h"

/* `kind` is that of an integer, a float or a double. */
struct value number_read(const struct jfr_reader *reader, struct cursor *cursor, enum jfr_kind kind,
                         const struct jfr_field *field);

#endif
