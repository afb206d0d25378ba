/* The fields of the events on methods: what each needs of the rewriter, and how it is read at a hit. */
#ifndef JVMLM_PROBES_CAPTURES_H
#define JVMLM_PROBES_CAPTURES_H

#include "jvmlm/probes/hit.h"

/* Fills in what a trap's fields mean, and what it wants of a method. */
void captures_plan(struct hooked *hooked);
/* The fields that take a call into the JVM at this site. */
uint32_t captures_costly(const struct hooked *hooked, const struct probe_site *site, bool has_thrown);
/* Only what is read, which the trap's role has been checked for. */
void captures_load(const struct hit *hit, const struct hooked *hooked, const struct reads *reads, struct arena *arena,
                   struct value *slots);

#endif
