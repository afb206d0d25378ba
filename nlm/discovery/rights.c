#include "nlm/discovery/rights.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <unistd.h>

static bool borrowed;
static gid_t own_groups[NGROUPS_MAX];
static int own_group_count;

static bool is_ourselves(const struct process *process)
{
	return process->uid == geteuid() && process->gid == getegid();
}

bool rights_borrow(const struct process *process)
{
	if (is_ourselves(process))
		return true;
	own_group_count = getgroups(NGROUPS_MAX, own_groups);
	borrowed = own_group_count >= 0 && setgroups(process->group_count, process->groups) == 0;
	if (borrowed) {
		setfsgid(process->gid);
		setfsuid(process->uid);
	}
	errno = EPERM;
	/* These two report no failure, only the id that was in force. */
	return borrowed && (gid_t)setfsgid(process->gid) == process->gid &&
	       (uid_t)setfsuid(process->uid) == process->uid;
}

void rights_return(void)
{
	int error = errno;

	if (borrowed) {
		setfsuid(geteuid());
		setfsgid(getegid());
		setgroups((size_t)own_group_count, own_groups);
	}
	borrowed = false;
	errno = error;
}

bool rights_assume(const struct process *process)
{
	return is_ourselves(process) || (setgroups(process->group_count, process->groups) == 0 &&
	                                 setgid(process->gid) == 0 && setuid(process->uid) == 0);
}
