#include "providers/operands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/vector.h"
#include "symbols/object.h"

enum {
    LONGEST_OPERAND = 512,
    VECTOR_REGISTERS = 16,
};

struct parser {
    char *at;
    const struct object *object;
    struct usdt_operand operand;
    bool names_symbol;
};

static bool take(struct parser *parser, const char *text)
{
    if (strncmp(parser->at, text, strlen(text)) != 0)
        return false;
    parser->at += strlen(text);
    return true;
}

/* register = "%" name. Its width doesn't matter, as the operand's size is given apart. */
static bool parse_register(struct parser *parser, uint8_t *number)
{
    enum {
        HIGH_BYTE = 4
    };
    static const char *const names[][HIGH_BYTE + 1] = {
        {"r15", "r15d", "r15w", "r15b"},  {"r14", "r14d", "r14w", "r14b"},
        {"r13", "r13d", "r13w", "r13b"},  {"r12", "r12d", "r12w", "r12b"},
        {"rbp", "ebp", "bp", "bpl"},      {"rbx", "ebx", "bx", "bl", "bh"},
        {"r11", "r11d", "r11w", "r11b"},  {"r10", "r10d", "r10w", "r10b"},
        {"r9", "r9d", "r9w", "r9b"},      {"r8", "r8d", "r8w", "r8b"},
        {"rax", "eax", "ax", "al", "ah"}, {"rcx", "ecx", "cx", "cl", "ch"},
        {"rdx", "edx", "dx", "dl", "dh"}, {"rsi", "esi", "si", "sil"},
        {"rdi", "edi", "di", "dil"},      {"rsp", "esp", "sp", "spl"},
    };
    size_t length;

    if (!take(parser, "%"))
        return false;
    length = strcspn(parser->at, ",)");
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        for (size_t form = 0; form <= HIGH_BYTE && names[i][form]; form++) {
            if (strlen(names[i][form]) != length || !take(parser, names[i][form]))
                continue;
            *number = (uint8_t)(USDT_FIRST_SAVED + i);
            parser->operand.shift = form == HIGH_BYTE ? 8 : 0;
            return true;
        }
    }
    return false;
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
    char name[LONGEST_OPERAND] = "";

    if (isdigit((unsigned char)*parser->at)) {
        *value = strtoull(parser->at, &parser->at, 0);
        return true;
    }
    memcpy(name, parser->at, length);
    parser->at += length;
    if (take(parser, "@tpoff") || take(parser, "@TPOFF"))
        return object_find_thread_local(parser->object, name, value);
    parser->names_symbol = true;
    return object_load_debug_symbols(parser->object) == 0 &&
           find_only_symbol(parser->object, name, value);
}

/* sum = { ["+" | "-"] term } */
static bool parse_sum(struct parser *parser)
{
    uint64_t sum = 0;

    while (*parser->at && *parser->at != '(') {
        bool is_negative = !take(parser, "+") && take(parser, "-");
        uint64_t term;

        if (!parse_term(parser, &term))
            return false;
        sum += is_negative ? -term : term;
    }
    parser->operand.displacement = (int64_t)sum;
    return true;
}

/* registers = "(" "%rip" ")" | "(" [register] ["," register ["," scale]] ")" */
static bool parse_registers(struct parser *parser)
{
    struct usdt_operand *operand = &parser->operand;

    if (take(parser, "(%rip)"))
        return parser->names_symbol;
    if (!take(parser, "(") || (*parser->at != ',' && !parse_register(parser, &operand->base)))
        return false;
    if (take(parser, ",") && !parse_register(parser, &operand->index))
        return false;
    if (take(parser, ","))
        operand->scale = (uint8_t)strtoul(parser->at, &parser->at, 10);
    return take(parser, ")");
}

static bool lies_in_object(const struct parser *parser)
{
    const struct usdt_operand *operand = &parser->operand;
    uint64_t address = (uint64_t)operand->displacement;
    const struct segment *segment = object_segment_at(parser->object, address);

    return !operand->base && !operand->index && !operand->is_thread_local && segment &&
           segment->end - address >= operand->size;
}

/* place = "$" sum | "%xmm" number | register | ["%fs:"] sum [registers] */
static enum usdt_kind parse_place(struct parser *parser)
{
    struct usdt_operand *operand = &parser->operand;

    if (take(parser, "$"))
        return parse_sum(parser) ? USDT_VALUE : USDT_UNKNOWN;
    if (take(parser, "%xmm")) {
        operand->base = (uint8_t)strtoul(parser->at, &parser->at, 10);
        return operand->base < VECTOR_REGISTERS ? USDT_VECTOR : USDT_UNKNOWN;
    }
    operand->is_thread_local = take(parser, "%fs:");
    if (*parser->at == '%')
        return parse_register(parser, &operand->base) ? USDT_VALUE : USDT_UNKNOWN;
    if (!*parser->at || !parse_sum(parser) || (*parser->at && !parse_registers(parser)))
        return USDT_UNKNOWN;
    return lies_in_object(parser) ? USDT_MAPPED : USDT_MEMORY;
}

/* operand = [["-"] size ["f"] "@"] place */
static struct usdt_operand parse_operand(char *text, const struct object *object)
{
    struct parser parser = {.object = object, .operand = {.scale = 1, .size = sizeof(uint64_t)}};
    long size = strtol(text, &parser.at, 10);
    bool is_float = take(&parser, "f");
    enum usdt_kind kind;

    if (take(&parser, "@")) {
        if (size < -8 || size > 8 || __builtin_popcountl((unsigned long)labs(size)) != 1)
            return (struct usdt_operand){0};
        parser.operand.size = (uint8_t)labs(size);
        parser.operand.is_signed = size < 0 && !is_float;
        parser.operand.is_float = is_float && parser.operand.size >= sizeof(float);
    } else {
        parser.at = text;
    }
    kind = parse_place(&parser);
    parser.operand.kind = (uint8_t)(*parser.at ? USDT_UNKNOWN : kind);
    return parser.operand;
}

void operands_parse(const char *text, const struct object *object, struct probe_point *point)
{
    point->operand_count = 0;
    for (text += strspn(text, " "); *text && point->operand_count < POINT_OPERANDS;
         text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        char copy[LONGEST_OPERAND] = "";

        memcpy(copy, text, length < sizeof(copy) ? length : 0);
        point->operands[point->operand_count++] = parse_operand(copy, object);
        text += length;
    }
}
