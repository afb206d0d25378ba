#include "jvmlm/probes/parameters.h"

#include <string.h>
#include <unistd.h>

#include "jvmlm/rewrite/members.h"
#include "jvmlm/vm/layout.h"
#include "protocol/base/containers.h"
#include "protocol/limits.h"

enum {
	FIRST_THAT_KEEPS_THEM = 20 /* JDK */
};

struct named {
	UT_hash_handle hh;
	jmethodID id;
};

/* The methods are listed at the first need, since that makes ids which the JVM never frees. */
struct search {
	jclass class;
	struct arena arena;
	struct named *methods;
	int memory;
};

static bool list_methods(struct search *search)
{
	jmethodID *ids = NULL;
	jint count = 0;

	if (search->memory >= 0 || (search->memory = layout_open()) < 0)
		return search->memory >= 0;
	(*vm.jvmti)->GetClassMethods(vm.jvmti, search->class, &count, &ids);
	for (jint i = 0; ids && i < count; i++) {
		struct named *method = arena_alloc(&search->arena, sizeof(*method));
		char *name = NULL;
		char *descriptor = NULL;

		if (method &&
		    (*vm.jvmti)->GetMethodName(vm.jvmti, ids[i], &name, &descriptor, NULL) == JVMTI_ERROR_NONE) {
			const char *key = arena_printf(&search->arena, "%s%s", name, descriptor);

			method->id = ids[i];
			HASH_ADD_KEYPTR(hh, search->methods, key, strlen(key), method);
		}
		vm_free(name);
		vm_free(descriptor);
	}
	vm_free(ids);
	return true;
}

static bool find(void *data, const char *name, const char *descriptor, struct buffer *contents)
{
	struct search *search = data;
	const char *key = arena_printf(&search->arena, "%s%s", name, descriptor);
	struct named *method = NULL;
	uint16_t pairs[2 * UINT8_MAX];

	if (!list_methods(search))
		return false;
	HASH_FIND_STR(search->methods, key, method);
	int count = method ? layout_parameters(search->memory, method->id, pairs) : 0;

	for (int i = 0; i < 2 * count; i++) {
		bytes_put(contents, (uint32_t)count, i == 0);
		bytes_put(contents, pairs[i], 2);
	}
	return count >= 0;
}

void parameters_mend(jclass class, struct cursor bytes, struct buffer *out)
{
	struct search search = {class, ARENA(LIMIT_CLASS_BYTES), .memory = -1};

	if (vm.release < FIRST_THAT_KEEPS_THEM)
		members_mend_parameters(bytes, find, &search, out);

	if (search.memory >= 0)
		close(search.memory);
	HASH_CLEAR(hh, search.methods);
	arena_free(&search.arena);
}
