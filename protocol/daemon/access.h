/* Who may do what, by a daemon's settings. */
#ifndef PROTOCOL_DAEMON_ACCESS_H
#define PROTOCOL_DAEMON_ACCESS_H

#include "protocol/daemon/link.h"
#include "protocol/daemon/settings.h"

/* For a peer of any kind. If so, the problem says it. */
bool access_revokes(const struct settings *settings, const struct link_peer *peer, struct problem *problem);
bool access_is_revoked(const struct settings *settings, const struct link *link, struct problem *problem);
/* What it may do as a tool. ROLE_NONE comes with a problem. */
enum role access_role(const struct settings *settings, const struct link *link, struct problem *problem);

#endif
