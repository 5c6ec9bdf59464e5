/*
 * stack.c - walks the traced thread's stack.
 *
 * A wrong table or a damaged stack can lead anywhere, so memory is read directly only where it is
 * known to be the thread's own live stack. A coroutine's or a signal's is read through the kernel.
 */
#include <stddef.h>
#include <string.h>
#include <sys/uio.h>

#include "runtime/firing.h"
#include "runtime/system.h"
#include "runtime/unwind_step.h"

enum {
    WORD = sizeof(uint64_t),
    PAGE = 4096,
    PAGES_AT_ONCE = 8,
    LARGEST_STACK = 1 << 28,
    MOST_FRAMES = 1 << 16,
    WINDOW_WORDS = 8, /* a return address and the registers that are pushed after it */
};

struct walk {
    struct firing *firing;
    struct unwind_frame frame;
    struct mapped_range live;
    const struct unwind_set *set; /* of the last object found */
    const struct unwind_object *object;
    uint64_t window_start; /* of the last words read through the kernel */
    uint64_t window[WINDOW_WORDS];
};

/* A thread's stack ends at its control block; the first thread's is apart. */
static void find_own_stack(struct firing *firing)
{
    const struct environment *environment = firing->environment;
    struct own_stack *own = &firing->own_stack;
    uint64_t sp = firing->stack_pointer;
    uint64_t top = firing->thread_pointer & -(uint64_t)PAGE;

    *own = (struct own_stack){.serial = firing->serial, .known = environment->main_stack};
    if (sp >= own->known.start && sp < own->known.end)
        return;
    if (environment->system_calls && system_call(SYS_getpid, 0) != firing->tid)
        own->known = (struct mapped_range){top, firing->thread_pointer};
}

/* Returns how many of the `count` pages below `top` can be read, counting down. */
static uint64_t count_readable(const struct firing *firing, uint64_t top, uint64_t count)
{
    struct iovec pages[PAGES_AT_ONCE];
    uint8_t bytes[PAGES_AT_ONCE];
    struct iovec local = {bytes, count};
    int64_t got;

    for (uint64_t i = 0; i < count; i++)
        pages[i] = (struct iovec){(void *)(top - (i + 1) * PAGE), 1};
    got = system_call(SYS_process_vm_readv, firing->tid, (uintptr_t)&local, 1, (uintptr_t)pages,
                      count);
    return got < 0 ? 0 : (uint64_t)got;
}

/* The thread's stack is what lies below its top with no gap. It never shrinks. */
static void learn_stack_down_to(struct firing *firing, uint64_t sp)
{
    struct own_stack *own = &firing->own_stack;

    if (!firing->environment->system_calls || sp < own->floor ||
        own->known.end - sp > LARGEST_STACK)
        return;
    while (own->known.start > sp) {
        uint64_t missing = (own->known.start - sp + PAGE - 1) / PAGE;
        uint64_t count = missing < PAGES_AT_ONCE ? missing : PAGES_AT_ONCE;
        uint64_t readable = count_readable(firing, own->known.start, count);

        own->known.start -= readable * PAGE;
        if (readable < count) {
            own->floor = sp + PAGE;
            return;
        }
    }
}

/* From `sp` to the top of the thread's stack, if it is on it; else nothing. */
static struct mapped_range live_stack(struct firing *firing, uint64_t sp)
{
    const struct own_stack *own = &firing->own_stack;

    if (own->serial != firing->serial)
        find_own_stack(firing);
    if (sp < own->known.start)
        learn_stack_down_to(firing, sp);
    if (sp < own->known.start || sp >= own->known.end)
        return (struct mapped_range){0};
    return (struct mapped_range){sp, own->known.end};
}

static bool read_slowly(struct walk *walk, uint64_t address, uint64_t *out)
{
    uint64_t start = address + WORD - sizeof(walk->window);

    if (!walk->window_start || address - walk->window_start > sizeof(walk->window) - WORD) {
        walk->window_start = 0;
        if (!walk->firing->environment->system_calls)
            return firing_read(walk->firing, out, address, WORD);
        if (!firing_try_read(walk->firing, walk->window, start, sizeof(walk->window)))
            return firing_try_read(walk->firing, out, address, WORD);
        walk->window_start = start;
    }
    memcpy(out, (const uint8_t *)walk->window + (address - walk->window_start), WORD);
    return true;
}

