/*
 * inlined.c - finds where each inlined copy of a function is entered.
 *
 * DWARF has an entry for each call that was inlined, but no index of them, so a question walks
 * every function of each unit that may hold the name.
 */
#include <ctype.h>
#include <string.h>

#include "debuginfo/code.h"

enum {
    /* To sift the units for more names than this costs more than to walk them all. */
    MOST_FILTERED_SEARCHES = 6
};

struct copy {
    Dwarf_Die die;
    const struct described_function *function; /* that it is in; those in one are adjacent */
    struct copy *next;
};

/* One unit's description of a function, and the copies that refer to it. */
struct inlined {
    Dwarf_Die origin;
    const char *bare_name;
    struct copy *copies;
    struct inlined *next;
};

struct indexer {
    struct debuginfo *info;
    struct map by_origin;
    const struct described_function *function;
};

bool die_entry(Dwarf_Die *die, struct position *out)
{
    Dwarf_Attribute value;
    Dwarf_Word view = 0;
    Dwarf_Addr base;
    Dwarf_Addr end;

    dwarf_formudata(dwarf_attr(die, DW_AT_GNU_entry_view, &value), &view);
    out->view = (uint32_t)view;
    /* Code in several pieces is entered at the first that it lists. */
    return dwarf_entrypc(die, &out->address) == 0 ||
           dwarf_ranges(die, 0, &base, &out->address, &end) > 0;
}

uint64_t die_distance(Dwarf_Die *die, uint64_t address)
{
    uint64_t nearest = UINT64_MAX;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        uint64_t distance = address < start ? start - address : address - end + 1;

        if (start <= address && address < end)
            return 0;
        if (distance < nearest)
            nearest = distance;
    }
    return nearest;
}

Dwarf_Die die_child_holding(Dwarf_Die *block, uint64_t address)
{
    FOR_EACH_CHILD (child, block) {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0)
            return child;
    }
    return (Dwarf_Die){0};
}

/* Such a copy is said to be called at the function's own declaration. */
bool die_is_tail(Dwarf_Die *copy)
{
    struct coordinates called = die_called_at(copy);
    struct coordinates declared = die_declared_at(copy);

    return called.line == declared.line && called.column == declared.column &&
           files_agree(called.file, declared.file) && die_is_from_gcc(copy);
}

const char *die_function_name(struct debuginfo *info, Dwarf_Die *function)
{
    Dwarf_Die declaration = die_origin(function);
    Dwarf_Attribute value;
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &value)
                             ?: dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &value));
    const char *plain = linkage ? object_demangle(info->object, linkage) : NULL;

    if (plain != linkage)
        return plain;
    if (dwarf_hasattr(&declaration, DW_AT_specification))
        die_follow(&declaration, DW_AT_specification, &declaration);
    return class_full_name(info, &declaration, dwarf_diename(function) ?: "");
}

/* Such is _FORTIFY_SOURCE's read(), which goes on to call the real one. */
static bool is_wrapper(Dwarf_Die *origin)
{
    return die_flag(origin, DW_AT_artificial) &&
           !dwarf_hasattr_integrate(origin, DW_AT_object_pointer);
}

static void add_copy(struct indexer *indexer, Dwarf_Die *die)
{
    struct debuginfo *info = indexer->info;
    Dwarf_Die origin = die_origin(die);
    const void *key = (const void *)&origin.addr;
    struct inlined *inlined = map_get(&indexer->by_origin, key, sizeof(origin.addr));

    if (!inlined) {
        inlined = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*inlined)));
        if (!inlined ||
            !debuginfo_grew(info, map_put(&indexer->by_origin, key, sizeof(origin.addr), inlined)))
            return;
        *inlined = (struct inlined){origin, dwarf_diename(&origin) ?: "", NULL, info->inlined};
        info->inlined = inlined;
    }

    struct copy copy = {*die, indexer->function, inlined->copies};

    inlined->copies = debuginfo_keep(info, arena_copy(&info->arena, &copy, sizeof(copy)));
}

static void add_copies(struct indexer *indexer, Dwarf_Die *parent, int depth)
{
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_inlined_subroutine)
            add_copy(indexer, &child);
        if (depth < LONGEST_CHAIN &&
            (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block))
            add_copies(indexer, &child, depth + 1);
    }
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static void index_copies(struct debuginfo *info, const char *words)
{
    struct indexer indexer = {.info = info};
    struct mention mention = {0};
    size_t length = 0;

    while (is_word_character(words[length]))
        length++;
    if (length > 0 && !words[length] && info->inlined_searches++ < MOST_FILTERED_SEARCHES)
        mention_prepare(info, words, &mention);
    for (size_t i = 0; i < info->units.count; i++) {
        struct unit *unit = &info->units.items[i];

        if (unit->has_inlined || (mention.name && !unit_may_mention(info, unit, &mention)))
            continue;
        unit->has_inlined = true;
        units_load_functions(info, unit);
        for (indexer.function = unit->functions; indexer.function;
             indexer.function = indexer.function->next) {
            Dwarf_Die die = indexer.function->die;

            add_copies(&indexer, &die, 0);
        }
    }
    map_release(&indexer.by_origin);
}

/* Only the first word of the name counts, as in twice<long>, operator+ and ~Cart. */
static bool is_mentioned(const char *name, const char *words)
{
    size_t length = 0;

    name += *name == '~';
    while (is_word_character(name[length]))
        length++;
    for (const char *at = words; length > 0 && (at = strchr(at, *name)); at++)
        if (strncmp(at, name, length) == 0 && !is_word_character(at[length]) &&
            (at == words || !is_word_character(at[-1])))
            return true;
    return false;
}

