#include "jvmlm/vm/digest.h"

#include <inttypes.h>
#include <string.h>

#include "jvmlm/rewrite/method.h"
#include "jvmlm/vm/classes.h"
#include "protocol/base/text.h"
#include "protocol/limits.h"

enum {
	LINK_DEPTH = 3 /* a member, its class, and that one's name */
};

bool digest_read_pool(jclass class, struct constants *pool)
{
	struct buffer both = {0};
	unsigned char *bytes = NULL;
	jint count = 0;
	jint length = 0;
	const char *name = classes_name(pool->arena, class);

	/* JDK 8 crashes on a hidden class, whose pool it has patched. */
	if (!name || classes_is_hidden(name) ||
	    (*vm.jvmti)->GetConstantPool(vm.jvmti, class, &count, &length, &bytes) != JVMTI_ERROR_NONE)
		return false;
	bytes_put(&both, (uint32_t)count, 2);
	buffer_add(&both, bytes, (size_t)length);
	struct cursor in = {(const uint8_t *)arena_copy(pool->arena, both.data, both.length), both.length};

	vm_free(bytes);
	buffer_free(&both);
	return in.at && constants_read(pool, &in);
}

/* By its contents, since each retransformation may give it a new place. */
static uint64_t mix_constant(uint64_t hash, const struct constants *pool, uint32_t index, int depth)
{
	uint32_t tag = constants_tag(pool, index);
	const uint8_t *entry = tag ? pool->entries[index] : NULL;

	if (!entry || !depth)
		return hash;
	hash = text_mix(hash, entry,
	                tag == TAG_TEXT   ? 3 + ((size_t)entry[1] << 8 | entry[2])
	                : tag < TAG_LONG  ? 5
	                : tag < TAG_CLASS ? 9
	                                  : 1);
	for (size_t which = 0; which < 2; which++)
		hash = mix_constant(hash, pool, constants_link(pool, index, which), depth - 1);
	return hash;
}

static uint64_t hash_method(jmethodID method, const struct constants *pool)
{
	unsigned char *bytes = NULL;
	char *descriptor = NULL;
	char *name = NULL;
	jint length = 0;

	if ((*vm.jvmti)->GetMethodName(vm.jvmti, method, &name, &descriptor, NULL) != JVMTI_ERROR_NONE)
		return 0;
	(*vm.jvmti)->GetBytecodes(vm.jvmti, method, &length, &bytes);
	uint64_t hash = text_mix(text_mix(TEXT_MIX_START, name, strlen(name)), descriptor, strlen(descriptor));

	for (struct cursor code = {bytes, (size_t)length}; code.left;) {
		struct cursor instruction = instruction_take(&code, (uint32_t)((size_t)length - code.left));
		uint32_t constant = instruction_constant(instruction);

		hash = mix_constant(text_mix(hash, instruction.at, constant ? 1 : instruction.left), pool, constant,
		                    LINK_DEPTH);
	}
	vm_free(name);
	vm_free(descriptor);
	vm_free(bytes);
	return hash;
}

/* The texts and numbers, up to those that the JVM keeps of probes. */
static uint64_t hash_pool(const struct constants *pool)
{
	uint64_t hash = TEXT_MIX_START;

	for (uint32_t index = 1; index < pool->old_count; index++) {
		const char *text = constants_text(pool, index);

		if (text && text_starts_with(text, HOOK_PREFIX))
			break;
		if (constants_tag(pool, index) < TAG_CLASS)
			hash = mix_constant(hash, pool, index, 1);
	}
	return hash;
}

/* The methods' hashes are summed, since their order differs from one run to the next. */
struct value digest_class(jclass class, struct arena *arena)
{
	struct arena scratch = ARENA(LIMIT_CLASS_BYTES);
	struct constants pool = {&scratch};
	jmethodID *methods = NULL;
	jint count = 0;
	bool known = (*vm.jvmti)->GetClassMethods(vm.jvmti, class, &count, &methods) == JVMTI_ERROR_NONE &&
	             digest_read_pool(class, &pool);
	uint64_t hash = known ? hash_pool(&pool) : 0;

	for (jint i = 0; known && i < count; i++)
		hash += hash_method(methods[i], &pool);
	vm_free(methods);
	arena_free(&scratch);
	return known ? value_string(arena_printf(arena, "%016" PRIx64, hash)) : VALUE_OF_NULL;
}
