/* Feeds that are one request, made again and again while any page shows it: KIND, KIND/JVM or KIND/JVM/PATTERN. */
#ifndef TOOLS_WEB_POLLS_H
#define TOOLS_WEB_POLLS_H

#include "tools/web/streams.h"

streams_greeter polls_greet;
/* After children_close. */
void polls_close(struct web *web);
void polls_explain(void);

#endif
