/*
 * Walks a 64-bit x86 program's stack by the tables of runtime/bpf/unwinding.h, and else by frame
 * pointers.
 *
 * Every frame that it gives lies in code. One that a frame pointer leads to also follows a call.
 */
#include "runtime/bpf/probe.h"

/* In words: where a signal's context keeps registers. */
enum {
    CONTEXT_RBP = 15,
    CONTEXT_RBX = 16,
    CONTEXT_RSP = 20,
    CONTEXT_RIP = 21,
};

enum {
    STACK_WORD = sizeof(uint64_t),
    CODE_SEGMENT_32 = 0x23,
    LARGEST_FRAME = 1 << 23,
    MOST_DIVERSIONS = 64, /* the kernel's limit on uretprobes in progress */
    DIRECT_CALL = 0xe8,
    INDIRECT_CALL = 0x10ff, /* an opcode, and the bits of the next byte that complete it */
    INDIRECT_CALL_MASK = 0x38ff,
};

#define WALK (&FIRING->walk)

static bool read_stack(uint64_t *to, uint64_t address)
{
    return bpf_probe_read_user(to, sizeof(*to), (void *)address) == 0;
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
            WALK->pc = word;
        word = kernel_word(call + CONTROL->offsets.diversion_next);
        WALK->diverted = word;
    }
    return 0;
}

/* `end` is the caller's stack pointer. */
ENTRY leave_frame(uint64_t slot, uint64_t end)
{
    struct ebpf_walk *walk = WALK;
    uint64_t rbp_at = end - (uint64_t)walk->row.rbp_slot * STACK_WORD;
    uint64_t rbx_at = end - (uint64_t)walk->row.rbx_slot * STACK_WORD;

    if (end <= walk->rsp || !read_stack(&walk->pc, end - STACK_WORD))
        return false;
    /* A register that an epilogue has popped has its slot below rsp. */
    if (rbp_at < end && rbp_at >= walk->rsp && !read_stack(&walk->rbp, rbp_at))
        return false;
    if (rbx_at < end && rbx_at >= walk->rsp && !read_stack(&walk->rbx, rbx_at))
        return false;
    walk->rsp = end;
    walk->pc_is_exact = false;
    if (walk->diverted)
        undo_diversion(slot, end - STACK_WORD);
    return true;
}

static bool leave_signal_frame(struct ebpf_walk *walk)
{
    uint64_t context = walk->rsp;

    walk->pc_is_exact = true;
    return read_stack(&walk->pc, context + CONTEXT_RIP * STACK_WORD) &&
           read_stack(&walk->rsp, context + CONTEXT_RSP * STACK_WORD) &&
           read_stack(&walk->rbx, context + CONTEXT_RBX * STACK_WORD) &&
           read_stack(&walk->rbp, context + CONTEXT_RBP * STACK_WORD);
}

static bool follows_call(uint64_t address)
{
    uint64_t code;

    if (!read_stack(&code, address - sizeof(code)))
        return false;
#pragma unroll
    for (unsigned length = 2; length < sizeof(code); length++) {
        uint64_t start = code >> (sizeof(code) - length) * 8;

        if (length == 5 ? (uint8_t)start == DIRECT_CALL
                        : (start & INDIRECT_CALL_MASK) == INDIRECT_CALL)
            return true;
    }
    return false;
}

/* For code with no table, where rbp may hold anything. */
static bool guess_frame(uint64_t slot)
{
    struct ebpf_walk *walk = WALK;
    uint64_t caller = FIRING->callers[EBPF_USER_STACK];

    /* A site knows the caller only at an entry or a return, where rsp points at it. */
    if (walk->depth == 1 && caller && caller != walk->pc)
        return leave_frame(slot, walk->rsp + STACK_WORD);
    walk->row.rbp_slot = 2;
    return walk->rbp % STACK_WORD == 0 && walk->rbp - walk->rsp < LARGEST_FRAME &&
           leave_frame(slot, walk->rbp + 2 * STACK_WORD) && follows_call(WALK->pc);
}

ENTRY step_to_caller(uint64_t slot)
{
    struct ebpf_walk *walk = WALK;
    uint64_t offset = (uint64_t)walk->row.offset;
    uint64_t end;

    switch (walk->row.rule) {
    case UNWIND_FROM_RSP:
        return leave_frame(slot, walk->rsp + offset);
    case UNWIND_FROM_RBP:
        return leave_frame(slot, walk->rbp + offset);
    case UNWIND_FROM_RBX:
        return leave_frame(slot, walk->rbx + offset);
    case UNWIND_REALIGNED:
        return read_stack(&end, walk->rbp + offset) && read_stack(&walk->rbp, walk->rbp) &&
               leave_frame(slot, end);
    case UNWIND_LINKAGE: /* each stub takes 16 bytes, and has pushed a word by its last 5 */
        return leave_frame(slot, walk->rsp + (walk->pc % 16 >= 11 ? 2 * STACK_WORD : STACK_WORD));
    case UNWIND_SIGNAL:
        return leave_signal_frame(walk);
    case UNWIND_OUTERMOST:
        return false;
    default:
        return guess_frame(slot);
    }
}

/* Returns false for a 32-bit program. */
ENTRY start_walk(uint64_t slot)
{
    uint64_t registers = (uint64_t)bpf_task_pt_regs(bpf_get_current_task_btf());
    const struct ebpf_offsets *at = &CONTROL->offsets;
    struct ebpf_walk *walk = WALK;

    __builtin_memset(walk, 0, offsetof(struct ebpf_walk, row));
    walk->pc = kernel_word(registers + SAVED_RIP * STACK_WORD);
    walk->rsp = kernel_word(registers + SAVED_RSP * STACK_WORD);
    walk->rbp = kernel_word(registers + SAVED_RBP * STACK_WORD);
    walk->rbx = kernel_word(registers + SAVED_RBX * STACK_WORD);
    walk->pc_is_exact = true;
    if (at->task_uprobes) {
        uint64_t uprobes = kernel_word(bpf_get_current_task() + at->task_uprobes);

        walk->diverted = uprobes ? kernel_word(uprobes + at->uprobes_diversions) : 0;
    }
    return (uint16_t)kernel_word(registers + SAVED_CS * STACK_WORD) != CODE_SEGMENT_32;
}

/* Fills in the firing's user stack, once start_walk has succeeded. */
ENTRY walk_stack(uint64_t slot)
{
    while (enter_mapping(slot, WALK->pc - !WALK->pc_is_exact)) {
        WORD_AT(stack_offset(slot, EBPF_USER_STACK) + offsetof(struct ebpf_stack, addresses) +
                WALK->depth * STACK_WORD) = WALK->pc;
        if (++WALK->depth == EBPF_MAX_FRAMES)
            break;
        find_row(slot, WALK->pc - !WALK->pc_is_exact);
        if (!step_to_caller(slot))
            break;
    }
    WORD_AT(stack_offset(slot, EBPF_USER_STACK)) = WALK->depth * STACK_WORD;
    return WALK->lacks_table ? count_drop(DROP_FRAMES) : 0;
}
