/*
 * The built-in behind strftime(), with the C locale's names.
 *
 * BPF has no constant data and no signed division. So a short text is a word with 7 bits for each
 * character, and times count from a day in 1677, before any that 64 bits of nanoseconds can hold.
 */
#include "builtins/dates.h"

#include "builtins/call.h"

#define LETTER(text, at) ((uint64_t)(text "\0\0\0\0\0\0\0\0\0")[at] << LETTER_BITS * (at))
#define TEXT(text)                                                                             \
    (LETTER(text, 0) | LETTER(text, 1) | LETTER(text, 2) | LETTER(text, 3) | LETTER(text, 4) | \
     LETTER(text, 5) | LETTER(text, 6) | LETTER(text, 7) | LETTER(text, 8))
#define APART __attribute__((noinline)) /* so that the verifier checks it once */

#define BILLION UINT64_C(1000000000)
#define DAY UINT64_C(86400)
#define DAYS_TO_1970 UINT64_C(106752)

enum {
    LETTER_MASK = (1 << LETTER_BITS) - 1,
    SHORT_NAME_MASK = (1 << 3 * LETTER_BITS) - 1,
    DAYS_FROM_YEAR_0 = 719468 - 106752, /* from its first of March to our first day */
    FIRST_WEEKDAY = 2,
    DAYS_IN_400_YEARS = 146097,
};

