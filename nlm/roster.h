/* The JVMs of this node: found, given a number, and in the end seen off. */
#ifndef NLM_ROSTER_H
#define NLM_ROSTER_H

#include "nlm/nlm.h"

/* Scans now, and from then on. */
bool roster_open(struct nlm *nlm);
void roster_close(struct nlm *nlm);

/* Scans now. False while some JVM waits for its number. */
bool roster_refresh(struct nlm *nlm);
/* Looks at one process now. NULL if it is no JVM, or --only hides it. */
struct jvm *roster_find_pid(struct nlm *nlm, pid_t pid);
struct jvm *roster_find_number(const struct nlm *nlm, uint64_t number);

/* Gives numbers to JVMs that wait, and asks for more if these do not suffice. */
void roster_grant(struct nlm *nlm, uint64_t first, size_t count);
/* The node has moved to another cluster, where its tokens mean nothing. */
void roster_forget_numbers(struct nlm *nlm);

/* Never reaches another process that has its pid by now. False with errno set. */
bool roster_signal(struct jvm *jvm, int number);
/* False if the JVM shares no perf counters. */
bool roster_read_perfdata(struct jvm *jvm, struct buffer *out);

/* `selectors` is a setting. */
bool roster_matches(const struct jvm *jvm, const struct value *selectors);
/* After a reload: attaches what the settings now name. */
void roster_apply_policy(struct nlm *nlm);

#endif
