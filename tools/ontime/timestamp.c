// SPDX-License-Identifier: MIT
/* Points in time: ISO 8601, or a count from the epoch. */
#include "ontime/timestamp.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/util.h"
#include "parse/duration.h"

#define DAY	  INT64_C(86400)
#define YEAR_1973 (100000000 * NS_PER_SEC)

static const char fault_form[] =
	"is neither ISO 8601, like 2026-03-01T09:30:00.25Z, nor an epoch time";
static const char fault_range[] = "is not between the years 1970 and 2261";

static bool accept(const char **text, char c)
{
	if (**text != c)
		return false;
	++*text;
	return true;
}

static bool scan_date(const char **text, struct tm *tm)
{
	char separator;

	if (!scan_digits(text, 4, &tm->tm_year))
		return false;
	separator = **text;
	if (is_digit(separator))
		return scan_digits(text, 2, &tm->tm_mon) && scan_digits(text, 2, &tm->tm_mday) &&
		       **text == 'T';
	return (accept(text, '-') || accept(text, '/')) && scan_digits(text, 2, &tm->tm_mon) &&
	       accept(text, separator) && scan_digits(text, 2, &tm->tm_mday);
}

static bool scan_time(const char **text, struct tm *tm, int64_t *fraction)
{
	struct number number;

	if (!scan_digits(text, 2, &tm->tm_hour) && !scan_digits(text, 1, &tm->tm_hour))
		return false;
	accept(text, ':');
	if (!scan_digits(text, 2, &tm->tm_min))
		return false;
	if (!accept(text, ':') && !is_digit(**text))
		return true;
	if (!scan_digits(text, 2, &tm->tm_sec))
		return false;
	if (**text != '.' && **text != ',')
		return true;
	return scan_number(text, &(struct number_style){ 0 }, &number) &&
	       number_times(number, NS_PER_SEC, fraction) && *fraction <= NS_PER_SEC;
}

/* Move past AM or PM, if that follows, and give @tm the hour of the day. */
static bool scan_half_day(const char **text, struct tm *tm)
{
	const char *at = skip_blanks(*text);
	bool pm = !strncasecmp(at, "PM", 2);

	if (!pm && strncasecmp(at, "AM", 2) != 0)
		return true;
	if (tm->tm_hour < 1 || tm->tm_hour > 12)
		return false;
	tm->tm_hour = tm->tm_hour % 12 + (pm ? 12 : 0);
	*text = at + 2;
	return true;
}

/* All of @text, as seconds east of UTC. */
static bool scan_zone(const char *text, int64_t *offset)
{
	int hours, minutes = 0, sign = *text == '-' ? -1 : 1;

	*offset = 0;
	if (!strncasecmp(text, "UTC", 3) || !strncasecmp(text, "GMT", 3))
		return !*skip_blanks(text + 3);
	if (accept(&text, 'Z') || accept(&text, 'z'))
		return !*skip_blanks(text);
	if (!(accept(&text, '+') || accept(&text, '-')) || !scan_digits(&text, 2, &hours))
		return false;
	if ((accept(&text, ':') || is_digit(*text)) && !scan_digits(&text, 2, &minutes))
		return false;
	*offset = (int64_t)sign * (hours * 60 + minutes) * 60;
	return hours < 24 && minutes < 60 && !*skip_blanks(text);
}

/* Seconds from the epoch if @tm, with its year and month as written, were in UTC. */
static bool civil_seconds(const struct tm *tm, int64_t *seconds)
{
	static const int before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
	int year = tm->tm_year, month = tm->tm_mon, past = year - 1;
	bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	int64_t days;

	/* A 60th second is a leap second. */
	if (month < 1 || month > 12 || tm->tm_mday < 1 ||
	    tm->tm_mday > before[month] - before[month - 1] + (leap && month == 2) ||
	    tm->tm_hour > 23 || tm->tm_min > 59 || tm->tm_sec > 60)
		return false;
	days = (year - INT64_C(1970)) * 365 + (past / 4 - past / 100 + past / 400) -
	       (1969 / 4 - 1969 / 100 + 1969 / 400);
	days += before[month - 1] + (leap && month > 2) + tm->tm_mday - 1;
	*seconds = days * DAY + (tm->tm_hour * INT64_C(60) + tm->tm_min) * 60 + tm->tm_sec;
	return true;
}

static int64_t offset_at(time_t time)
{
	struct tm tm;

	return localtime_r(&time, &tm) ? tm.tm_gmtoff : 0;
}

/* mktime() would silently pick a reading for an hour that the clocks repeat or skip. */
static const char *local_offset(struct timestamp_style *style, int64_t civil, int64_t *offset)
{
	int64_t minute = civil - civil % 60;

	if (!style->saw_local || minute != style->local_minute) {
		int64_t earlier = offset_at(minute - DAY), later = offset_at(minute + DAY);
		bool fits_earlier = earlier == later || offset_at(minute - earlier) == earlier;
		bool fits_later = earlier != later && offset_at(minute - later) == later;

		if (fits_earlier == fits_later)
			return "is repeated or skipped when the local clocks change; give an offset, or set TZ";
		style->local_minute = minute;
		style->local_offset = fits_earlier ? earlier : later;
		style->saw_local = true;
	}
	*offset = style->local_offset;
	return NULL;
}

