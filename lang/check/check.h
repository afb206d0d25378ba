/* Finds what is wrong with a script before any of it runs, and settles where each action will run. */
#ifndef LANG_CHECK_CHECK_H
#define LANG_CHECK_CHECK_H

#include "lang/syntax/tree.h"

/* `bindings` is a record that lives as long as the script. */
bool check_script(struct script *script, const struct value *bindings, struct diagnostic *diagnostic);

#endif
