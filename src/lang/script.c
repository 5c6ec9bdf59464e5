#include "lang/script.h"

#include <string.h>

#include "dif/optimise.h"
#include "dif/verify.h"
#include "lang/check/check.h"
#include "lang/check/stability.h"
#include "lang/generate/generate.h"
#include "lang/lookup.h"
#include "lang/match.h"
#include "lang/parse/parse.h"
#include "lang/recording.h"
#include "lang/sites.h"
#include "lang/text/source.h"
#include "module/module.h"
#include "providers/events/provider.h"

struct compiled_clause {
    const struct clause_syntax *syntax;
    uint32_t number;
    size_t source;
    enum script_specifier specifier;
    uint32_t last_probe;             /* the highest id that it is enabled at */
    const struct dif_object *object; /* for every probe that needs no variant */
    bool uses_args;
    bool reads_untyped;
    struct lookup *lookups; /* the names that it takes from the traced software */
    bool is_deferred;       /* it reads a variable that no earlier clause assigns */
};

/* A clause that reads what a signature describes is compiled for each of these. The answers to its
 * lookups follow in the key. */
struct variant_key {
    uint64_t clause;
    const struct signature *signature;
};

struct script {
    struct compiler compiler;
    VECTOR(struct compiled_clause) clauses;
    struct map variants; /* from a struct variant_key */
    struct map by_code;  /* for sites_share_object */
    VECTOR(struct enabling) matches;
    enabling_list enablings;
    struct dif_keeper keeper;
    struct dif_variants specialised;
    size_t objects_done, matches_done; /* optimised; made into enablings */

    /* The first description that matched nothing. Errors in the language are reported before it. */
    const struct description *barren;
    bool has_deferred;       /* some clause is, or was */
    bool lacks_declarations; /* a statement that uses args is waiting for its probe */
};

static bool needs_signature(const struct compiled_clause *clause, const struct probe *probe)
{
    return clause->uses_args || (clause->reads_untyped && probe && probe->moves_arguments);
}

static bool needs_variant(const struct compiled_clause *clause, const struct probe *probe)
{
    return needs_signature(clause, probe) || clause->lookups;
}

static struct dif_object *compile_clause(struct compiler *compiler, struct compiled_clause *clause,
                                         const struct probe *probe)
{
    struct arena trees = {0};
    struct clause checked;
    struct dif_object *object = NULL;
    const struct clause_syntax *syntax = clause->syntax->lookups && probe
                                             ? parse_clause_again(compiler, clause->syntax, probe)
                                             : clause->syntax;

    compiler->trees = &trees;
    compiler->lookups = &clause->lookups;
    if (syntax && check_clause(compiler, syntax, probe, &checked))
        object = generate_object(compiler, &checked, clause->number);
    compiler->lookups = NULL;
    if (object && compiler->setup.always_records) {
        object->records = true;
        object->conditional = false;
    }
    /* A body that prints its probe's event says nothing of the clause at other probes. */
    bool is_printer = find_event_printer(compiler, clause->syntax->body, probe);

    clause->uses_args |= compiler->context.uses_args && !is_printer;
    clause->reads_untyped |= compiler->context.reads_untyped;
    if (!is_printer && !needs_variant(clause, probe))
        clause->object = object;
    compiler->context = (struct context){0};
    compiler->trees = &compiler->arena;
    arena_release(&trees);
    return object;
}

static struct dif_object *compile_filled(struct compiler *compiler, struct compiled_clause clause,
                                         const struct probe *probe, const char *text)
{
    const struct source *source =
        source_create(compiler, SOURCE_PREDEFINED, "<recorded fields>", text, strlen(text));
    struct clause_syntax *syntax = NULL;

    if (source) {
        struct parser parser = parser_start(compiler, source);

        syntax = parse_next_clause(&parser);
    }
    if (!syntax)
        return NULL;
    syntax->descriptions = clause.syntax->descriptions;
    syntax->predicate = clause.syntax->predicate;
    syntax->lookups = NULL;
    clause.syntax = syntax;

    struct dif_object *object = compile_clause(compiler, &clause, probe);
    if (object)
        object->is_filled = true;
    return object;
}

