#include "lang/match.h"

#include <stdio.h>
#include <string.h>

struct search {
    struct matches *matches;
    struct compiler *compiler;
    uint32_t after;
    bool found;
};

/* Whether the colon is in a name: escaped, or in a tag such as [abi:cxx11]. */
static bool is_in_name(const char *text, const char *colon)
{
    return (colon > text && colon[-1] == '\\') ||
           (colon - text >= 4 && strncmp(colon - 4, "[abi", 4) == 0);
}

/* The first colon from `from` on that is not in a name, or NULL. */
static char *find_colon(const char *text, const char *from)
{
    char *colon = strchr(from, ':');

    while (colon && is_in_name(text, colon))
        colon = strchr(colon + 1, ':');
    return colon;
}

/* Whether the text is names joined by ::, as a C++ function's is. */
static bool is_qualified_name(const char *text)
{
    for (const char *colon = find_colon(text, text); colon; colon = find_colon(text, colon + 2))
        if (colon == text || colon[1] != ':' || colon[2] == ':' || !colon[2])
            return false;
    return true;
}

/* Cuts off the text's last field. The rest is NULL once there is none. */
static const char *take_last(char **text)
{
    char *colon = NULL;

    for (char *next = *text; next && (next = find_colon(*text, next)); next++)
        colon = next;

    const char *field = colon ? colon + 1 : *text;

    if (colon)
        *colon = '\0';
    else
        *text = NULL;
    return field ? field : "";
}

/* In a description with all its fields, the function's may be a C++ name such as ns::run. */
static const char *take_function(char **text)
{
    char *first = *text ? find_colon(*text, *text) : NULL;
    char *second = first ? find_colon(*text, first + 1) : NULL;

    if (!second || !is_qualified_name(second + 1))
        return take_last(text);
    *second = '\0';
    return second + 1;
}

static const char *as_written(const struct description *description, int *length)
{
    const char *written = description->location.source->text + description->location.offset;

    *length = (int)lexer_description_length(written);
    return written;
}

static bool mentions_target(const struct description *description)
{
    int length;
    const char *written = as_written(description, &length);

    return memmem(written, (size_t)length, "$target", strlen("$target")) != NULL;
}

static bool ends_in_number(const char *text, int number)
{
    char digits[3 * sizeof(number)];
    size_t length = (size_t)snprintf(digits, sizeof(digits), "%d", number);

    return strlen(text) > length && strcmp(text + strlen(text) - length, digits) == 0;
}

/* Fields are counted from the right, from the one that the specifier names. */
static bool split(struct compiler *compiler, struct description *description,
                  enum script_specifier specifier)
{
    struct probe_description *out = &description->fields;
    char *text = compiler_keep(compiler, arena_strdup(&compiler->arena, description->text));

    if (!text)
        return false;
    out->name = specifier <= SCRIPT_BY_NAME ? take_last(&text) : "";
    out->function = specifier <= SCRIPT_BY_FUNCTION ? take_function(&text) : "";
    out->module = specifier <= SCRIPT_BY_MODULE ? take_last(&text) : "";
    out->provider = take_last(&text);
    if (text)
        return compiler_refuse(compiler, description->location, D_PDESC_INVAL,
                               "the probe description '%s' has too many fields", description->text);
    if (!mentions_target(description))
        return true;
    /* In shop$target:sale, the first field can only be a provider. */
    if (!*out->provider && !*out->module && ends_in_number(out->function, compiler->setup.target)) {
        out->provider = out->function;
        out->function = "";
    }
    description->names_target = ends_in_number(out->provider, compiler->setup.target);
    return true;
}

static int collect(void *context, const struct probe *probe)
{
    struct search *search = context;

    search->found = true;
    if (probe->id > search->after && vector_push(&search->matches->probes, probe) < 0)
        return error_no_memory(search->compiler->err);
    return 0;
}

