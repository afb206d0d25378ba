/* The link to an NLM: joining, listing JVMs, and leaving. */
#ifndef NDU_MEMBER_H
#define NDU_MEMBER_H

#include "ndu/ndu.h"

bool member_admit(struct ndu *ndu, struct link *link, const Wire__Hello *hello, struct problem *problem);
/* Closes every link, and frees every node. */
void members_dismiss(struct ndu *ndu, const char *reason);
/* After a reload: dismisses those whose certificates are revoked. */
void members_review(struct ndu *ndu);

#endif
