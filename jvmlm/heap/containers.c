/* The JDK's collections, by their private fields. The application may be changing one, so every loop is bounded. */
#include <inttypes.h>
#include <string.h>

#include "jvmlm/heap/snapshot.h"
#include "jvmlm/vm/classes.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/format.h"
#include "protocol/limits.h"

enum {
	SLOTS_MOST = 100000, /* of an array that may be mostly empty */
	TREE_DEPTH_MOST = 64,
	WRAPPERS_MOST = 8,
};

struct reader {
	struct snapshot *snapshot;
	JNIEnv *jni;
	int depth;
	bool keys_only; /* a set that is made of a map */
	struct value value;
	bool cut;
	/* In a search, which is cut when it finds the key: */
	const char *sought;
	jobject found;
	int steps;
	bool only_counts; /* its items, in `steps` */
};

struct container {
	const char *glob; /* of what follows "java.util." */
	void (*read)(struct reader *reader, jobject object, const struct container *container);
	const char *field;
	const char *size; /* NULL if no field has it */
};

static bool has_room(struct reader *reader)
{
	reader->cut |= reader->only_counts ? ++reader->steps > LIMIT_SNAPSHOT_VALUES
	                                   : snapshot_is_full(reader->snapshot, reader->value.length);
	return !reader->cut && !reader->only_counts;
}

static void add_item(struct reader *reader, jobject item)
{
	if (has_room(reader))
		value_append(reader->snapshot->arena, &reader->value,
		             snapshot_object(reader->snapshot, item, reader->depth + 1));
}

static void become_map(struct reader *reader)
{
	if (!reader->keys_only && !reader->value.length)
		reader->value = value_record(NULL, 0);
}

static void search_entry(struct reader *reader, jobject key, jobject item)
{
	JNIEnv *jni = reader->jni;
	struct arena arena = ARENA(LIMIT_GLOB_BYTES * 4);
	bool may_match = key && (*jni)->IsInstanceOf(jni, key, vm.string_class) &&
	                 (size_t)(*jni)->GetStringLength(jni, key) <= strlen(reader->sought);
	struct value text = may_match ? vm_read_string(jni, key, &arena) : VALUE_OF_NULL;

	if (text.text && strcmp(text.text, reader->sought) == 0) {
		reader->found = item;
		reader->steps = -1;
		reader->cut = true;
	} else if (!reader->cut) {
		reader->cut = ++reader->steps == LIMIT_SNAPSHOT_VALUES;
	}
	arena_free(&arena);
}

/* A key that is no string is written out: as a number, or as its token. */
static void add_entry(struct reader *reader, jobject key, jobject item)
{
	struct snapshot *snapshot = reader->snapshot;
	struct buffer text = {0};

	if (reader->sought)
		search_entry(reader, key, item);
	else if (reader->keys_only)
		add_item(reader, key);
	if (reader->sought || reader->keys_only || !has_room(reader))
		return;
	struct value name = snapshot_object(snapshot, key, LIMIT_SNAPSHOT_DEPTH);

	if (name.type == VALUE_STRING && strlen(name.text) == name.length)
		buffer_add_string(&text, name.text);
	else
		format_value(&text, &name);
	value_add_field(snapshot->arena, &reader->value, arena_string(snapshot->arena, buffer_string(&text)),
	                snapshot_object(snapshot, item, reader->depth + 1));
	buffer_free(&text);
}

static jsize length_of(struct reader *reader, jarray array)
{
	return array ? (*reader->jni)->GetArrayLength(reader->jni, array) : 0;
}

static jobject slot(struct reader *reader, jarray array, jsize index)
{
	reader->cut |= index == SLOTS_MOST && !reader->sought;
	return (*reader->jni)->GetObjectArrayElement(reader->jni, array, index);
}

static void read_array(struct reader *reader, jobject object, const struct container *container)
{
	jarray array = fields_object(reader->jni, object, container->field);
	int64_t size = container->size ? fields_number(reader->jni, object, container->size) : INT32_MAX;

	for (jsize i = 0; i < length_of(reader, array) && i < size && !reader->cut; i++)
		add_item(reader, slot(reader, array, i));
}

/* Null is an empty slot. A deque or a ring begins at its head. */
static void read_slots(struct reader *reader, jobject object, const struct container *container)
{
	jarray array = fields_object(reader->jni, object, container->field);
	int64_t head = fields_number(reader->jni, object, "head") + fields_number(reader->jni, object, "takeIndex");
	jsize length = length_of(reader, array);

	for (jsize i = 0; i < length && !reader->cut; i++) {
		jobject item = slot(reader, array, (jsize)(((uint64_t)head + (uint64_t)i) % (uint64_t)length));

		reader->cut |= i == SLOTS_MOST;
		if (item)
			add_item(reader, item);
	}
}

static void read_pairs(struct reader *reader, jobject object, const struct container *container)
{
	jarray array = fields_object(reader->jni, object, container->field);

	become_map(reader);
	for (jsize i = 0; i + 1 < length_of(reader, array) && !reader->cut; i += 2) {
		jobject key = slot(reader, array, i);

		if (key)
			add_entry(reader, key, slot(reader, array, i + 1));
	}
}

