#include "session/libc_facts.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "builtins/dates.h"

enum {
    WEEK = 7 * 24 * 3600,
    YEARS_AHEAD = 20, /* a later time is given the zone of then, as an earlier is that of 1970 */
    MOST_RANGES = 512,
};

/* A function of a number, as the value that it has from each of some keys up to the next. */
struct ranges {
    size_t count;
    int64_t keys[MOST_RANGES];
    uint64_t values[MOST_RANGES];
    void (*print)(uint64_t value, struct text *out);
};

static void add_range(struct ranges *ranges, int64_t key, uint64_t value)
{
    ranges->keys[ranges->count] = key;
    ranges->values[ranges->count++] = value;
}

/* A binary search, so that it is neither deep nor slow. */
static void print_search(const struct ranges *ranges, size_t first, size_t end, struct text *out)
{
    size_t middle = (first + end) / 2;

    if (middle == first) {
        ranges->print(ranges->values[first], out);
        return;
    }
    text_printf(out, "(__key < %" PRId64 "L ? ", ranges->keys[middle]);
    print_search(ranges, first, middle, out);
    text_puts(out, " : ");
    print_search(ranges, middle, end, out);
    text_puts(out, ")");
}

static void print_error(uint64_t number, struct text *out)
{
    const char *message = strerrordesc_np((int)number);

    if (message)
        text_printf(out, "\"%s\"", message);
    else
        text_puts(out, "strjoin(\"Unknown error \", lltostr(__key))");
}

static void list_errors(struct ranges *ranges)
{
    ranges->print = print_error;
    for (int number = -1; number <= EHWPOISON + 1; number++)
        add_range(ranges, number, (uint64_t)number);
}

static uint64_t zone_at(time_t time)
{
    struct tm parts = {0};
    uint64_t name = 0;

    localtime_r(&time, &parts);
    for (size_t i = parts.tm_zone ? strnlen(parts.tm_zone, ZONE_LETTERS) : 0; i-- > 0;)
        name = name << LETTER_BITS | ((uint8_t)parts.tm_zone[i] & ((1U << LETTER_BITS) - 1));
    return name * ZONE_NAME_UNIT + (uint64_t)(ZONE_UTC + parts.tm_gmtoff);
}

static void print_zone(uint64_t zone, struct text *out)
{
    text_printf(out, "%" PRIu64 "UL", zone);
}

/* The first second after `before`, and no later than `after`, that is not in the zone. */
static time_t find_change(uint64_t zone, time_t before, time_t after)
{
    while (after - before > 1) {
        time_t middle = before + (after - before) / 2;

        *(zone_at(middle) == zone ? &before : &after) = middle;
    }
    return after;
}

static void list_zones(struct ranges *ranges)
{
    time_t end = time(NULL) + (time_t)YEARS_AHEAD * 53 * WEEK;

    tzset();
    ranges->print = print_zone;
    add_range(ranges, 0, zone_at(0));
    for (time_t time = 0; time < end && ranges->count < MOST_RANGES; time += WEEK) {
        uint64_t zone = ranges->values[ranges->count - 1];

        if (zone_at(time + WEEK) != zone) {
            time_t change = find_change(zone, time, time + WEEK);

            add_range(ranges, change * INT64_C(1000000000), zone_at(change));
        }
    }
}

void libc_define_fact(const char *name, struct text *out)
{
    struct ranges ranges = {0};

    if (strcmp(name, "__error_text") == 0)
        list_errors(&ranges);
    if (strcmp(name, "__time_zone") == 0)
        list_zones(&ranges);
    if (ranges.count > 0)
        print_search(&ranges, 0, ranges.count, out);
}
