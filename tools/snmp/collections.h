/* Collections that managers ask for. They run one after another, so that replicas never all pause together. */
#ifndef TOOLS_SNMP_COLLECTIONS_H
#define TOOLS_SNMP_COLLECTIONS_H

#include <stdint.h>

#include "tools/snmp/mib.h"

/* How many more may be asked for. */
size_t collections_room(void);
/* One that is waiting or running already is not repeated. */
void collections_add(uint64_t jvm);
enum gc_state collections_state(uint64_t jvm);
/* Begins the next, if it is its turn. */
void collections_tend(void);

#endif