/* The copies of one function in one other. */
struct family {
    struct debuginfo *info;
    const struct site_search *search;
    const char *name;
    struct coordinates declared;
    struct copy *first;
    const struct copy *end;
};

/*
 * clang starts a copy at the padding that aligns a loop. If that is the caller's loop, the padding
 * runs once for many calls. If it is the copy's own, the padding is just what runs once a call.
 */
static uint64_t skip_callers_padding(const struct object *object, Dwarf_Die *copy, uint64_t entry)
{
    uint64_t head = code_skip_padding(object, entry + object->bias);
    struct address_range code;
    Dwarf_Addr base;

    if (head == entry + object->bias || die_distance(copy, head - object->bias) != 0)
        return entry;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(copy, next, &base, &code.start, &code.end)) > 0;)
        if (code_jumps_to(object, code.start + object->bias, code.end + object->bias, head))
            return entry;
    return head - object->bias;
}

static int visit_entry(const struct family *family, struct copy *copy, struct position position)
{
    struct site like = {
        .outer = {.address = position.address + family->info->object->bias,
                  .name = family->name,
                  .turn = position.view},
        .position = position,
        .function = copy->function->die,
        .instance = copy->die,
        .is_entry = true,
    };

    if (dwarf_haspc(&like.function, position.address) <= 0)
        return 0;

    const struct site *site = sites_intern(family->info, &like);

    return site ? family->search->visit(family->search->context, &site->outer) : -ENOMEM;
}

static bool is_at_declaration(const struct family *family, const struct row *row)
{
    return row->is_statement && row->line == family->declared.line &&
           row->column == family->declared.column && files_agree(row->file, family->declared.file);
}

/* The copy that a marker is a further entry of; NULL if it is some copy's own entry. */
static struct copy *find_repeated(const struct family *family, uint64_t address)
{
    struct copy *nearest = NULL;
    uint64_t least = UINT64_MAX;

    for (struct copy *copy = family->first; copy != family->end; copy = copy->next) {
        uint64_t distance = die_distance(&copy->die, address);
        struct position entry;

        if (die_entry(&copy->die, &entry) && entry.address == address)
            return NULL;
        if (distance < least) {
            nearest = copy;
            least = distance;
        }
    }
    return nearest && !die_is_tail(&nearest->die) ? nearest : NULL;
}

/* In a function that a macro defines, every statement is where the declaration is. */
static bool markers_are_entries(const struct family *family, const struct rows *rows, size_t index)
{
    while (++index < rows->count && !rows->items[index].is_statement)
        ;
    return index == rows->count || !is_at_declaration(family, &rows->items[index]);
}

/*
 * When gcc unrolls a loop or duplicates a path, one entry in DWARF stands for several copies and
 * gives the start of just one. The line table has a marker at the start of each.
 */
static int visit_repeats(const struct family *family, struct address_range code, uint64_t entry)
{
    const struct rows *rows = rows_of(family->info, family->first->function->unit);
    size_t first = rows_from(rows, code.start);
    size_t end = rows->has_markers ? rows_from(rows, code.end) : first;
    int rc = 0;

    for (size_t i = first; i < end; i++)
        if (is_at_declaration(family, &rows->items[i]) && rows->items[i].address != entry &&
            !markers_are_entries(family, rows, i))
            return 0;
    for (size_t i = first; rc >= 0 && i < end; i++) {
        const struct row *row = &rows->items[i];
        /* The first row of a function, or of its cold part, is no marker. */
        struct copy *copy = is_at_declaration(family, row) && row->address != code.start
                                ? find_repeated(family, row->address)
                                : NULL;

        if (copy)
            rc = visit_entry(family, copy, (struct position){row->address, row->view});
    }
    return rc;
}

static int visit_family(const struct family *family)
{
    Dwarf_Die function = family->first->function->die;
    struct address_range code;
    struct position entry;
    Dwarf_Addr base;
    int rc = 0;

    for (struct copy *copy = family->first; rc >= 0 && copy != family->end; copy = copy->next) {
        if (!die_entry(&copy->die, &entry) || die_is_tail(&copy->die))
            continue;
        if (!die_is_from_gcc(&copy->die))
            entry.address = skip_callers_padding(family->info->object, &copy->die, entry.address);
        rc = visit_entry(family, copy, entry);
    }
    if (!family->declared.column || !die_entry(&function, &entry))
        return rc;
    for (ptrdiff_t next = 0;
         rc >= 0 && (next = dwarf_ranges(&function, next, &base, &code.start, &code.end)) > 0;)
        rc = visit_repeats(family, code, entry.address);
    return rc;
}

static int visit_copies(struct debuginfo *info, struct inlined *inlined,
                        const struct site_search *search)
{
    struct family family = {
        .info = info, .search = search, .name = die_function_name(info, &inlined->origin)};
    int rc = 0;

    if (is_wrapper(&inlined->origin) || !search->wants(search->context, family.name))
        return 0;
    family.declared = die_declared_at(&inlined->origin);
    for (struct copy *copy = inlined->copies; rc >= 0 && copy;) {
        family.first = copy;
        while (copy && copy->function == family.first->function)
            copy = copy->next;
        family.end = copy;
        rc = visit_family(&family);
    }
    return rc;
}

int debuginfo_find_inlined(const struct object *object, const char *words,
                           const struct site_search *search)
{
    struct debuginfo *info = debuginfo_open(object, search->may_fetch);
    int rc = 0;

    if (!info)
        return -ENOMEM;
    if (info->dwarf)
        index_copies(info, words);
    for (struct inlined *one = info->inlined; rc >= 0 && one; one = one->next)
        if (is_mentioned(one->bare_name, words))
            rc = visit_copies(info, one, search);
    return info->failed ? -ENOMEM : rc;
}
