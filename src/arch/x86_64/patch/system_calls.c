#include "patch/system_calls.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch/x86_64/patch/call_number.h"
#include "arch/x86_64/patch/capture.h"
#include "arch/x86_64/patch/opcodes.h"
#include "arch/x86_64/patch/planner.h"

enum {
    SYSCALL_SIZE = 2,
    LEAD_IN = 64, /* bytes before a call in which its registers are usually set */
    HIGHEST_NUMBER = 511,
};

enum need {
    NEED_NOTHING,
    NEED_BEFORE,
    NEED_AROUND
};

/* `mov r10, r8`, by which syscall(2) and functions like it shift their arguments along. */
static const uint8_t shifts_arguments[] = {0x4d, 0x89, 0xc2};

/*
 * `mov r11, rdi; mov rax, rsi`, in the stub through which musl and glibc 2.41 make a call that can
 * be cancelled. Their cancellation handler compares the interrupted address with the stub's, so the
 * stub must not move. It makes only the calls that can block.
 */
static const uint8_t is_cancellable[] = {0x49, 0x89, 0xfb, 0x48, 0x89, 0xf0};

/*
 * `mov rax, 15`, in the code to which signal handlers return. Unwinders know it by its bytes, and
 * its unwind entry starts a byte early, so that it decodes as something else.
 */
static const uint8_t returns_from_signal[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0};

static bool ends_with(struct bytes bytes, const uint8_t *end, size_t size)
{
    return bytes.size >= size && !memcmp(bytes.data + bytes.size - size, end, size);
}

static bool has_number(const struct call_numbers *numbers, uint32_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number)
            return true;
    return false;
}

static enum need need_of_number(const struct wanted_calls *wanted, uint32_t number)
{
    if (has_number(&wanted->around, number))
        return NEED_AROUND;
    return has_number(&wanted->before, number) ? NEED_BEFORE : NEED_NOTHING;
}

static enum need need_of(const struct wanted_calls *wanted, const struct possible_numbers *numbers)
{
    enum need most = NEED_NOTHING;

    if (numbers->is_any)
        return wanted->around.count ? NEED_AROUND : NEED_BEFORE;
    for (size_t i = 0; i < numbers->count; i++) {
        enum need need = need_of_number(wanted, numbers->items[i]);

        most = need > most ? need : most;
    }
    return most;
}

/* Judges by the bytes alone, which also tells code from a table of data among the code. */
static bool looks_wanted(const struct wanted_calls *wanted, struct bytes lead_in)
{
    uint32_t number;

    for (size_t at = lead_in.size; at >= 1 + sizeof(number); at--) {
        const uint8_t *move = lead_in.data + at - 1 - sizeof(number);

        memcpy(&number, move + 1, sizeof(number));
        if (!opcode_moves_constant(move[0]) || number > HIGHEST_NUMBER)
            continue;
        if (need_of_number(wanted, number) != NEED_NOTHING)
            return true;
        if (move[0] == OPCODE_MOV_EAX)
            return false;
    }
    return memmem(lead_in.data, lead_in.size, shifts_arguments, sizeof(shifts_arguments));
}

/* A thread that unmaps its own stack goes straight on to exit, and has no stack for a hook. */
static bool exits_next(struct routine *routine, const struct instruction *call)
{
    const struct instruction *end = routine->instructions + routine->count;
    const struct instruction *next = call + 1;
    struct possible_numbers numbers;

    while (next < end && next->flow == FLOW_NEXT)
        next++;
    return next < end && next->flow == FLOW_SYSTEM_CALL &&
           call_number_find(routine, next, &numbers) == 0 && numbers.count == 1 &&
           numbers.items[0] == SYS_exit;
}

/* The hook follows the moved copy of the instruction before, and jumps to the call go there too. */
static bool hook_before(struct layout *layout, struct routine *routine, struct instruction *call)
{
    if (call == routine->instructions || instruction_is_call(call - 1) ||
        !capture(layout, routine, call - 1) || call->is_pinned)
        return false;
    for (struct routine *member = routine->head; member; member = family_next(member)) {
        for (size_t i = 0; i < member->count; i++) {
            struct instruction *source = &member->instructions[i];

            if (source->target == call->address && instruction_is_direct_jump(source) &&
                !capture(layout, member, source))
                return false;
        }
    }
    layout_add_site(
        layout,
        (struct site){.kind = SITE_BEFORE_CALL, .routine = routine, .instruction = call - 1});
    return true;
}

