/* The processes of jvm_create, until their agents are welcomed. */
#ifndef NLM_SERVICES_CREATE_H
#define NLM_SERVICES_CREATE_H

#include "nlm/nlm.h"

bool creations_include(const struct nlm *nlm, pid_t pid);
/* Answers the call that made this JVM, if one did. */
void creations_welcome(struct jvm *jvm);
/* The processes run on. */
void creations_close(struct nlm *nlm);

#endif