static uint64_t leap_days(uint64_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/*
 * Gives the year for 'Y', the month for 'm', the day for 'd', and else the day of the year from 0.
 * It counts years from March, which puts the leap day last.
 */
APART static uint64_t date_part(uint64_t days, uint64_t part)
{
    uint64_t era = (days + DAYS_FROM_YEAR_0) / DAYS_IN_400_YEARS;
    uint64_t in_era = (days + DAYS_FROM_YEAR_0) % DAYS_IN_400_YEARS;
    uint64_t year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    uint64_t in_year = in_era - (365 * year + year / 4 - year / 100);
    uint64_t month = (5 * in_year + 2) / 153;
    bool is_next_year = month >= 10;

    if (part == 'Y')
        return era * 400 + year + is_next_year;
    if (part == 'm')
        return is_next_year ? month - 9 : month + 3;
    if (part == 'd')
        return in_year - (153 * month + 2) / 5 + 1;
    return is_next_year ? in_year - 306 : in_year + 59 + leap_days(year);
}

static uint64_t weekday_name(uint64_t day)
{
    return day == 0   ? TEXT("Sunday")
           : day == 1 ? TEXT("Monday")
           : day == 2 ? TEXT("Tuesday")
           : day == 3 ? TEXT("Wednesday")
           : day == 4 ? TEXT("Thursday")
           : day == 5 ? TEXT("Friday")
                      : TEXT("Saturday");
}

static uint64_t month_name(uint64_t month)
{
    return month == 1    ? TEXT("January")
           : month == 2  ? TEXT("February")
           : month == 3  ? TEXT("March")
           : month == 4  ? TEXT("April")
           : month == 5  ? TEXT("May")
           : month == 6  ? TEXT("June")
           : month == 7  ? TEXT("July")
           : month == 8  ? TEXT("August")
           : month == 9  ? TEXT("September")
           : month == 10 ? TEXT("October")
           : month == 11 ? TEXT("November")
                         : TEXT("December");
}

static void put_letters(struct dowse_call *call, uint64_t text)
{
    for (; text; text >>= LETTER_BITS)
        dowse_put(call, (char)(text & LETTER_MASK));
}

/* At least `width` characters, and at most ten digits. */
static void put_padded(struct dowse_call *call, uint64_t value, uint64_t width, uint64_t pad)
{
    uint64_t power = BILLION;

    for (uint64_t place = 10; place > 0; place--, power /= 10) {
        if (value >= power || place == 1)
            dowse_put(call, (char)('0' + value / power % 10));
        else if (place <= width)
            dowse_put(call, (char)pad);
    }
}

/*
 * A field is what a conversion prints, in one word: a short text, or with NUMBER set, a value above
 * a byte each for its sign, width and padding. Printing them in one place keeps BPF code small.
 */
#define NUMBER (UINT64_C(1) << 63)
#define NO_FIELD UINT64_MAX

static uint64_t padded(uint64_t value, uint64_t width, uint64_t pad)
{
    return NUMBER | value << 24 | width << 8 | pad;
}

static uint64_t with_sign(uint64_t sign, uint64_t number)
{
    return number | sign << 16;
}

static void put_field(struct dowse_call *call, uint64_t field)
{
    put_letters(call, field & NUMBER ? (uint8_t)(field >> 16) : field);
    if (field & NUMBER)
        put_padded(call, (field & ~NUMBER) >> 24, (uint8_t)(field >> 8), (uint8_t)field);
}

/* Each of the next three returns NO_FIELD if the letter is not one of its conversions. */

APART static uint64_t date_field(uint64_t letter, uint64_t days)
{
    uint64_t weekday = (days + FIRST_WEEKDAY) % 7;
    uint64_t from_monday = (weekday + 6) % 7;
    uint64_t thursday = days - from_monday + 3; /* which decides a week's year in ISO 8601 */

    switch (letter) {
    case 'Y':
    case 'G':
        return padded(date_part(letter == 'Y' ? days : thursday, 'Y'), 4, '0');
    case 'y':
    case 'g':
        return padded(date_part(letter == 'y' ? days : thursday, 'Y') % 100, 2, '0');
    case 'C':
        return padded(date_part(days, 'Y') / 100, 2, '0');
    case 'm':
    case 'd':
        return padded(date_part(days, letter), 2, '0');
    case 'e':
        return padded(date_part(days, 'd'), 2, ' ');
    case 'j':
        return padded(date_part(days, 'j') + 1, 3, '0');
    case 'U':
    case 'W':
        return padded((date_part(days, 'j') + 7 - (letter == 'U' ? weekday : from_monday)) / 7, 2,
                      '0');
    case 'V':
        return padded(date_part(thursday, 'j') / 7 + 1, 2, '0');
    case 'u':
    case 'w':
        return padded(letter == 'u' ? from_monday + 1 : weekday, 1, '0');
    case 'a':
    case 'A':
        return weekday_name(weekday) & (letter == 'A' ? UINT64_MAX : SHORT_NAME_MASK);
    case 'b':
    case 'h':
    case 'B':
        return month_name(date_part(days, 'm')) & (letter == 'B' ? UINT64_MAX : SHORT_NAME_MASK);
    default:
        return NO_FIELD;
    }
}

APART static uint64_t time_field(uint64_t letter, uint64_t nanoseconds)
{
    uint64_t seconds = nanoseconds / BILLION;
    uint64_t hour = seconds / 3600;

    switch (letter) {
    case 'H':
    case 'k':
        return padded(hour, 2, letter == 'H' ? '0' : ' ');
    case 'I':
    case 'l':
        return padded((hour + 11) % 12 + 1, 2, letter == 'I' ? '0' : ' ');
    case 'M':
        return padded(seconds / 60 % 60, 2, '0');
    case 'S':
        return padded(seconds % 60, 2, '0');
    case 'f':
        return padded(nanoseconds % BILLION / 1000, 6, '0');
    case 'N':
        return padded(nanoseconds % BILLION, 9, '0');
    case 'p':
        return hour < 12 ? TEXT("AM") : TEXT("PM");
    case 'P':
        return hour < 12 ? TEXT("am") : TEXT("pm");
    default:
        return NO_FIELD;
    }
}

APART static uint64_t other_field(uint64_t letter, uint64_t seconds, uint64_t zone)
{
    int64_t signed_value = letter == 's' ? (int64_t)(seconds - DAYS_TO_1970 * DAY)
                                         : (int64_t)(zone % ZONE_NAME_UNIT) - ZONE_UTC;
    uint64_t size = (uint64_t)(signed_value < 0 ? -signed_value : signed_value);

    switch (letter) {
    case 's':
        return with_sign(signed_value < 0 ? '-' : 0, padded(size, 1, '0'));
    case 'z':
        return with_sign(signed_value < 0 ? '-' : '+',
                         padded(size / 3600 * 100 + size / 60 % 60, 4, '0'));
    case 'Z':
        return zone / ZONE_NAME_UNIT;
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case '%':
        return '%';
    default:
        return NO_FIELD;
    }
}

static uint64_t field_of(uint64_t letter, uint64_t nanoseconds, uint64_t zone)
{
    uint64_t local = nanoseconds + (zone % ZONE_NAME_UNIT - ZONE_UTC) * BILLION;
    uint64_t field = date_field(letter, local / (DAY * BILLION));

    if (field == NO_FIELD)
        field = time_field(letter, local % (DAY * BILLION));
    return field == NO_FIELD ? other_field(letter, nanoseconds / BILLION, zone) : field;
}

/* What a conversion stands for: letters that are conversions, and punctuation. 0 for a plain one.
 */
APART static uint64_t expand(uint64_t letter)
{
    return letter == 'F'                    ? TEXT("Y-m-d")
           : letter == 'T' || letter == 'X' ? TEXT("H:M:S")
           : letter == 'D' || letter == 'x' ? TEXT("m/d/y")
           : letter == 'R'                  ? TEXT("H:M")
           : letter == 'r'                  ? TEXT("I:M:S p")
           : letter == 'c'                  ? TEXT("a b e T Y")
                                            : 0;
}

/* A conversion that is not known stays as it is written. */
bool builtin_format_time_3(struct dowse_call *call, const struct dowse_string *format, int64_t time,
                           uint64_t zone)
{
    uint64_t nanoseconds = (uint64_t)time + DAYS_TO_1970 * DAY * BILLION;
    uint64_t pending = 0; /* the rest of an expansion */

    for (uint32_t at = 0; pending || at < dowse_length(format);) {
        uint64_t letter = pending ? pending & LETTER_MASK : (uint8_t)dowse_byte(format, at++);
        bool is_written = !pending && letter == '%' && at < dowse_length(format);
        bool converts = pending || is_written;
        uint64_t field;

        letter = is_written ? (uint8_t)dowse_byte(format, at++) : letter;
        pending >>= LETTER_BITS;
        if (converts && expand(letter)) {
            /* Only %c holds another such conversion, %T, which has five letters. */
            pending = expand(letter) | pending << 5 * LETTER_BITS;
        } else if (converts && (field = field_of(letter, nanoseconds, zone)) != NO_FIELD) {
            put_field(call, field);
        } else {
            put_letters(call, is_written ? '%' : 0);
            dowse_put(call, (char)letter);
        }
    }
    return true;
}
