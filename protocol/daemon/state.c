#include "protocol/daemon/state.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/daemon/log.h"
#include "protocol/limits.h"
#include "protocol/wire/codec.h"

#define STATE_NAME "omis-state "
#define STATE_HEADER STATE_NAME "1\n"

enum {
	RESERVE_AHEAD = 100
};

bool state_load(const char *path, struct arena *arena, const ProtobufCMessageDescriptor *type, void **message,
                struct problem *problem)
{
	struct buffer file = {0};
	bool read = file_read(path, &file, LIMIT_STATE_BYTES);
	int error = errno;
	const char *body = text_after(buffer_string(&file), STATE_HEADER);

	*message = NULL;
	if (read && body)
		*message = codec_unpack_message(
			arena, type, (ProtobufCBinaryData){file.length - strlen(STATE_HEADER), (uint8_t *)body});
	if (!read)
		problem_write(problem, "cannot read %.500s: %s", path, strerror(error));
	else if (!body && text_starts_with(buffer_string(&file), STATE_NAME))
		problem_write(problem, "%.500s was written by a newer omis; run that release, or use another home",
		              path);
	else
		problem_write(problem,
		              "%.500s is damaged; restore it, or remove it and lose the tokens or the rule that it had",
		              path);
	buffer_free(&file);
	return *message || (!read && error == ENOENT);
}

bool state_save(const char *path, const ProtobufCMessage *message, bool durable)
{
	struct buffer file = {0};

	buffer_add_string(&file, STATE_HEADER);
	char *body = buffer_reserve(&file, protobuf_c_message_get_packed_size(message));

	if (body)
		file.length += protobuf_c_message_pack(message, (uint8_t *)body);
	bool saved = body && file_replace(path, file.data, file.length, durable);

	if (!saved)
		log_line("cannot write %s: %s", path, strerror(errno));
	buffer_free(&file);
	return saved;
}

uint64_t counter_take(struct counter *counter, uint64_t count, bool (*save)(void *data), void *data)
{
	uint64_t reserved = counter->reserved;

	if (counter->next + count > reserved) {
		counter->reserved = counter->next + count + RESERVE_AHEAD;
		if (!save(data)) {
			counter->reserved = reserved;
			return 0;
		}
	}
	counter->next += count;
	return counter->next - count;
}

uint64_t state_random_id(void)
{
	uint64_t id = 0;

	/* By its number, since the Java API's library must load on a glibc that lacks it. Such a kernel may too. */
	if (syscall(SYS_getrandom, &id, sizeof(id), 0) != sizeof(id) || !id)
		id = (uint64_t)clock_wall() ^ (uint64_t)getpid() << 40;
	return id;
}
