/* The services of extensions, as they travel and as the catalogue has them. One thread of a program may use this. */
#ifndef LANG_EXTENSION_DECLARATION_H
#define LANG_EXTENSION_DECLARATION_H

#include "lang/catalogue/service.h"
#include "lang/extension/omis_extension.h"
#include "protocol/wire/codec.h"

/* It checks nothing. False if the arena fails. */
bool declaration_pack(const char *extension, const struct omis_ext_service *service, struct arena *arena,
                      ProtobufCBinaryData *packed);
/* The bytes are untrusted. The same ones give the same service, which is never freed. NULL with a problem. */
const struct service *declaration_take(ProtobufCBinaryData packed, struct problem *problem);
/* The bytes of such a service. */
ProtobufCBinaryData declaration_bytes(const struct service *service);

#endif
