/* A daemon's command line. */
#ifndef PROTOCOL_DAEMON_FLAGS_H
#define PROTOCOL_DAEMON_FLAGS_H

#include "protocol/daemon/settings.h"

/* `kind` is "ndu" or "nlm". Exits for --help, --version and bad usage. Says whether --check was given. */
bool flags_parse(int argc, char **argv, const char *kind, const char *summary, struct settings *settings);

#endif
