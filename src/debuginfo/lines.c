/*
 * lines.c - finds the instructions at which a source line starts.
 *
 * A line's code may be scattered, so most of its rows are no start. As in gdb, a line has one site
 * in each function or inlined copy that has it: at its lowest address. Where gcc has marked the
 * statements, a line also has a site in each duplicate, such as the turns of an unrolled loop.
 */
#include <string.h>

#include "debuginfo/code.h"

/* A function, or an inlined copy in it. */
struct instance {
    Dwarf_Die die;
    struct coordinates declared;
    struct coordinates called;
    struct position entry;
};

/* A row at which a wanted line may start. */
struct candidate {
    const struct row *row;
    const struct row *previous; /* the statement before it, or NULL */
    size_t instance;
};

struct line_finder {
    struct debuginfo *info;
    const struct site_search *search;
    uint32_t line;
    struct unit *unit;
    const struct rows *rows;
    struct map paths; /* from a row's `file` to its whole path, or to "" if it is not wanted */
    VECTOR(struct instance) instances; /* of one function; an outer one before those in it */
    VECTOR(struct candidate) candidates;
};

static const char *find_path(struct line_finder *finder, const char *file)
{
    struct debuginfo *info = finder->info;
    const char *path = map_get(&finder->paths, (const void *)&file, sizeof(file));
    Dwarf_Attribute value;

    if (path)
        return path;

    const char *folder = dwarf_formstring(dwarf_attr(&finder->unit->root, DW_AT_comp_dir, &value));

    path = *file == '/' || !folder ? file : debuginfo_phrase(info, "%s/%s", folder, file);
    if (!finder->search->wants(finder->search->context, path))
        path = "";
    debuginfo_grew(info, map_put(&finder->paths, (const void *)&file, sizeof(file), (void *)path));
    return path;
}

static void add_instances(struct line_finder *finder, Dwarf_Die *die, int depth)
{
    struct instance instance = {.die = *die};

    if (dwarf_tag(die) != DW_TAG_lexical_block && die_entry(die, &instance.entry)) {
        instance.declared = die_declared_at(die);
        instance.called = die_called_at(die);
        debuginfo_grew(finder->info, vector_push(&finder->instances, instance));
    }
    FOR_EACH_CHILD (child, die) {
        if (depth < LONGEST_CHAIN && (dwarf_tag(&child) == DW_TAG_inlined_subroutine ||
                                      dwarf_tag(&child) == DW_TAG_lexical_block))
            add_instances(finder, &child, depth + 1);
    }
}

/* Whether the row could be a statement of the instance, going by the source alone. */
static bool may_own(const struct instance *instance, const struct row *row)
{
    if (instance->declared.line > row->line || !files_agree(instance->declared.file, row->file))
        return false;
    /* The statement that makes the call may be marked at the first instruction of the copy. */
    if (instance->entry.address == row->address && row->view < instance->entry.view)
        return false;
    return instance->called.line != row->line || instance->declared.line == row->line ||
           instance->entry.address != row->address;
}

/*
 * An instruction belongs to the innermost copy that holds it. But a marker needs no instruction,
 * and so may lie in another function's code, or just outside its own.
 */
static size_t find_owner(const struct line_finder *finder, const struct row *row)
{
    const struct instance *best = NULL;
    uint64_t least = UINT64_MAX;
    size_t innermost = 0;

    for (size_t i = 0; i < finder->instances.count; i++) {
        struct instance *instance = &finder->instances.items[i];
        uint64_t distance = die_distance(&instance->die, row->address);

        if (distance == 0)
            innermost = i;
        if (!finder->rows->has_markers || !may_own(instance, row))
            continue;
        if (distance == 1 || instance->entry.address == row->address)
            distance = 0;
        if (distance < least ||
            (best && distance == least && instance->declared.line >= best->declared.line)) {
            best = instance;
            least = distance;
        }
    }
    return best ? (size_t)(best - finder->instances.items) : innermost;
}

static void add_candidates(struct line_finder *finder, Dwarf_Die *function,
                           struct address_range code)
{
    const struct rows *rows = finder->rows;
    const struct row *previous = NULL;

    for (size_t i = rows_from(rows, code.start);
         i < rows->count && rows->items[i].address < code.end; i++) {
        const struct row *row = &rows->items[i];

        if (!row->is_statement || !row->line)
            continue;
        if ((!finder->line || row->line == finder->line) && *find_path(finder, row->file)) {
            if (finder->instances.count == 0)
                add_instances(finder, function, 0);
            debuginfo_grew(finder->info,
                           vector_push(&finder->candidates,
                                       (struct candidate){row, previous, find_owner(finder, row)}));
        }
        previous = row;
    }
}

static int compare_lines(const struct candidate *a, const struct candidate *b)
{
    if (a->instance != b->instance)
        return a->instance < b->instance ? -1 : 1;
    if (a->row->line != b->row->line)
        return a->row->line < b->row->line ? -1 : 1;
    return strcmp(a->row->file, b->row->file);
}

