#include "agent/mappings.h"

#include <linux/ioctl.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "agent/threads.h"
#include "agent/windows.h"
#include "arch/arch.h"
#include "runtime/patience.h"

#define EVERYTHING ((struct mapped_range){0, -(uint64_t)MEMORY_PAGE})

enum {
    LOCK_PATIENCE = 500000000,
    LAST_HARMLESS_ADVICE = 25, /* MADV_COLLAPSE; from 100 on, advice makes pages fault */
    HIGHEST_ERROR = 4095,
};

/* What a call does to the map before it is made. */
struct effect {
    struct mapped_range range; /* that it names */
    enum {
        KEEPS,
        HIDES,
        REMOVES
    } action;
};

static uint64_t page_up(uint64_t address)
{
    return address > EVERYTHING.end ? EVERYTHING.end
                                    : (address + MEMORY_PAGE - 1) & -(uint64_t)MEMORY_PAGE;
}

/* The kernel refuses a range that is not aligned or that wraps round, and so it is empty here. */
static struct mapped_range pages(uint64_t start, uint64_t size)
{
    if (start % MEMORY_PAGE || start + size < start)
        return (struct mapped_range){0};
    return (struct mapped_range){start, page_up(start + size)};
}

/*
 * Returns false if the map is, or has had to be, closed. That happens if the lock's holder is this
 * thread, which a signal has interrupted, or if it never comes back. A child that was forked in the
 * middle of a change finds the lock free and the version odd.
 */
static bool lock_map(struct agent_process *process)
{
    struct memory_map *map = process->environment.memory_map;
    uint64_t *lock = &process->threads->mappings.lock;
    uint64_t self = threads_name_caller(process);
    struct patience patience = {0};

    while (!load_relaxed(&map->is_closed)) {
        uint64_t holder = load_relaxed(lock);

        if (!holder && compare_and_swap(lock, 0, self)) {
            if (map->version % 2)
                break;
            __atomic_store_n(&map->version, map->version + 1, __ATOMIC_SEQ_CST);
            return true;
        }
        if ((holder == self && self != THREAD_UNNAMED) ||
            !patience_wait(&patience, &process->environment, LOCK_PATIENCE))
            break;
    }
    windows_close_for_good(process);
    return false;
}

static void unlock_map(struct agent_process *process)
{
    struct memory_map *map = process->environment.memory_map;

    store_release(&map->version, map->version + 1);
    store_release(&process->threads->mappings.lock, 0);
}

/* The first call is always asked about, as the break is not known when dowse attaches. */
static struct effect effect_of_brk(struct mapping_calls *calls, uint64_t wanted)
{
    if (!calls->program_break)
        calls->program_break = (uint64_t)system_call(SYS_brk, 0);

    uint64_t now = page_up(calls->program_break);

    if (wanted && wanted < calls->program_break)
        return (struct effect){{page_up(wanted), now}, .action = REMOVES};
    return (struct effect){{now, wanted ? page_up(wanted) : now}, .action = KEEPS};
}

static struct effect effect_of(struct mapping_calls *calls, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    struct mapped_range named = pages(arguments[0], arguments[1]);

    switch (call->number) {
    case SYS_mmap:
        if (arguments[3] & MAP_FIXED && !(arguments[3] & MAP_FIXED_NOREPLACE))
            return (struct effect){named, .action = REMOVES};
        return (struct effect){.action = KEEPS};
    case SYS_mprotect:
        if (arguments[2] & PROT_READ)
            return (struct effect){named, .action = KEEPS};
        named.start = arguments[2] & PROT_GROWSDOWN ? 0 : named.start;
        return (struct effect){named, .action = HIDES};
    case SYS_brk:
        return effect_of_brk(calls, arguments[0]);
    default:
        return (struct effect){named, .action = REMOVES};
    }
}

static bool is_same_call(const struct mapping_call *noted, const struct system_call *call)
{
    return load_relaxed(&noted->stack_pointer) == call->stack_pointer;
}

static struct mapping_call *find_call(struct mapping_calls *calls, const struct system_call *call)
{
    uint32_t count = load_relaxed(&calls->count);

    for (uint32_t i = 0; i < count; i++)
        if (is_same_call(&calls->items[i], call))
            return &calls->items[i];
    return NULL;
}

static void forget_call(struct mapping_calls *calls, struct mapping_call *noted)
{
    store_relaxed(&noted->stack_pointer, 0);
    while (calls->count && !calls->items[calls->count - 1].stack_pointer)
        store_relaxed(&calls->count, calls->count - 1);
}

static void widen(struct mapped_range *hull, struct mapped_range range)
{
    if (range.start >= range.end)
        return;
    if (hull->start >= hull->end || range.start < hull->start)
        hull->start = range.start;
    if (range.end > hull->end)
        hull->end = range.end;
}

/*
 * Tells the calls in progress about a new one, and the new one about them. The kernel places memory
 * only where there is none. So a call whose whole range was listed cannot disturb such memory,
 * unless another call has unmapped that range under it.
 */
