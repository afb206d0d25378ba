/* The work on one method, which the parts of the rewriter share. */
#ifndef JVMLM_REWRITE_METHOD_H
#define JVMLM_REWRITE_METHOD_H

#include "jvmlm/rewrite/constants.h"
#include "jvmlm/rewrite/rewrite.h"

#define CLASS_MAGIC 0xCAFEBABE
#define CLASS_HEADER_BYTES 8
#define METHOD_MALFORMED "its code is malformed"
#define METHOD_ODD_CONSTRUCTOR                                                                                         \
	"this constructor has no single, plain call of super() or this(); probe its entry, or its callers"
#define METHOD_NO_INSTRUCTION UINT32_MAX

struct class_work {
	struct constants pool;
	const struct rewriter *rewriter;
	uint32_t version;
	uint32_t this_class;
	uint32_t fire, fire_with, bits, now; /* in the pool, once they are needed */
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
	uint32_t at;       /* the new offset of the instruction that is being written */
	bool *catches; /* by old offset: the handlers that report a call which threw; NULL if calls are not probed */
	uint32_t initialised; /* in a constructor that gets a handler, the old offset after super() or this() */
	uint32_t handler;     /* 0 if there is none */
	const char *refusal;
};

static inline bool method_has_handler(const struct method_work *work)
{
	return work->choice.exits || work->choice.calls;
}

static inline bool method_is_reference(char type)
{
	return type == 'L' || type == '[';
}

/* instructions.c. The instruction at the cursor, which is at this offset. */
struct cursor instruction_take(struct cursor *code, uint32_t offset);
bool instruction_is_switch(uint32_t opcode);
/* The index in the pool that it has, or 0. */
uint32_t instruction_constant(struct cursor instruction);
size_t instruction_padding(uint32_t offset);
/* The offset after a constructor's one call of super() or this(), or 0 if that is not plain to see. */
uint32_t instructions_find_initialised(const struct constants *pool, struct cursor code);

/* code.c. Rewrites the contents of a Code attribute. False, with the refusal. */
bool method_rewrite(struct method_work *work, struct cursor code, struct buffer *out);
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

#endif
