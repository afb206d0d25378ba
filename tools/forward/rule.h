/* Follows a standing rule's files. Its rows wait there while the outbox is full, or the NDU is away. */
#ifndef TOOLS_FORWARD_RULE_H
#define TOOLS_FORWARD_RULE_H

#include "tools/cli/cli.h"
#include "tools/forward/outbox.h"

/* Exits unless the rule can be read. With --explain it prints the requests. */
void rule_check(struct cli *cli);
/* Until Ctrl-C, --for or --count. `begin` is called once no later event can be missed. */
void rule_follow(struct cli *cli, struct outbox *outbox, void (*begin)(struct cli *cli, void *data), void *data);

#endif