/* A pragma may choose the output format, so the setup's author could not. */
static script_body_filler *filler_of(const struct script_setup *setup)
{
    return setup->fill_table_body && setup->options->oformat == OUTPUT_SQLITE
               ? setup->fill_table_body
               : setup->fill_body;
}

/* Probes share an object if they are given the same body, and have the same signature. */
static const struct dif_object *filled_object_for(struct script *script,
                                                  const struct compiled_clause *clause,
                                                  const struct probe *probe)
{
    struct compiler *compiler = &script->compiler;
    struct variant_key start = {.clause = clause->number};
    struct dif_object *object = NULL;
    struct text key = {0};

    if (!find_signature(compiler, probe, &start.signature))
        return NULL;
    text_append(&key, &start, sizeof(start));
    text_puts(&key, "filled {");

    int rc = filler_of(&compiler->setup)(probe, &key, compiler->err);
    text_puts(&key, "}");
    if (compiler_accept(compiler, rc) && compiler_grew(compiler, key.failed ? -ENOMEM : 0) &&
        !(object = map_get(&script->variants, key.data, key.length))) {
        object = compile_filled(compiler, *clause, probe, text_string(&key) + sizeof(start));
        if (object &&
            !compiler_grew(compiler, map_put(&script->variants, key.data, key.length, object)))
            object = NULL;
    }
    text_release(&key);
    return object;
}

static bool make_variant_key(struct compiler *compiler, const struct compiled_clause *clause,
                             const struct probe *probe, struct text *out)
{
    struct variant_key start = {.clause = clause->number};

    if ((needs_signature(clause, probe) ||
         find_event_printer(compiler, clause->syntax->body, probe)) &&
        !find_signature(compiler, probe, &start.signature))
        return false;
    out->length = 0;
    text_append(out, &start, sizeof(start));
    lookup_append_answers(compiler, clause->lookups, probe, out);
    return compiler_grew(compiler, out->failed ? -ENOMEM : 0);
}

/* `object` is the clause as it has just been compiled for the probe, or NULL. */
static const struct dif_object *variant_for(struct script *script, struct compiled_clause *clause,
                                            const struct probe *probe, struct dif_object *object)
{
    struct compiler *compiler = &script->compiler;
    struct text key = {0};
    const struct dif_object *known = !object && make_variant_key(compiler, clause, probe, &key)
                                         ? map_get(&script->variants, key.data, key.length)
                                         : NULL;

    if (!known && !object && compiler->status == 0)
        object = compile_clause(compiler, clause, probe);
    if (object)
        known = object = sites_share_object(compiler, &script->by_code, object);
    /* Compiling may have added to the lookups. */
    if (object && make_variant_key(compiler, clause, probe, &key))
        compiler_grew(compiler, map_put(&script->variants, key.data, key.length, object));
    text_release(&key);
    return compiler->status == 0 ? known : NULL;
}

static const struct dif_object *object_for(struct script *script, struct compiled_clause *clause,
                                           const struct probe *probe)
{
    struct compiler *compiler = &script->compiler;
    struct dif_object *object = NULL;

    if (filler_of(&compiler->setup) && !clause->syntax->body->count)
        return filled_object_for(script, clause, probe);

    bool prints_event = find_event_printer(compiler, clause->syntax->body, probe);

    if (!prints_event && !clause->object && !needs_variant(clause, probe) &&
        !(object = compile_clause(compiler, clause, probe)))
        return NULL;
    if (!prints_event && !needs_variant(clause, probe))
        return clause->object;
    return variant_for(script, clause, probe, object);
}

static bool reads_entry_values(const struct dif_object *object)
{
    for (uint32_t i = 0; i < object->length; i++) {
        unsigned id = dif_index(object->code[i]);

        if (dif_opcode(object->code[i]) == DIF_LDGS && id >= VARIABLE_ENTRY_TIMESTAMP &&
            id <= VARIABLE_ENTRY_ARG5)
            return true;
    }
    return false;
}

