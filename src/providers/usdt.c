/*
 * usdt.c - PROVIDER123:MODULE:FUNCTION:NAME, from the notes that <sys/sdt.h> leaves in a program.
 */
#include <stdio.h>
#include <string.h>

#include "base/vector.h"
#include "providers/events/event.h"
#include "providers/operands.h"
#include "providers/pattern.h"
#include "providers/provider.h"
#include "symbols/object.h"
#include "types/signature.h"

enum {
    NOTE_TYPE = 3,
    LONGEST_NAME = 256,
};

/* One site. Its names are as a description writes them. */
struct marker {
    uint64_t address;
    uint64_t semaphore;
    char provider[LONGEST_NAME];
    char name[LONGEST_NAME];
    const char *function;
    const char *operands;
};

struct marker_reader {
    const struct offered_process *process;
    const struct object *object;
    struct bytes notes;
    const Elf64_Shdr *base;
};

struct usdt_search {
    struct search *search;
    struct marker_reader reader;
    char provider_pattern[LONGEST_NAME];
    char name_pattern[LONGEST_NAME];
    VECTOR(struct marker) markers;
    VECTOR(uint64_t) addresses;
    VECTOR(struct probe_point) points;
};

/* C has no dash in a name, so a program writes two underscores for one. */
static void copy_with_dashes(char to[LONGEST_NAME], const char *from)
{
    size_t length = 0;

    for (; *from && length < LONGEST_NAME - 1; from++) {
        bool is_dash = from[0] == '_' && from[1] == '_';

        to[length++] = is_dash ? '-' : *from;
        from += is_dash;
    }
    to[length] = '\0';
}

static struct marker_reader read_markers(const struct offered_process *process,
                                         const struct object *object)
{
    const struct elf_file *elf = object_elf(object);
    struct marker_reader reader = {.process = process, .object = object};

    reader.notes = elf_file_section_bytes(elf, elf_file_section(elf, ".note.stapsdt"), 1);
    if (reader.notes.size > 0)
        reader.base = elf_file_section(elf, ".stapsdt.base");
    return reader;
}

/* A note is the addresses of the site, of .stapsdt.base and of the semaphore, then three strings.
 */
static bool parse_note(const struct marker_reader *reader, struct bytes note, struct marker *out)
{
    uint64_t addresses[3];
    const char *strings[3];
    char provider[LONGEST_NAME];
    const struct segment *segment;
    size_t at = sizeof(addresses);
    uint64_t shift;

    for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) {
        strings[i] = bytes_string(note, at);
        if (!strings[i])
            return false;
        at += strlen(strings[i]) + 1;
    }
    memcpy(addresses, note.data, sizeof(addresses));
    /* A prelinked file's sections have moved, and its notes have not been told. */
    shift = reader->object->bias + (reader->base ? reader->base->sh_addr - addresses[1] : 0);
    out->address = addresses[0] + shift;
    segment = addresses[2] ? object_segment_at(reader->object, addresses[2] + shift) : NULL;
    out->semaphore = segment && segment->writable ? addresses[2] + shift : 0;
    snprintf(provider, sizeof(provider), "%s%d", strings[0], reader->process->pid);
    copy_with_dashes(out->provider, provider);
    copy_with_dashes(out->name, strings[1]);
    out->operands = strings[2];
    return addresses[0] != 0 && object_has_code_at(reader->object, out->address);
}

static bool next_marker(struct marker_reader *reader, struct marker *out)
{
    struct note note;

    while (elf_file_next_note(&reader->notes, &note)) {
        if (note.type == NOTE_TYPE && strcmp(note.owner, "stapsdt") == 0 &&
            parse_note(reader, note.content, out))
            return true;
    }
    return false;
}

static int compare_probes(const struct marker *a, const struct marker *b)
{
    int order = strcmp(a->provider, b->provider);

    if (order == 0)
        order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->function, b->function);
}

static int compare_markers(const void *left, const void *right)
{
    const struct marker *a = left;
    const struct marker *b = right;
    int order = compare_probes(a, b);

    return order ? order : (a->address > b->address) - (a->address < b->address);
}

static bool is_in_function(const char *pattern, const struct object *object, const char *symbol)
{
    return pattern_matches_function(pattern, object, symbol, true) ||
           pattern_matches_function(pattern, object, object_cloned_from(object, symbol), true);
}

static int collect_markers(struct usdt_search *usdt)
{
    const struct object *object = usdt->reader.object;
    const char *function_pattern = usdt->search->description->function;
    struct marker marker;

    usdt->markers.count = 0;
    while (next_marker(&usdt->reader, &marker)) {
        const struct symbol *symbol;

        if (!pattern_matches(usdt->provider_pattern, marker.provider) ||
            !pattern_matches(usdt->name_pattern, marker.name) ||
            event_owns_semaphore(object, marker.semaphore))
            continue;
        if (object_load_debug_symbols(object) < 0)
            return -ENOMEM;
        symbol = object_symbol_holding(object, marker.address);
        marker.function = symbol ? object_demangle(object, symbol->name) : "";
        if (is_in_function(function_pattern, object, symbol ? symbol->name : "") &&
            vector_push(&usdt->markers, marker) < 0)
            return -ENOMEM;
    }
    if (usdt->markers.count > 1)
        qsort(usdt->markers.items, usdt->markers.count, sizeof(marker), compare_markers);
    return 0;
}

