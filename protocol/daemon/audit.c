#include "protocol/daemon/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "protocol/base/clock.h"
#include "protocol/base/file.h"
#include "protocol/base/text.h"
#include "protocol/daemon/log.h"
#include "protocol/data/format.h"

/* So that a tool with a low role cannot fill the disk, and lock the others out. */
#define DENIAL_INTERVAL (100 * MILLISECOND)
#define DENIAL_BURST (100 * DENIAL_INTERVAL)

enum {
	BRIEF_BYTES = 1000 /* of a denied request, and of a bound value */
};

bool audit_open(struct audit *audit, const char *path, struct problem *problem)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600) : -1;

	if (path && fd < 0)
		return problem_set(problem, "cannot open the audit file %.500s: %s", path, strerror(errno));
	audit_close(audit);
	audit->fd = fd;
	return true;
}

void audit_close(struct audit *audit)
{
	if (audit->fd >= 0)
		close(audit->fd);
	audit->fd = -1;
}

static void add_text(struct buffer *line, const char *prefix, const char *name, const char *text, size_t length,
                     size_t most)
{
	buffer_printf(line, " %s", prefix);
	text_add_safe(line, name, strlen(name));
	buffer_add_char(line, '=');
	text_add_quoted(line, text, length < most ? length : most);
	if (length > most)
		buffer_printf(line, "...%zu", length - most);
}

static void add_binding(struct buffer *line, const char *name, const struct value *value)
{
	struct buffer text = {0};

	if (value->type == VALUE_BYTES)
		buffer_printf(&text, "%" PRIu32 " bytes, FNV-1a %016" PRIx64, value->length,
		              text_mix(TEXT_MIX_START, value->text, value->length));
	else
		format_value(&text, value);
	add_text(line, "bound.", name, buffer_string(&text), text.length, BRIEF_BYTES);
	buffer_free(&text);
}

static void describe(struct buffer *line, const struct audit_entry *entry, bool is_brief)
{
	struct link_peer peer;

	link_identify(entry->link, &peer);
	buffer_printf(line, "audit=%d", AUDIT_VERSION);
	add_text(line, "", "who", peer.name, strlen(peer.name), SIZE_MAX);
	if (peer.is_unix)
		buffer_printf(line, " pid=%d", peer.credentials.pid);
	else
		buffer_printf(line, " serial=%s", peer.certificate.serial);
	buffer_printf(line, " role=%s needs=%s verdict=%s", role_name(entry->role), role_name(entry->needs),
	              entry->role < entry->needs ? "denied" : "allowed");
	add_text(line, "", "request", entry->text.text, entry->text.length, is_brief ? BRIEF_BYTES : SIZE_MAX);
	for (size_t i = 0; !is_brief && i < value_item_count(&entry->bindings); i += 2)
		add_binding(line, entry->bindings.items[i].text, &entry->bindings.items[i + 1]);
}

bool audit_write(struct audit *audit, const struct audit_entry *entry, struct problem *problem)
{
	bool is_denied = entry->role < entry->needs;
	int64_t now = clock_steady();
	struct buffer line = {0};

	if (is_denied && audit->denials_paid_at - now >= DENIAL_BURST) {
		audit->denials_skipped++;
		return true;
	}
	if (is_denied)
		audit->denials_paid_at =
			(audit->denials_paid_at > now ? audit->denials_paid_at : now) + DENIAL_INTERVAL;
	if (audit->fd >= 0) {
		buffer_add_repeated(&line, '\n', audit->is_torn);
		format_time(&line, clock_wall(), 3);
		buffer_add_char(&line, ' ');
	}
	describe(&line, entry, is_denied);
	if (audit->denials_skipped)
		buffer_printf(&line, " denials_skipped=%u", audit->denials_skipped);
	audit->denials_skipped = 0;
	if (audit->fd < 0)
		log_always(&line);
	buffer_add_char(&line, '\n');
	audit->is_torn = audit->fd >= 0 && (line.failed || !file_write_fd(audit->fd, line.data, line.length));
	if (audit->is_torn) {
		problem_write(problem,
		              "the daemon cannot write its audit file (%s), so it runs only observe requests; make "
		              "room there",
		              strerror(errno));
		log_warning("%s", problem->text);
	}
	buffer_free(&line);
	return !audit->is_torn || is_denied;
}
