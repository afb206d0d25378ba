/* Each frame is written out in full, with the probe's variables after the method's own. */
#include <string.h>

#include "jvmlm/rewrite/method.h"

enum type_tag {
	TYPE_TOP,
	TYPE_INT,
	TYPE_FLOAT,
	TYPE_DOUBLE,
	TYPE_LONG,
	TYPE_NULL,
	TYPE_UNINITIALISED_THIS,
	TYPE_OBJECT,
	TYPE_UNINITIALISED,
};

/* The first kind of each range. */
enum frame_kind {
	FRAME_ONE_ITEM = 64,
	FRAME_RESERVED = 128,
	FRAME_ONE_ITEM_FAR = 247,
	FRAME_SAME_FAR = 251, /* those just below drop variables, and those above add some */
	FRAME_FULL = 255,
};

struct type {
	uint32_t tag, detail;
};

struct frame {
	struct type *locals; /* with room for the method's */
	uint32_t count;
	int64_t offset; /* the new one, of the last frame written; -1 before the first */
};

static void add_local(struct method_work *work, struct frame *frame, struct type type)
{
	if (frame->count < work->old_locals)
		frame->locals[frame->count++] = type;
	else
		work->refusal = METHOD_MALFORMED;
}

static struct type object_type(struct method_work *work, const char *name, size_t length)
{
	return (struct type){TYPE_OBJECT, constants_add_class(&work->class->pool, name, length)};
}

static void add_arguments(struct method_work *work, struct frame *frame)
{
	const char *at = work->method.descriptor + (*work->method.descriptor == '(');

	if (!work->method.is_static)
		add_local(work, frame,
		          strcmp(work->method.name, "<init>") == 0
		                  ? (struct type){TYPE_UNINITIALISED_THIS}
		                  : (struct type){TYPE_OBJECT, work->class->this_class});
	for (const char *start = at; rewrite_next_type(&at); start = at) {
		size_t length = (size_t)(at - start);

		add_local(work, frame,
		          *start == 'L'   ? object_type(work, start + 1, length - 2)
		          : *start == '[' ? object_type(work, start, length)
		                          : (struct type){*start == 'J'   ? TYPE_LONG
		                                          : *start == 'D' ? TYPE_DOUBLE
		                                          : *start == 'F' ? TYPE_FLOAT
		                                                          : TYPE_INT});
	}
}

static struct type read_type(struct method_work *work, struct cursor *in)
{
	struct type type = {cursor_number(in, 1)};

	if (type.tag > TYPE_UNINITIALISED)
		work->refusal = METHOD_MALFORMED;
	else if (type.tag >= TYPE_OBJECT)
		type.detail = cursor_number(in, 2);
	return type;
}

static void put_type(struct method_work *work, struct type type, struct buffer *out)
{
	/* It is the offset of a `new` itself. */
	if (type.tag == TYPE_UNINITIALISED) {
		method_move(work, type.detail);
		type.detail = work->refusal ? 0 : work->places[type.detail];
	}
	bytes_put(out, type.tag, 1);
	bytes_put(out, type.detail, type.tag >= TYPE_OBJECT ? 2 : 0);
}

/* All but its stack. */
static void put_frame(struct method_work *work, struct frame *frame, uint32_t offset, struct buffer *out)
{
	uint32_t slots = 0;
	uint32_t count = frame->count;

	bytes_put(out, FRAME_FULL, 1);
	bytes_put(out, (uint32_t)(offset - frame->offset - 1), 2);
	frame->offset = offset;
	size_t count_at = out->length;

	bytes_put(out, 0, 2);
	for (const struct type *type = frame->locals; type < frame->locals + frame->count; type++) {
		if (type->tag == TYPE_UNINITIALISED_THIS && work->initialised &&
		    offset >= work->offsets[work->initialised])
			work->refusal = METHOD_ODD_CONSTRUCTOR;
		put_type(work, *type, out);
		slots += type->tag == TYPE_LONG || type->tag == TYPE_DOUBLE ? 2 : 1;
	}
	if (slots > work->old_locals)
		work->refusal = METHOD_MALFORMED;
	for (; slots < work->old_locals; slots++, count++)
		put_type(work, (struct type){TYPE_TOP}, out);
	for (; slots < work->first_copy; slots += 2, count++)
		put_type(work, (struct type){TYPE_LONG}, out);
	for (const struct capture *capture = work->captures; capture <= work->captures + HOOK_ARGUMENTS; capture++) {
		if (capture->type)
			put_type(work,
			         method_is_reference(capture->type)
			                 ? object_type(work, "java/lang/Object", strlen("java/lang/Object"))
			                 : (struct type){TYPE_LONG},
			         out);
		count += capture->type != 0;
	}
	bytes_patch(out, count_at, count, 2);
	if (out->length > LIMIT_CLASS_BYTES)
		work->refusal = "its stack map would be too large";
}

