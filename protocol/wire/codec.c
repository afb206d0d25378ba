#include "protocol/wire/codec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/data/token.h"
#include "protocol/limits.h"

enum {
	TYPE_SHARED_RECORD = 253,
	TYPE_REPEAT_RECORD = 254,
	TYPE_REPEAT = 255,
	/* These two bound how much text a small message can stand for. */
	REPEAT_LONGEST = 512,
	SHARED_FIELDS_MOST = 8,
	SHARED_RECENT = 4096,
};

struct shared_record {
	const struct value *items;
	uint32_t number;
};

struct decoder {
	struct arena *arena;
	struct arena scratch; /* for what no value points into */
	Wire__Values *in;
	size_t type_at, number_at, real_at, text_at;
	struct value *strings, *records;
	size_t string_count, record_count;
};

static void *arena_allocate(void *arena, size_t size)
{
	return arena_take(arena, size);
}

static void arena_release(void *arena, void *memory)
{
	(void)arena;
	(void)memory;
}

void *codec_unpack_message(struct arena *arena, const ProtobufCMessageDescriptor *type, ProtobufCBinaryData packed)
{
	ProtobufCAllocator allocator = {arena_allocate, arena_release, arena};

	return protobuf_c_message_unpack(type, &allocator, packed.len, packed.data);
}

bool codec_pack_message(struct arena *arena, const ProtobufCMessage *message, ProtobufCBinaryData *packed)
{
	packed->data = arena_take(arena, protobuf_c_message_get_packed_size(message));
	packed->len = packed->data ? protobuf_c_message_pack(message, packed->data) : 0;
	return packed->data != NULL;
}

/* A thread dump is mostly these, so the usual case makes no call. */
static inline void add_number(struct encoder *encoder, int type, int64_t number)
{
	struct buffer *types = &encoder->types;
	struct buffer *numbers = &encoder->numbers;

	if (buffer_room(types) > 1 && buffer_room(numbers) > sizeof(number)) {
		memcpy(numbers->data + numbers->length, &number, sizeof(number));
		numbers->length += sizeof(number);
		types->data[types->length++] = (char)type;
	} else {
		buffer_add_char(types, (char)type);
		buffer_add(numbers, &number, sizeof(number));
	}
}

static inline bool add_as_repeat(struct encoder *encoder, const struct value *value)
{
	struct encoder_recent *recent = &encoder->recent[((uintptr_t)value->text * 2654435761U >> 16) % CODEC_RECENT];

	if (recent->number && recent->length == value->length && encoder->text.data && !encoder->text.failed &&
	    memcmp(encoder->text.data + recent->offset, value->text, value->length) == 0) {
		add_number(encoder, TYPE_REPEAT, recent->number - 1);
		return true;
	}
	*recent = (struct encoder_recent){++encoder->strings, (uint32_t)encoder->text.length, value->length};
	return false;
}

static bool may_share(const struct value *record)
{
	for (size_t i = 0; i < value_item_count(record); i++) {
		const struct value *item = &record->items[i];

		if (item->type == VALUE_LIST || item->type == VALUE_RECORD || item->length > REPEAT_LONGEST)
			return false;
	}
	return record->length <= SHARED_FIELDS_MOST;
}

/* Writes what goes before a record's fields. False if they need not follow. */
static bool begin_shared(struct encoder *encoder, const struct value *record)
{
	if (!encoder->records)
		encoder->records = calloc(SHARED_RECENT, sizeof(*encoder->records));
	struct shared_record *shared =
		encoder->records ? &encoder->records[((uintptr_t)record->items * 2654435761U >> 16) % SHARED_RECENT]
				 : NULL;

	if (shared && shared->items == record->items) {
		add_number(encoder, TYPE_REPEAT_RECORD, shared->number);
		return false;
	}
	bool shares = shared && may_share(record);

	if (shares)
		*shared = (struct shared_record){record->items, encoder->record_count++};
	add_number(encoder, shares ? TYPE_SHARED_RECORD : VALUE_RECORD, record->length);
	return true;
}

static void add_other(struct encoder *encoder, const struct value *value, int depth);