static void compare_with_calls(struct mapping_calls *calls, struct mapping_call *new)
{
    struct mapping_call *end = calls->items + calls->count;

    for (struct mapping_call *other = calls->items; other < end; other++)
        if (other->stack_pointer && (ranges_overlap(other->range, new->range) ||
                                     (other->number == SYS_brk && new->number == SYS_brk)))
            other->is_contested = new->is_contested = true;
    for (struct mapping_call *other = calls->items; other < end; other++) {
        if (!other->stack_pointer)
            continue;
        if (other->is_contested || !other->was_listed)
            widen(&new->disturbed, other->range);
        if (new->is_contested || !new->was_listed)
            widen(&other->disturbed, new->range);
    }
}

/* Returns false if there is no room. A call that a signal handler left is replaced by the next. */
static bool note_call(struct mapping_calls *calls, const struct mapping_call *new)
{
    uint32_t i = 0;

    while (i < calls->count && calls->items[i].stack_pointer)
        i++;
    if (i == MAPPING_CALLS)
        return false;
    calls->items[i] = *new;
    if (i == calls->count)
        store_relaxed(&calls->count, i + 1);
    return true;
}

/* The main stack can have grown only as far as the nearest memory that a call has named. */
static void follow_main_stack(struct memory_map *map, struct mapped_range range)
{
    if (ranges_overlap(range, map->stack_room))
        map->stack_room.start = range.end;
}

/* Applies the `given` effect; or else the call's own, and notes the call for its second hook. */
static void begin(struct agent_process *process, const struct system_call *call,
                  const struct effect *given)
{
    struct memory_map *map = process->environment.memory_map;
    struct mapping_calls *calls = &process->threads->mappings;
    unsigned some;
    unsigned every;

    if (!lock_map(process))
        return;

    struct effect effect = given ? *given : effect_of(calls, call);
    struct mapping_call *left = find_call(calls, call);
    struct mapped_range around;
    struct mapping_call noted = {
        .stack_pointer = call->stack_pointer,
        .address = call->address,
        .number = call->number,
        .first_argument = call->arguments[0],
        .range = effect.range,
    };

    memory_map_survey(map, effect.range, &some, &every);
    noted.was_listed = every & MEMORY_LISTED;
    if (call->number == SYS_mremap) {
        noted.kind = (uint8_t)memory_map_find(map, effect.range.start, &around);
        if (around.end < effect.range.end || effect.range.start == effect.range.end)
            noted.kind = MEMORY_UNLISTED;
    }
    if (left)
        forget_call(calls, left);
    compare_with_calls(calls, &noted);

    bool has_room = given || !call->has_return_hook || note_call(calls, &noted);

    if (effect.action == REMOVES && some)
        memory_map_set(map, effect.range, MEMORY_UNLISTED);
    if (effect.action == HIDES && some & MEMORY_READABLE)
        memory_map_protect(map, effect.range, false);
    follow_main_stack(map, effect.range);
    unlock_map(process);

    /* Whatever the map said, a thread that removed the range earlier may not have finished. */
    if (!has_room)
        windows_close_for_good(process);
    else if (effect.action != KEEPS)
        windows_take_back(process, effect.range);
}

/* For a call that adds nothing, and after which the range may fault whatever its protection. */
static void remove_range(struct agent_process *process, const struct system_call *call,
                         struct mapped_range range)
{
    begin(process, call, &(struct effect){range, .action = REMOVES});
}

static bool is_harmless(uint64_t advice)
{
    return (uint32_t)advice <= LAST_HARMLESS_ADVICE && (uint32_t)advice != MADV_DONTFORK;
}

static void before_ioctl(struct agent_process *process, const struct system_call *call)
{
    struct uffdio_range range = {0};

    if ((uint32_t)call->arguments[1] != UFFDIO_REGISTER)
        return;
    if (process->environment.system_calls &&
        read_through_kernel(0, &range, call->arguments[2], sizeof(range)) == sizeof(range))
        remove_range(process, call, pages(range.start, range.len));
    else
        windows_close_for_good(process);
}

/* Threads must judge again whether they may load directly. */
static void change_rules(struct agent_process *process, bool has_handlers, int64_t sequence_offset)
{
    struct memory_map *map = process->environment.memory_map;

    if (!lock_map(process))
        return;
    map->has_handlers |= has_handlers;
    if (!has_handlers)
        map->sequence_offset = sequence_offset;
    unlock_map(process);
    windows_take_back(process, EVERYTHING);
}

/* A static glibc registers its first thread's area as it starts, and the others at that offset. */
static void before_rseq(struct agent_process *process, const uint64_t *arguments)
{
    struct memory_map *map = process->environment.memory_map;
    bool is_first = __atomic_exchange_n(&map->awaits_sequence, false, __ATOMIC_RELAXED);

    if ((uint32_t)arguments[2] & RSEQ_FLAG_UNREGISTER)
        change_rules(process, false, 0);
    else if (is_first && (uint32_t)arguments[3] == ARCH_SEQUENCE_SIGNATURE)
        change_rules(process, false, (int64_t)(arguments[0] - threads_pointer(process)));
}

