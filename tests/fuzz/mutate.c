#include "tests/fuzz/mutate.h"

#include <arpa/inet.h>

#include "protocol/base/buffer.h"
#include "tests/harness/test.h"

enum {
	WIRE_NUMBER = 0,
	WIRE_FIXED = 1,
	WIRE_COUNTED = 2,
	WIRE_TYPES = 8,
	NUMBER_BITS = 7,
	NUMBER_GOES_ON = 0x80,
	ODDS = 10,        /* against each of the rarer changes */
	GROWTH_MOST = 64, /* of one part, by damage */
};

struct mutation {
	uint64_t *seed;
	mutate_bytes *damage;
};

/* A field of a message, or a message of a stream. These are offsets. */
struct part {
	size_t start, value, contents, end;
	unsigned type;
};

static bool take_number(const uint8_t *bytes, size_t length, size_t *at, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; *at < length && shift < 64; shift += NUMBER_BITS) {
		*number |= (uint64_t)(bytes[*at] % NUMBER_GOES_ON) << shift;
		if (bytes[(*at)++] < NUMBER_GOES_ON)
			return true;
	}
	return false;
}

static void add_number(struct buffer *out, uint64_t number)
{
	for (; number >= NUMBER_GOES_ON; number >>= NUMBER_BITS)
		buffer_add_char(out, (char)(number | NUMBER_GOES_ON));
	buffer_add_char(out, (char)number);
}

static bool read_field(const uint8_t *bytes, size_t length, struct part *field)
{
	size_t at = field->start;
	uint64_t number;

	if (!take_number(bytes, length, &at, &number) || number < WIRE_TYPES)
		return false;
	field->type = number % WIRE_TYPES;
	field->value = at;
	if (field->type > WIRE_COUNTED || (field->type != WIRE_FIXED && !take_number(bytes, length, &at, &number)))
		return false;
	uint64_t size = field->type == WIRE_COUNTED ? number : field->type == WIRE_FIXED ? sizeof(uint64_t) : 0;

	field->contents = at;
	field->end = at + size;
	return size <= length - at;
}

static bool read_message(const uint8_t *bytes, size_t length, size_t heading, struct part *message)
{
	uint32_t size;

	if (length - message->start < heading)
		return false;
	memcpy(&size, bytes + message->start, sizeof(size));
	message->contents = message->start + heading;
	message->end = message->contents + ntohl(size);
	return message->end <= length;
}

/* A longer part is likelier. With no heading they are fields. False unless the bytes are all such parts. */
static bool choose_part(const struct mutation *mutation, const uint8_t *bytes, size_t length, size_t heading,
                        struct part *chosen)
{
	size_t aim = length ? random_below(mutation->seed, (uint32_t)length) : 0;

	*chosen = (struct part){0};
	for (struct part part = {0}; part.start < length; part.start = part.end) {
		if (!(heading ? read_message(bytes, length, heading, &part) : read_field(bytes, length, &part)))
			return false;
		if (part.start <= aim)
			*chosen = part;
	}
	return length > 0;
}

static bool is_rare(const struct mutation *mutation)
{
	return !random_below(mutation->seed, ODDS);
}

static void add_damaged(const struct mutation *mutation, const uint8_t *bytes, size_t length, struct buffer *out)
{
	uint8_t *end = (uint8_t *)buffer_reserve(out, length + GROWTH_MOST);

	PROMISE(end);
	memcpy(end, bytes, length);
	out->length += mutation->damage(end, length, length + GROWTH_MOST);
}

/* Small, or beside a power of two. */
static uint64_t odd_number(const struct mutation *mutation)
{
	uint64_t power = random_below(mutation->seed, 2) ? 0 : UINT64_C(1) << random_below(mutation->seed, 64);

	return power + random_below(mutation->seed, ODDS) - 2;
}

static void add_parts(const struct mutation *mutation, const uint8_t *bytes, size_t length, size_t heading,
                      struct buffer *out);

static void add_changed(const struct mutation *mutation, const uint8_t *bytes, const struct part *part, size_t heading,
                        struct buffer *out)
{
	struct buffer contents = {0};

	if (heading || part->type == WIRE_COUNTED)
		add_parts(mutation, bytes + part->contents, part->end - part->contents, 0, &contents);
	if (heading) {
		buffer_add(out, &(uint32_t){htonl((uint32_t)contents.length)}, sizeof(uint32_t));
		buffer_add(out, bytes + part->start + sizeof(uint32_t), heading - sizeof(uint32_t));
	} else {
		uint64_t number = part->type == WIRE_COUNTED ? contents.length : odd_number(mutation);

		buffer_add(out, bytes + part->start, part->value - part->start);
		if (part->type == WIRE_FIXED)
			buffer_add(out, &number, sizeof(number));
		else
			add_number(out, number);
	}
	buffer_add(out, contents.data, contents.length);
	buffer_free(&contents);
}

/* One of them is changed, left out or doubled. */
static void add_parts(const struct mutation *mutation, const uint8_t *bytes, size_t length, size_t heading,
                      struct buffer *out)
{
	struct part part;

	if (is_rare(mutation) || !choose_part(mutation, bytes, length, heading, &part)) {
		add_damaged(mutation, bytes, length, out);
		return;
	}
	buffer_add(out, bytes, part.start);
	if (!is_rare(mutation))
		add_changed(mutation, bytes, &part, heading, out);
	else
		for (uint32_t copies = 2 * random_below(mutation->seed, 2); copies; copies--)
			buffer_add(out, bytes + part.start, part.end - part.start);
	buffer_add(out, bytes + part.end, length - part.end);
}

size_t mutate_input(const struct fuzz_target *target, uint8_t *bytes, size_t length, size_t most, uint64_t seed,
                    mutate_bytes *damage)
{
	const struct mutation mutation = {&seed, damage};
	struct buffer out = {0};

	if (!target->heading || length < target->header || is_rare(&mutation))
		return damage(bytes, length, most);
	buffer_add(&out, bytes, target->header);
	add_parts(&mutation, bytes + target->header, length - target->header, target->heading, &out);
	length = out.length < most ? out.length : most;
	memcpy(bytes, buffer_string(&out), length);
	buffer_free(&out);
	return length;
}
