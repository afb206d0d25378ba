#include "protocol/wire/frame.h"

#include <arpa/inet.h>
#include <string.h>

#include "protocol/limits.h"
#include "protocol/version.h"
#include "protocol/wire/codec.h"

#define HEADER_SIZE sizeof(uint32_t)

bool frame_add(struct buffer *out, const Wire__Message *message)
{
	size_t size = wire__message__get_packed_size(message);
	char *end = size <= LIMIT_FRAME_BYTES ? buffer_reserve(out, HEADER_SIZE + size) : NULL;
	uint32_t header = htonl((uint32_t)size);

	if (!end)
		return false;
	memcpy(end, &header, HEADER_SIZE);
	out->length += HEADER_SIZE + wire__message__pack(message, (uint8_t *)end + HEADER_SIZE);
	return true;
}

bool frame_take(struct buffer *in, size_t limit, struct arena *arena, Wire__Message **message, struct problem *problem)
{
	uint32_t header;

	*message = NULL;
	if (in->length < HEADER_SIZE)
		return true;
	memcpy(&header, in->data, HEADER_SIZE);
	size_t size = ntohl(header);

	if (size == 0 || size > limit)
		return problem_set(problem, "the peer does not speak the omis protocol (a frame of %zu bytes)", size);
	if (in->length - HEADER_SIZE < size)
		return true;
	*message = codec_unpack_message(arena, &wire__message__descriptor,
	                                (ProtobufCBinaryData){size, (uint8_t *)in->data + HEADER_SIZE});
	buffer_consume(in, HEADER_SIZE + size);
	return *message || problem_set(problem, "the peer does not speak the omis protocol (a malformed message)");
}

bool frame_check_version(uint32_t protocol, const char *release, struct problem *problem)
{
	return protocol >= PROTOCOL_VERSION_OLDEST ||
	       problem_set(problem, "omis %.32s speaks protocol %u, and omis %s needs %d or later; upgrade the former",
	                   release, protocol, OMIS_RELEASE, PROTOCOL_VERSION_OLDEST);
}
