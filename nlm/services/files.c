#include "nlm/services/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lang/call/answer.h"
#include "nlm/services/services.h"

/* It is not kept open, so that removing it by hand frees its space. */
struct known_file {
	struct known_file *prev, *next;
	struct process owner;
	enum role role;
	int root; /* AT_FDCWD for the NLM's own */
	dev_t device;
	ino_t inode;
	char path[];
};

static const char *path_in_root(const struct known_file *file)
{
	return file->root == AT_FDCWD ? file->path : file->path + strspn(file->path, "/");
}

static void forget(struct nlm *nlm, struct known_file *file)
{
	DL_DELETE(nlm->files, file);
	if (file->root >= 0)
		close(file->root);
	free(file);
}

static int open_root(pid_t pid)
{
	struct stat own;
	struct stat other;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", pid);
	if (stat("/proc/self/ns/mnt", &own) == 0 && stat(path, &other) == 0 && own.st_ino == other.st_ino)
		return AT_FDCWD;
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void files_add(struct nlm *nlm, const struct process *owner, bool in_own_root, const char *path, enum role role)
{
	struct known_file *file = *path == '/' ? malloc(sizeof(*file) + strlen(path) + 1) : NULL;
	struct stat info;
	int count;

	if (!file)
		return;
	*file = (struct known_file){.owner = *owner,
	                            .role = role ? role : ROLE_MODIFY,
	                            .root = in_own_root ? open_root(owner->pid) : AT_FDCWD};
	memcpy(file->path, path, strlen(path) + 1);
	DL_APPEND(nlm->files, file);
	int fd = process_open_as(owner, file->root, path_in_root(file));

	if (fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == owner->uid) {
		file->device = info.st_dev;
		file->inode = info.st_ino;
	} else {
		forget(nlm, file);
	}
	if (fd >= 0)
		close(fd);
	DL_COUNT(nlm->files, file, count);
	if (count > LIMIT_NODE_FILES)
		forget(nlm, nlm->files);
}

void files_close(struct nlm *nlm)
{
	while (nlm->files)
		forget(nlm, nlm->files);
}

/* -1 after a row that says why. */
static int open_named(const struct node_call *node, struct known_file **found, struct stat *info)
{
	const char *path = call_argument(node->call, 1).text;
	struct token self = token_of_node(node->nlm->router.node);
	struct known_file *file = NULL;

	for (struct known_file *each = node->nlm->files; each; each = each->next)
		file = strcmp(each->path, path) == 0 ? each : file;
	if (!file) {
		answer_fail(node->answer, self, STATUS_UNKNOWN_OBJECT,
		            "no service has written this file on node %s since its NLM started; give the path and node "
		            "that the service gave",
		            node->nlm->name);
		return -1;
	}
	if (node->call->role < file->role) {
		answer_fail(node->answer, self, STATUS_DENIED, "this file needs the %s role; ask someone who has it",
		            role_name(file->role));
		return -1;
	}
	int fd = process_open_as(&file->owner, file->root, path_in_root(file));

	*found = file;
	if (fd >= 0 && fstat(fd, info) == 0 && info->st_dev == file->device && info->st_ino == file->inode &&
	    info->st_uid == file->owner.uid)
		return fd;
	if (fd >= 0)
		close(fd);
	answer_fail(node->answer, self, STATUS_UNKNOWN_OBJECT,
	            "the file has been removed or replaced; have it written again");
	return -1;
}

/* There is a row even for no bytes, since it has the size. */
static void write_rows(const struct node_call *node, int fd, int64_t offset, int64_t end, int64_t size)
{
	struct token self = token_of_node(node->nlm->router.node);
	struct answer *answer = node->answer;

	do {
		size_t wanted = end - offset < (int64_t)FILE_ROW_BYTES ? (size_t)(end - offset) : FILE_ROW_BYTES;
		char *bytes = arena_take(&answer->arena, wanted + 1);
		ssize_t length = bytes ? pread(fd, bytes, wanted, offset) : -1;

		if (length < 0 || (wanted && !length)) {
			answer_fail(answer, self, STATUS_FAILED, "cannot read at %" PRId64 ": %s; try again", offset,
			            length ? strerror(errno) : "the file has shrunk");
			return;
		}
		bytes[length] = '\0';
		answer_number(answer, "offset", offset);
		answer_set(answer, "bytes", value_text(VALUE_BYTES, bytes, (size_t)length));
		answer_number(answer, "size", size);
		answer_row(answer, self);
		offset += length;
	} while (offset < end);
}

void file_get(const struct node_call *node)
{
	struct token self = token_of_node(node->nlm->router.node);
	struct value length = call_argument(node->call, 3);
	int64_t offset = call_argument(node->call, 2).number;
	struct known_file *file;
	struct stat info;

	if (length.type != VALUE_NULL &&
	    ((length.type != VALUE_INT && length.type != VALUE_SIZE) || length.number < 0)) {
		answer_fail(node->answer, self, STATUS_FAILED,
		            "the length is no count of bytes; give one such as 4MiB, or leave it out");
		return;
	}
	int fd = open_named(node, &file, &info);

	if (fd < 0)
		return;
	int64_t left = offset < info.st_size ? info.st_size - offset : 0;
	int64_t wanted = length.type != VALUE_NULL && length.number < left ? length.number : left;

	write_rows(node, fd, offset, offset + (wanted < (int64_t)LIMIT_FILE_READ ? wanted : (int64_t)LIMIT_FILE_READ),
	           info.st_size);
	if (wanted > (int64_t)LIMIT_FILE_READ)
		answer_fail(node->answer, self, STATUS_FAILED,
		            "one call gives %zu MiB at most; ask again from offset %" PRId64, LIMIT_FILE_READ / MIB,
		            offset + (int64_t)LIMIT_FILE_READ);
	close(fd);
}

void file_delete(const struct node_call *node)
{
	struct token self = token_of_node(node->nlm->router.node);
	struct known_file *file;
	struct stat info;
	int fd = open_named(node, &file, &info);

	if (fd < 0)
		return;
	if (process_unlink_as(&file->owner, file->root, path_in_root(file))) {
		forget(node->nlm, file);
		answer_row(node->answer, self);
	} else {
		answer_fail(node->answer, self, STATUS_FAILED, "cannot remove the file: %s; remove it by hand",
		            strerror(errno));
	}
	close(fd);
}
