/* Finding the NLM, in its home or behind a door. */
#ifndef JVMLM_LINK_DIAL_H
#define JVMLM_LINK_DIAL_H

/* Never waits. -1 unless an NLM that may be obeyed is listening. */
int dial_nlm(const char *socket);

#endif
