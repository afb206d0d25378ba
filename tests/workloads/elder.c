/* Linked into a copy of the agent, which then lacks a service, as one from an older build would. */
#include <string.h>

#include "lang/catalogue/service.h"

bool offer_as_built(const struct service *service) __asm__("__real_handlers_offer");
bool offer_less(const struct service *service) __asm__("__wrap_handlers_offer");

bool offer_less(const struct service *service)
{
	return offer_as_built(service) && strcmp(service->name, "jvm_get_traps") != 0;
}
