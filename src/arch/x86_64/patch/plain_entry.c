#include "arch/x86_64/patch/plain_entry.h"

#include <string.h>

#include "arch/x86_64/patch/layout.h"
#include "symbols/frames.h"

struct prologue {
    struct instruction instructions[FORM_NEAR];
    size_t count;
    uint64_t end;
    bool only_builds_frame;

    struct address_range body;
    struct address_range written_next; /* which may be its cold part */
    bool may_be_reached;
};

static bool starts_with(const uint8_t *bytes, const struct instruction *instruction,
                        const char *start)
{
    return instruction->length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/* A push of a register, or a subtraction from rsp. */
static bool grows_stack(const uint8_t *bytes, const struct instruction *instruction)
{
    return (bytes[bytes[0] == 0x41] & 0xf8) == 0x50 ||
           starts_with(bytes, instruction, "\x48\x83\xec") ||
           starts_with(bytes, instruction, "\x48\x81\xec");
}

static bool decode_prologue(const struct object *object, struct prologue *prologue)
{
    bool has_frame = false;

    prologue->only_builds_frame = true;
    for (prologue->end = prologue->body.start; prologue->end < prologue->body.start + FORM_NEAR;) {
        struct instruction *instruction = &prologue->instructions[prologue->count++];
        struct bytes bytes = object_bytes(object, prologue->end);

        if (!instruction_decode(bytes, prologue->end, instruction) ||
            instruction->flow != FLOW_NEXT || instruction->is_immovable || instruction->is_filler)
            return false;
        has_frame |= grows_stack(bytes.data, instruction);
        prologue->only_builds_frame &=
            grows_stack(bytes.data, instruction) ||
            starts_with(bytes.data, instruction, "\x48\x89\xe5") ||   /* mov rbp, rsp */
            starts_with(bytes.data, instruction, "\xf3\x0f\x1e\xfa"); /* endbr64 */
        prologue->end += instruction->length;
    }
    return has_frame && prologue->end < prologue->body.end;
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

/* A jump to the first byte is a call, unless it comes from the function itself. */
static int note_reference(void *context, struct reference reference)
{
    struct prologue *prologue = context;

    prologue->may_be_reached |=
        reference.target != prologue->body.start ||
        (!reference.is_call && (holds(prologue->body, reference.field) ||
                                holds(prologue->written_next, reference.field)));
    return 0;
}

/* A table leads to no instruction that builds the frame, but it may lead to one that follows. */
static int find_arrivals(struct code *code, struct prologue *prologue)
{
    const struct frame_entry *own = frames_holding(code->object, prologue->body.start);
    const struct frame_entry *next = own ? frames_written_after(code->object, own) : NULL;

    if (next && next->start < prologue->body.start)
        prologue->written_next = (struct address_range){next->start, next->end};
    prologue->may_be_reached = !own || own->start != prologue->body.start ||
                               (!prologue->only_builds_frame &&
                                (may_jump_indirectly(code->object, prologue->body) ||
                                 may_jump_indirectly(code->object, prologue->written_next)));
    return references_visit(&code->references, code->object,
                            (struct address_range){prologue->body.start, prologue->end},
                            note_reference, prologue);
}

int plain_entry_at(struct code *code, uint64_t function, struct routine **out)
{
    const struct symbol *symbol = object_symbol_from(code->object, function);
    struct prologue prologue = {0};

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