/* Sites may differ in their operands' types, and then a whole word holds any of them. */
static const struct type *argument_type(const struct usdt_search *usdt, size_t index)
{
    const struct usdt_operand *first = &usdt->points.items[0].operands[index];

    for (size_t i = 0; i < usdt->points.count; i++) {
        const struct usdt_operand *operand = &usdt->points.items[i].operands[index];

        if (!operand->size || operand->size != first->size ||
            operand->is_signed != first->is_signed || operand->is_float != first->is_float)
            return type_integer(sizeof(int64_t), true);
    }
    if (first->is_float)
        return type_basic(first->size == sizeof(float) ? BASIC_FLOAT : BASIC_DOUBLE);
    return type_integer(first->size, first->is_signed);
}

/* Probes with the same types share one, and so share their compiled clauses. */
static const struct signature *find_signature(const struct usdt_search *usdt)
{
    const struct type *types[POINT_OPERANDS] = {0};
    size_t count = usdt->points.items[0].operand_count;
    struct {
        struct signature signature;
        struct argument arguments[POINT_OPERANDS];
        struct argument_word words[POINT_OPERANDS];
    } * shared;

    for (size_t i = 0; i < count; i++)
        types[i] = argument_type(usdt, i);
    shared = catalog_shared_memory(usdt->search->catalog, (const void *)types, sizeof(types),
                                   sizeof(*shared));
    if (!shared)
        return NULL;
    shared->signature = (struct signature){.numbered = shared->arguments, .numbered_count = count};
    for (uint32_t i = 0; i < count; i++) {
        shared->words[i] = (struct argument_word){DIF_ARRAY_ARGUMENTS, i};
        shared->arguments[i] =
            (struct argument){.type = types[i], .words = &shared->words[i], .word_count = 1};
    }
    return &shared->signature;
}

static int report_probe(struct usdt_search *usdt, const struct marker *marker)
{
    struct probe probe = {
        .kind = PROBE_POINT,
        .provider = marker->provider,
        .module = usdt->reader.object->name,
        .function = marker->function,
        .name = marker->name,
        .space = usdt->reader.process->space,
        .object = usdt->reader.object,
        .addresses = usdt->addresses.items,
        .address_count = usdt->addresses.count,
        .points = usdt->points.items,
        .signature = find_signature(usdt),
    };

    if (!probe.signature)
        return error_no_memory(usdt->search->err);
    usdt->addresses.count = usdt->points.count = 0;
    return search_report(usdt->search, &probe);
}

static int match_object(struct usdt_search *usdt)
{
    int rc = 0;

    if (collect_markers(usdt) < 0)
        return error_no_memory(usdt->search->err);
    for (size_t i = 0; rc >= 0 && i < usdt->markers.count; i++) {
        const struct marker *marker = &usdt->markers.items[i];
        struct probe_point point = {.semaphore = marker->semaphore};
        /* A linker that folds equal functions leaves a note for each. */
        bool is_repeat = i > 0 && compare_markers(marker - 1, marker) == 0;

        operands_parse(marker->operands, usdt->reader.object, &point);
        if (!is_repeat && (vector_push(&usdt->addresses, marker->address) < 0 ||
                           vector_push(&usdt->points, point) < 0))
            return error_no_memory(usdt->search->err);
        if (i + 1 == usdt->markers.count || compare_probes(marker, marker + 1) != 0)
            rc = report_probe(usdt, marker);
    }
    return rc;
}

static int match(struct search *search)
{
    struct usdt_search usdt = {.search = search};
    const struct offered_process *process;
    int rc = 0;

    copy_with_dashes(usdt.provider_pattern, search->description->provider);
    copy_with_dashes(usdt.name_pattern, search->description->name);
    for (size_t i = 0; rc >= 0 && (process = catalog_process(search->catalog, i)); i++) {
        struct space *space = process->space;

        for (size_t k = 0; rc >= 0 && k < space_object_count(space); k++) {
            if (!pattern_matches_module(search->description->module, space_object(space, k)))
                continue;
            usdt.reader = read_markers(process, space_object(space, k));
            rc = match_object(&usdt);
        }
    }
    vector_release(&usdt.points);
    vector_release(&usdt.addresses);
    vector_release(&usdt.markers);
    return rc;
}

/* Offers the names of the probes that a search finds. They live as long as the catalog. */
static int offer_provider(void *suggestions, const struct probe *probe)
{
    suggestions_offer(suggestions, probe->provider);
    return 0;
}

static int offer_name(void *suggestions, const struct probe *probe)
{
    suggestions_offer(suggestions, probe->name);
    return 0;
}

static size_t offer_matches(int (*find)(struct search *search), struct catalog *catalog,
                            const char *provider, catalog_visitor *offer,
                            struct suggestions *suggestions)
{
    struct probe_description description = {provider, "", "", ""};
    struct error ignored;
    struct search search = {catalog, &description, offer, suggestions, &ignored, 0};

    find(&search);
    return search.found;
}

const char *explain_program_probes(struct explanation *explanation,
                                   int (*find)(struct search *search))
{
    const struct probe_description *description = explanation->description;
    struct suggestions near = {.wanted = description->name};
    char with_pid[LONGEST_NAME];

    if (!*description->provider)
        return NULL;
    snprintf(with_pid, sizeof(with_pid), "%s[1-9]*", description->provider);
    if (offer_matches(find, explanation->catalog, description->provider, offer_name, &near) > 0) {
        text_printf(explanation->out, "%s has no such probe (-l lists them)",
                    description->provider);
        suggestions_print(&near, explanation->out);
    } else if (offer_matches(find, explanation->catalog, with_pid, offer_name, &near) > 0) {
        text_printf(explanation->out, "a program's provider ends in its pid; write %s$target",
                    description->provider);
    } else {
        offer_matches(find, explanation->catalog, "", offer_provider, &explanation->providers);
        return NULL;
    }
    return "D_PDESC_ZERO";
}

static const char *explain(struct explanation *explanation)
{
    return explain_program_probes(explanation, match);
}

const struct provider usdt_provider = {.match = match, .explain = explain};
