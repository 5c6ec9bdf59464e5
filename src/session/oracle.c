/*
 * A name may have scopes before it, each ended by a backquote: pid, or pid and a number, for a
 * process; then a module, as a probe description names it, or a source file.
 */
#include "session/oracle.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "debuginfo/debuginfo.h"
#include "engine/replay/firings.h"
#include "providers/kernel/facts.h"
#include "providers/kernel/topology.h"
#include "providers/pattern.h"
#include "session/libc_facts.h"
#include "session/report.h"
#include "symbols/object.h"
#include "target/target.h"

struct question {
    const struct probe *probe; /* that the clause is for, or NULL */
    int pid;                   /* 0 for any process */
    char module[NAME_MAX + 1]; /* empty for any */
    struct debug_query query;
    struct debug_answer answer;
    const struct object *object; /* that answered */
};

static void read_scopes(const char *name, struct question *question)
{
    for (const char *end; (end = strchr(name, '`')); name = end + 1) {
        size_t prefix = strlen("pid");

        if (strncmp(name, "pid", prefix) == 0 &&
            name + prefix + strspn(name + prefix, "0123456789") == end)
            question->pid = (int)strtol(name + prefix, NULL, 10);
        else
            snprintf(question->module, sizeof(question->module), "%.*s", (int)(end - name), name);
    }
    question->query.name = name;
}

/* One backquote with nothing before it is the kernel's scope; two are any process's. */
static bool is_in_kernel_scope(const char *name)
{
    return name[0] == '`' && name[1] != '`';
}

static bool has_module(const struct space *space, const char *module)
{
    for (size_t i = 0; i < space_object_count(space); i++)
        if (pattern_matches_module(module, space_object(space, i)))
            return true;
    return false;
}

static int ask_object(const struct object *object, struct question *question, struct error *err)
{
    const struct probe *probe = question->probe;
    struct debug_query query = question->query;
    bool is_probed = probe && probe->object == object;
    const char *module = query.file ? "" : question->module;

    if (question->answer.type || !pattern_matches_module(module, object))
        return 0;
    query.near = is_probed && probe->address_count ? probe->addresses[0] : 0;
    /* A slip of the pen must not download the debug file of every library. */
    query.may_fetch = is_probed || object->is_executable || *module;
    question->object = object;
    return debuginfo_find(object, &query, &question->answer, err);
}

/* The probed module comes first, then the executable, then the libraries. */
static int ask_process(const struct space *space, struct question *question, struct error *err)
{
    const struct probe *probe = question->probe;
    int rc = 0;

    if (question->pid && question->pid != space_pid(space))
        return 0;
    question->query.file = has_module(space, question->module) ? NULL : question->module;
    if (probe && probe->space == space)
        rc = ask_object(probe->object, question, err);
    for (int executable = 1; executable >= 0; executable--)
        for (size_t i = 0; rc == 0 && i < space_object_count(space); i++)
            if (space_object(space, i)->is_executable == executable)
                rc = ask_object(space_object(space, i), question, err);
    return rc;
}

static int ask(const struct session *session, const char *name, struct question *question,
               struct error *err)
{
    const struct probe *probe = question->probe;
    int rc = 0;

    if (is_in_kernel_scope(name))
        return 0;
    read_scopes(name, question);
    if (probe && probe->space)
        rc = ask_process(probe->space, question, err);
    for (size_t i = 0; rc == 0 && !question->answer.type && i < session->targets.count; i++)
        rc = ask_process(target_space(session->targets.items[i]), question, err);
    return rc;
}

static enum debug_name_kind name_kind(enum type_kind kind)
{
    static const enum debug_name_kind kinds[] = {[TYPE_VOID] = DEBUG_NAME_VARIABLE,
                                                 [TYPE_STRUCT] = DEBUG_NAME_STRUCT,
                                                 [TYPE_UNION] = DEBUG_NAME_UNION,
                                                 [TYPE_ENUM] = DEBUG_NAME_ENUM,
                                                 [TYPE_TYPEDEF] = DEBUG_NAME_TYPEDEF};

    return kinds[kind];
}

static struct kernel *kernel_of(const struct session *session)
{
    return catalog_kernel(session->catalog);
}

/* The kernel has a struct node and a struct file too, and their members lie elsewhere. */
static bool suits_user_probe(const char *name, const struct type *type)
{
    return strchr(name, '`') || type_is_integer(type) || strcmp(name, "task_struct") == 0;
}

/* A clause for a kernel probe means the kernel's type, though a target has one of that name. */
static int find_type(void *context, const struct probe *probe, enum type_kind kind,
                     const char *name, const struct type **out, struct error *err)
{
    struct question question = {.probe = probe, .query.kind = name_kind(kind)};
    bool is_in_kernel = probe && probe->in_kernel.source != KERNEL_NONE;
    int rc = 0;

    *out = NULL;
    if (is_in_kernel)
        rc = kernel_find_type(kernel_of(context), kind, name, out, err);
    if (rc == 0 && !*out) {
        rc = ask(context, name, &question, err);
        *out = question.answer.type;
    }
    if (rc < 0 || *out || is_in_kernel)
        return rc;
    rc = kernel_find_type(kernel_of(context), kind, name, out, err);
    if (*out && probe && probe->space && !suits_user_probe(name, *out))
        *out = NULL;
    return rc;
}

