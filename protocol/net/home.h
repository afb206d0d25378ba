/* Where daemons, tools and agents find each other when nothing says otherwise. */
#ifndef PROTOCOL_NET_HOME_H
#define PROTOCOL_NET_HOME_H

#include <limits.h>
#include <stdbool.h>

#define HOME_SYSTEM "/run/omis"
#define HOME_NDU_SOCKET "ndu.sock"
#define HOME_NLM_SOCKET "nlm.sock"

/* OMIS_HOME, or else the system's: the home of a daemon or an agent that was given none. */
const char *home_default(void);

/*
 * This user's directories: OMIS_HOME for both, or else "omis" under the XDG runtime and state
 * directories. False if the environment names none.
 */
bool home_of_user(char sockets[PATH_MAX], char state[PATH_MAX]);

#endif
