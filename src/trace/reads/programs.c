#include "trace/reads/programs.h"

#include "providers/catalog.h"
#include "trace/event.h"
#include "trace/reads/signature_notes.h"

enum {
    LARGEST_FILE = 1 << 30
};

static const char *const probe_kinds[] = {
    [PROBE_BEGIN] = "begin", [PROBE_END] = "end",     [PROBE_ERROR] = "error",
    [PROBE_TICK] = "tick",   [PROBE_ENTRY] = "entry", [PROBE_RETURN] = "return",
    [PROBE_POINT] = "point",
};

/* Numbered from 1; 0 for none. */
static int64_t add_signature(struct program_writer *writer, const struct signature *signature,
                             bool is_typed)
{
    const uintptr_t key[] = {(uintptr_t)signature, is_typed};
    intptr_t number = (intptr_t)map_get(&writer->signatures, key, sizeof(key));

    if (!signature || number)
        return number;
    writer->types.lines = &writer->lines;
    signature_write(&writer->types, signature, is_typed);
    number = (intptr_t)writer->signatures.count + 1;
    writer->lines.failed |= map_put(&writer->signatures, key, sizeof(key), (void *)number) < 0;
    return number;
}

/* A signature is slow to find, so one that no clause has asked for is left out. */
void program_writer_add_probe(struct program_writer *writer, uint32_t class_id,
                              const struct probe *probe, bool uses_args)
{
    const struct signature *signature = probe->signature;
    const struct signature *locals = NULL;
    struct error ignored; /* the compiler has reported it, if it matters */

    if (uses_args || probe->moves_arguments)
        probe_find_signature(probe, &signature, &ignored);
    if (uses_args && probe->describe_locals)
        probe->describe_locals(probe, &locals, &ignored);

    int64_t numbers[] = {add_signature(writer, signature, uses_args || probe->is_event),
                         add_signature(writer, locals, true)};
    text_printf(&writer->lines, "probe %u %u %u %s %d", class_id, probe->id, probe_listed_id(probe),
                probe_kinds[probe->kind], probe->moves_arguments);
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
        note_put_number(&writer->lines, numbers[i]);
    text_puts(&writer->lines, "\n");
}

static void make_answer_key(struct text *key, uint32_t probe_id, const struct script_fact *fact)
{
    key->length = 0;
    text_printf(key, "%u %s %s", probe_id, fact->question, fact->name);
}

/* The first answer to a question stands for every probe that has no other. */
void program_writer_add_answer(struct program_writer *writer, const struct probe *probe,
                               const struct script_fact *fact)
{
    struct text key = {0};

    make_answer_key(&key, 0, fact);

    const struct script_fact *known = map_get_string(&writer->answers, text_string(&key));
    if (known && probe &&
        (known->type != fact->type || known->value != fact->value || known->base != fact->base)) {
        make_answer_key(&key, probe->id, fact);
        known = map_get_string(&writer->answers, text_string(&key));
    }
    if (!known) {
        void *copy = arena_copy(&writer->answers.keys, fact, sizeof(*fact));

        writer->types.lines = &writer->lines;

        int64_t type = type_writer_number(&writer->types, fact->type);
        text_puts(&writer->lines, "answer");
        note_put_text(&writer->lines, text_string(&key));
        note_put_number(&writer->lines, type);
        note_put_number(&writer->lines, (int64_t)fact->value);
        fetch_write(&writer->lines, fact->base);
        text_puts(&writer->lines, "\n");
        writer->lines.failed |=
            key.failed || !copy || map_put_string(&writer->answers, text_string(&key), copy) < 0;
    }
    text_release(&key);
}

