#include "tests/harness/network.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "protocol/base/file.h"

static bool isolated;

static bool set_proc(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && file_write_fd(fd, text, strlen(text));

	if (fd >= 0)
		close(fd);
	return written;
}

/* Without root, a user namespace gives the right to make networks. */
void network_isolate(void)
{
	char uid_map[32];
	char gid_map[32];

	snprintf(uid_map, sizeof(uid_map), "0 %u 1", geteuid());
	snprintf(gid_map, sizeof(gid_map), "0 %u 1", getegid());
	isolated = unshare(CLONE_NEWNET) == 0 ||
	           (unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && set_proc("/proc/self/setgroups", "deny") &&
	            set_proc("/proc/self/uid_map", uid_map) && set_proc("/proc/self/gid_map", gid_map));
}

void need_network(void)
{
	if (!isolated && getenv("CI"))
		FAIL("CI must be able to make network namespaces");
	if (!isolated) {
		print_message("skipped: this user may not make network namespaces\n");
		skip();
	}
	process_must(WORDS("ip", "link", "set", "lo", "up"));
}

const char *certify(const char *directory, const char *const *words)
{
	const char *path = process_must(
		join_words(WORDS(built("bin/omis"), "cert"), join_words(words, WORDS("--dir", scratch(directory)))));

	return format("%.*s", (int)strcspn(path, "\n"), path);
}

const char *tool_credentials(const char *directory, const char *role)
{
	return certify(directory, WORDS("tool", role, "--role", role));
}

const char *const *add_host(int number)
{
	struct process *holder = process_start(WORDS("unshare", "--net", "sh", "-c", "echo up && exec cat"));
	const char *pid = format("%d", holder->pid);
	const char *near = format("to-host%d", number);
	const char *const *inside = join_words(WORDS("nsenter", "--target", pid, "--net"), NULL);

	EVENTUALLY(*process_output(holder));
	process_must(WORDS("ip", "link", "add", near, "type", "veth", "peer", "name", "eth0", "netns", pid));
	process_must(WORDS("ip", "address", "add", format("192.0.2.%d/30", 4 * number + 1), "dev", near));
	process_must(WORDS("ip", "link", "set", near, "up"));
	process_must(join_words(inside,
	                        WORDS("ip", "address", "add", format("192.0.2.%d/30", 4 * number + 2), "dev", "eth0")));
	process_must(join_words(inside, WORDS("ip", "link", "set", "eth0", "up")));
	return inside;
}

void check_refused(const char *address, const char *credentials, const char *reason)
{
	struct omis *tool = tool_new();

	assert_int_equal(omis_set_credentials(tool, credentials), OMIS_OK);
	assert_int_equal(omis_connect(tool, address), OMIS_ERROR_CONNECTION);
	assert_contains(omis_error(tool), reason);
}
