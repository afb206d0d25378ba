#include "nlm/discovery/crash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nlm/discovery/root.h"
#include "nlm/services/files.h"
#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/daemon/log.h"

#define COPIES "crashes"

enum {
	PLACES = 3
};

struct crash_places {
	int directories[PLACES];
};

/* Absolute, as the JVM sees it. HotSpot tries the places in this order. */
static const char *path_at(const struct jvm *jvm, size_t place, struct arena *arena)
{
	const char *patterns[PLACES] = {identity_last_option(&jvm->identity, "-XX:ErrorFile="), "hs_err_pid%p.log",
	                                "/tmp/hs_err_pid%p.log"};
	struct buffer path = {0};

	if (*patterns[place] != '/')
		buffer_printf(&path, "%s/", jvm->directory && jvm->directory[1] ? jvm->directory : "");
	for (const char *at = patterns[place]; *at; at++) {
		if (at[0] == '%' && at[1] == 'p')
			buffer_printf(&path, "%d", jvm->process.inner_pid);
		else
			buffer_add_char(&path, *at);
		at += at[0] == '%' && (at[1] == 'p' || at[1] == '%');
	}
	const char *text = arena_string(arena, buffer_string(&path));

	buffer_free(&path);
	return *text == '/' ? text : "/";
}

static void open_places(const struct jvm *jvm, int root, struct crash_places *places)
{
	struct arena arena = ARENA(LIMIT_PROC_FILE_BYTES);

	for (size_t i = 0; i < PLACES; i++)
		places->directories[i] = root_find_parent(&jvm->process, root, path_at(jvm, i, &arena));
	root_close(root);
	arena_free(&arena);
}

static void close_places(const struct crash_places *places)
{
	for (size_t i = 0; i < PLACES; i++)
		root_close(places->directories[i]);
}

void crash_prepare(struct jvm *jvm)
{
	if (root_is_foreign(jvm->process.pid) &&
	    (jvm->crash_places = arena_alloc(&jvm->arena, sizeof(*jvm->crash_places))))
		open_places(jvm, root_open(&jvm->process), jvm->crash_places);
}

void crash_release(struct jvm *jvm)
{
	if (jvm->crash_places)
		close_places(jvm->crash_places);
}

/* False once there is room for one more. */
static bool remove_oldest_copy(const char *directory)
{
	DIR *copies = opendir(directory);
	char oldest[NAME_MAX + 1];
	time_t oldest_time = 0;
	size_t count = 0;
	struct stat info;

	if (!copies)
		return false;
	for (const struct dirent *entry; (entry = readdir(copies));) {
		if (fstatat(dirfd(copies), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode))
			continue;
		if (!count++ || info.st_mtime < oldest_time) {
			oldest_time = info.st_mtime;
			memcpy(oldest, entry->d_name, strlen(entry->d_name) + 1);
		}
	}
	bool removed = count >= LIMIT_CRASH_COPIES && unlinkat(dirfd(copies), oldest, 0) == 0;

	closedir(copies);
	return removed;
}

/* A copy, since a descriptor would keep the container's volumes from being detached. A long file keeps its start. */
static const char *keep_copy(const struct jvm *jvm, int fd, struct arena *arena)
{
	const char *directory = arena_printf(arena, "%s/" COPIES, jvm->nlm->daemon.state_directory);
	const char *path = arena_printf(arena, "%s/hs_err_j_%" PRIu64 ".log", directory, jvm->child.token.jvm);
	struct buffer file = {0};

	while (remove_oldest_copy(directory))
		continue;
	bool kept =
		(file_read_fd(fd, &file, LIMIT_CRASH_BYTES) || errno == EFBIG) && file_make_directory(directory) &&
		file_replace(path, file.data, file.length < LIMIT_CRASH_BYTES ? file.length : LIMIT_CRASH_BYTES, false);

	if (kept)
		files_add_own(jvm->nlm, path);
	else
		log_warning("cannot keep the crash file of process %d in %s: %s", jvm->process.pid, directory,
		            strerror(errno));
	buffer_free(&file);
	return kept ? path : NULL;
}

/* -1 unless the JVM can have written it. */
static int open_written(const struct jvm *jvm, int directory, const char *name)
{
	int64_t began = (clock_wall() - process_age(&jvm->process)) / SECOND;
	int fd = root_open_file(&jvm->process, directory, name);
	struct stat info;

	if (fd < 0 || (fstat(fd, &info) == 0 && info.st_uid == jvm->process.uid && info.st_mtime >= began))
		return fd;
	close(fd);
	return -1;
}

/* It has the JVM's environment and some of its memory, hence the role. */
const char *crash_collect(const struct jvm *jvm, struct arena *arena)
{
	struct crash_places own;
	const struct crash_places *places = jvm->crash_places ? jvm->crash_places : &own;
	const char *path = NULL;
	int fd = -1;

	if (places == &own)
		open_places(jvm, root_open_own(), &own);
	for (size_t i = 0; i < PLACES && fd < 0; i++) {
		path = path_at(jvm, i, arena);
		fd = open_written(jvm, places->directories[i], strrchr(path, '/') + 1);
	}
	if (places == &own)
		close_places(&own);
	if (fd < 0)
		return NULL;
	if (places == &own)
		files_add(jvm->nlm, &jvm->process, false, path, ROLE_MODIFY);
	else
		path = keep_copy(jvm, fd, arena);
	close(fd);
	return path;
}
