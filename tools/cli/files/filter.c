#include "tools/cli/files/filter.h"

#include <string.h>
#include <time.h>

#include "protocol/base/clock.h"
#include "protocol/base/containers.h"
#include "protocol/base/text.h"
#include "protocol/data/token.h"
#include "protocol/data/unit.h"
#include "protocol/limits.h"

/* What follows the seconds: a fraction, and then Z or nothing. */
static bool finish_time(const char *rest, struct tm *fields, int64_t *time)
{
	int64_t fraction = 0;
	int64_t unit = SECOND;

	if (*rest == '.')
		for (rest++; *rest >= '0' && *rest <= '9'; rest++)
			fraction += (*rest - '0') * (unit /= 10);
	if (*rest && strcmp(rest, "Z") != 0)
		return false;
	time_t seconds = *rest ? timegm(fields) : mktime(fields);

	if (seconds < 0 || seconds >= INT64_MAX / SECOND)
		return false;
	*time = seconds * SECOND + fraction;
	return true;
}

/*
 * That time of day, so many days from the one that `near` is in; a local day need not have 24 hours. `summer` is as
 * tm_isdst, and it fails if the clock never shows that time so.
 */
static bool time_on_day(const char *text, int64_t near, int days, int summer, int64_t *time)
{
	time_t seconds = near / SECOND;
	struct tm fields;

	if (!(strchr(text, 'Z') ? gmtime_r : localtime_r)(&seconds, &fields))
		return false;
	fields.tm_mday += days;
	fields.tm_sec = 0;
	fields.tm_isdst = summer;
	const char *rest = strptime(text, "%H:%M", &fields);

	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", &fields);
	return rest && finish_time(rest, &fields, time) && (summer < 0 || fields.tm_isdst == summer);
}

/* The first such time from `start` on, or with no start the latest that has passed. One hour a year comes twice. */
static bool read_time_of_day(const char *text, int64_t start, int64_t *time)
{
	int direction = start != INT64_MIN ? 1 : -1;
	int64_t near = start != INT64_MIN ? start : clock_wall();
	int64_t nearest = INT64_MAX;

	for (int days = 0; days <= 1; days++) {
		for (int summer = -1; summer <= 1; summer++) {
			int64_t each;

			if (!time_on_day(text, near, days * direction, summer, &each))
				continue;
			int64_t distance = (each - near) * direction;

			if (distance >= 0 && distance < nearest) {
				nearest = distance;
				*time = each;
			}
		}
	}
	return nearest != INT64_MAX;
}

static int64_t read_time(const char *text, const char *flag, int64_t start)
{
	static const char *const forms[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M",
	                                    "%Y-%m-%d %H:%M", "%Y-%m-%d"};
	struct problem ignored;
	int64_t time;

	if (unit_parse_duration(text, &time, &ignored))
		return clock_wall() - time;
	if (read_time_of_day(text, start, &time))
		return time;
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		struct tm fields = {.tm_isdst = -1};
		const char *rest = strptime(text, forms[i], &fields);

		if (rest && finish_time(rest, &fields, &time))
			return time;
	}
	cli_exit(EXIT_USAGE,
	         "%s takes a time such as 2h (ago), 02:30, \"2026-03-01 02:30\" or 2026-03-01T02:30:00Z, not \"%s\"",
	         flag, text);
}

static uint64_t jvm_of(const char *text)
{
	struct token token;

	return text && token_parse(text, strlen(text), &token) ? token.jvm : 0;
}

struct filter filter_from_flags(const struct cli *cli)
{
	struct filter filter = {jvm_of(cli->flags[FLAG_JVM]), cli->flags[FLAG_EVENT], INT64_MIN, INT64_MAX};

	if (cli->flags[FLAG_SINCE])
		filter.since = read_time(cli->flags[FLAG_SINCE], "--since", INT64_MIN);
	if (cli->flags[FLAG_UNTIL])
		filter.until = read_time(cli->flags[FLAG_UNTIL], "--until", filter.since);
	if (cli->flags[FLAG_JVM] && !filter.jvm)
		cli_exit(EXIT_USAGE, "--jvm takes a token such as j_2, since a trace has no names; not \"%s\"",
		         cli->flags[FLAG_JVM]);
	return filter;
}

static bool is_chosen_event(const char *glob, const struct omis_row *row)
{
	return omis_row_request(row) &&
	       (text_matches(glob, omis_row_event(row)) || strcmp(glob, omis_row_request(row)) == 0);
}

bool filter_hides_gap(const struct filter *filter, const struct omis_reply *reply)
{
	const struct omis_row *row = omis_reply_row(reply, 0);

	return omis_reply_kind(reply) == OMIS_REPLY_NOTICE && row && omis_row_status(row) == OMIS_STATUS_DROPPED &&
	       omis_value_type(omis_row_get(row, "count")) == OMIS_NULL && !filter_takes(filter, reply);
}

bool filter_takes(const struct filter *filter, const struct omis_reply *reply)
{
	const struct omis_row *row;
	bool has_jvm = !filter->jvm;
	bool has_event = !filter->event;

	if (omis_reply_time(reply) < filter->since || omis_reply_time(reply) > filter->until)
		return false;
	for (size_t i = 0; (row = omis_reply_row(reply, i)); i++) {
		if (omis_reply_kind(reply) == OMIS_REPLY_NOTICE && omis_row_status(row) == OMIS_STATUS_DROPPED)
			return true;
		has_jvm = has_jvm || jvm_of(omis_row_object(row)) == filter->jvm;
		has_event = has_event || is_chosen_event(filter->event, row);
	}
	return has_jvm && has_event;
}
