/*
 * Walks a 64-bit program's stack by the tables of runtime/bpf/unwinding.h, and else by frame
 * pointers.
 *
 * Every frame that it gives lies in code. One that a file's frame pointer leads to also follows a
 * call. That is not asked of a JIT compiler's code: Java's interpreter pushes return addresses
 * itself.
 */
#include "builtins/python.h"
#include "runtime/bpf/common.h"
#include "runtime/unwind_step.h"

enum {
    STACK_WORD = sizeof(uint64_t),
    LARGEST_FRAME = 1 << 23,
    MOST_DIVERSIONS = 64, /* the kernel's limit on uretprobes in progress */
};

#define WALK (&FIRING->walk)

static bool read_stack(void *context, uint64_t address, uint64_t *to)
{
    (void)context;
    return bpf_probe_read_user(to, sizeof(*to), (void *)address) == 0;
}

__attribute__((noinline)) uint64_t builtin_peek(struct dowse_call *call, uint64_t address)
{
    uint64_t word = 0;

    __asm__ volatile("" : : "r"(call)); /* or callers leave it unset, which the verifier refuses */
    read_stack(NULL, address, &word);
    return word;
}

void builtin_set_result_word(struct dowse_call *call, uint64_t index, uint64_t word)
{
    uint64_t slot = (uint64_t)call;

    store_integer(slot, word, FIRING->operands[0] + index * STACK_WORD, STACK_WORD);
}

/* Each process asks once, unless another has taken its place in the list. */
ENTRY ask_for_table(uint64_t slot, uint64_t address)
{
    struct {
        struct record_header header;
        struct ebpf_file_request request;
    } record = {{.size = sizeof(record), .kind = EBPF_RECORD_FILE_REQUEST}, {WALK->file, address}};
    uint64_t asker;

    record.header.pid = (uint32_t)(current_ids() >> 32);
    asker = ebpf_hash_word(record.request.file, record.header.pid);

    uint64_t *asked = memory_at(offsetof(struct ebpf_control, asked) +
                                (asker >> 32) % EBPF_ASKED_FILES * sizeof(asker));

    WALK->lacks_table = true;
    if (*asked != asker &&
        bpf_ringbuf_output(BOUND(EBPF_RECORDS), &record, sizeof(record), BPF_RB_FORCE_WAKEUP) == 0)
        *asked = asker;
    return 0;
}

/* Returns false if the row is in a later part. */
ENTRY search_chunk(uint64_t slot, uint64_t address, uint64_t part)
{
    uint64_t offset = address - WALK->start + WALK->offset;
    struct ebpf_chunk_key key = {WALK->file, (uint32_t)(offset / EBPF_CHUNK_SIZE), (uint32_t)part};
    const struct ebpf_chunk *chunk = bpf_map_lookup_elem(BOUND(EBPF_CHUNKS), &key);
    const struct unwind_row *row;

    if (!chunk) {
        key = (struct ebpf_chunk_key){key.file, EBPF_KNOWN_FILE, 0};
        if (!bpf_map_lookup_elem(BOUND(EBPF_CHUNKS), &key))
            ask_for_table(slot, address);
        return true;
    }
    offset %= EBPF_CHUNK_SIZE;
    if (offset >= chunk->end)
        return false;
    row = chunk->rows;
#pragma unroll
    for (int half = EBPF_CHUNK_ROWS / 2; half > 0; half /= 2) {
        if (row[half].start <= offset)
            row += half;
    }
    WALK->row = *row;
    return true;
}

ENTRY find_row(uint64_t slot, uint64_t address)
{
    WALK->row = (struct unwind_row){0};
    for (uint64_t part = 0; WALK->file && !search_chunk(slot, address, part); part++)
        continue;
    return 0;
}