/* A queue has an empty node at its head, and a list may hold null. */
static void read_linked(struct reader *reader, jobject object, const struct container *container)
{
	jobject node = fields_object(reader->jni, object, container->field);

	for (int steps = 0; node && !reader->cut; node = fields_object(reader->jni, node, "next")) {
		jobject item = fields_object(reader->jni, node, "item");

		reader->cut |= ++steps == LIMIT_SNAPSHOT_VALUES;
		if (item || container->size)
			add_item(reader, item);
	}
}

static void add_node(struct reader *reader, jobject node)
{
	jobject item = fields_object(reader->jni, node, "value");

	add_entry(reader, fields_object(reader->jni, node, "key"),
	          item ? item : fields_object(reader->jni, node, "val"));
}

static void read_table(struct reader *reader, jobject object, const struct container *container);

static void read_ordered(struct reader *reader, jobject object, const struct container *container)
{
	if (reader->sought) {
		read_table(reader, object, &(struct container){.field = "table"});
		return;
	}
	become_map(reader);
	for (jobject node = fields_object(reader->jni, object, container->field); node && !reader->cut;
	     node = fields_object(reader->jni, node, "after"))
		add_node(reader, node);
}

/* Where a hash table has a string, by its hashCode(). */
static jsize bin_of(const char *key, jsize length, bool is_hashtable)
{
	uint32_t hash = 0;
	uint32_t point;

	for (size_t size; *key && (size = text_decode(key, strlen(key), &point)); key += size)
		hash = point <= UINT16_MAX ? 31 * hash + point
		                           : 31 * (31 * hash + 0xD7C0 + (point >> 10)) + (0xDC00 | (point & 0x3FF));
	return (jsize)((is_hashtable ? hash & INT32_MAX : hash ^ hash >> 16) % (uint32_t)length);
}

/* In a concurrent map, a bin may be a tree's, or a marker that it has moved. */
static void read_table(struct reader *reader, jobject object, const struct container *container)
{
	JNIEnv *jni = reader->jni;
	jarray table = fields_object(jni, object, container->field);
	jsize end = length_of(reader, table);
	jsize i = reader->sought && end ? bin_of(reader->sought, end, container->size && *container->size == 'c') : 0;

	end = reader->sought && end ? i + 1 : end;
	become_map(reader);
	for (; i < end && !reader->cut; i++) {
		jobject node = slot(reader, table, i);
		jobject first = fields_object(jni, node, "first");

		reader->cut |= fields_object(jni, node, "nextTable") != NULL;
		for (node = first ? first : node; node && !reader->cut; node = fields_object(jni, node, "next"))
			add_node(reader, node);
	}
}

static void read_branch(struct reader *reader, jobject node, int depth)
{
	reader->cut |= depth > TREE_DEPTH_MOST;
	if (!node || reader->cut)
		return;
	read_branch(reader, fields_object(reader->jni, node, "left"), depth + 1);
	add_node(reader, node);
	read_branch(reader, fields_object(reader->jni, node, "right"), depth + 1);
}

static void read_tree(struct reader *reader, jobject object, const struct container *container)
{
	become_map(reader);
	read_branch(reader, fields_object(reader->jni, object, container->field), 0);
}

/* Of one or two elements. A missing second is null, or since JDK 12 a plain Object. */
static void read_small(struct reader *reader, jobject object, const struct container *container)
{
	jobject second = fields_object(reader->jni, object, "e1");

	if (container->field)
		add_item(reader, fields_object(reader->jni, object, container->field));
	if (second &&
	    strcmp(classes_name_of_object(reader->jni, second, reader->snapshot->arena), "java.lang.Object") != 0)
		add_item(reader, second);
}

static void read_single_entry(struct reader *reader, jobject object, const struct container *container)
{
	become_map(reader);
	if (container->field)
		add_entry(reader, fields_object(reader->jni, object, container->field),
		          fields_object(reader->jni, object, container->field[1] ? "v0" : "v"));
}

static const struct container containers[] = {
	{"ArrayList", read_array, "elementData", "size"},
	{"Vector", read_array, "elementData", "elementCount"},
	{"Stack", read_array, "elementData", "elementCount"},
	{"PriorityQueue", read_array, "queue", "size"},
	{"Arrays$ArrayList", read_array, "a"},
	{"concurrent.CopyOnWriteArrayList", read_array, "array"},
	{"ImmutableCollections$ListN", read_array, "elements"},
	{"ImmutableCollections$SetN", read_slots, "elements", "size"},
	{"ArrayDeque", read_slots, "elements"},
	{"concurrent.ArrayBlockingQueue", read_slots, "items", "count"},
	{"LinkedList", read_linked, "first", "size"},
	{"concurrent.ConcurrentLinkedDeque", read_linked, "head"},
	{"concurrent.ConcurrentLinkedQueue", read_linked, "head"},
	{"concurrent.LinkedBlockingQueue", read_linked, "head"},
	{"ImmutableCollections$MapN", read_pairs, "table", "size"},
	{"LinkedHashMap", read_ordered, "head", "size"},
	{"HashMap", read_table, "table", "size"},
	{"Hashtable", read_table, "table", "count"},
	{"Properties", read_table, "table", "count"},
	{"concurrent.ConcurrentHashMap", read_table, "table"},
	{"TreeMap", read_tree, "root", "size"},
	{"ImmutableCollections$*t12", read_small, "e0"},
	{"Collections$Singleton[LS]*t", read_small, "element"},
	{"Collections$Empty[LS]*t", read_small},
	{"ImmutableCollections$Map1", read_single_entry, "k0"},
	{"Collections$SingletonMap", read_single_entry, "k"},
	{"Collections$EmptyMap", read_single_entry},
};

