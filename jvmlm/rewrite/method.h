/* The work on one method, which the parts of the rewriter share. */
#ifndef JVMLM_REWRITE_METHOD_H
#define JVMLM_REWRITE_METHOD_H

#include "jvmlm/rewrite/constants.h"
#include "jvmlm/rewrite/rewrite.h"
#include "protocol/limits.h"

#define CLASS_MAGIC 0xCAFEBABE
#define CLASS_HEADER_BYTES 8
#define METHOD_MALFORMED "its code is malformed"
#define METHOD_ODD_CONSTRUCTOR                                                                                         \
	"this constructor has no single, plain call of super() or this(); probe its entry, or its callers"
#define METHOD_NO_INSTRUCTION UINT32_MAX

enum {
	FIRST_VERSION_WITH_FRAMES = 50
};

struct class_work {
	struct constants pool;
	const struct rewriter *rewriter;
	uint32_t version;
	uint32_t this_class;
	uint32_t fire, fire_with, bits, now; /* in the pool, once they are needed */
	uint32_t lines[HOOK_SHAPES][HOOK_SHAPES];
	struct variable *captured;
	size_t captured_count;
};

struct rewrite_trial {
	struct class_work *class;
	struct cursor contents;
};

/* Of a Code attribute, without their counts. */
struct code_parts {
	uint32_t stack;
	struct cursor code, handlers, attributes;
};

struct handler_range {
	uint32_t start, end, code;
	bool catches_all;
};

struct method_work {
	struct class_work *class;
	struct rewrite_method method;
	struct rewrite_choice choice;
	uint32_t id_constant;

	/* The probe's variables follow the method's: its start, the start and the number of a call under way, and the
	 * captured values. */
	uint32_t old_locals, first_copy, locals;
	struct capture {
		char type; /* 0 if it is not captured */
		uint32_t source, copy;
	} captures[HOOK_ARGUMENTS + 1];

	uint32_t old_length;
	uint32_t *offsets; /* where each instruction has gone, with what is put before it; and the end */
	uint32_t *places;  /* the same, for the instruction itself */
	uint32_t next_point;
	uint32_t at;   /* the new offset of the instruction that is being written */
	bool *catches; /* by old offset: the handlers that report a call which threw; NULL if calls are not probed */
	uint32_t initialised; /* in a constructor that gets a handler, the old offset after super() or this() */
	uint32_t handler;     /* 0 if there is none */
	const char *refusal;
};

static inline const struct point *method_throw_point(const struct method_work *work)
{
	const struct points *points = &work->choice.points;

	return points->count && points->items[points->count - 1].kind == POINT_THROW ? &points->items[points->count - 1]
	                                                                             : NULL;
}

static inline bool method_has_handler(const struct method_work *work)
{
	return work->choice.exits || work->choice.calls || method_throw_point(work);
}

/* Gives where its contents begin, for attribute_end. */
static inline size_t attribute_begin(struct buffer *out, uint32_t name)
{
	bytes_put(out, name, 2);
	bytes_put(out, 0, 4);
	return out->length;
}

static inline void attribute_end(struct buffer *out, size_t start)
{
	bytes_patch(out, start - 4, (uint32_t)(out->length - start), 4);
}

static inline struct handler_range method_take_handler(struct cursor *table)
{
	uint32_t range = cursor_number(table, 4);
	uint32_t rest = cursor_number(table, 4);

	return (struct handler_range){range >> 16, range & UINT16_MAX, rest >> 16, !(rest & UINT16_MAX)};
}

static inline bool method_is_reference(char type)
{
	return type == 'L' || type == '[';
}

/* instructions.c. The instruction at the cursor, which is at this offset. */
struct cursor instruction_take(struct cursor *code, uint32_t offset);
bool instruction_is_switch(uint32_t opcode);
bool instruction_is_jump(uint32_t opcode);
/* Whether the next instruction never follows it. */
bool instruction_leaves(uint32_t opcode);
int64_t instruction_take_target(struct cursor *instruction, uint32_t offset, size_t size);
/* The index in the pool that it has, or 0. */
uint32_t instruction_constant(struct cursor instruction);
size_t instruction_padding(uint32_t offset);
/* The kind that it stores, as slots_kind gives it, or 0. */
char instruction_store(struct cursor instruction, uint32_t *slot);
bool instruction_is_construction(const struct constants *pool, struct cursor instruction);
/* Each offset that it may jump to, which need not be sound. */
void instruction_each_target(struct cursor instruction, uint32_t offset, void (*visit)(void *data, int64_t target),
                             void *data);
/* The offset after a constructor's one call of super() or this(), or 0 if that is not plain to see. */
uint32_t instructions_find_initialised(const struct constants *pool, struct cursor code);

/* code.c. Rewrites the contents of a Code attribute. False, with the refusal. */
bool method_rewrite(struct method_work *work, struct cursor code, struct buffer *out);
/* Sets the old length and count of variables. False if it is malformed. */
bool method_split(struct method_work *work, struct cursor contents, struct code_parts *parts);
/* Steps to the next attribute of this name, and past it. */
bool method_next_attribute(const struct method_work *work, struct cursor *attributes, const char *name,
                           struct cursor *contents);
/* Refuses an offset that is no instruction's. */
uint32_t method_move(struct method_work *work, int64_t offset);

/* inserts.c. What is put in has a multiple of four bytes, so that the padding of each switch stays right. */
void inserts_plan(struct method_work *work);
uint32_t inserts_stack(const struct method_work *work);
void inserts_put_entry(struct method_work *work, struct buffer *out);
/* Around the instruction at this old offset. Most get nothing. */
void inserts_put_before(struct method_work *work, uint32_t offset, struct cursor instruction, struct buffer *out);
void inserts_put_after(struct method_work *work, uint32_t offset, struct cursor instruction, struct buffer *out);
void inserts_put_handler(struct method_work *work, struct buffer *out);

/* stackmap.c. Writes the contents of a StackMapTable. An empty `in` is a method that had none. */
void stackmap_rewrite(struct method_work *work, struct cursor in, struct buffer *out);
/* Gives the kinds in the slots at the method's entry, and then at each frame. */
void stackmap_read(struct method_work *work, struct cursor in,
                   void (*visit)(void *data, uint32_t offset, const char *slots), void *data);

/* slots.c. The kind of a type is one of I, J, F, D and L; a slot that has none holds nothing that may be loaded. */
char slots_kind(char type);
/* `slots` is NULL where nothing is known. */
typedef void slots_visitor(void *data, uint32_t offset, struct cursor instruction, const char *slots);
void slots_walk(struct method_work *work, const struct code_parts *parts, slots_visitor *visit, void *data);

/* variables.c */
struct variables {
	struct arena *arena;
	struct variable *items;
	struct scope_range {
		uint32_t start, end;
	} * ranges;
	uint32_t count;
	bool lacks_names;
};

void variables_read(struct variables *variables, const struct method_work *work, struct cursor attributes);
void variables_pass(const struct variables *variables, struct point *point, const char *slots);

#endif
