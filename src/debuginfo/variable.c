/*
 * variable.c - reads where a variable is at a site, from its location or its list of them.
 */
#include <string.h>

#include "debuginfo/expression.h"
#include "symbols/reader.h"

enum {
    WORD_SIZE = 8,
    MOST_WORDS = 8, /* of a value that is put together from pieces */
    MOST_BYTES = MOST_WORDS * WORD_SIZE,
};

static const char optimised_out[] = "the compiler optimised it out";

/* A value that is being put together. */
struct assembly {
    struct debuginfo *info;
    const struct site *site;
    const struct fetch *words[MOST_WORDS];
    uint64_t found; /* a bit for each byte */
};

/* Where a piece is: `data`, or what `fetch` finds, or the memory at that address. */
struct piece {
    struct bytes data;
    const struct fetch *fetch;
    bool is_in_memory;
};

static uint64_t byte_mask(uint64_t offset, uint64_t size)
{
    return (size < MOST_BYTES ? (UINT64_C(1) << size) - 1 : UINT64_MAX) << offset;
}

static struct piece read_piece(const struct assembly *assembly, struct steps steps)
{
    Dwarf_Block block;
    uint64_t number;

    if (steps.count > 0 && steps.items[steps.count - 1].atom == DW_OP_GNU_uninit)
        return (struct piece){0};
    if (expression_is_register(steps, &number))
        return (struct piece){.fetch = fetch_register(&assembly->info->arena, number)};
    if (steps.count == 1 && steps.items->atom == DW_OP_implicit_value &&
        dwarf_getlocation_implicit_value(steps.attribute, steps.items, &block) == 0)
        return (struct piece){.data = {block.data, block.length}};

    bool is_value = steps.count > 0 && steps.items[steps.count - 1].atom == DW_OP_stack_value;

    steps.count -= is_value;
    return (struct piece){.fetch = expression_translate(assembly->info, assembly->site, steps),
                          .is_in_memory = !is_value};
}

/* Up to a word of the piece, in the low bytes. */
static const struct fetch *read_part(struct arena *arena, const struct piece *piece, uint64_t from,
                                     uint64_t size)
{
    uint64_t constant = 0;

    if (piece->is_in_memory)
        return fetch_load(arena, fetch_apply(arena, DIF_ADD, piece->fetch, from), size);
    if (piece->fetch && from + size <= WORD_SIZE)
        return fetch_extend(arena, fetch_apply(arena, DIF_SRL, piece->fetch, 8 * from), size,
                            false);
    if (!piece->data.data || from + size > piece->data.size)
        return NULL;
    memcpy(&constant, piece->data.data + from, size);
    return fetch_constant(arena, constant);
}

static void add_piece(struct assembly *assembly, struct piece piece, uint64_t offset, uint64_t size)
{
    struct arena *arena = &assembly->info->arena;

    for (uint64_t done = 0, part; done < size && offset + done < MOST_BYTES; done += part) {
        uint64_t at = offset + done;
        const struct fetch **word = &assembly->words[at / WORD_SIZE];

        part = WORD_SIZE - at % WORD_SIZE < size - done ? WORD_SIZE - at % WORD_SIZE : size - done;

        const struct fetch *bytes =
            fetch_apply(arena, DIF_SLL, read_part(arena, &piece, done, part), at % WORD_SIZE * 8);

        if (*word)
            bytes = fetch_combine(arena, DIF_OR, *word, bytes);
        if (bytes) {
            *word = bytes;
            assembly->found |= byte_mask(at, part);
        }
    }
}

static void add_pieces(struct assembly *assembly, struct steps steps)
{
    struct steps piece = steps;
    uint64_t offset = 0;

    for (Dwarf_Op *step = steps.items; step < steps.items + steps.count; step++) {
        /* A piece of some bits leaves the later ones out of step with the bytes. */
        if (step->atom == DW_OP_bit_piece || offset >= MOST_BYTES)
            return;
        if (step->atom != DW_OP_piece)
            continue;
        piece.count = (size_t)(step - piece.items);
        add_piece(assembly, read_piece(assembly, piece), offset, step->number);
        offset += step->number < MOST_BYTES ? step->number : MOST_BYTES;
        piece.items = step + 1;
    }
}

/* The bytes that are not padding, of the first MOST_BYTES. */
static uint64_t bytes_in_use(const struct type *type, uint64_t offset)
{
    uint64_t mask = 0;

    type = type_resolve(type);
    if (offset >= MOST_BYTES)
        return 0;
    if (!type_is_record(type))
        return byte_mask(offset, type->size);
    for (uint64_t i = 0; i < type->count; i++)
        mask |= bytes_in_use(type->members[i].type, offset + type->members[i].bit_offset / 8);
    return mask;
}

static void keep_fetches(struct debuginfo *info, struct argument *out, enum argument_place place,
                         const struct fetch *const *fetches, uint32_t count)
{
    out->fetches = debuginfo_keep(
        info, arena_copy(&info->arena, (const void *)fetches, count * sizeof(struct fetch *)));
    out->word_count = count;
    if (out->fetches)
        out->place = place;
}

