#include "jvmlm/vm/frames.h"

#include <string.h>

#include "jvmlm/vm/classes.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/typename.h"
#include "protocol/limits.h"

struct known_frame {
	struct known_frame *next;
	jlocation location;
	struct value fields[2 * FRAMES_FIELDS];
};

struct known_method {
	jmethodID id;
	UT_hash_handle hh;
	struct value class_name, name, file;
	jvmtiLineNumberEntry *lines; /* from JVMTI */
	jint line_count;
	struct known_frame *frames;
};

struct value frames_strip_numbers(struct value class_name, struct arena *arena)
{
	size_t length = class_name.text ? typename_portable_length(class_name.text) : 0;

	return length == class_name.length ? class_name : value_string(arena_copy(arena, class_name.text, length));
}

/* The class comes first: the reference keeps it loaded, and a method of an unloaded class gives none. */
static void learn(struct frame_cache *cache, struct known_method *method)
{
	jclass class = NULL;
	char *name = NULL;
	char *file = NULL;

	if (!method->id || (*vm.jvmti)->GetMethodDeclaringClass(vm.jvmti, method->id, &class) != JVMTI_ERROR_NONE ||
	    !class)
		return;
	const char *class_name = classes_name(cache->arena, class);

	(*vm.jvmti)->GetMethodName(vm.jvmti, method->id, &name, NULL, NULL);
	(*vm.jvmti)->GetSourceFileName(vm.jvmti, class, &file);
	if ((*vm.jvmti)->GetLineNumberTable(vm.jvmti, method->id, &method->line_count, &method->lines) !=
	    JVMTI_ERROR_NONE)
		method->line_count = 0;
	method->class_name = value_string(class_name ? classes_java_name(cache->arena, class_name) : NULL);
	if (cache->strips_numbers)
		method->class_name = frames_strip_numbers(method->class_name, cache->arena);
	method->name = vm_take_string(cache->arena, name);
	method->file = vm_take_string(cache->arena, file);
	(*cache->jni)->DeleteLocalRef(cache->jni, class);
}

static struct known_method *find_method(struct frame_cache *cache, jmethodID id)
{
	struct known_method *method;

	HASH_FIND_PTR(cache->methods, &id, method);
	if (method || !(method = arena_alloc(cache->arena, sizeof(*method))))
		return method;
	method->id = id;
	HASH_ADD_PTR(cache->methods, id, method);
	if (!HASH_ADDED(method))
		return NULL;
	learn(cache, method);
	return method;
}

/* The table is in no particular order. */
static struct value line_at(const struct known_method *method, jlocation location)
{
	const jvmtiLineNumberEntry *best = NULL;

	for (const jvmtiLineNumberEntry *entry = method->lines; entry && entry < method->lines + method->line_count;
	     entry++)
		if (entry->start_location <= location && (!best || entry->start_location > best->start_location))
			best = entry;
	return best ? value_int(best->line_number) : VALUE_OF_NULL;
}

static bool is_of_hook(const struct known_method *method)
{
	return method && method->class_name.text && text_starts_with(method->class_name.text, FRAMES_HOOK_PREFIX);
}

jint frames_of_hook(struct frame_cache *cache, const jvmtiFrameInfo *frames, jint count)
{
	jint hidden = 0;

	while (hidden < count && hidden < FRAMES_OF_HOOK_MOST && is_of_hook(find_method(cache, frames[hidden].method)))
		hidden++;
	return hidden;
}

jint frames_of_hook_in(struct frame_cache *cache, jthread thread)
{
	jvmtiFrameInfo frames[FRAMES_OF_HOOK_MOST];
	jint count = 0;

	return (*vm.jvmti)->GetStackTrace(vm.jvmti, thread, 0, FRAMES_OF_HOOK_MOST, frames, &count)
	               ? 0
	               : frames_of_hook(cache, frames, count);
}

