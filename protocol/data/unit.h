/* Numbers with units, as requests and flags write them: 42, 1.5, 200ms, 64MiB, 80%. */
#ifndef PROTOCOL_DATA_UNIT_H
#define PROTOCOL_DATA_UNIT_H

#include "protocol/base/problem.h"
#include "protocol/data/value.h"

bool unit_parse(const char *text, size_t length, struct value *value, struct problem *problem);

/* Accepts only a duration above zero. */
bool unit_parse_duration(const char *text, int64_t *duration, struct problem *problem);

#endif
