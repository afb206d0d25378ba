/* A daemon's config file. */
#ifndef PROTOCOL_DAEMON_CONFIG_H
#define PROTOCOL_DAEMON_CONFIG_H

#include "protocol/daemon/settings.h"

#define CONFIG_VERSION "1"

/* Fills empty settings from the flags and from their file, if they name one. A flag wins, unless it may repeat. */
bool config_read(const char *kind, const struct settings *flags, struct settings *settings, struct problem *problem);

#endif