static void before_sigaction(struct agent_process *process, uint64_t action)
{
    uint64_t handler = UINT64_MAX; /* it comes first, and 0 and 1 stand for none */

    if (!action || load_relaxed(&process->environment.memory_map->has_handlers))
        return;
    if (process->environment.system_calls)
        read_through_kernel(0, &handler, action, sizeof(handler));
    if (handler > 1)
        change_rules(process, true, 0);
}

void mappings_before_call(struct agent_process *process, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;

    if (!process->environment.memory_map)
        return;
    switch (call->number) {
    case SYS_mremap:
        if (arguments[3] & MREMAP_FIXED)
            remove_range(process, call, pages(arguments[4], arguments[2]));
        /* fall through */
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_brk:
        begin(process, call, NULL);
        break;
    case SYS_madvise:
        if (!is_harmless(arguments[2]))
            remove_range(process, call, pages(arguments[0], arguments[1]));
        break;
    case SYS_process_madvise:
        if (!is_harmless(arguments[3]))
            windows_close_for_good(process);
        break;
    case SYS_pkey_mprotect:
    case SYS_remap_file_pages:
        remove_range(process, call, pages(arguments[0] & -(uint64_t)MEMORY_PAGE, arguments[1]));
        break;
    case SYS_shmat: /* Its size is not among the arguments. */
        if (arguments[2] & SHM_REMAP)
            remove_range(process, call,
                         (struct mapped_range){arguments[1] & EVERYTHING.end, EVERYTHING.end});
        break;
    case SYS_ioctl:
        before_ioctl(process, call);
        break;
    case SYS_rseq:
        before_rseq(process, arguments);
        break;
    case SYS_rt_sigaction:
        before_sigaction(process, arguments[1]);
        break;
    default:
        break;
    }
}

static unsigned kind_of_mapping(const uint64_t *arguments)
{
    if (!(arguments[3] & MAP_ANONYMOUS) || arguments[3] & (MAP_HUGETLB | MAP_GROWSDOWN))
        return MEMORY_UNLISTED;
    return MEMORY_LISTED | (arguments[2] & PROT_READ ? MEMORY_READABLE : 0U) |
           ((arguments[3] & MAP_TYPE) == MAP_PRIVATE ? 0U : MEMORY_BOUNDED);
}

static void add(struct memory_map *map, const struct mapping_call *noted, struct mapped_range range,
                unsigned kind)
{
    follow_main_stack(map, range);
    if (!noted->is_contested && !ranges_overlap(range, noted->disturbed))
        memory_map_set(map, range, kind);
}

static void after_mremap(struct memory_map *map, const struct mapping_call *noted,
                         const uint64_t *arguments, uint64_t result)
{
    bool keeps_size = noted->kind & MEMORY_BOUNDED && arguments[1] < arguments[2];

    add(map, noted, pages(result, arguments[keeps_size ? 1 : 2]), noted->kind);
}

static void finish(struct memory_map *map, struct mapping_calls *calls,
                   const struct mapping_call *noted, const uint64_t *arguments, uint64_t result)
{
    bool has_failed = result >= -(uint64_t)HIGHEST_ERROR;

    if (noted->number == SYS_brk) {
        if (result == arguments[0] && result > calls->program_break)
            add(map, noted, noted->range, MEMORY_LISTED | MEMORY_READABLE);
        /* Of two calls at once, the higher result is the safe one to assume. */
        if (!has_failed && (!noted->is_contested || result > calls->program_break))
            calls->program_break = result;
    } else if (noted->number == SYS_mremap && has_failed) {
        if (!(arguments[3] & MREMAP_FIXED) && arguments[2] >= arguments[1])
            add(map, noted, noted->range, noted->kind);
    } else if (has_failed) {
        return;
    } else if (noted->number == SYS_mremap) {
        after_mremap(map, noted, arguments, result);
    } else if (noted->number == SYS_mmap) {
        add(map, noted, pages(result, arguments[1]), kind_of_mapping(arguments));
    } else if (noted->number == SYS_mprotect && arguments[2] & PROT_READ && !noted->is_contested) {
        memory_map_protect(map, noted->range, true);
    }
}

void mappings_after_call(struct agent_process *process, const struct system_call *call,
                         int64_t result)
{
    struct memory_map *map = process->environment.memory_map;
    struct mapping_calls *calls = &process->threads->mappings;
    struct mapping_call *noted = map ? find_call(calls, call) : NULL;

    if (!noted || noted->address != call->address || noted->first_argument != call->arguments[0] ||
        !lock_map(process))
        return;
    finish(map, calls, noted, call->arguments, (uint64_t)result);
    forget_call(calls, noted);
    unlock_map(process);
}