static bool hook_after(struct layout *layout, struct routine *routine, struct instruction *call)
{
    if (call + 1 == routine->instructions + routine->count || !capture(layout, routine, call + 1))
        return false;
    layout_add_site(
        layout,
        (struct site){.kind = SITE_AFTER_CALL, .routine = routine, .instruction = call + 1});
    return true;
}

/* Returns why the call at `address` cannot be hooked; or NULL if it is, or need not be. */
static const char *hook_candidate(struct plan *plan, const struct wanted_calls *wanted,
                                  uint64_t address, struct bytes lead_in)
{
    struct layout *layout = &plan->layout;
    struct routine *routine = plan_routine_at(plan, address) ?: plan_routine_at(plan, address - 1);
    struct instruction *call = routine ? routine_instruction_holding(routine, address) : NULL;
    struct possible_numbers numbers;

    if (!call)
        return looks_wanted(wanted, lead_in) ? "its function cannot be decoded or patched" : NULL;
    if (call->flow != FLOW_SYSTEM_CALL || instruction_end(call) != address + SYSCALL_SIZE ||
        !layout_check(layout, call_number_find(routine, call, &numbers)))
        return NULL;

    enum need need = need_of(wanted, &numbers);

    if (need == NEED_NOTHING || (numbers.is_any && memmem(lead_in.data, lead_in.size,
                                                          is_cancellable, sizeof(is_cancellable))))
        return NULL;

    struct checkpoint checkpoint = layout_checkpoint(layout);

    if (hook_before(layout, routine, call) &&
        (need == NEED_BEFORE || exits_next(routine, call) || hook_after(layout, routine, call)))
        return NULL;
    layout_roll_back(layout, checkpoint);
    if (routine->defect)
        return looks_wanted(wanted, lead_in) || !numbers.is_any ? routine->defect : NULL;
    return "there is no room for a jump beside it";
}

/* Old linkers put read-only data in the same segment as the code. */
static bool may_be_code(const struct object *object, uint64_t address)
{
    const Elf64_Shdr *section;

    for (size_t i = 1; (section = elf_file_section_at(object_elf(object), i)); i++)
        if (section->sh_flags & SHF_ALLOC && !(section->sh_flags & SHF_TLS) &&
            address - object->bias - section->sh_addr < section->sh_size)
            return section->sh_flags & SHF_EXECINSTR;
    return true;
}

static int hook_segment(struct plan *plan, const struct object *object, uint64_t start,
                        const struct wanted_calls *wanted, int rc, struct error *err)
{
    struct bytes text = object_bytes(object, start);

    for (size_t at = 0; (at = opcode_find(text, at, OPCODE_SYSCALL)) < text.size; at++) {
        size_t size = at < LEAD_IN ? at : LEAD_IN;
        struct bytes lead_in = {text.data + at - size, size};

        if ((!wanted->is_exhaustive && !looks_wanted(wanted, lead_in)) ||
            ends_with(lead_in, returns_from_signal, sizeof(returns_from_signal)) ||
            !may_be_code(object, start + at))
            continue;

        const char *why = hook_candidate(plan, wanted, start + at, lead_in);

        plan->layout.journal.count = 0;
        if (why && rc == 0)
            rc = error_set(err, -ENOTSUP, "the system call at %s+%#" PRIx64 " cannot be hooked: %s",
                           object->name, start + at - object->bias, why);
    }
    return rc;
}

int plan_add_system_calls(struct plan *plan, const struct object *object,
                          const struct wanted_calls *wanted, struct error *err)
{
    struct plan_request request = {ASKED_SYSTEM_CALLS, .address = object->start,
                                   .detail = (uint32_t)(wanted->before.count << 16 |
                                                        wanted->around.count << 1 |
                                                        wanted->is_exhaustive)};

    if (plan->reuse.model)
        return reuse_answer(plan, request, NULL, err);
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].executable)
            request.result =
                hook_segment(plan, object, object->segments[i].start, wanted, request.result, err);
    return plan->layout.out_of_memory ? error_no_memory(err) : reuse_note(plan, request, err);
}
