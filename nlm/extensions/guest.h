/*
 * The child process that runs an extension's code for the node. It sends an Event for each row or event, a Done once an
 * event has started, a Rejected for a failure that it outlives, and at the end a Bye with the error, or with "".
 */
#ifndef NLM_EXTENSIONS_GUEST_H
#define NLM_EXTENSIONS_GUEST_H

#include "lang/call/call.h"
#include "lang/extension/omis_extension.h"

/* The socket blocks. An event goes on until the NLM closes it. */
_Noreturn void guest_run(int socket, const struct omis_ext_service *handlers, const struct call *call);

#endif
