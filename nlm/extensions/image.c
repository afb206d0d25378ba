#include "nlm/extensions/image.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/file.h"
#include "protocol/limits.h"

#define NO_LIBRARY "it is no whole shared library; build it for this machine"

/* Its code runs as the NLM and in every JVM, so whoever can change the file could do all that. */
static bool check_owner(const struct stat *info, struct problem *problem)
{
	if (!S_ISREG(info->st_mode))
		return problem_set(problem, "it is no file; name a shared library");
	if ((info->st_uid && info->st_uid != geteuid()) || (info->st_mode & S_IWOTH) ||
	    ((info->st_mode & S_IWGRP) && info->st_gid != getegid()))
		return problem_set(problem, "another user can change it; give it to root, with mode 644");
	return true;
}

/*
 * The loader would die on a segment that is cut short. For an executable stack it would change the protection of every
 * thread's, which takes away the guard pages by which a JVM survives an overflow.
 */
static bool check_segments(const struct buffer *bytes, struct problem *problem)
{
	bool has_plain_stack = false;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (bytes->length < sizeof(header))
		return problem_set(problem, NO_LIBRARY);
	memcpy(&header, bytes->data, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_phoff > bytes->length || header.e_phnum > (bytes->length - header.e_phoff) / sizeof(segment))
		return problem_set(problem, NO_LIBRARY);
	for (size_t i = 0; i < header.e_phnum; i++) {
		memcpy(&segment, bytes->data + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_offset > bytes->length || segment.p_filesz > bytes->length - segment.p_offset)
			return problem_set(problem, NO_LIBRARY);
		has_plain_stack |= segment.p_type == PT_GNU_STACK && !(segment.p_flags & PF_X);
	}
	return has_plain_stack ||
	       problem_set(problem,
	                   "it asks for an executable stack; use no nested function, and link with -z noexecstack");
}

bool image_read(const char *path, struct buffer *bytes, struct problem *problem)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	if (fd < 0)
		return problem_set(problem, "%s; check the path", strerror(errno));
	bool ok = fstat(fd, &info) == 0 ? check_owner(&info, problem) : problem_set(problem, "%s", strerror(errno));

	if (ok && !file_read_fd(fd, bytes, LIMIT_EXTENSION_BYTES))
		ok = problem_set(problem, "%s; it may have %zu MiB at most", strerror(errno),
		                 LIMIT_EXTENSION_BYTES / MIB);
	close(fd);
	return ok && check_segments(bytes, problem);
}

/* The descriptor stays open, since the loader knows a library by its path. */
void *image_load(const struct buffer *bytes, struct problem *problem)
{
	int fd = memfd_create("extension", MFD_CLOEXEC);
	void *handle = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (fd < 0 || !file_write_fd(fd, bytes->data, bytes->length))
		problem_write(problem, "%s; check the NLM's limits", strerror(errno));
	else if (!(handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
		problem_write(problem, "%s; build it for this machine", dlerror());
	if (!handle && fd >= 0)
		close(fd);
	return handle;
}
