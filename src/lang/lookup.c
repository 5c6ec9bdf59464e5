#include "lang/lookup.h"

#include <string.h>

#include "lang/match.h"
#include "patch/errno_place.h"
#include "providers/provider.h"
#include "symbols/python.h"

bool probe_has_program_errno(const struct probe *probe)
{
    return probe && probe->space && probe->object && strcmp(probe->provider, "syscall") != 0;
}

static struct answer find_errno(const struct probe *probe)
{
    struct errno_place place = {0};

    if (!errno_place_find(probe->space, probe->object, &place))
        return (struct answer){0};
    return place.held_at ? (struct answer){type_basic(BASIC_LONG), place.held_at, NULL}
                         : (struct answer){type_basic(BASIC_INT), place.offset, NULL};
}

static struct answer find_python(const struct compiler *compiler, const struct probe *probe,
                                 const char *name)
{
    const struct space *space =
        probe && probe->space
            ? probe->space
            : catalog_find_process(compiler->setup.catalog, compiler->setup.target);
    unsigned version;
    uint64_t runtime = space ? python_find_runtime(space, &version) : 0;

    if (!runtime)
        return (struct answer){0};
    return (struct answer){type_basic(BASIC_LONG), strcmp(name, "version") ? runtime : version,
                           NULL};
}

static int ask_afresh(const struct compiler *compiler, const struct lookup *question,
                      const struct probe *probe, struct answer *out, struct error *err)
{
    const struct script_oracle *oracle = &compiler->setup.oracle;
    void *context = oracle->context;
    const char *name = question->name;

    *out = (struct answer){0};
    if (question->kind == LOOKUP_ERRNO && probe_has_program_errno(probe))
        *out = find_errno(probe);
    if (question->kind == LOOKUP_PYTHON)
        *out = find_python(compiler, probe, name);
    if (question->kind == LOOKUP_TYPE && oracle->find_type)
        return oracle->find_type(context, probe, question->type_kind, name, &out->type, err);
    if (question->kind == LOOKUP_ENUMERATOR && oracle->find_enumerator)
        return oracle->find_enumerator(context, probe, name, &out->type, &out->value, err);
    if (question->kind == LOOKUP_SYMBOL && oracle->find_symbol)
        return oracle->find_symbol(context, probe, name, &out->type, &out->value, &out->base, err);
    if (question->kind == LOOKUP_NEARBY && oracle->find_nearby && probe)
        return oracle->find_nearby(context, probe, question->type_kind, name, &out->type,
                                   &out->value, err);
    return 0;
}

static const char *name_question(const struct lookup *question)
{
    static const char *const types[][2] = {[TYPE_VOID] = {"void", "nearby-enumerator"},
                                           [TYPE_ENUM] = {"enum", "nearby-enum"},
                                           [TYPE_STRUCT] = {"struct", "nearby-struct"},
                                           [TYPE_UNION] = {"union", "nearby-union"},
                                           [TYPE_TYPEDEF] = {"typedef", "nearby-typedef"}};
    static const char *const others[] = {[LOOKUP_ENUMERATOR] = "enumerator",
                                         [LOOKUP_SYMBOL] = "symbol",
                                         [LOOKUP_ERRNO] = "errno",
                                         [LOOKUP_PYTHON] = "python"};

    if (question->kind == LOOKUP_TYPE || question->kind == LOOKUP_NEARBY)
        return types[question->type_kind][question->kind == LOOKUP_NEARBY];
    return others[question->kind];
}

static int ask(const struct compiler *compiler, const struct lookup *question,
               const struct probe *probe, struct answer *out, struct error *err)
{
    const struct script_oracle *oracle = &compiler->setup.oracle;
    struct script_fact fact = {name_question(question), .name = question->name};

    if (oracle->recall && oracle->recall(oracle->context, probe, &fact)) {
        *out = (struct answer){fact.type, fact.value, fact.base};
        return 0;
    }

    int rc = ask_afresh(compiler, question, probe, out, err);
    fact.type = out->type;
    fact.value = out->value;
    fact.base = out->base;
    if (rc == 0 && oracle->remember)
        oracle->remember(oracle->context, probe, &fact);
    return rc;
}

static bool note(struct compiler *compiler, struct lookup question)
{
    for (const struct lookup *one = *compiler->lookups; one; one = one->next)
        if (one->kind == question.kind && one->type_kind == question.type_kind &&
            strcmp(one->name, question.name) == 0)
            return true;
    question.next = *compiler->lookups;

    struct lookup *kept = arena_copy(&compiler->arena, &question, sizeof(question));
    if (kept)
        *compiler->lookups = kept;
    return kept;
}

int lookup_ask(struct compiler *compiler, struct lookup question, struct answer *out,
               struct error *err)
{
    *out = (struct answer){0};
    if (compiler->lookups && !compiler->context.is_predefined && !note(compiler, question))
        return error_no_memory(err);
    return ask(compiler, &question, match_current_probe(compiler), out, err);
}

void lookup_append_answers(const struct compiler *compiler, const struct lookup *questions,
                           const struct probe *probe, struct text *out)
{
    for (const struct lookup *one = questions; one; one = one->next) {
        struct answer answer;
        struct error ignored; /* compiling the clause reports it, if it matters at this probe */

        if (ask(compiler, one, probe, &answer, &ignored) < 0)
            answer = (struct answer){.value = UINT64_MAX};
        text_append(out, &answer, sizeof(answer));
    }
}