/* The order in which they were found has a function's cold part last. */
static int compare_candidates(const void *left, const void *right, void *function)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    uint64_t entry = ((const struct instance *)function)->entry.address;
    int order = compare_lines(a, b);

    if (order == 0 && a->row->address != b->row->address)
        return a->row->address - entry < b->row->address - entry ? -1 : 1;
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static bool is_same_statement(const struct row *a, const struct row *b)
{
    return a && b && a->line == b->line && a->column == b->column && a->file == b->file;
}

/* The statements of a macro all have the column of its name, and so has all of their code. */
static bool has_several_columns(const struct rows *rows, const struct row *marker)
{
    enum {
        NEARBY_ROWS = 16
    };

    for (const struct row *row = marker;
         row < rows->items + rows->count && row < marker + NEARBY_ROWS; row++)
        if (row->line == marker->line && row->file == marker->file && row->column != marker->column)
            return true;
    return false;
}

/* Whether the markers that are like `first` are copies of one statement, and not a macro's. */
static bool has_duplicates(const struct rows *rows, const struct candidate *first,
                           const struct candidate *end)
{
    size_t alike = 0;
    size_t in_same_setting = 0;
    bool is_plain_code = false;

    for (const struct candidate *one = first, *last = NULL; one < end; one++) {
        if (!is_same_statement(one->row, first->row))
            continue;
        if (is_same_statement(one->previous, one->row))
            return false;
        is_plain_code |= has_several_columns(rows, one->row);
        in_same_setting += last && is_same_statement(one->previous, last->previous);
        alike++;
        last = one;
    }
    return alike > 1 && (is_plain_code || in_same_setting > 0);
}

static int visit_row(struct line_finder *finder, const struct candidate *candidate)
{
    struct instance *function = finder->instances.items;
    const struct row *row = candidate->row;
    struct site like = {
        .outer = {.name = find_path(finder, row->file),
                  .line = row->line,
                  .turn = row->view + !finder->rows->has_markers},
        .position = {row->address, finder->rows->has_markers ? row->view : LAST_VIEW},
        .function = function->die,
        .instance = finder->instances.items[candidate->instance].die,
    };

    if (row->address == function->entry.address)
        like.position.address = rows_find_body(finder->rows, &function->die);
    like.outer.address = like.position.address + finder->info->object->bias;

    const struct site *site = sites_intern(finder->info, &like);

    return site ? finder->search->visit(finder->search->context, &site->outer) : -ENOMEM;
}

/* Takes the candidates of one line in one instance. */
static int visit_line(struct line_finder *finder, const struct candidate *first,
                      const struct candidate *end)
{
    if (!finder->rows->has_markers)
        return visit_row(finder, first);
    for (const struct candidate *one = first; one < end; one++)
        if (one->row->column < first->row->column)
            first = one;

    bool takes_all = has_duplicates(finder->rows, first, end);
    int rc = visit_row(finder, first);

    for (const struct candidate *one = first + 1; rc >= 0 && takes_all && one < end; one++)
        if (is_same_statement(one->row, first->row))
            rc = visit_row(finder, one);
    return rc;
}

static int search_function(struct line_finder *finder, Dwarf_Die function)
{
    struct address_range code;
    Dwarf_Addr base;
    int rc = 0;

    finder->instances.count = finder->candidates.count = 0;
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(&function, next, &base, &code.start, &code.end)) > 0;)
        add_candidates(finder, &function, code);
    if (finder->info->failed)
        return -ENOMEM;
    if (finder->candidates.count == 0 || finder->instances.count == 0)
        return 0;

    struct candidate *first = finder->candidates.items;
    struct candidate *end = first + finder->candidates.count;

    qsort_r(first, finder->candidates.count, sizeof(*first), compare_candidates,
            finder->instances.items);
    for (struct candidate *next = first; rc >= 0 && first < end; first = next) {
        while (next < end && compare_lines(first, next) == 0)
            next++;
        rc = visit_line(finder, first, next);
    }
    return rc;
}

static bool has_wanted_file(struct line_finder *finder)
{
    Dwarf_Files *files;
    size_t count;

    if (dwarf_getsrcfiles(&finder->unit->root, &files, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (*find_path(finder, dwarf_filesrc(files, i, NULL, NULL) ?: ""))
            return true;
    return false;
}

int debuginfo_find_lines(const struct object *object, uint32_t line,
                         const struct site_search *search)
{
    struct debuginfo *info = debuginfo_open(object, search->may_fetch);
    struct line_finder finder = {.info = info, .search = search, .line = line};
    int rc = info ? 0 : -ENOMEM;

    for (size_t i = 0; rc >= 0 && i < info->units.count; i++) {
        finder.unit = &info->units.items[i];
        if (!has_wanted_file(&finder))
            continue;
        finder.rows = rows_of(info, finder.unit);
        units_load_functions(info, finder.unit);
        for (const struct described_function *function = finder.unit->functions;
             rc >= 0 && function; function = function->next)
            rc = search_function(&finder, function->die);
    }
    vector_release(&finder.candidates);
    vector_release(&finder.instances);
    map_release(&finder.paths);
    return rc >= 0 && info->failed ? -ENOMEM : rc;
}
