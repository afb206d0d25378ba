/* Reading a method's code. */
#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "jvmlm/rewrite/opcodes.h"

/* By opcode, 64 to a line. The two switches and `wide` have no one length. */
static const char lengths[] = "1111111111111111232332222211111111111111111111111111112222211111"
			      "1111111111111111111111111111111111111111111111111111111111111111"
			      "1111311111111111111111111333333333333333320011111133333335532311"
			      "3311043355";

bool instruction_is_switch(uint32_t opcode)
{
	return opcode == OPCODE_TABLESWITCH || opcode == OPCODE_LOOKUPSWITCH;
}

size_t instruction_padding(uint32_t offset)
{
	return 3 - offset % 4;
}

struct cursor instruction_take(struct cursor *code, uint32_t offset)
{
	struct cursor ahead = *code;
	uint32_t opcode = cursor_number(&ahead, 1);
	int64_t length = opcode < sizeof(lengths) - 1 ? lengths[opcode] - '0' : 0;

	if (opcode == OPCODE_WIDE)
		length = cursor_number(&ahead, 1) == OPCODE_IINC ? 6 : 4;
	if (instruction_is_switch(opcode)) {
		cursor_take(&ahead, instruction_padding(offset) + 4);
		int64_t first = (int32_t)cursor_number(&ahead, 4);
		int64_t entries =
			opcode == OPCODE_TABLESWITCH ? (int32_t)cursor_number(&ahead, 4) - first + 1 : 2 * first;

		length = entries < 0 || ahead.failed ? 0 : ahead.at - code->at + 4 * entries;
	}
	return cursor_take(code, length ? (size_t)length : SIZE_MAX);
}

uint32_t instruction_constant(struct cursor instruction)
{
	/* ldc_w and ldc2_w; the members' and `new`; anewarray, checkcast, instanceof and multianewarray. */
	static const char with_index[] = "\x13\x14\xB2\xB3\xB4\xB5\xB6\xB7\xB8\xB9\xBA\xBB\xBD\xC0\xC1\xC5";
	uint32_t opcode = cursor_number(&instruction, 1);

	return cursor_number(&instruction, opcode == OPCODE_LDC                        ? 1
	                                   : opcode && strchr(with_index, (int)opcode) ? 2
	                                                                               : 0);
}

char instruction_store(struct cursor instruction, uint32_t *slot)
{
	static const char kinds[] = "IJFDL";
	uint32_t opcode = cursor_number(&instruction, 1);

	if (opcode == OPCODE_WIDE)
		opcode = cursor_number(&instruction, 1);
	if (opcode < OPCODE_ISTORE || opcode > OPCODE_ASTORE_3)
		return 0;
	*slot = opcode <= OPCODE_ASTORE ? cursor_number(&instruction, instruction.left)
	                                : (opcode - OPCODE_ISTORE_0) % 4;
	return kinds[opcode <= OPCODE_ASTORE ? opcode - OPCODE_ISTORE : (opcode - OPCODE_ISTORE_0) / 4];
}

bool instruction_is_construction(const struct constants *pool, struct cursor instruction)
{
	const char *name = cursor_number(&instruction, 1) == OPCODE_INVOKESPECIAL
	                           ? constants_member_name(pool, cursor_number(&instruction, 2))
	                           : NULL;

	return name && strcmp(name, "<init>") == 0;
}

bool instruction_is_jump(uint32_t opcode)
{
	return (opcode >= OPCODE_IFEQ && opcode <= OPCODE_JSR) || (opcode >= OPCODE_IFNULL && opcode <= OPCODE_JSR_W);
}

bool instruction_leaves(uint32_t opcode)
{
	return instruction_is_switch(opcode) || opcode == OPCODE_GOTO || opcode == OPCODE_GOTO_W ||
	       opcode == OPCODE_ATHROW || (opcode >= OPCODE_IRETURN && opcode <= OPCODE_RETURN);
}

int64_t instruction_take_target(struct cursor *instruction, uint32_t offset, size_t size)
{
	uint32_t raw = cursor_number(instruction, size);

	return (int64_t)offset + (size == 2 ? (int16_t)raw : (int32_t)raw);
}

void instruction_each_target(struct cursor instruction, uint32_t offset, void (*visit)(void *data, int64_t target),
                             void *data)
{
	uint32_t opcode = cursor_number(&instruction, 1);

	if (instruction_is_jump(opcode))
		visit(data, instruction_take_target(&instruction, offset, instruction.left));
	if (!instruction_is_switch(opcode))
		return;
	cursor_take(&instruction, instruction_padding(offset));
	visit(data, instruction_take_target(&instruction, offset, 4));
	for (cursor_take(&instruction, opcode == OPCODE_TABLESWITCH ? 8 : 4); instruction.left;) {
		cursor_take(&instruction, opcode == OPCODE_TABLESWITCH ? 0 : 4);
		visit(data, instruction_take_target(&instruction, offset, 4));
	}
}

/* Every other call of a constructor belongs to a `new` before it. */
uint32_t instructions_find_initialised(const struct constants *pool, struct cursor code)
{
	size_t length = code.left;
	uint32_t found = 0;
	uint32_t unfinished = 0;

	while (code.left) {
		struct cursor instruction = instruction_take(&code, (uint32_t)(length - code.left));
		uint32_t slot;

		if (!found && instruction_store(instruction, &slot) && slot == 0)
			return 0;
		unfinished += instruction.left && *instruction.at == OPCODE_NEW;
		if (!instruction_is_construction(pool, instruction))
			continue;
		if (unfinished)
			unfinished--;
		else if (found)
			return 0;
		else
			found = (uint32_t)(length - code.left);
	}
	return found < length ? found : 0;
}
