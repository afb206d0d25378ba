#include "jvmlm/vm/native_id.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int64_t os_thread_offset = -1; /* within a JavaThread */
static int64_t id_offset = -1;        /* within an OSThread */

static void read_entries(void *library)
{
	const char *const *table = dlsym(library, "gHotSpotVMStructs");
	const uint64_t *stride = dlsym(library, "gHotSpotVMStructEntryArrayStride");
	const uint64_t *type_at = dlsym(library, "gHotSpotVMStructEntryTypeNameOffset");
	const uint64_t *field_at = dlsym(library, "gHotSpotVMStructEntryFieldNameOffset");
	const uint64_t *offset_at = dlsym(library, "gHotSpotVMStructEntryOffsetOffset");

	if (!table || !*table || !stride || !type_at || !field_at || !offset_at)
		return;
	for (const char *entry = *table;; entry += *stride) {
		const char *type;
		const char *field;

		memcpy(&type, entry + *type_at, sizeof(type));
		memcpy(&field, entry + *field_at, sizeof(field));
		if (!type || !field)
			return;
		if (strcmp(field, "_osthread") == 0 && (strcmp(type, "JavaThread") == 0 || strcmp(type, "Thread") == 0))
			memcpy(&os_thread_offset, entry + *offset_at, sizeof(os_thread_offset));
		else if (strcmp(field, "_thread_id") == 0 && strcmp(type, "OSThread") == 0)
			memcpy(&id_offset, entry + *offset_at, sizeof(id_offset));
	}
}

static void find_offsets(void)
{
	void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);

	if (!library)
		return;
	read_entries(library);
	dlclose(library);
}

int native_id_open(void)
{
	pthread_once(&once, find_offsets);
	return vm.native_thread && os_thread_offset >= 0 && id_offset >= 0
	               ? open("/proc/self/mem", O_RDONLY | O_CLOEXEC)
	               : -1;
}

int64_t native_id_read(JNIEnv *jni, int memory, jthread thread)
{
	jlong java_thread = memory < 0 ? 0 : (*jni)->GetLongField(jni, thread, vm.native_thread);
	uintptr_t os_thread;
	pid_t id;

	if (!java_thread ||
	    pread(memory, &os_thread, sizeof(os_thread), java_thread + os_thread_offset) != sizeof(os_thread) ||
	    pread(memory, &id, sizeof(id), (off_t)(os_thread + (uint64_t)id_offset)) != sizeof(id))
		return -1;
	/* The field is cleared before the structures are freed. */
	return (*jni)->GetLongField(jni, thread, vm.native_thread) == java_thread ? id : -1;
}
