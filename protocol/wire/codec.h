/* Values to and from the wire's flat Values message. */
#ifndef PROTOCOL_WIRE_CODEC_H
#define PROTOCOL_WIRE_CODEC_H

#include "protocol/base/buffer.h"
#include "protocol/data/value.h"
#include "protocol/wire/wire.pb-c.h"

enum {
	CODEC_RECENT = 256
};

/* Starts zeroed. */
struct encoder {
	struct buffer types, numbers, reals, text;
	uint32_t strings;
	bool overflowed;
	/* Strings seen lately, by address. Column, class and method names repeat in every row. */
	struct encoder_recent {
		uint32_t number; /* counted from 1 */
		uint32_t offset;
		uint32_t length;
	} recent[CODEC_RECENT];
	/*
	 * Until it is finished, nested records of this many fields are sent once, and then by number. They are known by
	 * address, so they must stay where they are, unchanged. A frame is in many stacks.
	 */
	uint32_t shares_records_of;
	uint32_t record_count;
	struct shared_record *records;
};

void encoder_add(struct encoder *encoder, const struct value *value);
size_t encoder_size(const struct encoder *encoder);
/* Packs into the arena and empties the encoder. False if the values were too large or too deep. */
bool encoder_finish(struct encoder *encoder, struct arena *arena, ProtobufCBinaryData *packed);
void encoder_free(struct encoder *encoder);

bool codec_pack(struct arena *arena, const struct value *values, size_t count, ProtobufCBinaryData *packed);

/* Gives the values as one list, in the arena. The input is untrusted; strings come out as valid UTF-8. */
bool codec_unpack(struct arena *arena, ProtobufCBinaryData packed, struct value *list);
/* The same for exactly one value of a known type. */
bool codec_unpack_one(struct arena *arena, ProtobufCBinaryData packed, enum value_type type, struct value *value);

/* Any message, to and from an arena. Unpacking gives NULL for bad input. */
bool codec_pack_message(struct arena *arena, const ProtobufCMessage *message, ProtobufCBinaryData *packed);
void *codec_unpack_message(struct arena *arena, const ProtobufCMessageDescriptor *type, ProtobufCBinaryData packed);

static inline ProtobufCBinaryData codec_copy(struct arena *arena, ProtobufCBinaryData bytes)
{
	return (ProtobufCBinaryData){bytes.len, (uint8_t *)arena_copy(arena, bytes.data, bytes.len)};
}

#endif
