#include "lang/sites.h"

#include <string.h>

static void append_word(struct text *key, uint64_t word)
{
    text_append(key, &word, sizeof(word));
}

static void append_table(struct text *key, const void *items, size_t size)
{
    append_word(key, size);
    if (size > 0)
        text_append(key, items, size);
}

static void append_string(struct text *key, const char *string)
{
    append_table(key, string, string ? strlen(string) : 0);
}

/* Equal code may record values of different types. */
static void append_action(struct text *key, const struct dif_action *action)
{
    append_word(key, action->kind);
    append_string(key, action->format ? action->format->text : NULL);
    append_word(key, action->fields.count);
    for (uint32_t i = 0; i < action->fields.count; i++) {
        const struct dif_field *field = &action->fields.items[i];

        append_word(key, (uint64_t)field->size << 32 | field->kind << 1 | field->is_signed);
        append_word(key, (uintptr_t)field->type);
        append_word(key, (uintptr_t)field->printer);
        append_string(key, field->text);
    }
}

struct dif_object *sites_share_object(struct compiler *compiler, struct map *known,
                                      struct dif_object *object)
{
    struct dif_object *equal = NULL;
    struct text key = {0};

    append_word(&key, (uint64_t)object->clause << 32 | object->temporary_size);
    append_table(&key, object->code, object->length * sizeof(*object->code));
    append_table(&key, object->integers, object->integer_count * sizeof(*object->integers));
    append_table(&key, object->strings, object->string_count * sizeof(*object->strings));
    for (uint32_t i = 0; i < object->action_count; i++)
        append_action(&key, &object->actions[i]);
    if (compiler_grew(compiler, key.failed ? -ENOMEM : 0)) {
        equal = map_get(known, key.data, key.length);
        if (equal)
            compiler->program.objects.count--;
        else if (compiler_grew(compiler, map_put(known, key.data, key.length, object)))
            equal = object;
    }
    text_release(&key);
    return equal;
}

/* A function that has inlined copies among the matches. */
struct inlined_function {
    const struct probe *probe;
    bool has_return_probe;
    size_t left_out;
};

struct settler {
    const struct script_oracle *oracle;
    struct map functions; /* by object and name */
    struct map seen;      /* the addresses of probes and of caveats */
    struct text key;
    bool failed;
};

static struct inlined_function *find_function(struct settler *settler, const struct probe *probe)
{
    struct text *key = &settler->key;

    key->length = 0;
    append_word(key, (uintptr_t)probe->object);
    text_puts(key, probe->function);
    if (key->failed)
        return NULL;

    struct inlined_function *function = map_get(&settler->functions, key->data, key->length);

    if (function || !probe->is_inlined)
        return function;
    function = arena_copy(&settler->functions.keys, &(struct inlined_function){.probe = probe},
                          sizeof(*function));
    settler->failed |=
        !function || map_put(&settler->functions, key->data, key->length, function) < 0;
    return function;
}

static bool is_first_sight(struct settler *settler, const void *thing)
{
    if (map_get(&settler->seen, (const void *)&thing, sizeof(thing)))
        return false;
    settler->failed |= map_put(&settler->seen, (const void *)&thing, sizeof(thing), settler) < 0;
    return true;
}

static void tell(const struct settler *settler, const char *message)
{
    if (settler->oracle->notice)
        settler->oracle->notice(settler->oracle->context, message);
}

static void tell_of_copies(struct settler *settler)
{
    size_t cursor = 0;

    for (const struct inlined_function *one; (one = map_next(&settler->functions, &cursor));) {
        struct text message = {0};

        if (one->left_out == 0)
            continue;
        text_printf(&message,
                    "left out %zu inlined cop%s of %s`%s, because the script has its return probe "
                    "and an inlined copy has no return",
                    one->left_out, one->left_out == 1 ? "y" : "ies", one->probe->module,
                    one->probe->function);
        tell(settler, text_string(&message));
        text_release(&message);
    }
}

/* Returns whether the probe stays. */
static bool settle_probe(struct settler *settler, const struct probe *probe)
{
    struct inlined_function *function = probe->is_inlined ? find_function(settler, probe) : NULL;

    if (probe->caveat && is_first_sight(settler, probe->caveat))
        tell(settler, probe->caveat);
    if (!function || !function->has_return_probe)
        return true;
    function->left_out += is_first_sight(settler, probe);
    return false;
}

int sites_settle(const struct script_oracle *oracle, struct enabling *matches, size_t first,
                 size_t *count)
{
    struct settler settler = {.oracle = oracle};
    bool has_copies = false;
    size_t kept = first;

    for (size_t i = first; i < *count; i++)
        has_copies |= matches[i].probe->is_inlined && find_function(&settler, matches[i].probe);
    for (size_t i = first; has_copies && i < *count; i++) {
        const struct probe *probe = matches[i].probe;
        struct inlined_function *function =
            probe->kind == PROBE_RETURN ? find_function(&settler, probe) : NULL;

        if (function)
            function->has_return_probe = true;
    }
    for (size_t i = first; i < *count; i++)
        if (settle_probe(&settler, matches[i].probe))
            matches[kept++] = matches[i];
    *count = kept;
    tell_of_copies(&settler);

    int rc = settler.failed || settler.key.failed ? -ENOMEM : 0;

    text_release(&settler.key);
    map_release(&settler.seen);
    map_release(&settler.functions);
    return rc;
}
