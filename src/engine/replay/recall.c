#include "engine/replay/recall.h"

#include "dif/arithmetic.h"
#include "dif/interpret.h"
#include "trace/reads/reads.h"

enum {
    WORD = sizeof(uint64_t),
    FIRST_PAGE = 4096 /* which no program maps */
};

/* A firing has no room for a pointer to it, as traced processes have firings too. */
static _Thread_local struct recall *attached;

static uint64_t word_at(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size < WORD ? size : WORD);
    return word;
}

static int read_journal(struct recall *recall, const uint8_t *words, size_t size)
{
    struct recalled one;

    for (size_t at = 0; at + sizeof(one.entry) <= size;
         at += ((size_t)one.entry.size + WORD - 1) / WORD * WORD) {
        memcpy(&one.entry, words + at, sizeof(one.entry));
        at += sizeof(one.entry);
        one.data = words + at;
        if (one.entry.size > size - at)
            break;
        if (vector_push(&recall->journal, one) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Moves past a sequence, and returns its size in bytes. */
static size_t take_sequence(const uint8_t **packed, size_t item_size)
{
    size_t size = word_at(*packed, sizeof(uint16_t)) * item_size;

    *packed += sizeof(uint16_t) + size;
    return size;
}

size_t recall_measure(const struct dif_inputs *inputs, const uint8_t *packed)
{
    const uint8_t *end = packed + reads_fixed_size(inputs);

    if (inputs->has_event)
        take_sequence(&end, 1);
    if (inputs->has_journal)
        take_sequence(&end, WORD);
    return (size_t)(end - packed) + (inputs->has_text ? strlen((const char *)end) + 1 : 0);
}

int recall_enter(struct recall *recall, const struct dif_inputs *inputs, const uint8_t *packed,
                 struct firing *firing, struct entry_values *entry, char *execname)
{
    int rc = 0;

    recall_forget(recall);
    recall->inputs = inputs;
    recall->fields = packed;
    for (size_t i = 0; i < inputs->field_count; packed += dif_field_size_of(inputs->fields[i++])) {
        unsigned id = inputs->fields[i];

        if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5)
            memcpy(&firing->arguments[id - VARIABLE_ARG0], packed, WORD);
        else if (id == VARIABLE_ENTRY_TIMESTAMP)
            memcpy(&entry->timestamp, packed, WORD);
        else if (dif_is_entry_variable(id))
            memcpy(&entry->words[id - VARIABLE_ENTRY_ARG0], packed, WORD);
        else if (id == VARIABLE_EXECNAME)
            memcpy(execname, packed, EXECNAME_SIZE - 1);
    }
    firing->entry = inputs->has_entry && *packed ? entry : NULL;
    packed += inputs->has_entry;
    firing->event_size = inputs->has_event ? (uint32_t)take_sequence(&packed, 1) : 0;
    firing->event = packed - firing->event_size;
    if (inputs->has_journal) {
        size_t size = take_sequence(&packed, WORD);

        rc = read_journal(recall, packed - size, size);
    }
    recall->text = inputs->has_text ? (const char *)packed : NULL;
    return rc;
}

int recall_add_text(struct recall *recall, uint64_t address, const char *text)
{
    bool has_faulted = strcmp(text, EVENT_UNREADABLE) == 0;
    struct dif_journal_entry entry = {DIF_READ_STRING | (has_faulted ? DIF_READ_FAULTED : 0),
                                      has_faulted ? 0 : (uint32_t)strlen(text) + 1, address,
                                      INT32_MAX};

    return vector_push(&recall->journal, ((struct recalled){entry, (const uint8_t *)text}));
}

/* What a clause asks for. */
struct question {
    struct dif_read read;
    uint64_t key;
    uint64_t extra;
};

static bool has_faulted(const struct recalled *one)
{
    return one->entry.tag & DIF_READ_FAULTED;
}

/* How many bytes of the program's memory an entry has. A string that was cut has no NUL there. */
static uint64_t memory_size(const struct recall *recall, const struct recalled *one)
{
    uint64_t length = one->entry.size - 1;

    if (one->entry.tag == DIF_READ_STRING && one->entry.size)
        return length + (length < one->entry.extra && length < recall->strsize);
    return one->entry.tag == DIF_READ_MEMORY ? one->entry.size : 0;
}

/* An address of D's own says nothing of what is there. */
static bool is_same_operand(uint64_t recorded, uint64_t asked)
{
    return recorded == asked || (address_is_own(recorded) && address_is_own(asked));
}

static bool answers(const struct recall *recall, const struct recalled *one,
                    const struct question *question)
{
    const struct dif_journal_entry *entry = &one->entry;
    bool is_alike = (entry->tag & ~(uint32_t)DIF_READ_FAULTED) == dif_read_tag(&question->read);

    if (question->read.kind > DIF_READ_STRING)
        return is_alike && is_same_operand(entry->key, question->key) &&
               is_same_operand(entry->extra, question->extra);
    if (has_faulted(one))
        return is_alike && entry->key == question->key && entry->extra <= question->extra;

    uint64_t size = memory_size(recall, one);
    uint64_t offset = question->key - entry->key;
    if (offset > size || (!size && !is_alike))
        return false;
    if (question->extra <= size - offset)
        return true;
    return question->read.kind == DIF_READ_STRING &&
           (size - offset >= recall->strsize || memchr(one->data + offset, 0, size - offset));
}

static const struct recalled *find(struct recall *recall, const struct question *question)
{
    for (size_t i = 0; i < recall->journal.count; i++) {
        size_t index = (recall->next + i) % recall->journal.count;

        if (answers(recall, &recall->journal.items[index], question)) {
            recall->next = index + 1;
            return &recall->journal.items[index];
        }
    }
    return NULL;
}

/* The instruction runs as ever, with the recorded bytes standing in for the event. */
static uint64_t read_memory(struct recall *recall, struct firing *firing, const uint64_t *operands,
                            uint32_t word, const struct question *question)
{
    const struct recalled *found = find(recall, question);
    bool is_there = found && !has_faulted(found);
    uint64_t stand_in =
        address_make(REGION_EVENT, is_there ? (uint32_t)(question->key - found->entry.key) : 0);
    uint64_t changed[BUILTIN_MAX_ARITY + 1];
    const uint8_t *event = firing->event;
    uint32_t event_size = firing->event_size;

    memcpy(changed, operands, sizeof(changed));
    changed[question->read.key] = stand_in;
    firing->event = is_there ? found->data : NULL;
    firing->event_size = is_there ? found->entry.size : 0;

    uint64_t result = dif_execute(firing, changed, word);
    firing->event = event;
    firing->event_size = event_size;
    if (firing->fault == FAULT_BAD_ADDRESS && firing->fault_value == stand_in) {
        firing->fault =
            found || question->key < FIRST_PAGE ? FAULT_BAD_ADDRESS : FAULT_NOT_RECORDED;
        firing->fault_value = question->key;
    }
    return result;
}

static uint64_t give_result(const struct recall *recall, struct firing *firing, uint64_t buffer,
                            const struct dif_read *read, const struct recalled *found)
{
    uint32_t size = found->entry.size;

    if (read->result == BUILTIN_INTEGER || read->result == BUILTIN_VOID)
        return word_at(found->data, size);
    if (read->result != BUILTIN_FRAMES && size > recall->program->strsize)
        size = recall->program->strsize + 1;

    uint8_t *to = firing_borrow(firing, buffer, size ?: 1, ACCESS_WRITE);
    if (!to)
        return 0;
    memcpy(to, found->data, size);
    if (read->result != BUILTIN_FRAMES) {
        to[size ? size - 1 : 0] = '\0';
    } else if (size >= sizeof(struct frames)) {
        struct frames frames;

        memcpy(&frames, to, sizeof(frames));
        frames.space = recall_mark_space(frames.space, recall->recording);
        memcpy(to, &frames, sizeof(frames));
    }
    return size ? buffer : 0;
}

static uint64_t refuse(struct firing *firing, enum fault fault, uint64_t value)
{
    firing_fault(firing, fault, value);
    return 0;
}

/* A call with no entry may need none, as when it is given only D's own memory. */
static uint64_t call(struct recall *recall, struct firing *firing, const uint64_t *operands,
                     uint32_t word, const struct question *question)
{
    size_t next = recall->next;
    const struct recalled *found = find(recall, question);
    const char *name = dif_builtin(recall->program, dif_index(word))->name;

    if (found && recall->next <= next && strcmp(name, "rand") == 0) {
        recall->next = next;
        found = NULL;
    }
    if (found && !has_faulted(found))
        return give_result(recall, firing, operands[0], &question->read, found);
    if (strcmp(name, "progenyof") == 0 || strcmp(name, "kernel_stack") == 0)
        return refuse(firing, FAULT_NOT_RECORDED, 0);

    uint64_t result = dif_execute(firing, operands, word);
    if (found && firing->fault == FAULT_NOT_RECORDED) {
        firing->fault = FAULT_BAD_ADDRESS;
        firing->fault_value = question->key;
    }
    return result;
}

static bool is_clock(unsigned id)
{
    return id == VARIABLE_TIMESTAMP || id == VARIABLE_WALLTIMESTAMP;
}

static uint64_t read_value(struct recall *recall, struct firing *firing, const uint64_t *operands,
                           uint32_t word, const struct question *question)
{
    const struct recalled *found = find(recall, question);
    unsigned name = question->read.name;

    if (found && !has_faulted(found))
        return word_at(found->data, found->entry.size);
    if (found && name >= DIF_READ_ARRAY + DIF_ARRAY_ENTRY_ARGUMENTS)
        return refuse(firing, FAULT_NO_ENTRY, 0);
    if (found)
        return refuse(firing, FAULT_BAD_ADDRESS, 0);
    return is_clock(name) ? dif_execute(firing, operands, word)
                          : refuse(firing, FAULT_NOT_RECORDED, 0);
}

static uint64_t read_field(const struct recall *recall, struct firing *firing, uint32_t word)
{
    const uint8_t *field = recall->fields;
    unsigned id = dif_index(word);
    bool is_argument = id >= VARIABLE_ARG0 && id <= VARIABLE_ARG5;

    if (id == VARIABLE_EXECNAME ||
        (firing->probe->id == PROBE_ID_ERROR && (is_argument || id == VARIABLE_ID)))
        return dif_execute(firing, NULL, word);
    for (size_t i = 0; i < recall->inputs->field_count;
         field += dif_field_size_of(recall->inputs->fields[i++]))
        if (recall->inputs->fields[i] == id)
            return dif_is_entry_variable(id) ? dif_execute(firing, NULL, word)
                                             : word_at(field, WORD);
    return is_clock(id) || id == VARIABLE_ID ? dif_execute(firing, NULL, word)
                                             : refuse(firing, FAULT_NOT_RECORDED, 0);
}

static uint64_t execute(struct firing *firing, const uint64_t *operands, uint32_t word)
{
    struct recall *recall = attached;
    struct question question = {.read = dif_read_of(recall->program, word, recall->time_passes)};
    enum dif_read_kind kind = question.read.kind;

    if (kind == DIF_READ_NOTHING ||
        (!recall->inputs && (kind == DIF_READ_VALUE || kind == DIF_READ_FIELD)))
        return dif_execute(firing, operands, word);
    if (kind == DIF_READ_FIELD)
        return read_field(recall, firing, word);
    question.key = question.read.key == DIF_NO_OPERAND ? 0 : operands[question.read.key];
    question.extra = (uint64_t)question.read.addend +
                     (question.read.extra == DIF_NO_OPERAND ? 0 : operands[question.read.extra]);
    if (kind == DIF_READ_VALUE)
        return read_value(recall, firing, operands, word, &question);
    if (kind == DIF_READ_CALL)
        return call(recall, firing, operands, word, &question);
    return address_is_own(question.key) ? dif_execute(firing, operands, word)
                                        : read_memory(recall, firing, operands, word, &question);
}

void recall_attach(struct recall *recall, struct firing *firing)
{
    attached = recall;
    firing->execute = execute;
}

void recall_release(struct recall *recall)
{
    if (attached == recall)
        attached = NULL;
    vector_release(&recall->journal);
}
