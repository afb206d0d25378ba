/* The files that services have written on this node. file_get gives these, and no others. */
#ifndef NLM_SERVICES_FILES_H
#define NLM_SERVICES_FILES_H

#include "nlm/nlm.h"

/* Takes up those of earlier runs. False if memory is out. */
bool files_open(struct nlm *nlm);
void files_close(struct nlm *nlm);

/* The path is untrusted: only a file that the owner owns and can read is taken. It may be in the owner's own root. */
void files_add(struct nlm *nlm, const struct process *owner, bool in_own_root, const char *path, enum role role);
/* One that the NLM has written itself, for the modify role. */
void files_add_own(struct nlm *nlm, const char *path);

#endif
