#include "lang/call/announce.h"

#include "lang/catalogue/catalogue.h"
#include "protocol/version.h"

bool announce(Wire__Hello *hello, Wire__Hello__Peer peer, bool (*offers)(const struct service *service),
              struct arena *arena)
{
	Wire__Service *declarations = arena_array(arena, CATALOGUE_MOST, sizeof(*declarations));
	const struct service *service;

	wire__hello__init(hello);
	hello->protocol = PROTOCOL_VERSION;
	hello->release = (char *)OMIS_RELEASE;
	hello->peer = peer;
	hello->services = arena_array(arena, CATALOGUE_MOST, sizeof(Wire__Service *));
	if (!declarations || !hello->services)
		return false;
	for (size_t i = 0; (service = catalogue_at(i)) && !service->extension; i++) {
		if (offers && !offers(service))
			continue;
		wire__service__init(&declarations[i]);
		declarations[i].name = (char *)service->name;
		declarations[i].parameters = (uint32_t)service_parameter_count(service);
		hello->services[hello->n_services++] = &declarations[i];
	}
	return true;
}
