#include "trace/window.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SECOND = 1000000000
};

/* Moves past any ".DIGITS", and returns it in nanoseconds. */
static int64_t take_fraction(const char **at)
{
    int64_t fraction = 0;

    if (**at != '.')
        return 0;
    ++*at;
    for (int64_t weight = SECOND / 10; weight && isdigit((unsigned char)**at); weight /= 10)
        fraction += weight * (*(*at)++ - '0');
    return fraction;
}

/* A time beyond what 64 bits hold is before or after every event, so the nearest one serves. */
static int64_t clamp(__int128 time)
{
    return time > INT64_MAX ? INT64_MAX : time < INT64_MIN ? INT64_MIN : (int64_t)time;
}

static bool parse_seconds(const char *text, int64_t first, int64_t *time)
{
    const char *at = text + strspn(text, "0123456789");
    __int128 seconds = strtoull(text, NULL, 10);

    *time = clamp(first + seconds * SECOND + take_fraction(&at));
    return !*at && strpbrk(text, "0123456789");
}

/* Returns what follows the date and the time, or NULL. */
static const char *parse_calendar(const char *text, const struct tm *first_day, struct tm *out)
{
    static const char *const formats[] = {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F", "%T", "%R"};

    for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
        *out = (struct tm){.tm_year = first_day->tm_year,
                           .tm_mon = first_day->tm_mon,
                           .tm_mday = first_day->tm_mday,
                           .tm_isdst = -1};

        const char *rest = strptime(text, formats[i], out);
        if (rest && (*rest != '.' || strstr(formats[i], "%T")))
            return rest;
    }
    return NULL;
}

static bool parse_date(const char *text, int64_t first, int64_t *time)
{
    time_t second = first / SECOND - (first % SECOND < 0);
    bool is_bracketed = *text == '[';
    bool is_utc = strchr(text, 'Z');
    struct tm first_day = {0};
    struct tm given;

    (is_utc ? gmtime_r : localtime_r)(&second, &first_day);

    const char *rest = parse_calendar(text + is_bracketed, &first_day, &given);
    if (!rest)
        return false;

    int64_t fraction = take_fraction(&rest);
    int day = given.tm_mday;
    *time = clamp((__int128)(is_utc ? timegm(&given) : mktime(&given)) * SECOND + fraction);
    return given.tm_mday == day && strcmp(rest + (*rest == 'Z'), is_bracketed ? "]" : "") == 0;
}

int window_parse_time(const char *text, int64_t first, int64_t *time, struct error *err)
{
    if (*text == '+' ? parse_seconds(text + 1, first, time) : parse_date(text, first, time))
        return 0;
    return error_set(err, -EINVAL,
                     "'%s' is not a time; write one as replay prints it, such as "
                     "'2026-03-01 12:00:05.25', or +SECONDS from the first event",
                     text);
}
