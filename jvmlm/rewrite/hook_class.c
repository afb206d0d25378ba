/* The class file of the hook. */
#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "jvmlm/rewrite/opcodes.h"
#include "protocol/base/containers.h"

char rewrite_hook_class[] = HOOK_PREFIX;

enum {
	ACCESS_PUBLIC = 0x1,
	ACCESS_STATIC_MEMBER = 0x8,
	ACCESS_FINAL_CLASS = 0x10,
	ACCESS_SUPER = 0x20,
	ACCESS_NATIVE = 0x100,

	HOOK_VERSION = 52,
	LINE_HEADING = 3, /* the site, the point, and its place in the array */
	FRAME_SAME_FAR = 251,
};

const char *rewrite_line_descriptor(unsigned objects, unsigned numbers, struct arena *arena)
{
	struct buffer text = {0};

	buffer_add_string(&text, "(III");
	for (unsigned i = 0; i < rewrite_shape_size(objects); i++)
		buffer_add_string(&text, HOOK_OBJECT);
	buffer_add_repeated(&text, 'J', rewrite_shape_size(numbers));
	const char *descriptor = arena_printf(arena, "%s)V", buffer_string(&text));

	arena->failed |= text.failed;
	buffer_free(&text);
	return descriptor;
}

static void put_member(struct constants *pool, uint32_t access, const char *name, const char *descriptor,
                       uint32_t attributes, struct buffer *out)
{
	bytes_put(out, ACCESS_PUBLIC | ACCESS_STATIC_MEMBER | access, 2);
	bytes_put(out, constants_add_text(pool, name), 2);
	bytes_put(out, constants_add_text(pool, descriptor), 2);
	bytes_put(out, attributes, 2);
}

/* if (awake[third] != 0) reach(all the arguments). Gives how many slots those take. */
static uint32_t put_guard(struct constants *pool, unsigned objects, unsigned numbers, struct buffer *code)
{
	uint32_t first_number = LINE_HEADING + rewrite_shape_size(objects);
	uint32_t slots = first_number + 2 * rewrite_shape_size(numbers);

	bytes_put(code, OPCODE_GETSTATIC, 1);
	bytes_put(code, constants_add_field(pool, HOOK_CLASS, HOOK_AWAKE, "[B"), 2);
	bytes_put(code, OPCODE_ILOAD << 8 | (LINE_HEADING - 1), 2);
	bytes_put(code, OPCODE_BALOAD, 1);
	size_t jump = code->length;

	bytes_put(code, OPCODE_IFEQ << 16, 3);
	for (uint32_t slot = 0; slot < slots; slot += slot < first_number ? 1 : 2) {
		bytes_put(code,
		          slot < LINE_HEADING   ? OPCODE_ILOAD
		          : slot < first_number ? OPCODE_ALOAD
		                                : OPCODE_LLOAD,
		          1);
		bytes_put(code, slot, 1);
	}
	bytes_put(code, OPCODE_INVOKESTATIC, 1);
	bytes_put(code,
	          constants_add_method(pool, HOOK_CLASS, HOOK_REACH,
	                               rewrite_line_descriptor(objects, numbers, pool->arena)),
	          2);
	bytes_patch(code, jump + 1, (uint32_t)(code->length - jump), 2);
	bytes_put(code, OPCODE_RETURN, 1);
	return slots;
}

static void put_line_methods(struct constants *pool, unsigned objects, unsigned numbers, struct buffer *out)
{
	const char *descriptor = rewrite_line_descriptor(objects, numbers, pool->arena);
	struct buffer code = {0};
	uint32_t slots = put_guard(pool, objects, numbers, &code);

	put_member(pool, ACCESS_NATIVE, HOOK_REACH, descriptor, 0, out);
	put_member(pool, 0, HOOK_LINE_NAME, descriptor, 1, out);
	size_t start = attribute_begin(out, constants_add_text(pool, "Code"));

	bytes_put(out, slots << 16 | slots, 4);
	bytes_put(out, (uint32_t)code.length, 4);
	buffer_add(out, code.data, code.length);
	/* No handler, and one attribute. */
	bytes_put(out, 1, 4);
	size_t frames = attribute_begin(out, constants_add_text(pool, "StackMapTable"));

	bytes_put(out, 1 << 8 | FRAME_SAME_FAR, 3);
	bytes_put(out, (uint32_t)code.length - 1, 2);
	attribute_end(out, frames);
	attribute_end(out, start);
	out->failed |= code.failed;
	buffer_free(&code);
}

void rewrite_make_hook(struct buffer *out)
{
	static const char *const natives[][2] = {
		{"fire", HOOK_FIRE}, {"fireWith", HOOK_FIRE_WITH}, {"bits", HOOK_BITS}, {"now", HOOK_NOW}};
	struct arena arena = ARENA(LIMIT_CLASS_BYTES);
	struct constants pool = {&arena, .count = 1};
	struct buffer body = {0};

	bytes_put(&body, ACCESS_PUBLIC | ACCESS_FINAL_CLASS | ACCESS_SUPER, 2);
	bytes_put(&body, constants_add_class(&pool, HOOK_CLASS, strlen(HOOK_CLASS)), 2);
	bytes_put(&body, constants_add_class(&pool, "java/lang/Object", strlen("java/lang/Object")), 2);
	/* No interfaces and one field; and later, no attributes. */
	bytes_put(&body, 1, 4);
	put_member(&pool, 0, HOOK_AWAKE, "[B", 0, &body);
	bytes_put(&body, COUNT_OF(natives) + (size_t)2 * HOOK_SHAPES * HOOK_SHAPES, 2);
	for (size_t i = 0; i < COUNT_OF(natives); i++)
		put_member(&pool, ACCESS_NATIVE, natives[i][0], natives[i][1], 0, &body);
	for (unsigned shape = 0; shape < HOOK_SHAPES * HOOK_SHAPES; shape++)
		put_line_methods(&pool, shape / HOOK_SHAPES, shape % HOOK_SHAPES, &body);
	bytes_put(&body, 0, 2);
	bytes_put(out, CLASS_MAGIC, 4);
	bytes_put(out, HOOK_VERSION, 4);
	bytes_put(out, pool.count, 2);
	buffer_add(out, pool.added.data, pool.added.length);
	buffer_add(out, body.data, body.length);
	out->failed |= arena.failed || body.failed || pool.added.failed;
	constants_free(&pool);
	buffer_free(&body);
	arena_free(&arena);
}