static bool add_matches(struct script *script, struct compiled_clause *clause,
                        const struct matches *matches)
{
    struct compiler *compiler = &script->compiler;
    const struct dif_object *cleared = NULL; /* known to read nothing from an entry */

    compiler->has_several_probes = false;
    for (size_t i = 1; i < matches->probes.count; i++)
        compiler->has_several_probes |=
            probe_listed_id(matches->probes.items[i]) != probe_listed_id(matches->probes.items[0]);
    for (size_t i = 0; i < matches->probes.count; i++) {
        const struct probe *probe = matches->probes.items[i];
        struct enabling enabling = {probe, object_for(script, clause, probe),
                                    .source = clause->source};

        if (!enabling.object)
            return false;
        if (probe->is_event && !clause->syntax->body->count)
            event_prepare_printing(probe);
        enabling.uses_args = clause->uses_args || enabling.object->is_filled;
        if (probe->kind != PROBE_RETURN && enabling.object != cleared) {
            if (reads_entry_values(enabling.object))
                return compiler_refuse(compiler, clause->syntax->descriptions->location,
                                       D_ENTRY_PROBE,
                                       "entry-> needs a return probe, and %s is not one",
                                       probe_title(compiler, probe));
            cleared = enabling.object;
        }
        if (!compiler_grew(compiler, vector_push(&script->matches, enabling)))
            return false;
        clause->last_probe = probe->id;
    }
    return true;
}

/* Whether an error may be only for want of a probe: it is in a use of args, or follows from one. */
static bool awaits_probe(struct script *script)
{
    script->lacks_declarations |= script->compiler.tag == D_ARGS_NONE;
    if (script->lacks_declarations && script->compiler.status == -EINVAL &&
        (script->compiler.tag == D_ARGS_NONE || script->compiler.tag == D_IDENT_UNDEF))
        compiler_forgive(&script->compiler);
    return script->compiler.status == 0;
}

/* A clause with no probe yet is still checked, and declares its variables, as far as can be. */
static void compile_unmatched(struct script *script, struct compiled_clause *clause)
{
    struct compiler *compiler = &script->compiler;

    if (compile_clause(compiler, clause, NULL) || !awaits_probe(script))
        return;
    for (const struct node *one = clause->syntax->body->first; one; one = one->next) {
        struct clause_syntax statement = {.body = one};
        struct clause checked;

        if (!check_clause(compiler, &statement, NULL, &checked) && !awaits_probe(script))
            break;
    }
    compiler->context = (struct context){0};
}

static bool match_clause(struct script *script, struct compiled_clause *clause, bool is_first_time)
{
    struct compiler *compiler = &script->compiler;
    struct matches matches = {0};

    if (match_descriptions(compiler, clause->syntax->descriptions, clause->specifier,
                           clause->last_probe, &matches) &&
        is_first_time && stability_check_descriptions(compiler, clause->syntax->descriptions)) {
        if (matches.barren && !script->barren && !compiler->setup.options->zdefs)
            script->barren = matches.barren;
        if (!matches.probes.count)
            compile_unmatched(script, clause);
    }
    if (compiler->status == 0)
        add_matches(script, clause, &matches);
    vector_release(&matches.probes);
    return compiler->status == 0;
}

/* Where a clause failed for want of a variable, declares what it can, and sets it aside. */
static bool defer(struct script *script, struct compiled_clause *clause)
{
    struct compiler *compiler = &script->compiler;
    struct matches matches = {0};

    /* A clause that is set aside may not have declared its aggregations and variables yet. */
    bool may_wait =
        compiler->lacks_variable || (script->has_deferred && compiler->tag == D_IDENT_UNDEF);

    if (!compiler->may_defer || !may_wait || !compiler_forgive(compiler))
        return false;
    clause->is_deferred = script->has_deferred = true;
    match_descriptions(compiler, clause->syntax->descriptions, clause->specifier, 0, &matches);
    for (const struct node *one = clause->syntax->body->first; one && compiler_forgive(compiler);
         one = one->next) {
        struct clause checked;

        check_clause(compiler, &(struct clause_syntax){.body = one},
                     matches.probes.count ? matches.probes.items[0] : NULL, &checked);
    }
    compiler->context = (struct context){0};
    vector_release(&matches.probes);
    return compiler_forgive(compiler);
}

static int compare_matches(const void *left, const void *right)
{
    const struct enabling *first = left;
    const struct enabling *second = right;

    if (first->object->clause != second->object->clause)
        return first->object->clause < second->object->clause ? -1 : 1;
    return (first->probe->id > second->probe->id) - (first->probe->id < second->probe->id);
}