/* What only wraps another container. Properties is one since JDK 9. */
static const struct {
	const char *glob;
	const char *field;
	bool keys_only;
} wrappers[] = {
	{"HashSet", "map", true},
	{"LinkedHashSet", "map", true},
	{"TreeSet", "m", true},
	{"Collections$SetFromMap", "m", true},
	{"concurrent.ConcurrentHashMap$KeySetView", "map", true},
	{"concurrent.CopyOnWriteArraySet", "al"},
	{"Properties", "map"},
	{"Collections$[US][ny]*Map", "m"},
	{"Collections$[US][ny]*", "c"},
};

static bool is_named(const char *class_name, const char *glob)
{
	const char *simple = text_after(class_name, "java.util.");

	return simple && text_matches(glob, simple);
}

static jobject unwrap(struct reader *reader, jobject object, const char *class_name)
{
	for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
		jobject inner = is_named(class_name, wrappers[i].glob)
		                        ? fields_object(reader->jni, object, wrappers[i].field)
		                        : NULL;

		if (inner) {
			reader->keys_only |= wrappers[i].keys_only;
			return inner;
		}
	}
	return NULL;
}

static void say_cut(struct reader *reader, int64_t size)
{
	struct arena *arena = reader->snapshot->arena;
	const char *more = size > reader->value.length
	                           ? arena_printf(arena, "%" PRId64 " more", size - reader->value.length)
	                           : "more";

	if (reader->value.type == VALUE_RECORD)
		value_add_field(arena, &reader->value, "...", value_string(more));
	else
		value_append(arena, &reader->value, value_string(arena_printf(arena, "... %s", more)));
}

/* Leaves the object that was read, once it is unwrapped. NULL if it is no container that is known here. */
static const struct container *find_container(struct reader *reader, jobject *object, const char *class_name)
{
	jobject inner;

	for (int i = 0; i < WRAPPERS_MOST && (inner = unwrap(reader, *object, class_name)); i++)
		class_name = classes_name_of_object(reader->jni, *object = inner, reader->snapshot->arena);
	for (const struct container *container = containers; container < containers + COUNT_OF(containers); container++)
		if (is_named(class_name, container->glob))
			return container;
	return NULL;
}

bool containers_find(struct snapshot *snapshot, jobject object, const char *class_name, const char *key, jobject *item)
{
	struct reader reader = {snapshot, snapshot->jni, .sought = key};
	const struct container *container = find_container(&reader, &object, class_name);

	if (!container || reader.keys_only || !(strstr(container->glob, "Map") || container->read == read_table))
		return false;
	container->read(&reader, object, container);
	snapshot->arena->failed |= reader.cut && reader.steps >= 0;
	*item = reader.found;
	return true;
}

static bool holds_one(const char *class_name)
{
	return is_named(class_name, "Optional") || is_named(class_name, "concurrent.atomic.AtomicReference");
}

int64_t containers_count(struct snapshot *snapshot, jobject object, const char *class_name)
{
	struct reader reader = {snapshot, snapshot->jni, .only_counts = true};
	jobject held = holds_one(class_name) ? fields_object(reader.jni, object, "value") : NULL;

	if (held)
		class_name = classes_name_of_object(reader.jni, object = held, snapshot->arena);
	if (*class_name == '[')
		return length_of(&reader, object);
	const struct container *container = find_container(&reader, &object, class_name);

	if (!container)
		return -1;
	if (container->size)
		return fields_number(reader.jni, object, container->size);
	if (container->read == read_array)
		return length_of(&reader, fields_object(reader.jni, object, container->field));
	container->read(&reader, object, container);
	return reader.cut ? -1 : reader.steps;
}

bool containers_read(struct snapshot *snapshot, jobject object, const char *class_name, int depth, struct value *value)
{
	struct reader reader = {snapshot, snapshot->jni, depth, .value = value_list(NULL, 0)};

	if (holds_one(class_name)) {
		*value = snapshot_object(snapshot, fields_object(reader.jni, object, "value"), depth + 1);
		return true;
	}
	const struct container *container = find_container(&reader, &object, class_name);

	if (!container)
		return false;
	container->read(&reader, object, container);
	if (reader.cut)
		say_cut(&reader, container->size ? fields_number(reader.jni, object, container->size) : 0);
	*value = reader.value;
	return true;
}
