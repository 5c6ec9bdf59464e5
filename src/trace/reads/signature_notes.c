#include "trace/reads/signature_notes.h"

#include "dif/arithmetic.h"
#include "dif/fetch.h"
#include "dif/names.h"

#define UNRECORDED "the script that made the recording did not use them"

void fetch_write(struct text *out, const struct fetch *fetch)
{
    static const char *const kinds[] = {
        [FETCH_CONSTANT] = "constant", [FETCH_VARIABLE] = "variable",   [FETCH_ELEMENT] = "element",
        [FETCH_LOAD] = "load",         [FETCH_OPERATION] = "operation", [FETCH_TEST] = "operation"};

    text_printf(out, " %s", fetch ? kinds[fetch->kind] : "none");
    if (!fetch)
        return;
    if (fetch->kind == FETCH_ELEMENT)
        note_put_number(out, fetch->array);
    if (fetch->kind == FETCH_LOAD)
        note_put_number(out, dif_access_size(fetch->opcode));
    else
        note_put_number(out, fetch->left ? (int64_t)fetch->opcode : (int64_t)fetch->value);
    if (fetch->left)
        fetch_write(out, fetch->left);
    if (fetch->right)
        fetch_write(out, fetch->right);
}

static const struct fetch *take_operand(struct note_line *note, unsigned depth);

/* NULL for "none". */
static const struct fetch *take_fetch(struct note_line *note, unsigned depth)
{
    const char *kind = note_word(note);
    const struct fetch *fetch = NULL;

    if (strcmp(kind, "none") == 0)
        return NULL;

    uint64_t number = (uint64_t)note_number(note, INT64_MIN, INT64_MAX);
    uint32_t word = dif_make((uint8_t)number, 0, 0, 0);
    note_require(note, depth < FETCH_MOST_NODES);
    if (note->rc < 0)
        return NULL;
    if (strcmp(kind, "constant") == 0) {
        fetch = fetch_constant(note->arena, number);
    } else if (strcmp(kind, "variable") == 0 && dif_builtin_variable((unsigned)number)) {
        fetch = fetch_variable(note->arena, (enum variable_id)number);
    } else if (strcmp(kind, "element") == 0 && dif_array_name((unsigned)number)) {
        fetch = fetch_element(note->arena, (enum dif_array)number,
                              (uint32_t)note_number(note, 0, INT32_MAX));
    } else if (strcmp(kind, "load") == 0) {
        fetch = fetch_load(note->arena, take_operand(note, depth + 1), number);
    } else if (strcmp(kind, "operation") == 0 &&
               (dif_form(word) == DIF_FORM_BINARY || dif_is_conditional(word))) {
        const struct fetch *left = take_operand(note, depth + 1);

        fetch = fetch_combine(note->arena, dif_opcode(word), left, take_operand(note, depth + 1));
    }
    note_require(note, fetch);
    return fetch;
}

static const struct fetch *take_operand(struct note_line *note, unsigned depth)
{
    const struct fetch *fetch = take_fetch(note, depth);

    note_require(note, fetch);
    return fetch;
}

const struct fetch *fetch_read(struct note_line *note)
{
    return take_fetch(note, 0);
}

/* A word of an array is written as the fetch that it stands for. */
static const char *const places[] = {
    [ARGUMENT_FETCHED] = "words",     [ARGUMENT_BEHIND_FETCH] = "behind",
    [ARGUMENT_IN_EVENT] = "event",    [ARGUMENT_LOCATED_IN_EVENT] = "located",
    [ARGUMENT_CONSTANT] = "constant", [ARGUMENT_LOST] = "lost",
};

static void put_argument(struct type_writer *types, const struct argument *argument,
                         struct text *out)
{
    enum argument_place place = argument->place == ARGUMENT_IN_WORDS      ? ARGUMENT_FETCHED
                                : argument->place == ARGUMENT_BEHIND_WORD ? ARGUMENT_BEHIND_FETCH
                                                                          : argument->place;
    uint32_t count =
        place == ARGUMENT_FETCHED ? argument->word_count : place == ARGUMENT_BEHIND_FETCH;

    note_put_text(out, argument->name ? argument->name : "");
    note_put_number(out, type_writer_number(types, argument->type));
    text_printf(out, " %s", places[place]);
    note_put_number(out, argument->event_offset);
    note_put_number(out, (int64_t)argument->lost_bytes);
    note_put_number(out, (int64_t)argument->displacement);
    note_put_number(out, (int64_t)argument->constant);
    note_put_text(out, argument->translated ? argument->translated : "");
    note_put_text(out, argument->loss ? argument->loss : "");
    note_put_number(out, count);
    for (uint32_t i = 0; i < count; i++)
        fetch_write(out, argument->fetches
                             ? argument->fetches[i]
                             : &(struct fetch){FETCH_ELEMENT, .array = argument->words[i].array,
                                               .value = argument->words[i].index});
}

