/*
 * values.c - copies TP_printk's arguments into an event, for a format that dowse cannot evaluate.
 *
 * Nothing is formatted here, so this may run in a signal handler.
 */
#include <dowse/tracepoint/support.h>

#include <netinet/in.h>
#include <stdarg.h>

enum {
    VALUE_HEAD_SIZE = 1 + sizeof(uint16_t),
    ROOM_FOR_NUMBERS = 1024, /* that a long string leaves for the values after it */
    LOWEST_ADDRESS = 4096
};

struct packer {
    char *next;
    char *end;
    va_list arguments;
};

/* Returns where the value's bytes go, or NULL. */
static char *start_value(struct packer *packer, enum dowse_tp_value_tag tag, size_t size)
{
    char *value = packer->next;
    uint16_t length = (uint16_t)size;

    if (VALUE_HEAD_SIZE + size > (size_t)(packer->end - value)) {
        packer->end = value; /* or a later value would take this one's place */
        return NULL;
    }
    value[0] = (char)tag;
    memcpy(value + 1, &length, sizeof(length));
    packer->next += VALUE_HEAD_SIZE + size;
    return value + VALUE_HEAD_SIZE;
}

static void put_value(struct packer *packer, enum dowse_tp_value_tag tag, const void *data,
                      size_t size)
{
    char *to = start_value(packer, tag, size);

    if (to && size)
        memcpy(to, data, size);
}

static void put_integer(struct packer *packer, int64_t value)
{
    put_value(packer, DOWSE_TP_VALUE_INTEGER, &value, sizeof(value));
}

static void put_real(struct packer *packer, double value)
{
    put_value(packer, DOWSE_TP_VALUE_REAL, &value, sizeof(value));
}

/* With a precision, the string need not end in a NUL. */
static void put_string(struct packer *packer, const char *string, int precision)
{
    size_t room = (size_t)(packer->end - packer->next);

    room =
        room > ROOM_FOR_NUMBERS + sizeof("(efault)") ? room - ROOM_FOR_NUMBERS : sizeof("(efault)");
    if (string && (uintptr_t)string + LOWEST_ADDRESS < 2 * (uintptr_t)LOWEST_ADDRESS)
        string = "(efault)";
    if (string && precision >= 0 && (size_t)precision < room) {
        put_value(packer, DOWSE_TP_VALUE_BYTES, string, strnlen(string, (size_t)precision));
        return;
    }

    size_t size = dowse_tracepoint_measure(string, room);
    char *to = start_value(packer, DOWSE_TP_VALUE_BYTES, size);
    if (to)
        dowse_tracepoint_copy(to, size, string);
}

static void put_pointer(struct packer *packer, const void *pointer, const char *suffix, int width)
{
    size_t size = dowse_tp_pointed_size(suffix, width);
    sa_family_t family;

    if (!dowse_tp_pointed_size(suffix, 1)) {
        put_integer(packer, (intptr_t)pointer);
        return;
    }
    if ((uintptr_t)pointer < LOWEST_ADDRESS)
        size = 0;
    if (size && suffix[1] == 'S') {
        memcpy(&family, pointer, sizeof(family));
        if (family != AF_INET6)
            size = family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(family);
    }
    put_value(packer, DOWSE_TP_VALUE_BYTES, pointer, size);
}

/* A width or a precision; `absent` if there is none. */
static int take_count(struct packer *packer, const char **format, int absent)
{
    int count = 0;

    if (**format == '*') {
        ++*format;
        count = va_arg(packer->arguments, int);
        put_integer(packer, count);
        return count;
    }
    if (**format < '0' || **format > '9')
        return absent;
    for (; **format >= '0' && **format <= '9'; ++*format)
        count = count < INT_MAX / 10 ? count * 10 + (**format - '0') : count;
    return count;
}

/* From after the %. Returns where the conversion's letter is. */
static const char *put_conversion(struct packer *packer, const char *format)
{
    int precision = -1;

    format += strspn(format, "#0-+ ");

    int width = take_count(packer, &format, -1);
    if (*format == '.') {
        format++;
        precision = take_count(packer, &format, 0);
    }

    const char *letter = format + strspn(format, "hlLzZjt");
    if (*letter == 's')
        put_string(packer, va_arg(packer->arguments, const char *), precision);
    else if (*letter == 'p')
        put_pointer(packer, va_arg(packer->arguments, const void *), letter + 1, width);
    else if (*letter && strchr("aAeEfFgG", *letter))
        put_real(packer, *format == 'L' ? (double)va_arg(packer->arguments, long double)
                                        : va_arg(packer->arguments, double));
    else if (*letter && *letter != '%')
        put_integer(packer, letter > format && *format != 'h' ? va_arg(packer->arguments, long long)
                                                              : va_arg(packer->arguments, int));
    return letter;
}

size_t dowse_tracepoint_values(char *to, const char *format, ...)
{
    struct packer packer = {.next = to, .end = to + DOWSE_TP_VALUES_LIMIT};

    va_start(packer.arguments, format);
    for (const char *at = strchr(format, '%'); at; at = strchr(at + (*at != '\0'), '%'))
        at = put_conversion(&packer, at + 1);
    va_end(packer.arguments);
    return (size_t)(packer.next - to);
}
