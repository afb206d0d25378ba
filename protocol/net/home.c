#include "protocol/net/home.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/base/file.h"

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

const char *home_default(void)
{
	const char *home = setting("OMIS_HOME");

	return home ? home : HOME_SYSTEM;
}

static bool copy(char to[PATH_MAX], const char *from)
{
	return snprintf(to, PATH_MAX, "%s", from) < PATH_MAX;
}

bool home_of_user(char sockets[PATH_MAX], char state[PATH_MAX])
{
	const char *chosen = setting("OMIS_HOME");
	const char *runtime = setting("XDG_RUNTIME_DIR");
	const char *states = setting("XDG_STATE_HOME");
	const char *user = setting("HOME");

	if (chosen)
		return copy(sockets, chosen) && copy(state, chosen);
	if (!(states ? file_join(state, states, "omis") : user && file_join(state, user, ".local/state/omis")))
		return false;
	/* After su, the variable still names the other user's directory. */
	return runtime && access(runtime, W_OK) == 0 ? file_join(sockets, runtime, "omis") : copy(sockets, state);
}