/* Puts back the return address that a uretprobe has taken from this place, if one has. */
ENTRY undo_diversion(uint64_t slot, uint64_t place)
{
    for (uint64_t count = 0; WALK->diverted && count < MOST_DIVERSIONS; count++) {
        uint64_t call = WALK->diverted;
        uint64_t stack = kernel_word(call + CONTROL->offsets.diversion_stack);
        uint64_t word;

        if (stack > place)
            break;
        word = kernel_word(call + CONTROL->offsets.diversion_address);
        if (stack == place)
            WALK->frame.pc = word;
        word = kernel_word(call + CONTROL->offsets.diversion_next);
        WALK->diverted = word;
    }
    return 0;
}

/* Steps by the walk's row. */
ENTRY leave_frame(uint64_t slot)
{
    struct ebpf_walk *walk = WALK;

    if (!unwind_step(&walk->frame, &walk->row, read_stack, NULL))
        return false;
    if (walk->diverted && !walk->frame.pc_is_exact)
        undo_diversion(slot, walk->frame.stack_pointer - ARCH_RETURN_SLOT * STACK_WORD);
    return true;
}

static bool follows_call(uint64_t address)
{
    uint64_t code;

    return read_stack(NULL, address - sizeof(code), &code) && arch_ends_in_call(code);
}

/* Code with no table may keep anything in the frame pointer, so it must lead somewhere likely. */
ENTRY step_to_caller(uint64_t slot)
{
    struct ebpf_walk *walk = WALK;
    uint64_t caller = FIRING->callers[EBPF_USER_STACK];
    uint64_t guess = walk->frame.frame_pointer;

    if (walk->row.rule != UNWIND_UNKNOWN)
        return leave_frame(slot);
    /* A site knows the caller only at an entry or a return. */
    if (walk->depth == 1 && caller && caller != walk->frame.pc) {
        walk->row = unwind_row_at_call();
        return leave_frame(slot);
    }
    walk->row = unwind_row_by_frame_pointer();
    return guess % STACK_WORD == 0 && guess - walk->frame.stack_pointer < LARGEST_FRAME &&
           leave_frame(slot) && (!WALK->file || follows_call(WALK->frame.pc));
}

static uint64_t saved_register(uint64_t registers, unsigned number)
{
    return kernel_word(registers + arch_saved_index(number) * STACK_WORD);
}

/* Returns false for a 32-bit program. */
ENTRY start_walk(uint64_t slot)
{
    uint64_t registers = (uint64_t)bpf_task_pt_regs(bpf_get_current_task_btf());
    const struct ebpf_offsets *at = &CONTROL->offsets;
    struct ebpf_walk *walk = WALK;

    __builtin_memset(walk, 0, offsetof(struct ebpf_walk, row));
    walk->frame.pc = kernel_word(registers + ARCH_SAVED_PC * STACK_WORD);
    walk->frame.stack_pointer = saved_register(registers, ARCH_STACK_POINTER);
    walk->frame.frame_pointer = saved_register(registers, ARCH_FRAME_POINTER);
    walk->frame.base_pointer = saved_register(registers, ARCH_BASE_POINTER);
    walk->frame.pc_is_exact = true;
    if (at->task_uprobes) {
        uint64_t uprobes = kernel_word(bpf_get_current_task() + at->task_uprobes);

        walk->diverted = uprobes ? kernel_word(uprobes + at->uprobes_diversions) : 0;
    }
    return !arch_mode_is_32_bit(kernel_word(registers + ARCH_SAVED_MODE * STACK_WORD));
}

/* Fills in the firing's user stack, once start_walk has succeeded. */
ENTRY walk_stack(uint64_t slot)
{
    while (enter_mapping(slot, unwind_address(&WALK->frame))) {
        WORD_AT(stack_offset(slot, EBPF_USER_STACK) + offsetof(struct ebpf_stack, addresses) +
                WALK->depth * STACK_WORD) = WALK->frame.pc;
        if (++WALK->depth == EBPF_MAX_FRAMES)
            break;
        find_row(slot, unwind_address(&WALK->frame));
        if (!step_to_caller(slot))
            break;
    }
    WORD_AT(stack_offset(slot, EBPF_USER_STACK)) = WALK->depth * STACK_WORD;
    return WALK->lacks_table ? count_drop(DROP_FRAMES) : 0;
}
