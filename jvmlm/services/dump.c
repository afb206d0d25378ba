/* Heap dumps. The JVM writes into a directory of its own, so that nothing of a failed dump stays. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jvmlm/java/jcmd.h"
#include "jvmlm/link/connection.h"
#include "jvmlm/link/outbox.h"
#include "jvmlm/vm/disk.h"
#include "jvmlm/vm/heap.h"
#include "jvmlm/work/handlers.h"
#include "jvmlm/work/ticker.h"
#include "protocol/base/text.h"
#include "protocol/wire/frame.h"

#define SEGMENTED_FORMAT "JAVA PROFILE 1.0.2"

enum {
	END_TAG = 0x2C,
	END_BYTES = 9, /* the tag, a time, and a length of 0 */
};

/* A file in tmpfs counts against the JVM's memory limit, so that takes the user's word. */
static const char *choose_directory(struct invocation *invocation)
{
	struct value given = call_argument(invocation->call, 1);

	return given.type == VALUE_STRING ? given.text : disk_directory();
}

/* Adds up the files, of which a parallel dump has several. With `remove`, they go. */
static uint64_t visit_files(const char *directory, bool remove)
{
	DIR *files = opendir(directory);
	uint64_t bytes = 0;
	struct stat info;

	for (const struct dirent *entry; files && (entry = readdir(files));) {
		if (fstatat(dirfd(files), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode))
			continue;
		bytes += (uint64_t)info.st_size;
		if (remove)
			unlinkat(dirfd(files), entry->d_name, 0);
	}
	if (files)
		closedir(files);
	return bytes;
}

static uint64_t measure(const char *directory)
{
	return visit_files(directory, false);
}

/* -1 unless the file is whole. */
static int64_t whole_size(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	char format[sizeof(SEGMENTED_FORMAT)];
	unsigned char end[END_BYTES];
	bool whole = size > END_BYTES && pread(fd, format, sizeof(format), 0) == sizeof(format) &&
	             pread(fd, end, END_BYTES, size - END_BYTES) == END_BYTES &&
	             (memcmp(format, SEGMENTED_FORMAT, sizeof(format)) != 0 ||
	              (end[0] == END_TAG && memcmp(end + 5, "\0\0\0", 4) == 0));

	if (fd >= 0)
		close(fd);
	return whole ? size : -1;
}

static enum status write_dump(struct invocation *invocation, const char *workshop, const char *path, int64_t expected)
{
	/* Nothing stops the JVM once it has begun, so the wait cannot be cancelled. */
	struct jcmd jcmd = {invocation->jni, NULL, &invocation->problem};
	const char *draft = arena_printf(&invocation->arena, "%s/draft.hprof", workshop);
	struct ticker *ticker = ticker_start(invocation, measure, workshop, (uint64_t)expected);
	enum status status = jcmd_dump_heap(&jcmd, draft);
	const char *said = buffer_string(&jcmd.output);
	int64_t size = whole_size(draft);

	ticker_stop(ticker);
	if (status == STATUS_OK && (size < 0 || (*said && !strstr(said, "created")))) {
		said = text_starts_with(said, "Dumping") ? said + strcspn(said, "\n") + (strchr(said, '\n') != NULL)
		                                         : said;
		status = invocation_fail(invocation, STATUS_FAILED, "%.*s", (int)strcspn(said, "\n"),
		                         strstr(said, "created") ? "the file is cut short" : said);
	}
	buffer_free(&jcmd.output);
	if (status == STATUS_FAILED)
		return invocation_fail(
			invocation, status,
			"the dump failed, and its file was removed: %s; make room, or name another directory",
			invocation->problem.text);
	if (status == STATUS_OK && (*invocation->cancelled || rename(draft, path) != 0))
		return invocation_fail(invocation, STATUS_FAILED, "cannot name the dump %s: %m", path);
	answer_number(invocation->answer, "size", size);
	return status;
}

enum status jvm_dump_heap(struct invocation *invocation, const struct subject *jvm)
{
	const char *chosen = choose_directory(invocation);
	int64_t used = heap_read(invocation->jni).used;
	/* References take twice the room that they do in a compressed heap. */
	int64_t needed = used + used / 2 + (int64_t)(8 * MIB);
	Wire__Produced produced = WIRE__PRODUCED__INIT;
	char directory[PATH_MAX];

	(void)jvm;
	if (!chosen)
		return invocation_fail(
			invocation, STATUS_FAILED,
			"the JVM's /tmp is in memory, where a dump could get it killed; name a directory");
	if (!disk_check(chosen, needed, directory, &invocation->problem))
		return STATUS_FAILED;
	char *workshop = (char *)arena_printf(&invocation->arena, "%s/omis-heap-%d-XXXXXX", directory, getpid());

	if (!*workshop || !mkdtemp(workshop))
		return invocation_fail(invocation, STATUS_FAILED,
		                       "the JVM cannot write in %.300s: %m; name another directory", directory);
	produced.path = (char *)arena_printf(&invocation->arena, "%s.hprof", workshop);
	produced.role = invocation->call->service->role;
	enum status status = write_dump(invocation, workshop, produced.path, used);

	visit_files(workshop, true);
	rmdir(workshop);
	if (status == STATUS_OK)
		outbox_post(FRAME(PRODUCED, produced, &produced));
	answer_text(invocation->answer, "file", produced.path);
	answer_token(invocation->answer, "node", token_of_node(connection_node()));
	return status;
}