/* One deferred clause may wait for another, so they get a few tries. The last reports errors. */
static void compile_deferred(struct script *script)
{
    enum {
        TRIES = 4
    };
    struct compiler *compiler = &script->compiler;

    for (unsigned tries = 1; tries <= TRIES; tries++) {
        compiler->may_defer = tries < TRIES;
        for (size_t i = 0; compiler->status == 0 && i < script->clauses.count; i++) {
            struct compiled_clause *clause = &script->clauses.items[i];

            if (!clause->is_deferred)
                continue;
            clause->is_deferred = false;
            if (!match_clause(script, clause, true))
                defer(script, clause);
        }
    }
    if (script->has_deferred && script->matches.count)
        qsort(script->matches.items, script->matches.count, sizeof(struct enabling),
              compare_matches);
}

static bool compile_source(struct script *script, const struct source *source, size_t index)
{
    struct compiler *compiler = &script->compiler;
    struct parser parser = parser_start(compiler, source);

    if (parser.token.kind == TOKEN_END && !compiler->setup.options->empty)
        return compiler_refuse(compiler, (struct location){0}, D_EMPTY, "%s has nothing in it",
                               source->file ? source->file : "the script");
    compiler->parsed_specifier = compiler->setup.sources[index].specifier;
    for (const struct clause_syntax *syntax; (syntax = parse_next_clause(&parser));) {
        struct compiled_clause clause = {.syntax = syntax,
                                         .number = (uint32_t)script->clauses.count,
                                         .source = index,
                                         .specifier = compiler->parsed_specifier,
                                         .lookups = syntax->lookups};

        compiler->may_defer = true;

        bool is_compiled = match_clause(script, &clause, true) || defer(script, &clause);
        compiler->may_defer = false;
        if (!is_compiled || !compiler_grew(compiler, vector_push(&script->clauses, clause)))
            break;
    }
    return compiler->status == 0;
}

static bool compile_libraries(struct compiler *compiler, const struct source_list *libraries)
{
    if (!symbols_start(compiler))
        return false;
    for (; libraries && compiler->status == 0; libraries = libraries->next) {
        struct parser parser = parser_start(compiler, libraries->source);
        const struct clause_syntax *clause = parse_next_clause(&parser);

        if (clause)
            compiler_report(compiler, clause->descriptions->location, D_SYNTAX,
                            "a library holds only declarations, and no clause");
    }
    return compiler->status == 0;
}

static bool read_sources(struct compiler *compiler, struct source **sources,
                         struct pragmas *pragmas)
{
    for (size_t i = 0; i < compiler->setup.source_count; i++) {
        const struct script_source *given = &compiler->setup.sources[i];

        sources[i] =
            source_create(compiler, SOURCE_SCRIPT, given->file, given->text, given->length);
        if (!sources[i] ||
            (compiler->setup.options->cpp && !source_preprocess(compiler, sources[i])) ||
            !source_check_nesting(compiler, sources[i]) ||
            !pragmas_read(compiler, sources[i], pragmas))
            return false;
    }
    return true;
}

static int import_module(struct compiler *compiler, const char *path)
{
    struct dif_program *program = &compiler->program;
    struct module *module;
    int rc = module_load(path, &compiler->arena, &module, compiler->err);

    for (size_t i = 0; rc == 0 && i < program->imports.count; i++) {
        const struct module *other = program->imports.items[i]->module;

        if (strcmp(other->name, module->name) == 0)
            return other->checksum == module->checksum
                       ? 0
                       : error_set(compiler->err, -EEXIST,
                                   "cannot load the module %s: another is already named %s", path,
                                   module->name);
    }
    for (uint32_t i = 0; rc == 0 && i < module->count; i++) {
        if (BUILTIN_FIRST_IMPORT + program->imports.count > UINT16_MAX)
            return error_set(compiler->err, -E2BIG, "the modules have too many functions");
        if (vector_push(&program->imports, &module->functions[i]) < 0)
            return error_no_memory(compiler->err);
    }
    return rc;
}

static bool import_modules(struct compiler *compiler)
{
    const struct option_list *paths = &compiler->setup.options->module;

    for (size_t i = 0; i < paths->count; i++)
        if (!compiler_accept(compiler, import_module(compiler, paths->items[i])))
            return false;
    return true;
}