static int find_enumerator(void *context, const struct probe *probe, const char *name,
                           const struct type **out, uint64_t *value, struct error *err)
{
    struct question question = {.probe = probe, .query.kind = DEBUG_NAME_ENUMERATOR};
    int rc = ask(context, name, &question, err);

    *out = question.answer.type;
    *value = question.answer.value;
    if (rc < 0 || *out || !probe || probe->in_kernel.source == KERNEL_NONE)
        return rc;
    return kernel_find_enumerator(kernel_of(context), name, out, value, err);
}

static int find_nearby(void *context, const struct probe *probe, enum type_kind kind,
                       const char *name, const struct type **out, uint64_t *value,
                       struct error *err)
{
    struct debug_query query = {.kind = kind == TYPE_VOID ? DEBUG_NAME_ENUMERATOR : name_kind(kind),
                                .name = name,
                                .near = probe->address_count ? probe->addresses[0] : 0,
                                .is_only_near = true};
    struct debug_answer answer = {0};
    int rc = probe->space && query.near ? debuginfo_find(probe->object, &query, &answer, err) : 0;

    (void)context;
    *out = answer.type;
    *value = answer.value;
    return rc;
}

/* An executable has its own copy of a library's variable that it uses, such as optind. */
static uint64_t address_in_use(const struct question *question)
{
    const struct object *object = question->object;
    uint64_t address = question->answer.value;
    const struct symbol *symbol =
        object_load(object) == 0 ? object_symbol_holding(object, address) : NULL;

    return symbol && symbol->is_exported ? object_find_copy(object, symbol->name) ?: address
                                         : address;
}

static int find_symbol(void *context, const struct probe *probe, const char *name,
                       const struct type **out, uint64_t *address, const struct fetch **base,
                       struct error *err)
{
    struct question question = {.probe = probe, .query.kind = DEBUG_NAME_VARIABLE};
    int rc = ask(context, name, &question, err);

    *out = question.answer.type;
    *base = question.answer.base;
    if (*out)
        *address = *base ? question.answer.value : address_in_use(&question);
    if (rc < 0 || *out || strchr(name, '`') != strrchr(name, '`'))
        return rc;
    return kernel_find_symbol(kernel_of(context), name, out, address, err);
}

/*
 * The module that was named, or else the probed one, or else the executable; or NULL. A recorded
 * probe's object is only a name, and is in no space.
 */
static const struct object *likeliest_object(const struct session *session,
                                             const struct question *question)
{
    if (!*question->module && question->probe && question->probe->space)
        return question->probe->object;
    for (size_t i = 0; i < session->targets.count; i++) {
        const struct space *space = target_space(session->targets.items[i]);

        for (size_t j = 0; j < space_object_count(space); j++)
            if (pattern_matches_module(*question->module ? question->module : "a.out",
                                       space_object(space, j)))
                return space_object(space, j);
    }
    return NULL;
}

static void advise(void *context, const struct probe *probe, enum type_kind kind, const char *name,
                   struct text *out)
{
    struct question question = {.probe = probe};

    read_scopes(name, &question);

    const struct object *object = likeliest_object(context, &question);
    struct suggestions near = {.wanted = question.query.name};

    if (!object || is_in_kernel_scope(name))
        return;
    /* Such a name is most likely meant for one of the script's own variables. */
    if (kind == TYPE_VOID && question.query.name == name) {
        const struct symbol *symbol =
            object_load(object) == 0
                ? object_symbol_holding(object, object_find_symbol(object, name))
                : NULL;

        if (symbol && symbol->kind == SYMBOL_DATA)
            text_printf(out, "; the program's variable is ``%s", name);
        else if (!debuginfo_suggest(object, DEBUG_NAME_ENUMERATOR, &near))
            suggestions_print(&near, out);
        return;
    }

    const char *absence = debuginfo_suggest(object, name_kind(kind), &near);
    if (absence)
        text_printf(out, "; %s", absence);
    suggestions_print(&near, out);
}

static void define(void *context, const char *name, struct text *out)
{
    topology_define(name, !((const struct session *)context)->is_replay, out);
    kernel_define_fact(kernel_of(context), name, out);
    libc_define_fact(name, out);
}

static bool recall(void *context, const struct probe *probe, struct script_fact *fact)
{
    return firings_find_fact(&((const struct session *)context)->replay, probe, fact);
}

static void remember(void *context, const struct probe *probe, const struct script_fact *fact)
{
    program_writer_add_answer(&((struct session *)context)->programs, probe, fact);
}

struct script_oracle oracle_for(struct session *session)
{
    return (struct script_oracle){.context = session,
                                  .find_type = find_type,
                                  .find_enumerator = find_enumerator,
                                  .find_symbol = find_symbol,
                                  .find_nearby = find_nearby,
                                  .define = define,
                                  .advise = advise,
                                  .recall = session->is_replay ? recall : NULL,
                                  .remember = session->keeps_reads ? remember : NULL,
                                  .notice = report_notice};
}
