#include "jvmlm/rewrite/members.h"

#include <stdlib.h>
#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "protocol/limits.h"

#define PARAMETERS_ATTRIBUTE "MethodParameters"

enum {
	NATIVE = 0x100 /* may change */
};

struct member {
	const char *name, *descriptor;
	uint32_t access;
	const uint8_t *attributes; /* their count */
	bool has_parameters;
};

struct members {
	struct constants pool;
	struct member *items; /* the fields, and then the methods */
	size_t count;
};

static bool read_member(struct members *members, struct cursor *in)
{
	const struct constants *pool = &members->pool;
	struct member member = {.access = cursor_number(in, 2)};

	member.name = constants_text(pool, cursor_number(in, 2));
	member.descriptor = constants_text(pool, cursor_number(in, 2));
	member.attributes = in->at;
	for (uint32_t left = cursor_number(in, 2); left-- && !in->failed; cursor_take(in, cursor_number(in, 4))) {
		const char *kind = constants_text(pool, cursor_number(in, 2));

		member.has_parameters |= kind && strcmp(kind, PARAMETERS_ATTRIBUTE) == 0;
	}

	members->items = arena_grow(pool->arena, members->items, members->count, sizeof(member));
	if (members->items)
		members->items[members->count++] = member;
	return members->items && member.name && member.descriptor && !in->failed;
}

static bool read_members(struct members *members, struct cursor in)
{
	cursor_take(&in, CLASS_HEADER_BYTES);
	bool ok = constants_read(&members->pool, &in);

	cursor_take(&in, 6);
	cursor_take(&in, 2 * (size_t)cursor_number(&in, 2));
	for (int kind = 0; kind < 2; kind++)
		for (uint32_t left = cursor_number(&in, 2); ok && left--;)
			ok = read_member(members, &in);
	return ok && !in.failed;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : strcmp(a->descriptor, b->descriptor);
}

static const char *describe(struct arena *arena, const char *change, const struct member *member)
{
	return arena_printf(arena, "%s %.100s%s%.200s", change, member->name, *member->descriptor == '(' ? "" : " ",
	                    member->descriptor);
}

const char *members_compare(struct cursor old, struct cursor new, struct arena *arena)
{
	struct members was = {{arena}};
	struct members is = {{arena}};

	if (!read_members(&was, old) || !read_members(&is, new))
		return "cannot be compared with the class";
	if (was.count)
		qsort(was.items, was.count, sizeof(struct member), compare_members);
	if (is.count)
		qsort(is.items, is.count, sizeof(struct member), compare_members);
	for (size_t i = 0; i < was.count || i < is.count; i++) {
		int order = i == was.count ? 1 : i == is.count ? -1 : compare_members(&was.items[i], &is.items[i]);

		if (order)
			return describe(arena, order < 0 ? "lacks" : "adds", order < 0 ? &was.items[i] : &is.items[i]);
		if ((was.items[i].access ^ is.items[i].access) & ~(uint32_t)NATIVE)
			return describe(arena, "has other modifiers for", &is.items[i]);
	}
	return NULL;
}

static uint32_t find_text(const struct constants *pool, const char *text)
{
	for (uint32_t index = 1; index < pool->old_count; index++)
		if (constants_tag(pool, index) == TAG_TEXT &&
		    (size_t)(pool->entries[index][1] << 8 | pool->entries[index][2]) == strlen(text) &&
		    memcmp(pool->entries[index] + 3, text, strlen(text)) == 0)
			return index;
	return 0;
}

static bool names_texts(const struct constants *pool, const struct buffer *contents)
{
	struct cursor in = {(const uint8_t *)contents->data, contents->length};
	bool sound = !contents->failed;

	for (uint32_t left = cursor_number(&in, 1); sound && left--;) {
		uint32_t name = cursor_number(&in, 4) >> 16;

		sound = !name || constants_tag(pool, name) == TAG_TEXT;
	}
	return sound && !in.failed && !in.left;
}

bool members_mend_parameters(struct cursor in, members_parameters *find, void *data, struct buffer *out)
{
	struct arena arena = ARENA(LIMIT_CLASS_BYTES);
	struct members members = {{&arena}};
	struct buffer contents = {0};
	uint32_t attribute = read_members(&members, in) ? find_text(&members.pool, PARAMETERS_ATTRIBUTE) : 0;
	bool ok = true;

	for (size_t i = 0; attribute && ok && i < members.count; i++, buffer_clear(&contents)) {
		struct member *member = &members.items[i];

		if (*member->descriptor != '(' || member->has_parameters)
			continue;
		ok = find(data, member->name, member->descriptor, &contents) &&
		     (!contents.length || names_texts(&members.pool, &contents));
		if (!ok || !contents.length)
			continue;
		bytes_copy(out, &in, (size_t)(member->attributes - in.at));
		bytes_put(out, cursor_number(&in, 2) + 1, 2);
		bytes_put(out, attribute, 2);
		bytes_put(out, (uint32_t)contents.length, 4);
		buffer_add(out, contents.data, contents.length);
	}
	if (out->length)
		bytes_copy(out, &in, in.left);
	ok &= !out->failed;
	if (!ok)
		buffer_free(out);
	buffer_free(&contents);
	arena_free(&arena);
	return ok;
}
