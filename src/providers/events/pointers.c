/*
 * pointers.c - the suffixes that the kernel's printk gives to %p, such as %pI4 and %pM.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "providers/events/event.h"

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]))
        length++;
    return length;
}

size_t event_pointer_suffix(const char *suffix)
{
    bool is_address = *suffix && strchr("SsFfBKxe", *suffix);

    return is_address || dowse_tp_pointed_size(suffix, 1) ? word_length(suffix) : 0;
}

/* Whether a letter follows the suffix's first. */
static bool has_option(const char *suffix, char letter)
{
    return memchr(suffix + 1, letter, word_length(suffix + 1));
}

static void put_ipv4(const char *suffix, const uint8_t *bytes, struct text *out)
{
    bool is_reversed = has_option(suffix, 'l') || has_option(suffix, 'h');

    for (int i = 0; i < 4; i++)
        text_printf(out, "%s%0*u", i ? "." : "", *suffix == 'i' ? 3 : 1,
                    bytes[is_reversed ? 3 - i : i]);
}

static void put_ipv6(const char *suffix, const uint8_t *bytes, struct text *out)
{
    char compressed[INET6_ADDRSTRLEN];

    if (*suffix == 'I' && has_option(suffix, 'c')) {
        text_puts(out, inet_ntop(AF_INET6, bytes, compressed, sizeof(compressed)));
        return;
    }
    for (int i = 0; i < 16; i += 2)
        text_printf(out, "%s%02x%02x", i && *suffix == 'I' ? ":" : "", bytes[i], bytes[i + 1]);
}

static bool put_socket_address(const char *suffix, struct bytes bytes, struct text *out)
{
    union {
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    bool has_port = has_option(suffix, 'p');

    memcpy(&address, bytes.data, bytes.size < sizeof(address) ? bytes.size : sizeof(address));
    if (address.four.sin_family == AF_INET) {
        put_ipv4(suffix, (const uint8_t *)&address.four.sin_addr, out);
    } else if (address.six.sin6_family == AF_INET6) {
        text_puts(out, has_port ? "[" : "");
        put_ipv6(suffix, address.six.sin6_addr.s6_addr, out);
        text_puts(out, has_port ? "]" : "");
    } else {
        text_puts(out, "(einval)");
        return true;
    }
    if (has_port)
        text_printf(out, ":%u", ntohs(address.four.sin_port));
    return bytes.size >= (address.four.sin_family == AF_INET
                              ? offsetof(struct sockaddr_in, sin_zero)
                              : offsetof(struct sockaddr_in6, sin6_scope_id));
}

static void put_bytes(const uint8_t *bytes, size_t size, const char *separator, bool is_reversed,
                      struct text *out)
{
    for (size_t i = 0; i < size; i++)
        text_printf(out, "%s%02x", i ? separator : "", bytes[is_reversed ? size - 1 - i : i]);
}

static void put_uuid(const char *suffix, const uint8_t *bytes, struct text *out)
{
    static const uint8_t little_endian[] = {3, 2, 1, 0, 5, 4, 7, 6};
    bool is_little = suffix[1] == 'l' || suffix[1] == 'L';
    bool is_upper = suffix[1] == 'B' || suffix[1] == 'L';

    for (size_t i = 0; i < 16; i++)
        text_printf(out, is_upper ? "%s%02X" : "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                    bytes[is_little && i < sizeof(little_endian) ? little_endian[i] : i]);
}

static bool bit_at(struct bytes bytes, size_t bits, size_t index)
{
    return index < bits && bytes.data[index / 8] >> index % 8 & 1;
}

void event_print_bitmap(struct bytes bytes, size_t bits, struct text *out)
{
    for (size_t digit = (bits + 3) / 4; digit--;) {
        unsigned value = 0;

        for (unsigned i = 0; i < 4; i++)
            value |= (unsigned)bit_at(bytes, bits, 4 * digit + i) << i;
        text_printf(out, "%x%s", value, digit && digit % 8 == 0 ? "," : "");
    }
}

static void put_bit_ranges(struct bytes bytes, size_t bits, struct text *out)
{
    const char *separator = "";

    for (size_t i = 0; i < bits; i++) {
        if (!bit_at(bytes, bits, i))
            continue;
        if (!i || !bit_at(bytes, bits, i - 1))
            text_printf(out, "%s%zu", separator, i);
        else if (!bit_at(bytes, bits, i + 1))
            text_printf(out, "-%zu", i);
        separator = ",";
    }
}

static const char *separator_of(const char *suffix)
{
    if (*suffix == 'm' || suffix[1] == 'N')
        return "";
    if (suffix[1] == 'D' || suffix[1] == 'F')
        return "-";
    return *suffix == 'M' || suffix[1] == 'C' ? ":" : " ";
}

bool event_print_pointed(const char *suffix, int width, struct bytes bytes, struct text *out)
{
    size_t size = dowse_tp_pointed_size(suffix, width);
    bool is_internet = *suffix == 'I' || *suffix == 'i';

    if (size && !bytes.size)
        text_puts(out, "(null)");
    else if (is_internet && suffix[1] == 'S')
        return put_socket_address(suffix, bytes, out);
    else if (size > bytes.size)
        return false;
    else if (is_internet)
        (suffix[1] == '4' ? put_ipv4 : put_ipv6)(suffix, bytes.data, out);
    else if (*suffix == 'U')
        put_uuid(suffix, bytes.data, out);
    else if (*suffix == 'b')
        (suffix[1] == 'l' ? put_bit_ranges : event_print_bitmap)(bytes, size ? (size_t)width : 0,
                                                                 out);
    else
        put_bytes(bytes.data, size, separator_of(suffix), suffix[1] == 'R', out);
    return true;
}
