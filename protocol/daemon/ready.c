#include "protocol/daemon/ready.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "protocol/daemon/log.h"

#define VARIABLE "NOTIFY_SOCKET"
#define MESSAGE "READY=1"

static bool send_to(const char *path)
{
	struct sockaddr_un place = {AF_UNIX};
	size_t length = strlen(path);

	errno = ENAMETOOLONG;
	if (length >= sizeof(place.sun_path))
		return false;
	/* "@" stands for the NUL of an abstract name. */
	memcpy(place.sun_path + (*path == '@'), path + (*path == '@'), length - (*path == '@'));
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;
	bool is_sent = sendto(fd, MESSAGE, strlen(MESSAGE), 0, (struct sockaddr *)&place,
	                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) >= 0;

	close(fd);
	return is_sent;
}

void ready_tell(void)
{
	const char *path = getenv(VARIABLE);

	if (path && *path && !send_to(path))
		log_warning("cannot tell systemd that the daemon is ready: %s; check " VARIABLE, strerror(errno));
	unsetenv(VARIABLE);
}
