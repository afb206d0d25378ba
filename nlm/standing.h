/* The traps of standing rules, which stay while the NDU is away, and what they have caught meanwhile. */
#ifndef NLM_STANDING_H
#define NLM_STANDING_H

#include "nlm/nlm.h"

/* From the NDU. False if the message is about something else. */
bool standings_take(struct nlm *nlm, const Wire__Message *message);
/* False if no rule is waiting for the NDU to have these. */
bool standings_keep_tallies(struct nlm *nlm, Wire__Tallies *tallies);
void standings_lose_ndu(struct nlm *nlm);
/* The NDU has the inventory, and so is about to name those that it still wants. */
void standings_await_claims(struct nlm *nlm);
/* Each is set anew when the NDU next sends it. */
void standings_outdate(struct nlm *nlm);
/* Ends them all, with what they have kept. */
void standings_end(struct nlm *nlm);

#endif
