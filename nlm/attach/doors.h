/*
 * The NLM's side of doors (protocol/hotspot/door.h). One stands only while an agent is awaited, and admits only
 * that JVM's agent: root in a container must not become a tool.
 */
#ifndef NLM_ATTACH_DOORS_H
#define NLM_ATTACH_DOORS_H

#include "nlm/nlm.h"

/* False if memory is out. */
bool doors_open(struct nlm *nlm);
/* After the JVMs have been dropped. */
void doors_close(struct nlm *nlm);

/* Makes a door unless the JVM has one, or can reach the NLM's home. */
bool doors_offer(struct jvm *jvm, struct problem *problem);
/* The JVM has an agent that may be dialling: keeps a door for it for a while. */
void doors_await(struct jvm *jvm);
/* Offers or withdraws, by the state of the JVM's agent. */
void doors_review(struct jvm *jvm);
void doors_withdraw(struct jvm *jvm);

#endif
