#include "providers/kernel/facts.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "symbols/kallsyms.h"

static int64_t find_address(struct kernel *kernel, const char *name)
{
    const struct kallsyms *symbols = kernel_symbols(kernel);
    const struct kernel_symbol *symbol = symbols ? kallsyms_find(symbols, NULL, name) : NULL;

    return symbol ? (int64_t)symbol->address : -1;
}

static int64_t find_offset(struct kernel *kernel, const char *name)
{
    const char *gap = strstr(name, "__");
    struct type_member member;
    char path[NAME_MAX];

    if (!gap)
        return -1;
    snprintf(path, sizeof(path), "%.*s.%s", (int)(gap - name), name, gap + strlen("__"));
    return kernel_find_member(kernel, path, &member) ? (int64_t)(member.bit_offset / CHAR_BIT) : -1;
}

static int64_t find_value(struct kernel *kernel, const char *name)
{
    const struct type *type = NULL;
    struct error ignored;
    uint64_t value = UINT64_MAX;

    kernel_find_enumerator(kernel, name, &type, &value, &ignored);
    return (int64_t)value;
}

/* The coarse clock moves once a tick. */
static int64_t find_tick(struct kernel *kernel, const char *name)
{
    struct timespec tick;

    (void)kernel;
    return *name || clock_getres(CLOCK_MONOTONIC_COARSE, &tick) < 0 ? -1 : tick.tv_nsec / 1000;
}

void kernel_define_fact(struct kernel *kernel, const char *name, struct text *out)
{
    static const struct {
        const char *prefix;
        int64_t (*find)(struct kernel *kernel, const char *name);
    } kinds[] = {{"__address_of_", find_address},
                 {"__offset_of_", find_offset},
                 {"__value_of_", find_value},
                 {"__tick_microseconds", find_tick}};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (strncmp(name, kinds[i].prefix, strlen(kinds[i].prefix)) == 0)
            text_printf(out, "%" PRId64 "L", kinds[i].find(kernel, name + strlen(kinds[i].prefix)));
}
