#include "tests/harness/container.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not in /tmp, which a container has its own of. */
static char stage[] = "/run/omis-test-XXXXXX";
static bool is_staged;

static const char enter[] =
	"stage=$0 root=$1 setup=$2; shift 2\n"
	"mount -t tmpfs -o mode=755 root \"$root\"; cd \"$root\"\n"
	"mkdir -p proc dev/shm tmp var/tmp old \".$stage/jdk\" \".$stage/classes\"\n"
	"for part in /usr /etc /bin /sbin /lib /lib64 \"$stage/jdk\" \"$stage/classes\"; do\n"
	"	if [ -L \"$part\" ]; then cp -P \"$part\" .\n"
	"	elif [ -d \"$part\" ]; then mkdir -p \".$part\"; mount -o bind,ro \"$part\" \".$part\"; fi\n"
	"done\n"
	"for part in null random urandom; do : >dev/$part; mount --bind /dev/$part dev/$part; done\n"
	"for part in tmp var/tmp dev/shm; do mount -t tmpfs scratch $part; done\n"
	"mount -t proc proc proc\n"
	"eval \"$setup\"\n"
	"pivot_root . old; cd /; umount -l old\n"
	"ulimit -c 0; exec \"$@\"";

const char *staged(const char *name)
{
	return format("%s/%s", stage, name);
}

static void show(const char *directory, const char *name)
{
	process_must(WORDS("mount", "--mkdir", "-o", "bind,ro", directory, staged(name)));
}

static const char *jdk_home(void)
{
	const char *java = process_must(WORDS("sh", "-c", "realpath \"$(command -v \"$0\")\"", jdk_tool("javac")));

	return format("%.*s", (int)(strlen(java) - strlen("/bin/javac\n")), java);
}

void stage_open(void)
{
	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 || !mkdtemp(stage))
		return;
	processes_open();
	REQUIRE(mount("stage", stage, "tmpfs", 0, "mode=755") == 0);
	show(jdk_home(), "jdk");
	show(built("tests/workloads"), "classes");
	show(built(""), "build");
	setenv("OMIS_TEST_JDK", staged("jdk"), 1);
	processes_close();
	is_staged = true;
}

void stage_close(void)
{
	if (is_staged && umount2(stage, MNT_DETACH) == 0)
		rmdir(stage);
}

void stage_need(void)
{
	if (!is_staged && getenv("CI"))
		FAIL("CI must be able to make mount namespaces");
	if (!is_staged) {
		print_message("skipped: this user may not make containers, or act as other users\n");
		skip();
	}
	REQUIRE(chmod(scratch(""), 0755) == 0);
}

const char *const *container(const char *setup)
{
	mkdir(scratch("root"), 0755);
	return join_words(WORDS("unshare", "--mount", "--pid", "--net", "--fork", "--kill-child", "sh", "-ec", enter,
	                        stage, scratch("root"), setup),
	                  NULL);
}

const char *const *as_user(uid_t uid, gid_t gid)
{
	return join_words(WORDS("setpriv", format("--reuid=%u", uid), format("--regid=%u", gid), "--clear-groups",
	                        "--pdeathsig=keep"),
	                  NULL);
}

static pid_t last_descendant(pid_t pid)
{
	const char *children = read_file(format("/proc/%d/task/%d/children", pid, pid));

	return *children ? last_descendant((pid_t)strtol(children, NULL, 10)) : pid;
}

struct puppet *guest_start(const char *const *prefix, const char *name, const char *const *options)
{
	struct puppet *guest = puppet_launch(
		prefix, "a", name, join_words(WORDS(format("-Djava.class.path=%s", staged("classes"))), options));

	assert_string_equal(puppet_await(guest), "ready");
	guest->pid = last_descendant(guest->pid);
	return guest;
}

const char *guest_path(const struct puppet *guest, const char *path)
{
	return format("/proc/%d/root%s", guest->pid, path);
}
