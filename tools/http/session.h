/* A libomis connection on a libevent loop. It dials in a thread, so that a silent daemon holds up nothing else. */
#ifndef TOOLS_HTTP_SESSION_H
#define TOOLS_HTTP_SESSION_H

#include <event2/event.h>

#include "tools/libomis/omis.h"

struct session;

/* The end of a session_dial. After a failure, session_error says why. */
typedef void session_callback(enum omis_code code, void *data);

/*
 * The handle, which may be connected, and the address are borrowed. From here on, use the handle only through the
 * session. A break ends every script, conditional or not.
 */
struct session *session_new(struct event_base *loop, struct omis *omis, const char *address,
                            session_callback *on_dialled, void *data);
/* Waits for a dial that is under way. */
void session_free(struct session *session);

bool session_is_connected(const struct session *session);
bool session_is_dialling(const struct session *session);
/* Does nothing while it is connected, or dials already. */
void session_dial(struct session *session);
/* As omis_send, while it is connected and the daemon has taken the earlier scripts. The callback may send too. */
enum omis_code session_send(struct session *session, const char *script, int64_t timeout, omis_callback *callback,
                            void *data, uint64_t *id);
void session_cancel(struct session *session, uint64_t id);
const char *session_error(const struct session *session);

#endif