static inline void add_value(struct encoder *encoder, const struct value *value, int depth)
{
	if (depth > LIMIT_VALUE_DEPTH)
		encoder->overflowed = true;
	else if (value->type == VALUE_INT || value->type == VALUE_BOOL)
		add_number(encoder, (int)value->type, value->number);
	else if (value->type != VALUE_STRING || value->length > REPEAT_LONGEST || !add_as_repeat(encoder, value))
		add_other(encoder, value, depth);
}

static void add_other(struct encoder *encoder, const struct value *value, int depth)
{
	if (encoder_size(encoder) + value->length > LIMIT_VALUE_BYTES) {
		encoder->overflowed = true;
	} else if (value_type_is_whole(value->type)) {
		add_number(encoder, (int)value->type, value->number);
	} else if (value_type_is_real(value->type)) {
		buffer_add_char(&encoder->types, (char)value->type);
		buffer_add(&encoder->reals, &value->real, sizeof(value->real));
	} else if (value_type_is_text(value->type)) {
		add_number(encoder, (int)value->type, value->length);
		buffer_add(&encoder->text, value->text, value->length);
		buffer_add_char(&encoder->text, '\0');
	} else if (value->type == VALUE_LIST || value->type == VALUE_RECORD) {
		if (value->type == VALUE_LIST || !depth || !value->length ||
		    value->length != encoder->shares_records_of)
			add_number(encoder, (int)value->type, value->length);
		else if (!begin_shared(encoder, value))
			return;
		for (size_t i = 0, count = value_item_count(value); i < count && !encoder->overflowed; i++)
			add_value(encoder, &value->items[i], depth + 1);
	} else {
		buffer_add_char(&encoder->types, VALUE_NULL);
	}
}

void encoder_add(struct encoder *encoder, const struct value *value)
{
	add_value(encoder, value, 0);
	encoder->overflowed |= encoder_size(encoder) > LIMIT_VALUE_BYTES;
}

size_t encoder_size(const struct encoder *encoder)
{
	return encoder->types.length + encoder->numbers.length + encoder->reals.length + encoder->text.length;
}

bool encoder_finish(struct encoder *encoder, struct arena *arena, ProtobufCBinaryData *packed)
{
	Wire__Values values = WIRE__VALUES__INIT;

	values.types = (ProtobufCBinaryData){encoder->types.length, (uint8_t *)buffer_string(&encoder->types)};
	values.text = (ProtobufCBinaryData){encoder->text.length, (uint8_t *)buffer_string(&encoder->text)};
	values.n_numbers = encoder->numbers.length / sizeof(int64_t);
	values.numbers = (void *)encoder->numbers.data;
	values.n_reals = encoder->reals.length / sizeof(double);
	values.reals = (void *)encoder->reals.data;
	bool ok = !encoder->overflowed && !encoder->types.failed && !encoder->numbers.failed &&
	          !encoder->reals.failed && !encoder->text.failed && codec_pack_message(arena, &values.base, packed);

	encoder_free(encoder);
	return ok;
}

void encoder_free(struct encoder *encoder)
{
	buffer_free(&encoder->types);
	buffer_free(&encoder->numbers);
	buffer_free(&encoder->reals);
	buffer_free(&encoder->text);
	free(encoder->records);
	memset(encoder, 0, sizeof(*encoder));
}

bool codec_pack(struct arena *arena, const struct value *values, size_t count, ProtobufCBinaryData *packed)
{
	struct encoder encoder = {0};

	for (size_t i = 0; i < count; i++)
		encoder_add(&encoder, &values[i]);
	return encoder_finish(&encoder, arena, packed);
}

static bool take_text(struct decoder *decoder, enum value_type type, uint64_t length, struct value *value)
{
	struct token token;

	if (length >= decoder->in->text.len - decoder->text_at)
		return false;
	const char *text = (const char *)decoder->in->text.data + decoder->text_at;

	if (text[length] != '\0' || (type == VALUE_TOKEN && !token_parse(text, length, &token)))
		return false;
	decoder->text_at += length + 1;
	*value = value_text(type, text, length);
	if (type != VALUE_STRING)
		return true;
	if (!text_is_valid(text, length))
		*value = value_string_repaired(decoder->arena, text, length);
	if (length <= REPEAT_LONGEST) {
		decoder->strings =
			arena_grow(&decoder->scratch, decoder->strings, decoder->string_count, sizeof(*value));
		if (!decoder->strings)
			return false;
		decoder->strings[decoder->string_count++] = *value;
	}
	return value->type == VALUE_STRING;
}

