#include "arch/x86_64/patch/plain_entry.h"

#include <string.h>

#include "arch/x86_64/patch/layout.h"
#include "symbols/frames.h"

enum {
    LONGEST_PROLOGUE = 8, /* instructions */
};

struct prologue {
    const struct object *object;
    struct instruction instructions[FORM_NEAR];
    size_t count;
    uint64_t end;

    struct address_range body;
    struct address_range written_next; /* which may be its cold part */
    bool may_be_reached;
};

static bool starts_with(const uint8_t *bytes, const struct instruction *instruction,
                        const char *start)
{
    return instruction->length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/* A push of a register that a function must preserve, or a subtraction from rsp. */
static bool builds_frame(const uint8_t *bytes, const struct instruction *instruction)
{
    return bytes[0] == 0x53 || bytes[0] == 0x55 ||
           (bytes[0] == 0x41 && (bytes[1] & 0xfc) == 0x54) ||
           starts_with(bytes, instruction, "\x48\x83\xec") ||
           starts_with(bytes, instruction, "\x48\x81\xec");
}

/* Whether the code goes straight on from an address to an instruction that builds the frame. */
static bool is_in_prologue(const struct object *object, uint64_t address)
{
    struct instruction instruction;

    for (int i = 0; i < LONGEST_PROLOGUE; i++, address += instruction.length) {
        struct bytes bytes = object_bytes(object, address);

        if (!instruction_decode(bytes, address, &instruction) || instruction.flow != FLOW_NEXT)
            return false;
        if (builds_frame(bytes.data, &instruction))
            return true;
    }
    return false;
}

/* Only the last of the instructions may be a branch, and it must lead out of them. */
static bool decode_prologue(const struct object *object, struct prologue *prologue)
{
    for (prologue->end = prologue->body.start; prologue->end < prologue->body.start + FORM_NEAR;) {
        struct instruction *instruction = &prologue->instructions[prologue->count++];

        if (!instruction_decode(object_bytes(object, prologue->end), prologue->end, instruction) ||
            instruction->is_immovable || instruction->is_filler)
            return false;
        prologue->end += instruction->length;
        if (instruction->flow != FLOW_NEXT &&
            (instruction->flow != FLOW_BRANCH || prologue->end < prologue->body.start + FORM_NEAR))
            return false;
        /* It may be data that the code reads. */
        if (instruction->target >= prologue->body.start && instruction->target < prologue->end)
            return false;
    }
    return prologue->end < prologue->body.end;
}

/* Whether some bytes could be a jump through a register or a table: ff with the extension 4. */
static bool may_jump_indirectly(const struct object *object, struct address_range range)
{
    struct bytes text = object_bytes(object, range.start);
    size_t size = text.size < range.end - range.start ? text.size : range.end - range.start;

    for (size_t at = 0; at + 1 < size; at++)
        if (text.data[at] == 0xff && (text.data[at + 1] & 0x38) == 0x20)
            return true;
    return false;
}

static bool holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* Decodes up to what looks like a branch, and keeps nothing. Code that is unknown may hold one. */
static bool may_be_real(const struct object *object, struct reference reference)
{
    struct address_range function;
    struct instruction instruction;

    if (!object_function_at(object, reference.field, &function))
        return true;
    for (uint64_t at = function.start;
         instruction_decode(object_bytes(object, at), at, &instruction); at += instruction.length)
        if (instruction_end(&instruction) > reference.field)
            return instruction.target == reference.target;
    return true;
}

/* A jump to the first byte is a call, unless it comes from the function itself. */
static int note_reference(void *context, struct reference reference)
{
    struct prologue *prologue = context;
    bool is_own =
        holds(prologue->body, reference.field) || holds(prologue->written_next, reference.field);

    if (!prologue->may_be_reached &&
        (reference.target != prologue->body.start || (is_own && !reference.is_call)))
        prologue->may_be_reached = may_be_real(prologue->object, reference);
    return 0;
}

/* A jump table never leads into a prologue, which would then build the frame twice. */
static int find_arrivals(struct code *code, struct prologue *prologue)
{
    const struct frame_entry *own = frames_holding(code->object, prologue->body.start);
    const struct frame_entry *next = own ? frames_written_after(code->object, own) : NULL;

    if (next && next->start < prologue->body.start)
        prologue->written_next = (struct address_range){next->start, next->end};
    prologue->may_be_reached =
        !own || own->start != prologue->body.start ||
        (!is_in_prologue(code->object, prologue->instructions[prologue->count - 1].address) &&
         (may_jump_indirectly(code->object, prologue->body) ||
          may_jump_indirectly(code->object, prologue->written_next)));
    return references_visit(&code->references, code->object,
                            (struct address_range){prologue->body.start, prologue->end},
                            note_reference, prologue);
}

int plain_entry_at(struct code *code, uint64_t function, struct routine **out)
{
    const struct symbol *symbol = object_symbol_from(code->object, function);
    struct prologue prologue = {.object = code->object};

    *out = NULL;
    if (!symbol || symbol->address != function || symbol->kind != SYMBOL_FUNCTION ||
        code->sequence_count || map_get(&code->routines, &function, sizeof(function)) ||
        !object_function_at(code->object, function, &prologue.body) ||
        !decode_prologue(code->object, &prologue))
        return 0;
    if (find_arrivals(code, &prologue) < 0)
        return -ENOMEM;
    return prologue.may_be_reached
               ? 0
               : code_add_partial_routine(code, prologue.instructions, prologue.count, out);
}