/* FNV-1a, over a letter for the kind, the space and the addresses. */
static uint64_t hash_value(const struct named_value *value)
{
    static const uint8_t letters[] = {[DIF_FIELD_STACK] = 'k',
                                      [DIF_FIELD_SYMBOL] = 's',
                                      [DIF_FIELD_MODULE] = 'm',
                                      [DIF_FIELD_ADDRESS] = 'a'};
    const uint64_t prime = 0x100000001b3;
    uint64_t hash = (0xcbf29ce484222325 ^ letters[value->kind]) * prime;

    for (unsigned shift = 0; shift < 32; shift += 8)
        hash = (hash ^ (uint8_t)(value->space >> shift)) * prime;
    for (size_t i = 0; i < value->count * sizeof(uint64_t); i++)
        hash = (hash ^ ((const uint8_t *)value->addresses)[i]) * prime;
    return hash;
}

/* Stacks have most of their frames in common, so each frame's text is written once. */
static intptr_t add_frame(struct program_writer *writer, const char *text, size_t size)
{
    intptr_t number = (intptr_t)map_get(&writer->frames, text, size);
    char *copy = number ? NULL : strndup(text, size);

    if (number)
        return number;
    number = (intptr_t)writer->frames.count + 1;
    writer->lines.failed |= !copy || map_put(&writer->frames, text, size, (void *)number) < 0;
    text_puts(&writer->lines, "frame");
    note_put_text(&writer->lines, copy ? copy : "");
    text_puts(&writer->lines, "\n");
    free(copy);
    return number;
}

void program_writer_add_name(struct program_writer *writer, const struct named_value *value,
                             const char *text, size_t size)
{
    uint64_t hash = hash_value(value);
    struct text numbers = {0};
    size_t count = 0;

    if (map_get(&writer->names, &hash, sizeof(hash)))
        return;
    for (const char *end = text + size, *next; text < end; text = next, count++) {
        next = memchr(text, '\n', (size_t)(end - text));
        next = next ? next + 1 : end;
        note_put_number(&numbers, add_frame(writer, text, (size_t)(next - text)));
    }
    text_puts(&writer->lines, "name");
    note_put_number(&writer->lines, (int64_t)hash);
    text_printf(&writer->lines, " %zu%s\n", count, text_string(&numbers));
    writer->lines.failed |=
        numbers.failed || map_put(&writer->names, &hash, sizeof(hash), writer) < 0;
    text_release(&numbers);
}

void program_writer_release(struct program_writer *writer)
{
    text_release(&writer->lines);
    type_writer_release(&writer->types);
    map_release(&writer->signatures);
    map_release(&writer->answers);
    map_release(&writer->names);
    map_release(&writer->frames);
}

static const struct signature *take_signature(const struct programs *programs,
                                              struct note_line *note)
{
    int64_t number = note_number(note, 0, (int64_t)programs->signatures.count);

    return number ? programs->signatures.items[number - 1] : NULL;
}

static void take_probe(struct programs *programs, struct note_line *note)
{
    struct recorded_probe probe = {0};

    note_number(note, (int64_t)programs->probes.count, (int64_t)programs->probes.count);
    probe.id = (uint32_t)note_number(note, 1, UINT32_MAX);
    probe.listed_id = (uint32_t)note_number(note, 1, UINT32_MAX);

    const char *kind = note_word(note);
    while (probe.kind < PROBE_POINT && strcmp(probe_kinds[probe.kind], kind) != 0)
        probe.kind++;
    probe.moves_arguments = note_number(note, 0, 1);
    probe.signature = take_signature(programs, note);
    probe.locals = take_signature(programs, note);
    if (note->rc == 0)
        note->rc = vector_push(&programs->probes, probe);
}

static void take_answer(struct programs *programs, struct note_line *note)
{
    const char *key = note_text(note);
    struct script_fact fact = {.type = type_reader_take(&programs->types, note)};

    fact.value = (uint64_t)note_number(note, INT64_MIN, INT64_MAX);
    fact.base = fetch_read(note);

    void *kept = note_keep(note, arena_copy(note->arena, &fact, sizeof(fact)));
    if (note->rc == 0)
        note->rc = map_put_string(&programs->answers, key, kept);
}

