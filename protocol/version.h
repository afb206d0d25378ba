#ifndef PROTOCOL_VERSION_H
#define PROTOCOL_VERSION_H

#define OMIS_RELEASE "0.1.0"

/* New fields and services leave this alone. It rises only when an old peer would misread a message. */
#define PROTOCOL_VERSION 1
/* The oldest peer that is served. An agent cannot be unloaded, so think hard before raising it. */
#define PROTOCOL_VERSION_OLDEST 1

#endif
