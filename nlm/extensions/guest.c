#include "nlm/extensions/guest.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "lang/extension/cells.h"
#include "protocol/base/file.h"
#include "protocol/wire/codec.h"
#include "protocol/wire/frame.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the socket, since any thread may fire an event */
static int nlm;
static const struct service *service;

static bool send_message(const Wire__Message *message)
{
	struct buffer frame = {0};
	bool fits = frame_add(&frame, message);

	pthread_mutex_lock(&lock);
	file_write_fd(nlm, frame.data, frame.length);
	pthread_mutex_unlock(&lock);
	buffer_free(&frame);
	return fits;
}

static _Noreturn void end(const char *error)
{
	Wire__Bye bye = WIRE__BYE__INIT;

	bye.reason = (char *)(error ? error : "");
	send_message(FRAME(BYE, bye, &bye));
	_exit(EXIT_SUCCESS);
}

static void add(const struct omis_ext_call *call, const struct omis_ext_cell *cells)
{
	struct arena arena = ARENA(LIMIT_VALUE_BYTES);
	struct problem problem = {"a row is too large; ask for less at once"};
	Wire__Event event = WIRE__EVENT__INIT;
	struct value record;

	(void)call;
	event.has_fields = true;
	if (!cells_to_record(service, cells, &arena, &record, &problem) ||
	    !codec_pack(&arena, &record, 1, &event.fields) || !send_message(FRAME(EVENT, event, &event)))
		end(problem.text);
	arena_free(&arena);
}

static void watch(const struct omis_ext_service *handlers, const struct omis_ext_call *call)
{
	struct pollfd closed = {nlm, POLLIN};
	Wire__Rejected failure = WIRE__REJECTED__INIT;
	Wire__Done started = WIRE__DONE__INIT;
	const char *error = handlers->start ? handlers->start(call) : NULL;

	if (error)
		end(error);
	send_message(FRAME(DONE, done, &started));
	while (poll(&closed, 1, EXTENSION_RUN_INTERVAL / MILLISECOND) <= 0)
		if (handlers->run && (failure.text = (char *)handlers->run(call)))
			send_message(FRAME(REJECTED, rejected, &failure));
	if (handlers->stop)
		handlers->stop(call);
	end(NULL);
}

void guest_run(int socket, const struct omis_ext_service *handlers, const struct call *call)
{
	struct omis_ext_cell arguments[LIMIT_EXTENSION_FIELDS + 1];
	struct omis_ext_call theirs = {arguments, .add = add};

	nlm = socket;
	service = call->service;
	cells_of_arguments(call, arguments);
	if (service_is(service, SERVICE_EVENT))
		watch(handlers, &theirs);
	end(handlers->run(&theirs));
}
