/*
 * operands.c - the operands of a USDT note, in AT&T syntax.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "base/vector.h"
#include "providers/operands.h"
#include "symbols/object.h"

enum {
    LONGEST_NAME = 512
};

struct parser {
    const char *at;
    struct arena *arena;
    const struct object *object;
    bool names_symbol;
};

static bool take(struct parser *parser, const char *text)
{
    if (strncmp(parser->at, text, strlen(text)) != 0)
        return false;
    parser->at += strlen(text);
    return true;
}

static uint64_t take_number(struct parser *parser)
{
    char *end;
    uint64_t number = strtoull(parser->at, &end, 0);

    parser->at = end;
    return number;
}

/* register = "%" name. Its width doesn't matter, as the operand's size is given apart. */
static const struct fetch *parse_register(struct parser *parser)
{
    enum {
        HIGH_BYTE = 4
    };
    static const char *const names[ARCH_GENERAL_REGISTERS][HIGH_BYTE + 1] = {
        {"rax", "eax", "ax", "al", "ah"}, {"rdx", "edx", "dx", "dl", "dh"},
        {"rcx", "ecx", "cx", "cl", "ch"}, {"rbx", "ebx", "bx", "bl", "bh"},
        {"rsi", "esi", "si", "sil"},      {"rdi", "edi", "di", "dil"},
        {"rbp", "ebp", "bp", "bpl"},      {"rsp", "esp", "sp", "spl"},
        {"r8", "r8d", "r8w", "r8b"},      {"r9", "r9d", "r9w", "r9b"},
        {"r10", "r10d", "r10w", "r10b"},  {"r11", "r11d", "r11w", "r11b"},
        {"r12", "r12d", "r12w", "r12b"},  {"r13", "r13d", "r13w", "r13b"},
        {"r14", "r14d", "r14w", "r14b"},  {"r15", "r15d", "r15w", "r15b"},
    };

    if (take(parser, "%xmm"))
        return fetch_register(parser->arena, ARCH_FIRST_VECTOR + (uint32_t)take_number(parser));
    if (!take(parser, "%"))
        return NULL;

    size_t length = strcspn(parser->at, ",)");

    for (size_t number = 0; number < ARRAY_LENGTH(names); number++)
        for (size_t form = 0; form <= HIGH_BYTE && names[number][form]; form++)
            if (strlen(names[number][form]) == length && take(parser, names[number][form]))
                return fetch_apply(parser->arena, DIF_SRL, fetch_register(parser->arena, number),
                                   form == HIGH_BYTE ? 8 : 0);
    return NULL;
}

/* Static variables of several files may share a name, and then the note doesn't say which. */
static bool find_only_symbol(const struct object *object, const char *name, uint64_t *address)
{
    size_t count;
    const struct symbol *symbols = object_symbols(object, &count);

    *address = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(symbols[i].name, name) != 0)
            continue;
        if (*address && *address != symbols[i].address)
            return false;
        *address = symbols[i].address;
    }
    return *address != 0;
}

/* term = number | symbol ["@tpoff"] */
static bool parse_term(struct parser *parser, uint64_t *value)
{
    size_t length = strcspn(parser->at, "+-(@");
    char name[LONGEST_NAME] = "";

    if (isdigit((unsigned char)*parser->at)) {
        *value = take_number(parser);
        return true;
    }
    if (length == 0 || length >= sizeof(name))
        return false;
    memcpy(name, parser->at, length);
    parser->at += length;
    if (take(parser, "@tpoff") || take(parser, "@TPOFF"))
        return object_find_thread_local(parser->object, name, value);
    parser->names_symbol = true;
    return object_load_debug_symbols(parser->object) == 0 &&
           find_only_symbol(parser->object, name, value);
}

/* sum = { ["+" | "-"] term } */
static const struct fetch *parse_sum(struct parser *parser)
{
    uint64_t sum = 0;

    while (*parser->at && *parser->at != '(') {
        bool is_negative = !take(parser, "+") && take(parser, "-");
        uint64_t term;

        if (!parse_term(parser, &term))
            return NULL;
        sum += is_negative ? -term : term;
    }
    return fetch_constant(parser->arena, sum);
}

/* address = sum [ "(" "%rip" ")" | "(" [register] ["," register ["," scale]] ")" ] */
static const struct fetch *parse_address(struct parser *parser)
{
    struct arena *arena = parser->arena;
    const struct fetch *address = *parser->at ? parse_sum(parser) : NULL;

    if (take(parser, "(%rip)"))
        return parser->names_symbol ? address : NULL;
    if (!take(parser, "("))
        return address;
    if (*parser->at != ',')
        address = fetch_combine(arena, DIF_ADD, parse_register(parser), address);
    if (take(parser, ",")) {
        const struct fetch *index = parse_register(parser);

        if (take(parser, ","))
            index = fetch_apply(arena, DIF_MUL, index, take_number(parser));
        address = fetch_combine(arena, DIF_ADD, address, index);
    }
    return take(parser, ")") ? address : NULL;
}

/* place = "$" sum | register | ["%fs:"] address */
const struct fetch *operand_parse(struct arena *arena, const struct object *object,
                                  const char *place, uint64_t size)
{
    struct parser parser = {.at = place, .arena = arena, .object = object};
    const struct fetch *value;

    if (take(&parser, "$"))
        value = parse_sum(&parser);
    else if (take(&parser, "%fs:"))
        value = fetch_load(arena,
                           fetch_combine(arena, DIF_ADD, parse_address(&parser),
                                         fetch_variable(arena, VARIABLE_THREAD_POINTER)),
                           size);
    else if (*place == '%')
        value = parse_register(&parser);
    else
        value = fetch_load(arena, parse_address(&parser), size);
    return *parser.at ? NULL : value;
}
