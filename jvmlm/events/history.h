/*
 * How many events each request fired while it was set earlier. A request comes back after a broken link, and its tool
 * then learns from this how many it has lost.
 */
#ifndef JVMLM_EVENTS_HISTORY_H
#define JVMLM_EVENTS_HISTORY_H

#include "lang/call/call.h"

/* Any thread. */
void history_add(const struct call *trap, uint64_t fired);
uint64_t history_of(const struct call *trap);

#endif