static struct argument take_argument(const struct type_reader *types, struct note_line *note)
{
    struct argument argument = {.name = note_text_or_null(note), .place = ARGUMENT_FETCHED};

    argument.type = type_reader_take(types, note);

    const char *place = note_word(note);
    while (argument.place < ARGUMENT_LOST && strcmp(places[argument.place], place) != 0)
        argument.place++;
    argument.event_offset = (uint32_t)note_number(note, 0, UINT32_MAX);
    argument.lost_bytes = (uint64_t)note_number(note, INT64_MIN, INT64_MAX);
    argument.displacement = (uint64_t)note_number(note, INT64_MIN, INT64_MAX);
    argument.constant = (uint64_t)note_number(note, INT64_MIN, INT64_MAX);
    argument.translated = note_text_or_null(note);
    argument.loss = note_text(note);
    argument.word_count = (uint32_t)note_number(note, 0, INT32_MAX);
    note_require(note, argument.type);
    if (!argument.word_count && argument.place <= ARGUMENT_BEHIND_FETCH)
        argument.place = ARGUMENT_LOST;

    const struct fetch **fetches =
        (const struct fetch **)note_array(note, argument.word_count, sizeof(void *));
    for (uint32_t i = 0; note->rc == 0 && i < argument.word_count; i++)
        fetches[i] = fetch_read(note) ?: &fetch_of_nothing;
    argument.fetches = fetches;
    return argument;
}

static void put_arguments(struct type_writer *types, const struct argument *arguments, size_t count,
                          struct text *out)
{
    note_put_number(out, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        put_argument(types, &arguments[i], out);
}

static const struct argument *take_arguments(const struct type_reader *types,
                                             struct note_line *note, size_t *count)
{
    *count = (size_t)note_number(note, 0, INT32_MAX);

    struct argument *arguments = note_array(note, *count, sizeof(*arguments));
    for (size_t i = 0; note->rc == 0 && i < *count; i++)
        arguments[i] = take_argument(types, note);
    return arguments;
}

static void put_untyped(const struct untyped_argument *arguments, size_t count, struct text *out)
{
    note_put_number(out, arguments != NULL);
    for (size_t i = 0; arguments && i < count; i++) {
        fetch_write(out, arguments[i].fetch);
        note_put_text(out, arguments[i].loss ? arguments[i].loss : "");
    }
}

static const struct untyped_argument *take_untyped(struct note_line *note, size_t count)
{
    struct untyped_argument *arguments =
        note_number(note, 0, 1) ? note_array(note, count, sizeof(*arguments)) : NULL;

    for (size_t i = 0; arguments && i < count; i++) {
        arguments[i].fetch = fetch_read(note);
        arguments[i].loss = note_text(note);
    }
    return arguments;
}

void signature_write(struct type_writer *types, const struct signature *signature, bool is_typed)
{
    bool has_own_names = is_typed && signature->named != signature->numbered;
    struct text line = {0};

    text_puts(&line, "signature");
    note_put_text(&line, is_typed ? signature->absence ?: "" : UNRECORDED);
    note_put_text(&line, is_typed && signature->format ? signature->format : "");
    note_put_number(&line, signature->is_variadic);
    put_untyped(signature->untyped, UNTYPED_ARGUMENTS, &line);
    put_untyped(signature->entry_untyped, ARGUMENT_REGISTERS, &line);
    put_arguments(types, signature->numbered, is_typed ? signature->numbered_count : 0, &line);
    note_put_number(&line, has_own_names);
    if (has_own_names)
        put_arguments(types, signature->named, signature->named_count, &line);
    else
        note_put_number(&line, is_typed ? (int64_t)signature->named_count : 0);
    text_printf(types->lines, "%s\n", text_string(&line));
    types->lines->failed |= line.failed;
    text_release(&line);
}

const struct signature *signature_read(const struct type_reader *types, struct note_line *note)
{
    struct signature signature = {.absence = note_text_or_null(note)};

    signature.format = note_text_or_null(note);
    signature.is_variadic = note_number(note, 0, 1);
    signature.untyped = take_untyped(note, UNTYPED_ARGUMENTS);
    signature.entry_untyped = take_untyped(note, ARGUMENT_REGISTERS);
    signature.numbered = signature.named = take_arguments(types, note, &signature.numbered_count);
    if (note_number(note, 0, 1))
        signature.named = take_arguments(types, note, &signature.named_count);
    else
        signature.named_count = (size_t)note_number(note, 0, (int64_t)signature.numbered_count);
    return note_keep(note, arena_copy(note->arena, &signature, sizeof(signature)));
}
