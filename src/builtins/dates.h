/*
 * dates.h - how format_time() is told of a time zone, in one word.
 *
 * The word is the zone's name times ZONE_NAME_UNIT, plus ZONE_UTC, plus its seconds east of UTC.
 * The name has LETTER_BITS for each character, the first lowest.
 */
#ifndef DOWSE_BUILTINS_DATES_H
#define DOWSE_BUILTINS_DATES_H

enum {
    LETTER_BITS = 7,
    ZONE_LETTERS = 6,
    ZONE_UTC = 1 << 17,
    ZONE_NAME_UNIT = 2 * ZONE_UTC,
};

#endif