/* @text is what follows the date in @tm. */
static const char *parse_iso(const char *text, struct tm *tm, struct timestamp_style *style,
			     int64_t *ns)
{
	int64_t seconds, offset = 0, fraction = 0;
	const char *fault = NULL;

	if (*skip_blanks(text)) {
		if (!accept(&text, 'T') && !accept(&text, 't') && skip_blanks(text) == text)
			return fault_form;
		text = skip_blanks(text);
		if (!scan_time(&text, tm, &fraction) || !scan_half_day(&text, tm))
			return fault_form;
	}
	if (!civil_seconds(tm, &seconds))
		return "is a date or time that does not exist";
	if (tm->tm_year < 1970 || tm->tm_year > 2261)
		return fault_range;

	text = skip_blanks(text);
	if (!*text && !style->utc)
		fault = local_offset(style, seconds, &offset);
	else if (!*text || scan_zone(text, &offset))
		style->saw_zoned = true;
	else
		fault = "has a zone that is not Z, UTC or an offset like +01:00";
	*ns = (seconds - offset) * NS_PER_SEC + fraction;
	return fault ?: *ns < 0 ? fault_range : NULL;
}

/* As 20240131, perhaps with an hour, a minute and a second. */
static bool is_packed_date(const char *text)
{
	size_t len = strspn(text, "0123456789");
	struct tm tm = { 0 };
	int *const fields[] = { &tm.tm_mon, &tm.tm_mday, &tm.tm_hour, &tm.tm_min, &tm.tm_sec };
	int64_t seconds;

	if (len < 8 || len > 14 || len % 2 || !scan_digits(&text, 4, &tm.tm_year))
		return false;
	for (size_t i = 0; i < (len - 4) / 2; i++)
		scan_digits(&text, 2, fields[i]);
	return tm.tm_year >= 1970 && tm.tm_year < 2100 && civil_seconds(&tm, &seconds);
}

/* As 1.70407E+12, which is how a spreadsheet saves a long number. Ten digits tell the second. */
static bool is_rounded(const char *text)
{
	size_t len = strspn(text, "0123456789.,");

	return len <= 10 && (text[len] == 'e' || text[len] == 'E');
}

/* In any unit, the times from 1973 to 2262 have sizes that no other unit's have. */
static const char *guess_unit(const char *text, struct timestamp_style *style,
			      struct number_style *numbers, int64_t *ns)
{
	if (is_packed_date(text))
		return "may be a date or an epoch time; write it like 2026-03-01T09:30, or give --unit";
	for (int64_t unit = NS_PER_SEC; unit; unit /= 1000) {
		if (parse_duration(text, unit, numbers, ns))
			continue;
		if (*ns < YEAR_1973)
			break;
		if (style->guessed_unit && style->guessed_unit != unit)
			return "seems to be in another unit than the rows before it";
		style->guessed_unit = unit;
		return NULL;
	}
	return fault_no_unit;
}

/* A number that has lost a digit is a tenth of the others. */
static const char *check_spread(struct timestamp_style *style, int64_t ns)
{
	style->lowest = style->saw_epoch ? min64(style->lowest, ns) : ns;
	style->highest = max64(style->highest, ns);
	style->saw_epoch = true;
	if (style->guessed_unit && style->lowest < style->highest / 5)
		return "is decades away from a row before it; if that is right, give --unit";
	return NULL;
}

static const char *parse_epoch(const char *text, struct timestamp_style *style,
			       struct number_style *numbers, int64_t *ns)
{
	const char *fault;

	if (text[strspn(text, "0123456789")] == ':')
		return "has no date; add one, or call the column delay to count from 0:00:00";
	if (strchr(text, ':') || strchr(text, '/'))
		return fault_form;
	style->saw_zoned = true;
	fault = parse_duration(text, style->unit, numbers, ns);
	if (fault == fault_no_unit)
		fault = guess_unit(text, style, numbers, ns);
	else if (fault && *text)
		fault = fault_form;
	if (!fault && *ns >= YEAR_1973 && is_rounded(text))
		return "has been rounded; save the column with all its digits";
	return fault ?: check_spread(style, *ns);
}

/* Is @text a date, or a number too large to be a delay in @unit, which may be 0? */
bool is_timestamp(const char *text, int64_t unit)
{
	const char *rest = skip_blanks(text);
	int64_t ns;

	if (scan_date(&rest, &(struct tm){ 0 }))
		return true;
	return !parse_timestamp(text, &(struct timestamp_style){ .unit = unit },
				&(struct number_style){ 0 }, &ns) &&
	       ns >= YEAR_1973;
}

/* Nanoseconds from the epoch. Returns as parse_duration(). A time with no zone is local. */
const char *parse_timestamp(const char *text, struct timestamp_style *style,
			    struct number_style *numbers, int64_t *ns)
{
	const char *rest = skip_blanks(text), *fault;
	struct tm tm = { 0 };

	if (scan_date(&rest, &tm))
		fault = parse_iso(rest, &tm, style, ns);
	else
		fault = parse_epoch(skip_blanks(text), style, numbers, ns);
	if (!fault && style->saw_local && style->saw_zoned)
		return "mixes times that have a zone with times that have none; give each a zone";
	return fault;
}