static void take_name(struct programs *programs, struct note_line *note)
{
    int64_t hash = note_number(note, INT64_MIN, INT64_MAX);
    size_t count = (size_t)note_number(note, 0, INT32_MAX);
    const char **frames = (const char **)note_array(note, count, sizeof(*frames));

    for (size_t i = 0; note->rc == 0 && i < count; i++) {
        int64_t number = note_number(note, 1, (int64_t)programs->frames.count);

        frames[i] = note->rc == 0 ? programs->frames.items[number - 1] : NULL;
    }
    if (note->rc == 0)
        note->rc = map_put(&programs->names, &hash, sizeof(hash), (void *)frames);
}

static void take_line(struct programs *programs, struct note_line *note)
{
    const char *subject = note_word(note);

    if (strcmp(subject, "type") == 0) {
        type_reader_add(&programs->types, note);
    } else if (strcmp(subject, "members") == 0) {
        type_reader_add_members(&programs->types, note);
    } else if (strcmp(subject, "signature") == 0) {
        const struct signature *signature = signature_read(&programs->types, note);

        if (note->rc == 0)
            note->rc = vector_push(&programs->signatures, signature);
    } else if (strcmp(subject, "probe") == 0) {
        take_probe(programs, note);
    } else if (strcmp(subject, "answer") == 0) {
        take_answer(programs, note);
    } else if (strcmp(subject, "frame") == 0) {
        const char *text = note_text(note);

        if (note->rc == 0)
            note->rc = vector_push(&programs->frames, text);
    } else {
        note_require(note, strcmp(subject, "name") == 0);
        take_name(programs, note);
    }
    note_require(note, !note->rest);
}

/* A last line with no end is one that a killed recorder was writing, and no event needs it. */
int programs_read(struct programs *programs, const char *folder, struct arena *arena,
                  struct error *err)
{
    const char *path = arena_printf(arena, "%s/" EVENT_PROGRAMS_FILE, folder);
    struct text text = {0};
    int rc = path ? text_read_file(&text, path, LARGEST_FILE) : -ENOMEM;

    if (rc < 0 && rc != -ENOMEM)
        rc = error_set(err, -EBADMSG, "cannot read %s: %s", path, strerror(-rc));
    for (char *line = text.data, *end;
         rc == 0 && text.length &&
         (end = memchr(line, '\n', (size_t)(text.data + text.length - line)));
         line = end + 1) {
        struct note_line note = {line, arena, 0};

        *end = '\0';
        take_line(programs, &note);
        rc = note.rc;
        if (rc == -EBADMSG)
            error_format(err, "%s is damaged at offset %td", path, line - text.data);
    }
    text_release(&text);
    return rc == -ENOMEM ? error_no_memory(err) : rc;
}

bool programs_find_answer(const struct programs *programs, uint32_t probe_id,
                          struct script_fact *fact)
{
    const uint32_t ids[] = {probe_id, 0};
    const struct script_fact *found = NULL;
    struct text key = {0};

    for (size_t i = 0; !found && i < ARRAY_LENGTH(ids); i++) {
        make_answer_key(&key, ids[i], fact);
        found = map_get_string(&programs->answers, text_string(&key));
    }
    text_release(&key);
    if (found) {
        fact->type = found->type;
        fact->value = found->value;
        fact->base = found->base;
    }
    return found;
}

bool programs_append_name(const struct programs *programs, const struct named_value *value,
                          struct text *out)
{
    uint64_t hash = hash_value(value);
    const char *const *frames = (const char *const *)map_get(&programs->names, &hash, sizeof(hash));

    for (const char *const *frame = frames; frame && *frame; frame++)
        text_puts(out, *frame);
    return frames != NULL;
}

void programs_release(struct programs *programs)
{
    vector_release(&programs->types.types);
    vector_release(&programs->signatures);
    vector_release(&programs->probes);
    vector_release(&programs->frames);
    map_release(&programs->answers);
    map_release(&programs->names);
}
