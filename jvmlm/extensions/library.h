/* The libraries of extensions that the NLM has sent. None is ever unloaded, since its code may still be running. */
#ifndef JVMLM_EXTENSIONS_LIBRARY_H
#define JVMLM_EXTENSIONS_LIBRARY_H

#include "jvmlm/work/handlers.h"
#include "lang/extension/omis_extension.h"

/* For the I/O thread: learns its services, and runs none of its code. */
void library_take(const Wire__Extension *message);
/* Loads it, unless that has been done. That runs its code, so it is not for a worker. NULL with a problem. */
const struct omis_ext_service *library_find(const struct service *service, struct problem *problem);

/* Serves every action of an extension. */
handler_each library_run;

#endif