/* Gives how many items its stack has. They come next. */
static uint32_t read_locals(struct method_work *work, uint32_t kind, struct cursor *in, struct frame *frame)
{
	uint32_t added = kind == FRAME_FULL ? cursor_number(in, 2) : kind > FRAME_SAME_FAR ? kind - FRAME_SAME_FAR : 0;
	uint32_t dropped = kind == FRAME_FULL                                   ? frame->count
	                   : kind > FRAME_ONE_ITEM_FAR && kind < FRAME_SAME_FAR ? FRAME_SAME_FAR - kind
	                                                                        : 0;

	if (dropped > frame->count || (kind >= FRAME_RESERVED && kind < FRAME_ONE_ITEM_FAR))
		work->refusal = METHOD_MALFORMED;
	else
		frame->count -= dropped;
	while (added-- && !in->failed)
		add_local(work, frame, read_type(work, in));
	return kind == FRAME_FULL ? cursor_number(in, 2) : (kind >= FRAME_ONE_ITEM && kind <= FRAME_ONE_ITEM_FAR);
}

static uint32_t read_frame(struct method_work *work, struct cursor *in, int64_t *offset, struct frame *frame)
{
	uint32_t kind = cursor_number(in, 1);

	*offset += 1 + (kind < FRAME_RESERVED ? kind % FRAME_ONE_ITEM : cursor_number(in, 2));
	return read_locals(work, kind, in, frame);
}

static const char *list_kinds(const struct method_work *work, const struct frame *frame, char *slots)
{
	static const char kinds[TYPE_UNINITIALISED + 1] = {[TYPE_INT] = 'I',  [TYPE_FLOAT] = 'F', [TYPE_DOUBLE] = 'D',
	                                                   [TYPE_LONG] = 'J', [TYPE_NULL] = 'L',  [TYPE_OBJECT] = 'L'};
	uint32_t slot = 0;

	memset(slots, 0, work->old_locals);
	for (uint32_t i = 0; i < frame->count && slot < work->old_locals && !work->refusal; i++) {
		slots[slot] = kinds[frame->locals[i].tag];
		slot += slots[slot] == 'J' || slots[slot] == 'D' ? 2 : 1;
	}
	return slots;
}

void stackmap_read(struct method_work *work, struct cursor in,
                   void (*visit)(void *data, uint32_t offset, const char *slots), void *data)
{
	struct frame frame = {arena_array(work->class->pool.arena, work->old_locals + 1, sizeof(struct type))};
	char *slots = arena_take(work->class->pool.arena, work->old_locals + 1);
	uint32_t count = in.left ? cursor_number(&in, 2) : 0;
	int64_t offset = -1;

	if (!frame.locals || !slots) {
		work->refusal = METHOD_MALFORMED;
		return;
	}
	add_arguments(work, &frame);
	visit(data, 0, list_kinds(work, &frame, slots));
	while (count-- && !in.failed && !work->refusal && offset < work->old_length) {
		for (uint32_t items = read_frame(work, &in, &offset, &frame); items-- && !in.failed;)
			read_type(work, &in);
		visit(data, (uint32_t)offset, list_kinds(work, &frame, slots));
	}
	if (in.failed)
		work->refusal = METHOD_MALFORMED;
}

void stackmap_rewrite(struct method_work *work, struct cursor in, struct buffer *out)
{
	struct frame frame = {arena_array(work->class->pool.arena, work->old_locals + 1, sizeof(struct type)),
	                      .offset = -1};
	uint32_t count = in.left ? cursor_number(&in, 2) : 0;
	int64_t old_offset = -1;

	if (!frame.locals) {
		work->refusal = METHOD_MALFORMED;
		return;
	}
	if (count)
		add_arguments(work, &frame);
	bytes_put(out, count + (work->handler != 0), 2);
	while (count-- && !in.failed && !work->refusal) {
		uint32_t items = read_frame(work, &in, &old_offset, &frame);

		put_frame(work, &frame, method_move(work, old_offset), out);
		bytes_put(out, items, 2);
		while (items-- && !in.failed)
			put_type(work, read_type(work, &in), out);
	}
	if (in.failed || old_offset >= work->old_length)
		work->refusal = METHOD_MALFORMED;
	if (!work->handler)
		return;
	/* The handler uses none of the method's variables. */
	frame.count = 0;
	put_frame(work, &frame, work->handler, out);
	bytes_put(out, 1, 2);
	put_type(work, object_type(work, "java/lang/Throwable", strlen("java/lang/Throwable")), out);
}
