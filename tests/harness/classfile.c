#include "tests/harness/classfile.h"

#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "protocol/limits.h"

enum {
	PUBLIC = 0x1,
	PRIVATE_STATIC = 0xA,
	PUBLIC_STATIC = 0x9,
	PUBLIC_SUPER = 0x21,
	ROOM = 4, /* on the stack, and for variables */
	ARGUMENT_ROOM = 255,
};

static void put_debug_tables(const struct made_method *method, struct constants *pool, struct buffer *out)
{
	static const char *const names[ROOM] = {"v0", "v1", "v2", "v3"};
	size_t start;

	bytes_put(out, (method->lines.left != 0) + method->names_objects, 2);
	if (method->lines.left) {
		start = attribute_begin(out, constants_add_text(pool, "LineNumberTable"));
		bytes_put(out, (uint32_t)method->lines.left / 4, 2);
		buffer_add(out, method->lines.at, method->lines.left);
		attribute_end(out, start);
	}
	if (!method->names_objects)
		return;
	start = attribute_begin(out, constants_add_text(pool, "LocalVariableTable"));
	bytes_put(out, ROOM, 2);
	for (uint32_t slot = 0; slot < ROOM; slot++) {
		bytes_put(out, (uint32_t)method->code.left, 4);
		bytes_put(out, constants_add_text(pool, names[slot]), 2);
		bytes_put(out, constants_add_text(pool, HOOK_OBJECT) << 16 | slot, 4);
	}
	attribute_end(out, start);
}

static void put_method(const struct made_method *method, struct constants *pool, struct buffer *out)
{
	bool is_constructor = *method->name == '<';

	bytes_put(out, is_constructor ? PUBLIC : PUBLIC_STATIC, 2);
	bytes_put(out, constants_add_text(pool, method->name), 2);
	bytes_put(out,
	          constants_add_text(pool, is_constructor       ? "()V"
	                                   : method->descriptor ? method->descriptor
	                                                        : "()I"),
	          2);
	bytes_put(out, 1, 2);
	size_t start = attribute_begin(out, constants_add_text(pool, "Code"));

	bytes_put(out, ROOM << 16 | (method->descriptor ? ARGUMENT_ROOM : ROOM), 4);
	bytes_put(out, (uint32_t)method->code.left, 4);
	buffer_add(out, method->code.at, method->code.left);
	bytes_put(out, (uint32_t)method->handlers.left / 8, 2);
	if (method->handlers.left)
		buffer_add(out, method->handlers.at, method->handlers.left);
	put_debug_tables(method, pool, out);
	attribute_end(out, start);
}

void classfile_make(const char *name, uint32_t version, const struct made_method *methods, struct buffer *out)
{
	struct arena arena = ARENA(MIB);
	struct constants pool = {&arena, .count = 1};
	struct buffer body = {0};
	uint32_t count = 0;

	constants_add_method(&pool, "java/lang/Object", "<init>", "()V");
	bytes_put(&body, PUBLIC_SUPER, 2);
	bytes_put(&body, constants_add_class(&pool, name, strlen(name)), 2);
	bytes_put(&body, constants_add_class(&pool, "java/lang/Object", strlen("java/lang/Object")), 2);
	bytes_put(&body, 0, 4);
	while (methods[count].name)
		count++;
	bytes_put(&body, count, 2);
	while (methods->name)
		put_method(methods++, &pool, &body);
	bytes_put(&body, 0, 2);
	bytes_put(out, CLASS_MAGIC, 4);
	bytes_put(out, version, 4);
	bytes_put(out, pool.count, 2);
	buffer_add(out, pool.added.data, pool.added.length);
	buffer_add(out, body.data, body.length);
	constants_free(&pool);
	buffer_free(&body);
	arena_free(&arena);
}

void classfile_add_field(struct cursor in, struct buffer *out)
{
	struct arena arena = ARENA(MIB);
	struct constants pool = {&arena};

	bytes_copy(out, &in, CLASS_HEADER_BYTES);
	const uint8_t *start = in.at + 2;

	constants_read(&pool, &in);
	uint32_t name = constants_add_text(&pool, "grafted");
	uint32_t type = constants_add_text(&pool, "I");

	bytes_put(out, pool.count, 2);
	buffer_add(out, start, (size_t)(in.at - start));
	buffer_add(out, pool.added.data, pool.added.length);
	bytes_copy(out, &in, 6);
	bytes_copy(out, &in, 2 + 2 * (size_t)cursor_number(&(struct cursor){in.at, 2}, 2));
	bytes_put(out, cursor_number(&in, 2) + 1, 2);
	bytes_put(out, PRIVATE_STATIC << 16 | name, 4);
	bytes_put(out, type << 16, 4);
	bytes_copy(out, &in, in.left);
	constants_free(&pool);
	arena_free(&arena);
}

bool classfile_replace(struct buffer *file, const char *old, const char *new)
{
	char *place = memmem(file->data, file->length, old, strlen(old));

	for (size_t i = 0; place && old[i]; i++)
		place[i] = new[i];
	return place;
}
