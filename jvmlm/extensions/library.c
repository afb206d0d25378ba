#include "jvmlm/extensions/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lang/catalogue/catalogue.h"
#include "lang/extension/cells.h"
#include "lang/extension/declaration.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"

/* The I/O thread fills one before it counts it, and then changes only `serves`. */
static struct library {
	const char *name;
	uint64_t digest;
	int fd; /* in memory, so that no file system of the JVM's is needed; kept, since the loader knows it by its path
	         */
	atomic_bool serves; /* of two builds of an extension, the one that was sent last does */
} libraries[LIMIT_AGENT_EXTENSIONS];

static atomic_size_t library_count;
static atomic_int last_error;

static int keep_bytes(const char *name, ProtobufCBinaryData bytes)
{
	int fd = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);

	if (fd >= 0 && file_write_fd(fd, bytes.data, bytes.len))
		return fd;
	last_error = errno;
	if (fd >= 0)
		close(fd);
	return -1;
}

static void keep(const char *name, ProtobufCBinaryData bytes)
{
	uint64_t digest = text_mix(TEXT_MIX_START, bytes.data, bytes.len);
	struct library *same = NULL;

	for (struct library *library = libraries; library < libraries + library_count; library++) {
		if (library->digest == digest)
			same = library;
		else if (strcmp(library->name, name) == 0)
			library->serves = false;
	}
	last_error = EMFILE;
	int fd = same || library_count == LIMIT_AGENT_EXTENSIONS ? -1 : keep_bytes(name, bytes);

	if (same) {
		same->serves = true;
	} else if (fd >= 0) {
		libraries[library_count] = (struct library){name, digest, fd, true};
		library_count++;
	}
}

void library_take(const Wire__Extension *message)
{
	const struct service *service = NULL;
	struct problem ignored;

	/* One that is left out is answered as any service that this agent lacks. */
	for (size_t i = 0; i < message->n_declarations; i++) {
		const struct service *taken = declaration_take(message->declarations[i], &ignored);

		if (taken && catalogue_add(taken))
			service = taken;
	}
	if (service)
		keep(service->extension, message->library);
}

const struct omis_ext_service *library_find(const struct service *service, struct problem *problem)
{
	const struct library *library = libraries;
	size_t count = library_count;
	char path[32];

	while (library < libraries + count && !(library->serves && strcmp(library->name, service->extension) == 0))
		library++;
	if (library == libraries + count) {
		problem_write(problem, "the JVM cannot keep the extension %s: %s; check its limits, or restart it",
		              service->extension, strerror(last_error));
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", library->fd);
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	const struct omis_extension *extension = handle ? dlsym(handle, "omis_extension") : NULL;

	if (!extension) {
		problem_write(problem, "the JVM cannot load the extension %s: %s; build it for the JVM's own libraries",
		              service->extension, dlerror());
		return NULL;
	}
	for (const struct omis_ext_service *each = extension->services; each->name; each++)
		if (strcmp(each->name, service->name) == 0)
			return each;
	problem_write(problem, "the extension %s no longer has %s; ask again", service->extension, service->name);
	return NULL;
}

struct serving {
	struct omis_ext_call call;
	struct invocation *invocation;
	bool has_failed;
};

static void add_row(const struct omis_ext_call *call, const struct omis_ext_cell *cells)
{
	struct serving *serving = (struct serving *)call;
	struct invocation *invocation = serving->invocation;
	struct value record;

	serving->has_failed =
		serving->has_failed || !cells_to_record(invocation->call->service, cells, &invocation->answer->arena,
	                                                &record, &invocation->problem);
	if (!serving->has_failed)
		answer_add(invocation->answer, token_of_jvm(invocation->jvm), STATUS_OK, NULL, record);
}

enum status library_run(struct invocation *invocation, const struct subject *jvm)
{
	const struct omis_ext_service *handlers = library_find(invocation->call->service, &invocation->problem);
	struct omis_ext_cell arguments[LIMIT_EXTENSION_FIELDS + 1];
	struct serving serving = {{arguments, vm.java, invocation->jni, add_row}, invocation};

	(void)jvm;
	if (!handlers || !handlers->run)
		return STATUS_UNSUPPORTED;
	cells_of_arguments(invocation->call, arguments);
	const char *error = handlers->run(&serving.call);

	vm_failed(invocation->jni);
	if (error)
		problem_write(&invocation->problem, "%s", error);
	return error || serving.has_failed ? STATUS_FAILED : STATUS_OK;
}
