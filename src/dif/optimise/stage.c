#include "dif/optimise/stage.h"

#include <string.h>

#include "builtins/builtin.h"
#include "dif/interpret.h"

enum {
    KNOWN_STRINGS = 8,
    MAX_TEMPORARY_SIZE = 16 << 10, /* what lies further up is left to run at the probe */
};

/* A buffer among the temporaries that holds a string, with its NUL. */
struct known_string {
    uint64_t address; /* 0 if the entry is free */
    uint64_t size;
    uint32_t made;
};

struct stage {
    struct firing firing; /* first, as a layout's offsets start here */
    struct environment environment;
    struct image image;
    struct image_probe probe;
    struct text names;
    struct known_string strings[KNOWN_STRINGS];
    unsigned string_count;
    uint8_t temporaries[];
};

struct stage *stage_create(const struct draft *draft, const char *const *names)
{
    uint32_t wanted = draft->object->temporary_size;
    uint32_t size = wanted < MAX_TEMPORARY_SIZE ? wanted : MAX_TEMPORARY_SIZE;
    struct stage *stage = calloc(1, sizeof(*stage) + size);

    if (!stage)
        return NULL;
    for (size_t i = 0; names && i < ARRAY_LENGTH(stage->probe.name_offsets); i++) {
        stage->probe.name_offsets[i] = (uint32_t)stage->names.length;
        text_append(&stage->names, names[i], strlen(names[i]) + 1);
    }
    if (stage->names.failed) {
        stage_destroy(stage);
        return NULL;
    }
    stage->probe.names = stage->names.data;
    stage->probe.names_size = (uint32_t)stage->names.length;
    stage->probe.image = &stage->image;
    stage->image.strings = draft->program->strings.data;
    stage->image.strings_size = (uint32_t)draft->program->strings.length;
    stage->environment.layout.strsize = draft->program->strsize;
    stage->environment.layout.temporaries =
        (struct extent){offsetof(struct stage, temporaries), size};
    stage->firing.environment = &stage->environment;
    stage->firing.probe = &stage->probe;
    return stage;
}

void stage_destroy(struct stage *stage)
{
    if (stage)
        text_release(&stage->names);
    free(stage);
}

static bool is_in(uint64_t address, enum region region)
{
    return address_is_own(address) && address_region(address) == region;
}

static bool never_changes(uint64_t address)
{
    return is_in(address, REGION_STRINGS) || is_in(address, REGION_NAMES);
}

static bool knows_string(const struct stage *stage, uint64_t address)
{
    for (size_t i = 0; i < KNOWN_STRINGS && address; i++) {
        if (stage->strings[i].address == address)
            return true;
    }
    return never_changes(address);
}

static void learn_string(struct stage *stage, struct known_string string)
{
    for (size_t i = 0; i < KNOWN_STRINGS; i++) {
        struct known_string *old = &stage->strings[i];

        if (old->address < string.address + string.size &&
            string.address < old->address + old->size)
            old->address = 0;
    }
    stage->strings[stage->string_count++ % KNOWN_STRINGS] = string;
}

void stage_forget_since(struct stage *stage, uint32_t since)
{
    for (size_t i = 0; i < KNOWN_STRINGS; i++) {
        if (stage->strings[i].made >= since)
            stage->strings[i].address = 0;
    }
}

static bool can_call(const struct stage *stage, const struct builtin *builtin,
                     const uint64_t *operands, struct known_string *written)
{
    if (builtin_fills_buffer(builtin)) {
        written->address = *operands++;
        written->size = (uint64_t)stage->environment.layout.strsize + 1;
    }
    for (uint32_t i = 0; i < builtin->arity; i++) {
        enum builtin_kind kind = builtin->parameters[i];

        if (kind != BUILTIN_STRING && kind != BUILTIN_NULLABLE)
            continue;
        /* A result that overlaps an argument may be made of bytes past the argument's end. */
        if (!knows_string(stage, operands[i]) ||
            (written->size && operands[i] - written->address + written->size < 2 * written->size))
            return false;
    }
    return builtin->flags & BUILTIN_PURE;
}

/* Also says what the instruction would write. */
static bool can_run(const struct stage *stage, uint32_t word, const uint64_t *operands,
                    struct known_string *written)
{
    switch (dif_opcode(word)) {
    case DIF_LDGS:
        return stage->probe.names && dif_index(word) >= VARIABLE_PROBEPROV &&
               dif_index(word) <= VARIABLE_PROBENAME;
    case DIF_BOUND:
        return true;
    case DIF_SCMP:
        return knows_string(stage, operands[0]) && knows_string(stage, operands[1]);
    case DIF_COPYS:
        written->address = operands[2];
        written->size = operands[1];
        return written->size > 0 && knows_string(stage, operands[0]);
    case DIF_CALL:
        return dif_index(word) < BUILTIN_FIRST_IMPORT &&
               can_call(stage, builtin_get(dif_index(word)), operands, written);
    default:
        return dif_form(word) == DIF_FORM_LOAD && never_changes(operands[0]);
    }
}

enum effect stage_run(struct stage *stage, uint32_t word, const uint64_t *operands, uint32_t made,
                      uint64_t *result)
{
    struct known_string written = {.made = made};

    if (!can_run(stage, word, operands, &written) ||
        (written.size && !is_in(written.address, REGION_TEMPORARY)))
        return EFFECT_ANY;
    stage->firing.fault = FAULT_NONE;
    stage->firing.drops[DROP_CUT] = 0;
    *result = dif_execute(&stage->firing, operands, word);
    if (stage->firing.fault != FAULT_NONE || stage->firing.drops[DROP_CUT])
        return EFFECT_ANY;
    if (!written.size)
        return EFFECT_NONE;
    learn_string(stage, written);
    return EFFECT_TEMPORARY;
}
