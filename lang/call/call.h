/* One action with its arguments evaluated: what travels down the tiers, and what a handler is given. */
#ifndef LANG_CALL_CALL_H
#define LANG_CALL_CALL_H

#include "lang/call/target.h"
#include "protocol/wire/wire.pb-c.h"

/* Everything that it points to is in one arena. */
struct call {
	const struct service *service;
	uint32_t action;
	struct targets targets;
	struct value arguments; /* a list, with null in the place of the targets */
	uint64_t columns;       /* a bit for each chosen column */
	uint64_t tool;
	enum role role;
	int64_t timeout;
	uint64_t request; /* for an event service: the conditional request, and its packed Trap */
	ProtobufCBinaryData trap;
	bool is_patient;
	bool is_standing; /* a rule's */
	ProtobufCBinaryData standing;
};

/* Fills in the targets, arguments and columns of a call whose service is set. */
bool call_evaluate(struct call *call, const struct expr *arguments, const struct scope *scope, struct problem *problem);

/* Checks one argument's type and range. For a choice of columns, it also sets *columns. */
bool call_check_argument(const struct service *service, size_t index, const struct value *value, uint64_t *columns,
                         struct problem *problem);

/* Null if it was left out. */
struct value call_argument(const struct call *call, size_t index);
bool call_wants_group(const struct call *call, enum column_group group);

/* The message borrows from the call and the arena. The caller sets its id. */
bool call_pack(const struct call *call, struct arena *arena, Wire__Call *message);
/* The same for other targets, which replace the message's. */
bool call_pack_targets(const struct target *targets, size_t count, struct arena *arena, Wire__Call *message);
/* Copies into the arena, and checks the service, the role and the arguments again. */
enum status call_unpack(const Wire__Call *message, struct arena *arena, struct call *call, struct problem *problem);

#endif
