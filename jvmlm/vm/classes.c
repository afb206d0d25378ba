#include "jvmlm/vm/classes.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

const char *classes_name(struct arena *arena, jclass class)
{
	char *signature = NULL;
	struct value name = VALUE_OF_NULL;

	(*vm.jvmti)->GetClassSignature(vm.jvmti, class, &signature, NULL);
	if (signature && signature[0] == 'L')
		name = value_string_repaired(arena, signature + 1, strlen(signature) - 2);
	vm_free(signature);
	return name.type == VALUE_STRING ? name.text : NULL;
}

const char *classes_java_name(struct arena *arena, const char *name)
{
	char *dotted = arena_copy(arena, name, strlen(name));

	if (!dotted)
		return "";
	/* A hidden class's suffix follows a dot here, or a slash before JDK 15, and a slash in Java. */
	for (char *at = dotted; *at; at++)
		if (*at == '.' || (*at == '/' && (at[1] < '0' || at[1] > '9')))
			*at = *at == '.' ? '/' : '.';
	return dotted;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct class_entry *)a)->name, ((const struct class_entry *)b)->name);
}

jvmtiError classes_read(struct class_index *index)
{
	jclass *classes = NULL;
	jint count = 0;

	if (index->items)
		return JVMTI_ERROR_NONE;
	jvmtiError error = (*vm.jvmti)->GetLoadedClasses(vm.jvmti, &count, &classes);

	if (error)
		return error;
	index->items = arena_array(index->arena, (size_t)count, sizeof(struct class_entry));
	for (jint i = 0; index->items && i < count; i++) {
		const char *name = classes_name(index->arena, classes[i]);

		if (name)
			index->items[index->count++] = (struct class_entry){name, classes[i]};
	}
	vm_free(classes);
	if (!index->items)
		return JVMTI_ERROR_OUT_OF_MEMORY;
	qsort(index->items, index->count, sizeof(struct class_entry), compare_names);
	return JVMTI_ERROR_NONE;
}

size_t classes_first(const struct class_index *index, const char *name)
{
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(index->items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct token classes_token(const struct class_index *index, jclass class, const char *name)
{
	struct token token = token_of_name(index->arena, KIND_CLASS, index->jvm, name);
	size_t second = classes_first(index, name) + 1;
	int64_t loader = second < index->count && strcmp(index->items[second].name, name) == 0
	                         ? classes_loader_number(index->jni, class)
	                         : -1;

	token.has_loader = loader >= 0;
	token.number = token.has_loader ? (uint64_t)loader : 0;
	return token;
}

/* The number is the loader's JVMTI tag, which does not keep it alive. */
int64_t classes_loader_number(JNIEnv *jni, jclass class)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static jlong last_tag;
	jobject loader = NULL;
	jlong tag = 0;
	jvmtiError error = (*vm.jvmti)->GetClassLoader(vm.jvmti, class, &loader);

	if (error || !loader)
		return error ? -1 : 0;
	pthread_mutex_lock(&lock);
	error = (*vm.jvmti)->GetTag(vm.jvmti, loader, &tag);
	if (!error && !tag)
		error = (*vm.jvmti)->SetTag(vm.jvmti, loader, tag = ++last_tag);
	pthread_mutex_unlock(&lock);
	(*jni)->DeleteLocalRef(jni, loader);
	return error ? -1 : tag;
}
