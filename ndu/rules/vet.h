/* Whether a text may become a rule. */
#ifndef NDU_RULES_VET_H
#define NDU_RULES_VET_H

#include "lang/session/run.h"

struct verdict {
	enum role role; /* that it is to run with */
	size_t conditional_count;
};

/* For a call of rule_add. It also writes the audit line, which the rule's requests will not. */
enum status vet_rule(const struct root_call *root, struct verdict *verdict, struct problem *problem);

#endif