/* What can be judged only once every source has been read. */
static void check_whole(struct script *script, const struct pragmas *pragmas)
{
    struct compiler *compiler = &script->compiler;
    const struct script_setup *setup = &compiler->setup;

    if (script->barren)
        match_report_barren(compiler, script->barren);
    for (const struct mention *one = pragmas->identifiers; one; one = one->next)
        if (!symbol_find(compiler, NAMES_GLOBAL, one->name))
            compiler_report(compiler, one->location, D_PRAGMA_UNUSED,
                            "this pragma names '%s', which is not declared", one->name);
    if (setup->argument_count > 1 && !compiler->arguments_used[setup->argument_count - 1] &&
        !setup->options->argref)
        compiler_report(
            compiler, (struct location){0}, D_MACRO_UNUSED,
            "the script does not use the argument '%s', as $%zu; -x argref permits that",
            setup->arguments[setup->argument_count - 1], setup->argument_count - 1);
    if (compiler->destructive && !setup->options->destructive)
        compiler_report(compiler, compiler->destructive_location, D_DESTRUCTIVE,
                        "%s() is a destructive action; give -w to permit it",
                        compiler->destructive);
}

/* Whether the error may stem from a missing probe, whose types the script was counting on. */
static bool blames_probe(const struct script *script)
{
    enum tag tag = script->compiler.tag;

    return script->barren && script->compiler.status == -EINVAL &&
           (tag == D_IDENT_UNDEF || tag == D_OP_INCOMPLETE || tag == D_OP_SOU ||
            tag == D_XLATE_NOCONV);
}

static int optimise_new_objects(struct script *script, struct error *err)
{
    struct compiler *compiler = &script->compiler;
    const struct dif_program *program = &compiler->program;
    int rc = script->objects_done < program->objects.count ? dif_verify_program(program, err) : 0;

    for (; rc == 0 && script->objects_done < program->objects.count; script->objects_done++) {
        struct dif_object *object = program->objects.items[script->objects_done];

        rc = dif_verify_object(program, object, err);
        if (rc == 0)
            rc = dif_optimise(program, object, &compiler->arena, err);
    }
    return rc;
}

static int keep_reads(struct script *script, size_t first, struct error *err)
{
    struct compiler *compiler = &script->compiler;
    bool expects_more = compiler->setup.options->zdefs;

    for (size_t i = 0; i < script->clauses.count; i++)
        expects_more |= !script->clauses.items[i].last_probe;
    script->keeper.program = &compiler->program;
    script->keeper.arena = &compiler->arena;

    int rc = recording_keep_reads(&script->keeper, &script->enablings, first, expects_more, err);
    script->objects_done = compiler->program.objects.count;
    return rc;
}

static int enable_new_matches(struct script *script, struct error *err)
{
    size_t first = script->enablings.count;
    int rc = sites_settle(&script->compiler.setup.oracle, script->matches.items,
                          script->matches_done, &script->matches.count) < 0
                 ? error_no_memory(err)
                 : optimise_new_objects(script, err);

    for (; rc == 0 && script->matches_done < script->matches.count; script->matches_done++) {
        struct enabling enabling = script->matches.items[script->matches_done];
        const struct probe *probe = enabling.probe;
        const char *const names[] = {probe->provider, probe->module, probe->function, probe->name};

        rc = dif_specialise(&script->specialised, enabling.object, names, &enabling.object, err);
        if (rc == 0 && enabling.object && vector_push(&script->enablings, enabling) < 0)
            rc = error_no_memory(err);
        script->objects_done = script->compiler.program.objects.count;
    }
    return rc == 0 && script->compiler.setup.keeps_reads ? keep_reads(script, first, err) : rc;
}

/* Frees what a pass has made, but for what lies in the arena. */
static void release_pass(struct script *script)
{
    struct compiler *compiler = &script->compiler;

    for (size_t i = 0; i < NAMES_COUNT; i++)
        map_release(&compiler->names[i]);
    map_release(&compiler->translators);
    map_release(&compiler->members);
    map_release(&compiler->updates);
    map_release(&compiler->literals);
    map_release(&compiler->spelled_types);
    map_release(&compiler->value_names);
    vector_release(&compiler->program.objects);
    vector_release(&compiler->program.variables);
    vector_release(&compiler->program.aggregations);
    vector_release(&compiler->program.updates);
    text_release(&compiler->program.strings);
    vector_release(&script->clauses);
    vector_release(&script->matches);
    map_release(&script->by_code);
    map_release(&script->variants);
}