struct value frames_line(struct frame_cache *cache, jmethodID method, jlocation location)
{
	const struct known_method *known = find_method(cache, method);

	return known ? line_at(known, location) : VALUE_OF_NULL;
}

bool frames_are_loading(jthread thread)
{
	struct arena arena = ARENA(LIMIT_AGENT_EVENT_MEMORY);
	jvmtiFrameInfo *frames = arena_take(&arena, LIMIT_STACK_DEPTH * sizeof(*frames));
	jint count = 0;
	bool is_loading = !frames ||
	                  (*vm.jvmti)->GetStackTrace(vm.jvmti, thread, 0, LIMIT_STACK_DEPTH, frames, &count) ||
	                  count == LIMIT_STACK_DEPTH;

	for (jint i = 0; !is_loading && i < count; i++) {
		char *name = NULL;

		(*vm.jvmti)->GetMethodName(vm.jvmti, frames[i].method, &name, NULL, NULL);
		is_loading = !name || strcmp(name, "<clinit>") == 0 || strcmp(name, "loadClass") == 0 ||
		             text_starts_with(name, "defineClass");
		vm_free(name);
	}
	arena_free(&arena);
	return is_loading;
}

static struct value *write_fields(const struct known_method *method, jlocation location, struct value *fields)
{
	const struct value written[2 * FRAMES_FIELDS] = {
		value_string("class"),  method->class_name,
		value_string("method"), method->name,
		value_string("file"),   method->file,
		value_string("line"),   line_at(method, location),
		value_string("native"), value_bool(location < 0),
	};

	return memcpy(fields, written, sizeof(written));
}

struct value frames_describe_one(struct frame_cache *cache, const jvmtiFrameInfo *frame,
                                 struct value fields[static 2 * FRAMES_FIELDS])
{
	const struct known_method *method = find_method(cache, frame->method);

	return method ? value_record(write_fields(method, frame->location, fields), FRAMES_FIELDS) : VALUE_OF_NULL;
}

static const struct value *find_fields(struct frame_cache *cache, const jvmtiFrameInfo *info)
{
	struct known_method *method = find_method(cache, info->method);
	struct known_frame *frame;

	if (!method)
		return NULL;
	LL_SEARCH_SCALAR(method->frames, frame, location, info->location);
	if (frame)
		return frame->fields;
	if (!(frame = arena_take(cache->arena, sizeof(*frame))))
		return NULL;
	frame->location = info->location;
	LL_PREPEND(method->frames, frame);
	return write_fields(method, info->location, frame->fields);
}

struct value frames_describe(struct frame_cache *cache, const jvmtiFrameInfo *frames, size_t count, struct arena *arena)
{
	struct value *records = arena_array(arena, count, sizeof(*records));

	for (size_t i = 0; records && i < count; i++) {
		const struct value *fields = find_fields(cache, &frames[i]);

		arena->failed |= !fields || cache->arena->failed;
		if (!fields)
			return VALUE_OF_NULL;
		records[i] = value_record(fields, FRAMES_FIELDS);
	}
	return value_list(records, count);
}

struct value frames_of_thread(struct frame_cache *cache, jthread thread, struct arena *arena)
{
	jvmtiFrameInfo *frames = arena_take(arena, STACK_DEPTH_DEFAULT * sizeof(*frames));
	jint count = 0;

	if (!frames ||
	    (*vm.jvmti)->GetStackTrace(vm.jvmti, thread, 0, STACK_DEPTH_DEFAULT, frames, &count) != JVMTI_ERROR_NONE)
		return VALUE_OF_NULL;
	jint hidden = frames_of_hook(cache, frames, count);

	return frames_describe(cache, frames + hidden, (size_t)(count - hidden), arena);
}

void frames_forget(struct frame_cache *cache)
{
	for (struct known_method *method = cache->methods; method; method = method->hh.next)
		vm_free(method->lines);
	HASH_CLEAR(hh, cache->methods);
}
