/*
 * usdt.c - PROVIDER123:MODULE:FUNCTION:NAME, from the notes that <sys/sdt.h> leaves in a program.
 */
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/vector.h"
#include "providers/events/event.h"
#include "providers/operands.h"
#include "providers/pattern.h"
#include "providers/provider.h"
#include "providers/site.h"
#include "symbols/object.h"
#include "types/signature.h"

enum {
    NOTE_TYPE = 3,
    LONGEST_NAME = 256,
    LONGEST_OPERAND = 512,
    MOST_OPERANDS = 12,
};

/* One site. Its names are as a description writes them. */
struct marker {
    uint64_t address;
    struct probe_point point;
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
    VECTOR(struct probe) sites;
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
    out->point.semaphore = segment && segment->writable ? addresses[2] + shift : 0;
    snprintf(provider, sizeof(provider), "%s%.0d", strings[0], reader->process->pid);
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
            event_owns_semaphore(object, marker.point.semaphore))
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

struct marker_signature {
    struct signature signature;
    struct argument arguments[MOST_OPERANDS];
    struct untyped_argument words[MOST_OPERANDS]; /* the first of them are argN */
};

/* operand = [["-"] size ["f"] "@"] place. Gives its type. */
static const struct type *read_operand(struct arena *arena, const struct object *object,
                                       const char *text, const struct fetch **out)
{
    char *place;
    long given = strtol(text, &place, 10);
    bool is_float = *place == 'f';
    bool has_size = place[is_float] == '@';
    uint64_t size = has_size ? (uint64_t)labs(given % 16) : sizeof(uint64_t);
    bool is_signed = has_size && given < 0 && !is_float;

    *out = NULL;
    if (has_size && (given != given % 16 || __builtin_popcountl(size) != 1))
        return type_integer(sizeof(int64_t), true);
    *out = fetch_extend(arena,
                        operand_parse(arena, object, has_size ? place + is_float + 1 : text, size),
                        size, is_signed);
    if (has_size && is_float && size >= sizeof(float))
        return type_basic(size == sizeof(float) ? BASIC_FLOAT : BASIC_DOUBLE);
    return type_integer(size, is_signed);
}

static void read_operands(struct arena *arena, const struct object *object, const char *text,
                          struct marker_signature *out)
{
    static const char loss[] =
        "its note names a symbol that is stripped or ambiguous, or has an unknown form";
    size_t count = 0;

    for (size_t i = 0; i < MOST_OPERANDS; i++)
        out->words[i] = (struct untyped_argument){fetch_constant(arena, 0), loss};
    for (text += strspn(text, " "); *text && count < MOST_OPERANDS; text += strspn(text, " ")) {
        const struct fetch **fetch = &out->words[count].fetch;
        size_t length = strcspn(text, " ");
        char copy[LONGEST_OPERAND] = "";

        memcpy(copy, text, length < sizeof(copy) ? length : 0);

        const struct type *type = read_operand(arena, object, copy, fetch);

        out->arguments[count++] =
            (struct argument){.type = type,
                              .place = *fetch ? ARGUMENT_FETCHED : ARGUMENT_LOST,
                              .fetches = fetch,
                              .word_count = 1,
                              .loss = loss};
        text += length;
    }
    out->signature = (struct signature){
        .numbered = out->arguments, .numbered_count = count, .untyped = out->words};
}

/* Returns NULL if memory runs out. */
static const struct signature *find_signature(const struct usdt_search *usdt,
                                              const struct marker *marker)
{
    struct catalog *catalog = usdt->search->catalog;
    const uint64_t key[] = {(uintptr_t)usdt->reader.object, marker->address,
                            map_hash(marker->operands, strlen(marker->operands))};
    struct marker_signature *kept = catalog_shared_memory(catalog, key, sizeof(key), sizeof(*kept));

    if (kept && !kept->signature.untyped)
        read_operands(&catalog_memory(catalog)->keys, usdt->reader.object, marker->operands, kept);
    return kept ? &kept->signature : NULL;
}

static int add_site(struct usdt_search *usdt, const struct marker *marker)
{
    struct probe site = {
        .kind = PROBE_POINT,
        .provider = marker->provider,
        .module = usdt->reader.object->name,
        .function = marker->function,
        .name = marker->name,
        .signature = find_signature(usdt, marker),
        .moves_arguments = true,
        .describe_locals = site_describe_locals,
        .space = usdt->reader.process->space,
        .object = usdt->reader.object,
        .addresses = &marker->address,
        .address_count = 1,
        .points = &marker->point,
    };

    return site.signature ? vector_push(&usdt->sites, site) : -ENOMEM;
}

static int match_object(struct usdt_search *usdt)
{
    int rc = 0;

    if (collect_markers(usdt) < 0)
        return error_no_memory(usdt->search->err);
    for (size_t i = 0; rc >= 0 && i < usdt->markers.count; i++) {
        const struct marker *marker = &usdt->markers.items[i];
        /* A linker that folds equal functions leaves a note for each. */
        bool is_repeat = i > 0 && compare_markers(marker - 1, marker) == 0;

        if (!is_repeat && add_site(usdt, marker) < 0)
            return error_no_memory(usdt->search->err);
        if (i + 1 < usdt->markers.count && compare_probes(marker, marker + 1) == 0)
            continue;
        rc = search_report_sites(usdt->search, usdt->sites.items, usdt->sites.count);
        usdt->sites.count = 0;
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
    vector_release(&usdt.sites);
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
