#include "protocol/data/secret.h"

#include <string.h>
#include <strings.h>

#include "protocol/base/containers.h"

#define MASK "***"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static const char *const telltales[] = {"pass",       "pwd",  "secret",  "token",    "key",
                                        "credential", "auth", "private", "signature"};

static bool sounds_secret(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(telltales); i++)
		for (size_t at = 0, size = strlen(telltales[i]); at + size <= length; at++)
			if (strncasecmp(name + at, telltales[i], size) == 0)
				return true;
	return false;
}

/* Where the secret begins, or NULL. Its end cannot be told, since it may hold any separator. */
static const char *find_secret(const char *text)
{
	const char *stop = text; /* the next "@" or space, kept so that a long run of URLs is read once */

	for (const char *at = text; *at; at++) {
		size_t length = strspn(at, NAME_CHARACTERS);
		const char *end = at + length;

		if ((*end == '=' || (*end == ' ' && *at == '-')) && sounds_secret(at, length))
			return end + 1;
		if (strncmp(end, "://", 3) == 0) {
			const char *colon = end + 3 + strcspn(end + 3, ":/@ ");

			if (stop < colon)
				stop = colon + strcspn(colon, "@ ");
			if (*colon == ':' && *stop == '@')
				return colon + 1;
		}
		if (!*end)
			break;
		at = end;
	}
	return NULL;
}

struct value secret_mask(struct value value, struct arena *arena)
{
	const char *secret = value.type == VALUE_STRING ? find_secret(value.text) : NULL;

	return secret ? value_string(arena_printf(arena, "%.*s" MASK, (int)(secret - value.text), value.text)) : value;
}

struct value secret_mask_named(const char *name, struct value value, struct arena *arena)
{
	size_t count = value_item_count(&value);
	struct value *items = count ? arena_array(arena, count, sizeof(*items)) : NULL;

	if (value.type == VALUE_STRING)
		return name && value.length && sounds_secret(name, strlen(name)) ? value_string(MASK)
		                                                                 : secret_mask(value, arena);
	if (!items)
		return count ? VALUE_OF_NULL : value;
	for (size_t i = 0; i < count; i++) {
		if (value.type == VALUE_LIST)
			items[i] = secret_mask_named(name, value.items[i], arena);
		else
			items[i] = i % 2 ? secret_mask_named(value.items[i - 1].text, value.items[i], arena)
			                 : value.items[i];
	}
	value.items = items;
	return value;
}