static bool take_value(struct decoder *decoder, struct value *value, int depth);

static bool take_items(struct decoder *decoder, enum value_type type, uint64_t length, struct value *value, int depth)
{
	if (length > decoder->in->types.len - decoder->type_at)
		return false;
	*value = (struct value){.type = type, .length = (uint32_t)length};
	size_t count = value_item_count(value);
	struct value *items = arena_take(decoder->arena, count * sizeof(*items));

	if (!items)
		return false;
	value->items = items;
	for (size_t i = 0; i < count; i++)
		if (!take_value(decoder, &items[i], depth + 1) ||
		    (type == VALUE_RECORD && i % 2 == 0 && items[i].type != VALUE_STRING))
			return false;
	return true;
}

static bool take_shared(struct decoder *decoder, uint64_t length, struct value *value, int depth)
{
	if (!take_items(decoder, VALUE_RECORD, length, value, depth) || !may_share(value) ||
	    !(decoder->records =
	              arena_grow(&decoder->scratch, decoder->records, decoder->record_count, sizeof(*value))))
		return false;
	decoder->records[decoder->record_count++] = *value;
	return true;
}

static bool take_value(struct decoder *decoder, struct value *value, int depth)
{
	const Wire__Values *in = decoder->in;

	*value = VALUE_OF_NULL;
	if (depth > LIMIT_VALUE_DEPTH || decoder->type_at == in->types.len)
		return false;
	unsigned code = in->types.data[decoder->type_at++];
	enum value_type type = code < VALUE_ANY ? (enum value_type)code : VALUE_ANY;

	if (type == VALUE_NULL)
		return true;
	if (value_type_is_real(type)) {
		if (decoder->real_at == in->n_reals)
			return false;
		double real = in->reals[decoder->real_at++];

		if (isfinite(real))
			*value = value_real(type, real);
		return true;
	}
	if (decoder->number_at == in->n_numbers)
		return false;
	int64_t number = in->numbers[decoder->number_at++];

	if (value_type_is_whole(type)) {
		*value = value_number(type, type == VALUE_BOOL ? number != 0 : number);
		return true;
	}
	if (value_type_is_text(type))
		return take_text(decoder, type, (uint64_t)number, value);
	if (type != VALUE_ANY)
		return take_items(decoder, type, (uint64_t)number, value, depth);
	if (code == TYPE_SHARED_RECORD)
		return take_shared(decoder, (uint64_t)number, value, depth);
	if (code == TYPE_REPEAT && (uint64_t)number < decoder->string_count)
		*value = decoder->strings[number];
	else if (code == TYPE_REPEAT_RECORD && (uint64_t)number < decoder->record_count && depth < LIMIT_VALUE_DEPTH)
		*value = decoder->records[number];
	return value->type != VALUE_NULL;
}

bool codec_unpack(struct arena *arena, ProtobufCBinaryData packed, struct value *list)
{
	struct decoder decoder = {arena, ARENA(arena->limit)};
	Wire__Values *in = decoder.in = codec_unpack_message(&decoder.scratch, &wire__values__descriptor, packed);
	bool ok = in && (in->text.data = (uint8_t *)arena_copy(arena, in->text.data, in->text.len));
	struct value value;

	*list = value_list(NULL, 0);
	while (ok && decoder.type_at < in->types.len && (ok = take_value(&decoder, &value, 0)))
		value_append(arena, list, value);
	arena->failed |= decoder.scratch.failed;
	arena_free(&decoder.scratch);
	return ok && !arena->failed;
}

bool codec_unpack_one(struct arena *arena, ProtobufCBinaryData packed, enum value_type type, struct value *value)
{
	struct value list;

	if (!codec_unpack(arena, packed, &list) || list.length != 1 || list.items[0].type != type)
		return false;
	*value = list.items[0];
	return true;
}