static void start_next_pass(struct script *script)
{
    struct compiler *compiler = &script->compiler;

    release_pass(script);
    *script = (struct script){
        .compiler = {.setup = compiler->setup,
                     .program.imports = compiler->program.imports,
                     .arena = compiler->arena,
                     .trees = &compiler->arena,
                     .inference = compiler->inference,
                     .arguments_used = compiler->arguments_used,
                     .err = compiler->err},
        .specialised = script->specialised,
    };
    compiler->inference.has_changed = false;
    compiler->inference.pass++;
}

static void compile_pass(struct script *script, const struct source_list *libraries,
                         struct source **sources)
{
    struct compiler *compiler = &script->compiler;

    if (!compile_libraries(compiler, libraries))
        return;
    for (size_t i = 0; i < compiler->setup.source_count && compile_source(script, sources[i], i);)
        i++;
    compile_deferred(script);
}

static void compile(struct script *script)
{
    struct compiler *compiler = &script->compiler;
    size_t count = compiler->setup.source_count;
    struct source **sources = compiler_alloc(compiler, count, sizeof(struct source *));
    struct source_list *libraries = NULL;
    struct pragmas pragmas = {0};

    compiler->arguments_used =
        compiler_alloc(compiler, compiler->setup.argument_count, sizeof(bool));
    if (!sources || !compiler->arguments_used || !read_sources(compiler, sources, &pragmas) ||
        !import_modules(compiler) || !libraries_load(compiler, &libraries))
        return;
    compile_pass(script, libraries, sources);
    while (compiler->inference.has_changed && compiler_forgive(compiler)) {
        start_next_pass(script);
        compile_pass(script, libraries, sources);
    }
    compiler->inference.is_final = true;
    if (blames_probe(script))
        compiler->status = 0;
    check_whole(script, &pragmas);
}

int script_compile(const struct script_setup *setup, struct script **out, struct error *err)
{
    struct script *script = calloc(1, sizeof(*script));

    if (!script)
        return error_no_memory(err);
    script->compiler =
        (struct compiler){.setup = *setup, .trees = &script->compiler.arena, .err = err};
    script->specialised = (struct dif_variants){.program = &script->compiler.program,
                                                .arena = &script->compiler.arena};
    compile(script);

    int rc =
        script->compiler.status < 0 ? script->compiler.status : enable_new_matches(script, err);
    if (rc < 0)
        script_destroy(script);
    else
        *out = script;
    return rc;
}

int script_rematch(struct script *script, struct error *err)
{
    script->compiler.err = err;
    script->compiler.status = 0;
    for (size_t i = 0; i < script->clauses.count; i++)
        if (!match_clause(script, &script->clauses.items[i], false))
            return script->compiler.status;
    return enable_new_matches(script, err);
}

const char *script_unmatched(const struct script *script)
{
    for (size_t i = 0; i < script->clauses.count; i++)
        for (const struct description *one = script->clauses.items[i].syntax->descriptions; one;
             one = one->next)
            if (one->is_awaited)
                return one->text;
    return NULL;
}

void script_destroy(struct script *script)
{
    if (!script)
        return;

    struct compiler *compiler = &script->compiler;
    release_pass(script);
    for (size_t i = 0; i < ARRAY_LENGTH(compiler->inference.needs); i++)
        map_release(&compiler->inference.needs[i]);
    vector_release(&compiler->program.imports);
    arena_release(&compiler->arena);
    vector_release(&script->enablings);
    dif_keeper_release(&script->keeper);
    dif_variants_release(&script->specialised);
    free(script);
}

bool script_has_body(const struct script *script)
{
    for (size_t i = 0; i < script->clauses.count; i++)
        if (script->clauses.items[i].syntax->body->count)
            return true;
    return false;
}

const struct dif_program *script_program(const struct script *script)
{
    return &script->compiler.program;
}

const struct enabling *script_matches(const struct script *script, size_t *count)
{
    *count = script->matches.count;
    return script->matches.items;
}

const struct enabling *script_enablings(const struct script *script, size_t *count)
{
    *count = script->enablings.count;
    return script->enablings.items;
}
