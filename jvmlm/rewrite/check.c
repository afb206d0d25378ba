/* A JVM cannot refuse a class that is loading and keep the original, so a user's class file is checked here first. */
#include <string.h>

#include "jvmlm/rewrite/method.h"

enum {
	FIRST_VERSION = 45,
	VERSION_OF_JDK = 44, /* plus its number */
};

static bool is_sound_constant(const struct constants *pool, uint32_t index)
{
	uint32_t tag = constants_tag(pool, index);
	uint32_t first = constants_tag(pool, constants_link(pool, index, 0));
	uint32_t second = constants_tag(pool, constants_link(pool, index, 1));

	if (tag == TAG_TEXT) {
		struct cursor text = {pool->entries[index] + 1, SIZE_MAX};

		text = cursor_take(&text, cursor_number(&text, 2));
		/* Modified UTF-8 has neither. */
		for (size_t i = 0; i < text.left; i++)
			if (!text.at[i] || text.at[i] >= 0xF0)
				return false;
	}
	if (tag == TAG_CLASS || tag == TAG_STRING)
		return first == TAG_TEXT;
	if (tag == TAG_NAME_AND_TYPE)
		return first == TAG_TEXT && second == TAG_TEXT;
	return tag < TAG_FIELD || tag > TAG_INTERFACE_METHOD || (first == TAG_CLASS && second == TAG_NAME_AND_TYPE);
}

static bool takes(const struct constants *pool, struct cursor *in, enum tag tag)
{
	return constants_tag(pool, cursor_number(in, 2)) == tag;
}

static bool takes_attributes(const struct constants *pool, struct cursor *in)
{
	bool sound = true;

	for (uint32_t count = cursor_number(in, 2); sound && count--; cursor_take(in, cursor_number(in, 4)))
		sound = takes(pool, in, TAG_TEXT);
	return sound;
}

static bool takes_members(const struct constants *pool, struct cursor *in)
{
	bool sound = true;

	for (uint32_t count = cursor_number(in, 2); sound && count--;) {
		cursor_take(in, 2);
		for (int i = 0; i < 2; i++)
			sound &= takes(pool, in, TAG_TEXT);
		sound = sound && takes_attributes(pool, in);
	}
	return sound;
}

static bool takes_body(const struct constants *pool, struct cursor *in)
{
	uint32_t super = cursor_number(in, 2);
	bool sound = !super || constants_tag(pool, super) == TAG_CLASS;

	for (uint32_t index = 1; sound && index < pool->old_count; index++)
		sound = is_sound_constant(pool, index);
	for (uint32_t count = cursor_number(in, 2); sound && count--;)
		sound = takes(pool, in, TAG_CLASS);
	for (int i = 0; i < 2; i++)
		sound = sound && takes_members(pool, in);
	return sound && takes_attributes(pool, in) && !in->failed && !in->left;
}

static bool choose_all(void *data, const struct rewrite_method *method, struct rewrite_choice *choice)
{
	(void)data, (void)method, (void)choice;
	return true;
}

static void note_refusal(void *is_malformed, uint32_t id, const char *reason)
{
	(void)id;
	*(bool *)is_malformed |= strcmp(reason, METHOD_MALFORMED) == 0;
}

/* To rewrite a method is to read every instruction, jump, handler and frame of it. */
static bool has_sound_code(const uint8_t *bytes, size_t length)
{
	struct buffer out = {0};
	bool is_malformed = false;

	rewrite_class(bytes, length, &(struct rewriter){choose_all, note_refusal, .data = &is_malformed}, &out);
	buffer_free(&out);
	return !is_malformed;
}

const char *rewrite_check(const uint8_t *bytes, size_t length, const char *name, uint32_t newest, struct arena *arena)
{
	struct cursor in = {bytes, length};
	struct constants pool = {arena};

	if (cursor_number(&in, 4) != CLASS_MAGIC)
		return "the bytes are no class file; bind one with --bind NAME=@FILE.class";
	uint32_t version = cursor_number(&in, 4) & UINT16_MAX;

	if (version > newest)
		return arena_printf(arena,
		                    "the class file is for JDK %u, and this JVM is older; compile it with --release %u",
		                    version - VERSION_OF_JDK, newest - VERSION_OF_JDK);
	bool has_pool = version >= FIRST_VERSION && constants_read(&pool, &in);
	const char *own = has_pool ? constants_class_name(&pool, cursor_number(&in, 4) & UINT16_MAX) : NULL;

	if (!own || !takes_body(&pool, &in) || !has_sound_code(bytes, length))
		return "the class file is malformed or cut short; compile it again";
	return strcmp(own, name) == 0
	               ? NULL
	               : arena_printf(arena, "the file has the class %.200s; give that of %.200s", own, name);
}

const char *rewrite_read_name(const uint8_t *bytes, size_t length, struct arena *arena)
{
	struct cursor in = {bytes, length};
	struct constants pool = {arena};

	cursor_take(&in, CLASS_HEADER_BYTES);
	return constants_read(&pool, &in) ? constants_class_name(&pool, cursor_number(&in, 4) & UINT16_MAX) : NULL;
}