/* ids: NUMBER [- NUMBER] */
static bool search_ids(struct search *search, const struct description *description)
{
    struct compiler *compiler = search->compiler;
    char *end;
    unsigned long first = strtoul(description->text, &end, 0);
    unsigned long last = *end == '-' ? strtoul(end + 1, &end, 0) : first;

    if (*end || last > UINT32_MAX)
        return compiler_refuse(compiler, description->location, D_PDESC_INVAL,
                               "'%s' is not a probe's id, or a range of them", description->text);
    for (unsigned long id = first; id <= last; id++) {
        const struct probe *probe = catalog_find(compiler->setup.catalog, (uint32_t)id);

        if (!probe)
            break;
        if (!compiler_accept(compiler, collect(search, probe)))
            return false;
    }
    return true;
}

static bool search_names(struct search *search, struct description *description,
                         enum script_specifier specifier)
{
    struct compiler *compiler = search->compiler;
    struct catalog *catalog = compiler->setup.catalog;

    if (!description->fields.name && !split(compiler, description, specifier))
        return false;
    return compiler_accept(
        compiler,
        description->names_target
            ? catalog_match_targets(catalog, &description->fields, compiler->setup.target, collect,
                                    search, compiler->err)
            : catalog_match(catalog, &description->fields, collect, search, compiler->err));
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t first = (*(const struct probe *const *)left)->id;
    uint32_t second = (*(const struct probe *const *)right)->id;

    return (first > second) - (first < second);
}

static void remove_repeats(struct matches *matches)
{
    const struct probe **probes = matches->probes.items;
    size_t kept = 1;

    qsort(probes, matches->probes.count, sizeof(const struct probe *), compare_ids);
    for (size_t i = 1; i < matches->probes.count; i++)
        if (probes[i] != probes[kept - 1])
            probes[kept++] = probes[i];
    matches->probes.count = kept;
}

static bool may_match_later(const struct compiler *compiler, const struct description *description)
{
    const struct script_setup *setup = &compiler->setup;

    return description->fields.name && !setup->options->zdefs && setup->may_match_later &&
           setup->may_match_later(setup->context, &description->fields, description->names_target);
}

bool match_descriptions(struct compiler *compiler, struct description *descriptions,
                        enum script_specifier specifier, uint32_t after, struct matches *out)
{
    for (struct description *one = descriptions; one; one = one->next) {
        struct search search = {.matches = out, .compiler = compiler, .after = after};
        bool is_new = !one->fields.name;

        if (!(specifier == SCRIPT_BY_ID ? search_ids(&search, one)
                                        : search_names(&search, one, specifier)))
            return false;
        one->is_awaited =
            !search.found && (one->is_awaited || (is_new && may_match_later(compiler, one)));
        if (!search.found && !one->is_awaited && !out->barren)
            out->barren = one;
    }
    if (out->probes.count)
        remove_repeats(out);
    return true;
}

const struct probe *match_current_probe(struct compiler *compiler)
{
    struct matches matches = {0};
    const struct probe *probe = compiler->context.probe;

    if (!probe &&
        match_descriptions(compiler, compiler->parsed_descriptions, compiler->parsed_specifier, 0,
                           &matches) &&
        matches.probes.count)
        probe = matches.probes.items[0];
    vector_release(&matches.probes);
    return probe;
}

void match_report_barren(struct compiler *compiler, const struct description *description)
{
    int length;
    const char *written = as_written(description, &length);
    const char *tag = "D_PDESC_ZERO";
    struct text cause = {0};
    struct text message = {0};

    if (!compiler->setup.target && mentions_target(description))
        text_puts(&cause, "$target needs a process; give -c COMMAND or -p PID");
    else if (description->fields.name)
        tag = catalog_explain(compiler->setup.catalog, &description->fields, &cause);
    text_printf(&message, "the probe description %.*s does not match any probes%s%s", length,
                written, cause.length ? ": " : "", text_string(&cause));
    compiler_report_tagged(compiler, description->location, tag, text_string(&message));
    text_release(&cause);
    text_release(&message);
}
