#include "nlm/services/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lang/call/answer.h"
#include "nlm/discovery/root.h"
#include "nlm/services/file_list.h"
#include "nlm/services/services.h"
#include "protocol/daemon/timer.h"

/* One write serves all that a turn of the loop has brought, however much a JVM sends. */
static void save_soon(struct nlm *nlm)
{
	nlm->files_are_unsaved = true;
	timer_soon(nlm->files_timer);
}

static void save(void *data)
{
	struct nlm *nlm = data;

	if (nlm->files_are_unsaved)
		file_list_save(nlm);
	nlm->files_are_unsaved = false;
}

static void forget(struct nlm *nlm, struct known_file *file)
{
	DL_DELETE(nlm->files, file);
	free(file);
}

/* After its JVM's end, a file is found only if the NLM has that very file at the same path. */
static int open_root(const struct known_file *file)
{
	int root = file->in_own_root ? root_open(&file->owner) : -1;

	return root >= 0 ? root : root_open_own();
}

static int open_file(const struct known_file *file)
{
	int root = open_root(file);
	int fd = root_open_file(&file->owner, root, file->path);

	root_close(root);
	return fd;
}

void files_add(struct nlm *nlm, const struct process *owner, bool in_own_root, const char *path, enum role role)
{
	/* A JVM that names a file and ends at once must not get the NLM's file of that name. */
	int root = in_own_root ? root_open(owner) : root_open_own();
	int fd = *path == '/' ? root_open_file(owner, root, path) : -1;
	struct stat info;
	bool is_owners = fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == owner->uid;
	struct known_file *file = is_owners ? malloc(sizeof(*file) + strlen(path) + 1) : NULL;
	int count;

	root_close(fd);
	root_close(root);
	if (!file)
		return;
	*file = (struct known_file){.owner = *owner, role, in_own_root, info.st_dev, info.st_ino};
	memcpy(file->path, path, strlen(path) + 1);
	DL_APPEND(nlm->files, file);
	DL_COUNT(nlm->files, file, count);
	if (count > LIMIT_NODE_FILES)
		forget(nlm, nlm->files);
	save_soon(nlm);
}

void files_add_own(struct nlm *nlm, const char *path)
{
	files_add(nlm, &(struct process){.uid = geteuid(), .gid = getegid()}, false, path, ROLE_MODIFY);
}

bool files_open(struct nlm *nlm)
{
	file_list_load(nlm);
	nlm->files_timer = timer_new(nlm->daemon.loop, save, nlm);
	return nlm->files_timer != NULL;
}

void files_close(struct nlm *nlm)
{
	save(nlm);
	timer_free(nlm->files_timer);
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
		answer_fail(
			node->answer, self, STATUS_UNKNOWN_OBJECT,
			"no service has written this file on node %s, or it is not among the last %d that its NLM "
			"has heard of; give the path and node that the service gave, or handle the file by hand there",
			node->nlm->name, LIMIT_NODE_FILES);
		return -1;
	}
	if (node->call->role < file->role) {
		answer_fail(node->answer, self, STATUS_DENIED, "this file needs the %s role; ask someone who has it",
		            role_name(file->role));
		return -1;
	}
	int fd = open_file(file);

	*found = file;
	if (fd >= 0 && fstat(fd, info) == 0 && info->st_dev == file->device && info->st_ino == file->inode &&
	    info->st_uid == file->owner.uid)
		return fd;
	root_close(fd);
	answer_fail(node->answer, self, STATUS_UNKNOWN_OBJECT,
	            "the file has been removed or replaced, or has gone with its container; have it written again");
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
	int root = open_root(file);

	if (root_unlink(&file->owner, root, file->path)) {
		forget(node->nlm, file);
		save_soon(node->nlm);
		answer_row(node->answer, self);
	} else {
		answer_fail(node->answer, self, STATUS_FAILED, "cannot remove the file: %s; remove it by hand",
		            strerror(errno));
	}
	root_close(root);
	close(fd);
}
