/* Functions that glibc exports only since 2.33. These stay inside the agent, and the application never sees them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On these, glibc's struct stat is the kernel's. */
#if defined(__x86_64__) || defined(__aarch64__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int fstatat(int directory, const char *restrict path, struct stat *restrict info, int flags)
{
	return (int)syscall(SYS_newfstatat, directory, path, info, flags);
}

int stat(const char *restrict path, struct stat *restrict info)
{
	return fstatat(AT_FDCWD, path, info, 0);
}

int lstat(const char *restrict path, struct stat *restrict info)
{
	return fstatat(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW);
}

int fstat(int fd, struct stat *info)
{
	return fstatat(fd, "", info, AT_EMPTY_PATH);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
