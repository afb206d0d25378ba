#include "nlm/discovery/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/hotspot/load.h"
#include "protocol/hotspot/perfdata.h"
#include "protocol/hotspot/task.h"
#include "protocol/limits.h"

struct proc_path {
	char text[320];
};

static struct proc_path path_of(pid_t pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	return path;
}

bool process_read_entry(pid_t pid, const char *name, struct buffer *out)
{
	struct proc_path path = path_of(pid, name);

	return file_read(path.text, out, LIMIT_PROC_FILE_BYTES);
}

/* Column `index` of a line of /proc/PID/status, or its last if there are fewer. */
static uint64_t status_number(const char *status, const char *key, int index, int base)
{
	const char *at = strstr(status, key);
	uint64_t number = 0;
	char *end;

	if (!at)
		return 0;
	for (at += strlen(key); index >= 0 && *at && *at != '\n'; index--, at = end)
		number = strtoull(at, &end, base);
	return number;
}

bool process_read(pid_t pid, struct process *process)
{
	struct proc_path path = path_of(pid, "stat");
	struct buffer file = {0};
	struct task_stat stat;
	bool alive = task_read_stat(path.text, &stat) && stat.state != 'Z' && stat.state != 'X' &&
	             process_read_entry(pid, "status", &file);
	const char *status = buffer_string(&file);

	if (alive) {
		*process = (struct process){
			.pid = pid,
			.start_ticks = stat.start_ticks,
			.state = stat.state,
			.cpu_time = task_ticks_to_time(stat.cpu_ticks),
			.rss = (int64_t)(status_number(status, "\nVmRSS:", 0, 10) * KIB),
			.inner_pid = (pid_t)status_number(status, "\nNSpid:", 32, 10),
			.uid = (uid_t)status_number(status, "\nUid:", 1, 10),
			.gid = (gid_t)status_number(status, "\nGid:", 1, 10),
			.catches_quit = status_number(status, "\nSigCgt:", 0, 16) >> (SIGQUIT - 1) & 1,
		};
		if (!process->inner_pid)
			process->inner_pid = pid;
	}
	buffer_free(&file);
	return alive;
}

bool process_refresh(struct process *process)
{
	struct process now;

	if (!process_read(process->pid, &now) || now.start_ticks != process->start_ticks)
		return false;
	*process = now;
	return true;
}

bool process_is_stopped(const struct process *process)
{
	return process->state == 'T' || process->state == 't';
}

int64_t process_age(const struct process *process)
{
	return clock_since_boot() - task_ticks_to_time(process->start_ticks);
}

static void note_mapping(const struct mapping *mapping, struct arena *arena, struct process_map *map)
{
	const char *deleted = strstr(mapping->path, " (deleted)");
	size_t length = deleted ? (size_t)(deleted - mapping->path) : strlen(mapping->path);
	const char *file = strrchr(mapping->path, '/') + 1;

	map->is_openj9 |= text_starts_with(file, "libj9vm");
	if (!map->jvm_library && text_starts_with(file, "libjvm.so"))
		map->jvm_library = arena_copy(arena, mapping->path, length);
	if (!map->agent_library && text_starts_with(file, LOAD_LIBRARY_NAME))
		map->agent_library = arena_copy(arena, mapping->path, length);
	if (!map->perf_file && perfdata_is_mapping(mapping)) {
		map->perf_file = arena_copy(arena, mapping->path, length);
		map->perf_inode = mapping->inode;
	}
}

bool process_read_map(pid_t pid, struct arena *arena, struct process_map *map)
{
	struct proc_path path = path_of(pid, "maps");
	FILE *file = fopen(path.text, "re");
	char line[PATH_MAX + 128];
	struct mapping mapping;

	*map = (struct process_map){0};
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		if (perfdata_parse_mapping(line, &mapping))
			note_mapping(&mapping, arena, map);
	fclose(file);
	return true;
}

bool process_has_thread(pid_t pid, const char *name)
{
	struct proc_path path = path_of(pid, "task");
	DIR *tasks = opendir(path.text);
	struct buffer comm = {0};
	bool found = false;

	for (const struct dirent *task; tasks && !found && (task = readdir(tasks));) {
		char entry[sizeof(task->d_name) + 16];

		snprintf(entry, sizeof(entry), "task/%s/comm", task->d_name);
		buffer_clear(&comm);
		found = process_read_entry(pid, entry, &comm) && text_starts_with(buffer_string(&comm), name);
	}
	buffer_free(&comm);
	if (tasks)
		closedir(tasks);
	return found;
}

int64_t process_count_descriptors(pid_t pid)
{
	struct proc_path path = path_of(pid, "fd");
	struct stat info;
	int64_t count = 0;

	/* Linux 6.2 and later give the count as the size. */
	if (stat(path.text, &info) == 0 && info.st_size > 0)
		return info.st_size;
	DIR *descriptors = opendir(path.text);

	if (!descriptors)
		return -1;
	for (const struct dirent *entry; (entry = readdir(descriptors));)
		count += entry->d_name[0] != '.';
	closedir(descriptors);
	return count;
}

static void act_as(uid_t uid, gid_t gid)
{
	setfsgid(gid);
	setfsuid(uid);
}

int process_open_as(const struct process *process, int directory, const char *path)
{
	struct stat info;
	int fd = -1;

	act_as(process->uid, process->gid);
	/* Looking first keeps a device from being opened at all. */
	if (fstatat(directory, path, &info, 0) == 0 && S_ISREG(info.st_mode))
		fd = openat(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	act_as(geteuid(), getegid());
	return fd;
}

bool process_unlink_as(const struct process *process, int directory, const char *path)
{
	act_as(process->uid, process->gid);
	bool done = unlinkat(directory, path, 0) == 0;

	act_as(geteuid(), getegid());
	return done;
}

int64_t process_descriptor_limit(pid_t pid)
{
	struct buffer file = {0};

	process_read_entry(pid, "limits", &file);
	int64_t limit = (int64_t)status_number(buffer_string(&file), "\nMax open files", 0, 10);

	buffer_free(&file);
	return limit ? limit : -1;
}

const char *process_directory(pid_t pid, struct arena *arena)
{
	struct proc_path path = path_of(pid, "cwd");
	char directory[PATH_MAX];
	ssize_t length = readlink(path.text, directory, sizeof(directory));

	return length > 0 ? arena_copy(arena, directory, (size_t)length) : NULL;
}

bool process_read_file(const struct process *process, const char *path, uint64_t inode, struct buffer *out)
{
	struct proc_path start = path_of(process->pid, path[0] == '/' ? "root" : "cwd");
	int directory = open(start.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat info;

	if (directory < 0)
		return false;
	int fd = process_open_as(process, directory, path + strspn(path, "/"));
	bool ok = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && (!inode || info.st_ino == inode) &&
	          file_read_fd(fd, out, LIMIT_PROC_FILE_BYTES);

	if (fd >= 0)
		close(fd);
	close(directory);
	return ok;
}