static void finish(struct assembly *assembly, struct argument *out)
{
    uint64_t size = type_size(out->type);
    uint64_t lost = bytes_in_use(out->type, 0) & byte_mask(0, size) & ~assembly->found;
    uint32_t count = (uint32_t)((size + WORD_SIZE - 1) / WORD_SIZE);

    if (!assembly->found || size == 0 || (lost && !type_is_record(out->type)))
        return;
    if (size > MOST_BYTES) {
        out->loss = "the compiler took it apart, and it is too large to put together";
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        if (!assembly->words[i] &&
            !(assembly->words[i] =
                  debuginfo_keep(assembly->info, fetch_constant(&assembly->info->arena, 0))))
            return;
    out->lost_bytes = lost;
    keep_fetches(assembly->info, out, ARGUMENT_FETCHED, assembly->words, count);
}

static void place_constant(struct assembly *assembly, Dwarf_Attribute *value, struct argument *out)
{
    struct piece piece = {0};
    const char *text = dwarf_formstring(value);
    Dwarf_Block block;
    Dwarf_Word number;

    if (dwarf_formudata(value, &number) == 0)
        piece.fetch = fetch_constant(&assembly->info->arena, number);
    else if (dwarf_formblock(value, &block) == 0)
        piece.data = (struct bytes){block.data, block.length};
    else if (text && type_kind(out->type) == TYPE_ARRAY)
        piece.data = (struct bytes){(const uint8_t *)text, strlen(text) + 1};
    add_piece(assembly, piece, 0, type_size(out->type));
    finish(assembly, out);
}

static void place_by_steps(struct assembly *assembly, struct steps steps, struct argument *out)
{
    uint8_t last = steps.items[steps.count - 1].atom;

    if (last == DW_OP_piece || last == DW_OP_bit_piece) {
        add_pieces(assembly, steps);
    } else {
        struct piece whole = read_piece(assembly, steps);

        if (whole.fetch && whole.is_in_memory) {
            keep_fetches(assembly->info, out, ARGUMENT_BEHIND_FETCH, &whole.fetch, 1);
            return;
        }
        add_piece(assembly, whole, 0, type_size(out->type));
    }
    finish(assembly, out);
}

/* gcc lists a first and a last view for each of a list's entries. libdw does not read them. */
static struct reader find_views(const struct debuginfo *info, Dwarf_Die *variable)
{
    Dwarf_Attribute value;
    Dwarf_Word offset;
    Dwarf_Half version;
    uint8_t kind;

    if (dwarf_formudata(dwarf_attr(variable, DW_AT_GNU_locviews, &value), &offset) != 0 ||
        dwarf_cu_info(variable->cu, &version, &kind, NULL, NULL, NULL, NULL, NULL) != 0 ||
        kind == DW_UT_split_compile)
        return (struct reader){.failed = true};

    struct reader views = {
        .rest = debuginfo_section(info, version >= 5 ? ".debug_loclists" : ".debug_loc")};

    reader_take(&views, offset);
    return views;
}

static bool is_before(struct position a, struct position b)
{
    return a.address < b.address || (a.address == b.address && a.view < b.view);
}

/*
 * At an inlined entry, the first entry of the list to start at that address gives the argument,
 * even if it is empty or has a later view: the next may follow an assignment.
 */
static bool find_in_list(const struct debuginfo *info, const struct site *site, Dwarf_Die *variable,
                         struct steps *out, bool *is_listed)
{
    struct reader views = find_views(info, variable);
    bool is_argument = site->is_entry && dwarf_tag(variable) == DW_TAG_formal_parameter;
    struct position here = site->position;
    struct steps steps = *out;
    struct position start;
    struct position end;
    Dwarf_Addr base;

    if (views.failed)
        here.view = LAST_VIEW;
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(steps.attribute, next, &base, &start.address, &end.address,
                                    &steps.items, &steps.count)) > 0;) {
        start.view = (uint32_t)reader_uleb(&views);
        end.view = (uint32_t)reader_uleb(&views);
        *is_listed = end.address != (Dwarf_Addr)-1;

        bool holds = !is_before(here, start) && is_before(here, end);
        bool starts_here = is_argument && start.address == here.address;

        if (holds || (starts_here && out->count == 0))
            *out = steps;
        if (holds || (starts_here && views.failed))
            break;
    }
    return out->count > 0;
}

static bool uses_frame(struct steps steps)
{
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i].atom == DW_OP_fbreg)
            return true;
    return false;
}

void variable_place(struct debuginfo *info, const struct site *site, Dwarf_Die *variable,
                    bool is_in_prologue, struct argument *out)
{
    struct assembly assembly = {.info = info, .site = site};
    Dwarf_Attribute attribute;
    struct steps steps = {.attribute = &attribute};
    bool is_listed = false;

    out->place = ARGUMENT_LOST;
    out->loss = optimised_out;
    /* An origin has a location only for a static variable, whose copies then have none. */
    if (!dwarf_attr(variable, DW_AT_location, &attribute) &&
        dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        place_constant(&assembly, &attribute, out);
    else if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute) ||
             !find_in_list(info, site, variable, &steps, &is_listed))
        return;
    else if (is_in_prologue && !is_listed && uses_frame(steps))
        out->loss = "the function has not stored it in its frame yet";
    else
        place_by_steps(&assembly, steps, out);
}
