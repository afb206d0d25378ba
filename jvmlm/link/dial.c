#include "jvmlm/link/dial.h"

#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/containers.h"
#include "protocol/base/file.h"
#include "protocol/hotspot/door.h"
#include "protocol/net/address.h"

/* Whoever answers will steer this JVM, so it must be root or the JVM's own user. */
static int dial_trusted(const char *path)
{
	int fd = address_connect_unix(path);
	struct ucred peer;

	if (fd < 0 || (address_peer(fd, &peer) && address_peer_is_trusted(&peer)))
		return fd;
	close(fd);
	return -1;
}

/* Anyone can write where doors are, and could leave a link to some other service of root's. */
static bool is_own_socket(const char *path)
{
	struct stat info;

	return lstat(path, &info) == 0 && S_ISSOCK(info.st_mode) && info.st_uid == geteuid();
}

int dial_nlm(const char *socket)
{
	static const char *const places[] = DOOR_PLACES;
	struct door_name name = door_name_of("/proc/self", getpid(), socket);
	char path[PATH_MAX];
	int fd = -1;

	for (size_t i = 0; i < COUNT_OF(places) && fd < 0; i++)
		if (file_join(path, places[i], name.text) && is_own_socket(path))
			fd = dial_trusted(path);
	return fd >= 0 ? fd : dial_trusted(socket);
}
