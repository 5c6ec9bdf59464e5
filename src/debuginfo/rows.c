/*
 * rows.c - a unit's line table, and the places in the source that entries name.
 */
#include <string.h>

#include "debuginfo/code.h"
#include "symbols/search.h"

static bool read_row(Dwarf_Line *line, struct row *out)
{
    bool is_end = false;
    int number = 0;
    int column = 0;

    *out = (struct row){.file = dwarf_linesrc(line, NULL, NULL)};
    dwarf_lineendsequence(line, &is_end);
    dwarf_lineno(line, &number);
    dwarf_linecol(line, &column);
    dwarf_linebeginstatement(line, &out->is_statement);
    dwarf_lineprologueend(line, &out->ends_prologue);
    out->line = (uint32_t)number;
    out->column = (uint32_t)column;
    return !is_end && out->file && dwarf_lineaddr(line, &out->address) == 0;
}

/* gcc calls every row a statement, unless it has marked the true ones. */
static void read_rows(struct debuginfo *info, struct unit *unit, struct rows *rows)
{
    Dwarf_Die contents = unit_contents(unit);
    Dwarf_Lines *lines;
    size_t count;
    bool has_other_rows = false;

    if (dwarf_getsrclines(&unit->root, &lines, &count) != 0)
        return;

    struct row *items = debuginfo_keep(info, arena_array(&info->arena, count + 1, sizeof(*items)));
    for (size_t i = 0; items && i < count; i++) {
        struct row *row = &items[rows->count];

        if (!read_row(dwarf_onesrcline(lines, i), row))
            continue;
        if (rows->count++ > 0 && row[-1].address == row->address)
            row->view = row[-1].view + 1;
        has_other_rows |= !row->is_statement;
    }
    rows->items = items;
    rows->has_markers = has_other_rows && die_is_from_gcc(&contents);
}

const struct rows *rows_of(struct debuginfo *info, struct unit *unit)
{
    static const struct rows none;

    if (!unit->rows &&
        (unit->rows = debuginfo_keep(info, arena_alloc(&info->arena, sizeof(*unit->rows)))))
        read_rows(info, unit, unit->rows);
    return unit->rows ? unit->rows : &none;
}

size_t rows_from(const struct rows *rows, uint64_t address)
{
    return vector_count_below(rows, address);
}

/* clang marks the end of the prologue. In gcc's unoptimised code, the second row is there. */
uint64_t rows_find_body(const struct rows *rows, Dwarf_Die *function)
{
    struct position entry = {0};
    uint64_t second = 0;

    if (!die_entry(function, &entry) || rows->has_markers)
        return entry.address;
    for (size_t i = rows_from(rows, entry.address);
         i < rows->count && dwarf_haspc(function, rows->items[i].address) > 0; i++) {
        if (rows->items[i].ends_prologue)
            return rows->items[i].address;
        if (!second && rows->items[i].address > entry.address)
            second = rows->items[i].address;
    }
    return second && die_is_from_gcc(function) ? second : entry.address;
}

/* The number counts in the table of the unit that has the attribute, which LTO makes another. */
static const char *file_named_by(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    Dwarf_Files *files;
    Dwarf_Die root;

    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) != 0 ||
        !dwarf_cu_die(value.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&root, &files, NULL) != 0)
        return "";
    return dwarf_filesrc(files, number, NULL, NULL) ?: "";
}

struct coordinates die_declared_at(Dwarf_Die *die)
{
    struct coordinates at = {.file = file_named_by(die, DW_AT_decl_file)};

    die_number(die, DW_AT_decl_line, &at.line);
    die_number(die, DW_AT_decl_column, &at.column);
    return at;
}

struct coordinates die_called_at(Dwarf_Die *die)
{
    struct coordinates at = {.file = file_named_by(die, DW_AT_call_file)};

    die_number(die, DW_AT_call_line, &at.line);
    die_number(die, DW_AT_call_column, &at.column);
    return at;
}

/* Two tables may reach one file by different paths. */
bool files_agree(const char *left, const char *right)
{
    return left == right || strcmp(basename(left), basename(right)) == 0;
}
