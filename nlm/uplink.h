/* The link to the NDU, dialled again and again with back-off. */
#ifndef NLM_UPLINK_H
#define NLM_UPLINK_H

#include "nlm/nlm.h"

bool uplink_open(struct nlm *nlm, struct problem *problem);
void uplink_close(struct nlm *nlm, const char *reason);

/* Each of these does nothing while the NDU is away, or it has been done already. */
void uplink_claim(struct nlm *nlm);
void uplink_join(struct nlm *nlm);
void uplink_report(struct nlm *nlm, uint64_t jvm, bool added);

/* After a reload. Ending the link ends all that tools hold, and the NDU then sets their conditional requests again. */
void uplink_review(struct nlm *nlm, enum role old_ceiling);
void uplink_pass_tallies(struct nlm *nlm, Wire__Tallies *tallies);
/* After an agent's rows: while the NDU is slow to take them, that agent waits. */
void uplink_throttle(struct nlm *nlm, struct link *agent);

#endif
