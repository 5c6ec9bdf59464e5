#include "patch/scan.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/x86_64/patch/instruction.h"
#include "arch/x86_64/patch/opcodes.h"

enum {
    OPCODE_GROUP_15 = 0xae,
    MODRM_WRFSBASE = 0xd0, /* with any register */
    MOV_EAX_SIZE = 5,
    FURTHEST_MOV = 64, /* bytes before its system call */
    DEEPEST_HELPER = 2,
};

struct call_search {
    const struct object *object;
    const uint32_t *numbers;
    size_t count;
    system_call_visitor *visit;
    void *context;
};

static bool is_wanted(const struct call_search *search, uint32_t number)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->numbers[i] == number)
            return true;
    }
    return false;
}

/* Whether an instruction starts at `move`, and rax gets from there to `call` unchanged. */
static bool leads_to_call(const struct object *object, uint64_t move, uint64_t call,
                          uint32_t number, bool *arguments_ready)
{
    struct address_range function;
    struct instruction brief;
    struct full_instruction full;
    uint64_t at;

    if (!object_function_at(object, move, &function))
        return false;
    for (at = function.start; at < move; at += brief.length) {
        if (!instruction_decode(object_bytes(object, at), at, &brief))
            return false;
    }
    if (at != move)
        return false;
    for (at += MOV_EAX_SIZE; at < call; at += brief.length) {
        if (!instruction_decode(object_bytes(object, at), at, &brief) ||
            !instruction_decode_fully(object, at, &full) || brief.flow != FLOW_NEXT ||
            instruction_writes(&full, ZYDIS_REGISTER_RAX))
            return false;
        if (instruction_writes(&full, ZYDIS_REGISTER_RDI) ||
            instruction_writes(&full, ZYDIS_REGISTER_RSI) ||
            instruction_writes(&full, ZYDIS_REGISTER_RDX) ||
            (number == SYS_clone && instruction_writes(&full, ZYDIS_REGISTER_R8)))
            *arguments_ready = false;
    }
    return at == call;
}

static int look_before_call(const struct call_search *search, struct bytes text, uint64_t base,
                            size_t call)
{
    for (size_t back = MOV_EAX_SIZE; back <= FURTHEST_MOV && back <= call; back++) {
        bool ready = true;
        uint32_t number;

        if (text.data[call - back] != OPCODE_MOV_EAX)
            continue;
        memcpy(&number, text.data + call - back + 1, sizeof(number));
        if (!is_wanted(search, number))
            continue;
        if (object_load(search->object) < 0)
            return -ENOMEM;
        if (leads_to_call(search->object, base + call - back, base + call, number, &ready))
            return search->visit(search->context, base + call - back, number, ready);
    }
    return 0;
}

int scan_system_calls(const struct object *object, const uint32_t *numbers, size_t count,
                      system_call_visitor *visit, void *context)
{
    struct call_search search = {object, numbers, count, visit, context};
    int rc = 0;

    for (size_t i = 0; rc >= 0 && i < object->segment_count; i++) {
        uint64_t base = object->segments[i].start;
        struct bytes text = object_bytes(object, base);

        if (!object->segments[i].executable)
            continue;
        for (size_t at = 0; rc >= 0 && (at = opcode_find(text, at, OPCODE_SYSCALL)) < text.size;
             at++)
            rc = look_before_call(&search, text, base, at);
    }
    return rc;
}

/* Whether the bytes just before `call` could move arch_prctl's number into a register. */
static bool follows_arch_prctl_number(struct bytes text, size_t call)
{
    const uint32_t number = SYS_arch_prctl;

    for (size_t back = MOV_EAX_SIZE; back <= FURTHEST_MOV && back <= call; back++) {
        const uint8_t *move = text.data + call - back;

        if (move[0] == 0x0f && move[1] == OPCODE_SYSCALL) /* That one has been counted. */
            return false;
        if (opcode_moves_constant(move[0]) && !memcmp(move + 1, &number, sizeof(number)))
            return true;
    }
    return false;
}

static size_t count_fs_base_changes(struct bytes text)
{
    size_t count = 0;

    for (size_t at = 2; (at = opcode_find(text, at, OPCODE_GROUP_15)) + 2 < text.size; at++)
        count += (text.data[at + 2] & ~7) == MODRM_WRFSBASE && memchr(text.data + at - 2, 0xf3, 2);
    for (size_t at = 0; (at = opcode_find(text, at, OPCODE_SYSCALL)) < text.size; at++)
        count += follows_arch_prctl_number(text, at);
    return count;
}

size_t scan_thread_pointer_changes(const struct object *object)
{
    size_t count = 0;

    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].executable)
            count += count_fs_base_changes(object_bytes(object, object->segments[i].start));
    return count;
}

/* The function that an instruction takes the address of, directly or from a slot; or 0. */
static uint64_t named_function(struct space *space, const struct instruction *instruction)
{
    uint64_t address = instruction->target;
    struct address_range function;

    if (instruction->flow != FLOW_NEXT || !address)
        return 0;
    if (!instruction->takes_address &&
        (!instruction->displacement_offset ||
         space_read(space, instruction->target, &address, sizeof(address)) < 0))
        return 0;
    return space_function_at(space, address, &function) && function.start == address ? address : 0;
}

static int scan_function(struct space *space, uint64_t address, int depth, candidate_visitor *visit,
                         void *context)
{
    const struct object *object = space_object_at(space, address);
    struct address_range bounds;
    struct instruction instruction;
    int rc = 0;

    if (!space_function_at(space, address, &bounds) || bounds.start != address)
        return 0;
    for (; rc >= 0 && address < bounds.end &&
           instruction_decode(object_bytes(object, address), address, &instruction);
         address += instruction.length) {
        uint64_t function = named_function(space, &instruction);
        bool is_helper = (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP) &&
                         instruction.target != bounds.start;

        if (function)
            rc = visit(context, function);
        else if (is_helper && depth < DEEPEST_HELPER)
            rc = scan_function(space, instruction.target, depth + 1, visit, context);
    }
    return rc;
}

int scan_resolver(struct space *space, uint64_t resolver, candidate_visitor *visit, void *context)
{
    return scan_function(space, resolver, 1, visit, context);
}
