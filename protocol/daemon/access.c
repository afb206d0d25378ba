#include "protocol/daemon/access.h"

#include <string.h>
#include <strings.h>

/* As `openssl x509 -serial` gives it, or with colons, or in lower case. */
static bool is_serial(const char *text, const char *serial)
{
	for (text += strncasecmp(text, SERIAL_PREFIX, strlen(SERIAL_PREFIX)) ? 0 : strlen(SERIAL_PREFIX); *text; text++)
		if (*text != ':' && (!*serial || (*text | ' ') != (*serial++ | ' ')))
			return false;
	return !*serial;
}

bool access_revokes(const struct settings *settings, const struct link_peer *peer, struct problem *problem)
{
	const struct value *revoked = &settings->values[SETTING_REVOKE];

	for (size_t i = 0; !peer->is_unix && *peer->name && i < revoked->length; i++) {
		bool by_name = strcasecmp(revoked->items[i].text, peer->name) == 0;

		if (by_name || is_serial(revoked->items[i].text, peer->certificate.serial))
			return !problem_set(problem, "the certificate of %s has been revoked; ask for a new one%s",
			                    peer->name, by_name ? " under another name" : "");
	}
	return false;
}

bool access_is_revoked(const struct settings *settings, const struct link *link, struct problem *problem)
{
	struct link_peer peer;

	link_identify(link, &peer);
	return access_revokes(settings, &peer, problem);
}

enum role access_role(const struct settings *settings, const struct link *link, struct problem *problem)
{
	struct link_peer peer;

	if (access_is_revoked(settings, link, problem))
		return ROLE_NONE;
	link_identify(link, &peer);
	for (const struct grant *grant = settings->grants;
	     peer.is_unix && grant && grant < settings->grants + settings->grant_count; grant++)
		if (grant->role > peer.role && link_peer_is_in(link, grant->group))
			peer.role = grant->role;
	if (peer.role == ROLE_NONE && peer.is_unix)
		problem_write(problem,
		              "%s may not use this daemon; run as root or as the daemon's user, or have a role granted "
		              "to one of your groups",
		              peer.name);
	else if (peer.role == ROLE_NONE)
		problem_write(problem, "the certificate of %s is not a tool's; make one with `omis cert tool`",
		              peer.name);
	return settings->ceiling && settings->ceiling < peer.role ? settings->ceiling : peer.role;
}
