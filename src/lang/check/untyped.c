#include "lang/check/untyped.h"

#include "dif/fetch.h"
#include "dif/names.h"
#include "lang/check/check.h"
#include "lang/lookup.h"

/* NULL if the engine's value holds. */
static const struct untyped_argument *find_at(struct compiler *compiler, const struct probe *probe,
                                              uint64_t id)
{
    const struct signature *signature = NULL;

    if (!probe->moves_arguments || !find_signature(compiler, probe, &signature) || !signature)
        return NULL;
    if (id <= VARIABLE_ARG9)
        return signature->untyped ? &signature->untyped[id - VARIABLE_ARG0] : NULL;
    return signature->entry_untyped ? &signature->entry_untyped[id - VARIABLE_ENTRY_ARG0] : NULL;
}

static bool some_site_has(struct compiler *compiler, const struct probe *probe, uint64_t id)
{
    for (const struct probe *site = probe->first_site ?: probe; site; site = site->next_site) {
        const struct untyped_argument *argument = find_at(compiler, site, id);

        if (!argument || argument->fetch)
            return true;
    }
    return false;
}

static const struct fetch *find_errno(struct compiler *compiler, struct location location)
{
    const struct probe *probe = compiler->context.probe;
    struct arena *arena = compiler->trees;
    struct answer place;

    if (!compiler_accept(compiler,
                         lookup_ask(compiler, (struct lookup){LOOKUP_ERRNO, .name = "errno"},
                                    &place, compiler->err)) ||
        (!place.type && !probe_has_program_errno(probe)))
        return NULL;
    if (!place.type && (compiler->has_several_probes || compiler->inference.is_final))
        return &fetch_of_nothing;
    if (!place.type)
        return compiler_fail(compiler, location, D_IDENT_UNDEF,
                             "errno cannot be read at %s: the program has no C library, or no "
                             "symbols",
                             probe_title(compiler, probe));

    const struct fetch *offset = fetch_constant(arena, place.value);
    if (type_size(place.type) == sizeof(uint64_t))
        offset = fetch_load(arena, offset, sizeof(uint64_t));

    const struct fetch *address =
        fetch_combine(arena, DIF_ADD, fetch_variable(arena, VARIABLE_THREAD_POINTER), offset);
    return compiler_keep(
        compiler, fetch_extend(arena, fetch_load(arena, address, sizeof(int)), sizeof(int), true));
}

const struct fetch *find_moved_argument(struct compiler *compiler, const struct expr *builtin)
{
    const struct probe *probe = compiler->context.probe;
    uint64_t id = builtin->value;

    if (id == VARIABLE_ERRNO)
        return find_errno(compiler, builtin->location);
    if (id - VARIABLE_ARG0 >= UNTYPED_ARGUMENTS && id - VARIABLE_ENTRY_ARG0 >= ARGUMENT_REGISTERS)
        return NULL;
    compiler->context.reads_untyped = true;

    const struct untyped_argument *argument = probe ? find_at(compiler, probe, id) : NULL;

    if (!argument || argument->fetch)
        return argument ? argument->fetch : NULL;
    /* The clause is of use at its other sites, so only this one's firings are errors. */
    if (compiler->has_several_probes || some_site_has(compiler, probe, id))
        return &fetch_of_nothing;
    return compiler_fail(compiler, builtin->location, D_ARGS_TYPE, "%s cannot be read at %s: %s",
                         dif_builtin_variable((unsigned)id)->name, probe_title(compiler, probe),
                         argument->loss);
}