static inline bool read_word(void *context, uint64_t address, uint64_t *out)
{
    struct walk *walk = context;

    if (address < walk->live.start || address >= walk->live.end || walk->live.end - address < WORD)
        return read_slowly(walk, address, out);
    memcpy(out, (const void *)address, WORD);
    return true;
}

static bool find_object(struct walk *walk, uint64_t pc)
{
    const struct unwind_set *set = load_acquire(&walk->firing->environment->unwind_tables);
    uint64_t low = 0;

    if (!set)
        return false;
    for (uint64_t high = set->count; low < high;) {
        uint64_t middle = (low + high) / 2;

        if (set->objects[middle].end <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == set->count || set->objects[low].start > pc)
        return false;
    walk->set = set;
    walk->object = &set->objects[low];
    return true;
}

/* Returns NULL outside every object. */
static inline const struct unwind_row *find_row(struct walk *walk, uint64_t pc)
{
    if ((!walk->object || pc < walk->object->start || pc >= walk->object->end) &&
        !find_object(walk, pc))
        return NULL;

    const uint8_t *base = (const uint8_t *)walk->set;
    uint64_t offset = pc - walk->object->start;
    const uint32_t *blocks = (const uint32_t *)(base + walk->object->blocks);
    const struct unwind_row *row =
        (const struct unwind_row *)(base + walk->object->rows) + blocks[offset / UNWIND_BLOCK_SIZE];

    while (row[1].start <= offset)
        row++;
    return row;
}

static bool is_on_live_stack(const struct walk *walk, uint64_t address)
{
    return address >= walk->frame.stack_pointer && address < walk->live.end;
}

/* Code with no table may keep anything in the frame pointer, so it must lead somewhere likely. */
static bool follow_frame_pointer(struct walk *walk)
{
    struct unwind_frame *frame = &walk->frame;
    struct unwind_row row = unwind_row_by_frame_pointer();

    if (frame->frame_pointer % WORD != 0 || !is_on_live_stack(walk, frame->frame_pointer) ||
        !unwind_step(frame, &row, read_word, walk))
        return false;
    return find_row(walk, unwind_address(frame)) || is_on_live_stack(walk, frame->frame_pointer);
}

static inline bool step(struct walk *walk, bool is_at_call)
{
    const struct unwind_row *row = find_row(walk, unwind_address(&walk->frame));
    const struct unwind_row at_call = unwind_row_at_call();

    if (is_at_call && !(row && row->rule == UNWIND_OUTERMOST))
        row = &at_call;
    if (!row || row->rule == UNWIND_UNKNOWN)
        return follow_frame_pointer(walk);
    if (!unwind_step(&walk->frame, row, read_word, walk))
        return false;
    if (row->rule == UNWIND_SIGNAL) /* The handler may have had a stack of its own. */
        walk->live = live_stack(walk->firing, walk->frame.stack_pointer);
    return true;
}

static uint64_t saved_register(const struct firing *firing, unsigned number)
{
    return ((const uint64_t *)firing->cpu)[arch_saved_index(number)];
}

uint32_t firing_user_stack(struct firing *firing, uint64_t *addresses, uint32_t limit)
{
    uint32_t wanted = limit > 0 && limit < MOST_FRAMES ? limit : MOST_FRAMES;
    uint32_t depth = 0;
    struct walk walk;

    if (!firing_is_live(firing) || !firing->cpu)
        return 0;
    walk.firing = firing;
    walk.frame = (struct unwind_frame){.pc = firing->pc,
                                       .stack_pointer = firing->stack_pointer,
                                       .frame_pointer = saved_register(firing, ARCH_FRAME_POINTER),
                                       .base_pointer = saved_register(firing, ARCH_BASE_POINTER),
                                       .pc_is_exact = true};
    walk.live = live_stack(firing, firing->stack_pointer);
    walk.object = NULL;
    walk.window_start = 0;
    do {
        if (depth < limit)
            addresses[depth] = walk.frame.pc;
        depth++;
    } while (depth < wanted && step(&walk, depth == 1 && !firing->is_at_point));
    return depth;
}
