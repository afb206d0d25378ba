#include "lang/router/cover.h"

#include <stdlib.h>

#include "protocol/base/containers.h"

struct child_cover {
	const struct child *child;
	uint64_t count;
	uint64_t awaited;
	UT_hash_handle hh;
};

static struct child_cover *find(const struct cover *cover, const struct child *child)
{
	struct child_cover *entry;

	HASH_FIND_PTR(cover->children, &child, entry);
	return entry;
}

static struct child_cover *find_or_add(struct cover *cover, const struct child *child)
{
	struct child_cover *entry = find(cover, child);

	if (entry || !(entry = calloc(1, sizeof(*entry))))
		return entry;
	entry->child = child;
	HASH_ADD_PTR(cover->children, child, entry);
	if (HASH_ADDED(entry))
		return entry;
	free(entry);
	return NULL;
}

bool cover_set(struct cover *cover, const struct child *child, uint64_t count)
{
	struct child_cover *entry = count ? find_or_add(cover, child) : find(cover, child);

	if (!entry)
		return false;
	bool has_changed = entry->count != count;

	cover->total += count - entry->count;
	entry->count = count;
	entry->awaited = 0;
	if (!count) {
		HASH_DEL(cover->children, entry);
		free(entry);
	}
	return has_changed;
}

uint64_t cover_get(const struct cover *cover, const struct child *child)
{
	const struct child_cover *entry = find(cover, child);

	return entry ? entry->count : 0;
}

void cover_await(struct cover *cover, const struct child *child, uint64_t id)
{
	struct child_cover *entry = find_or_add(cover, child);

	if (entry)
		entry->awaited = id;
}

bool cover_awaits(const struct cover *cover, const struct child *child, uint64_t id)
{
	const struct child_cover *entry = find(cover, child);

	return entry && entry->awaited == id;
}

void cover_free(struct cover *cover)
{
	HASH_FREE_ALL(cover->children);
	cover->total = 0;
}
