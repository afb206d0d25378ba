/* Tells systemd that the daemon listens, by the protocol of sd_notify(3), since a host may lack libsystemd. */
#ifndef PROTOCOL_DAEMON_READY_H
#define PROTOCOL_DAEMON_READY_H

/* It does nothing without NOTIFY_SOCKET, and unsets that, so that no child speaks for the daemon. */
void ready_tell(void);

#endif
