#include "agent/threads.h"

#include <errno.h>
#include <string.h>

#include "agent/calls.h"
#include "dif/interpret.h"
#include "runtime/table.h"

enum {
    SEARCH_LENGTH = 16,
    REAP_ATTEMPTS = 2,
    SLOTS_MAPPED_AHEAD = 256,
    NO_SLOT = -1
};

/* Values of expected_tid that no thread has. */
#define TID_UNCHECKED UINT32_C(0xffffffff)
#define TID_SHARED UINT32_C(0xfffffffe)

/* Marks an entry while its thread fills it in. No thread pointer has this bit. */
#define RESERVED (UINT64_C(1) << 63)

static uint64_t *owners_of(const struct agent_process *process)
{
    const struct environment *environment = &process->environment;

    return (void *)((uint8_t *)environment->control + environment->layout.owners.offset);
}

static uint64_t owner_name(const struct agent_process *process, uint32_t tid)
{
    return (uint64_t)process->environment.pid << 32 | tid;
}

static uint32_t slots_used(const struct agent_process *process)
{
    const struct environment *environment = &process->environment;
    uint32_t used = load_acquire(&environment->control->slots_used);

    return used < environment->layout.slot_count ? used : environment->layout.slot_count;
}

struct firing *threads_next(const struct agent_process *process, uint32_t *slot)
{
    const uint64_t *owners = owners_of(process);

    for (uint32_t used = slots_used(process); *slot < used;) {
        uint32_t next = (*slot)++;
        struct firing *firing = load_acquire(&process->slots[next]);

        if (firing && load_relaxed(&owners[next]) >> 32 == process->environment.pid)
            return firing;
    }
    return NULL;
}

/* Mapping on demand keeps the address space small. */
static uint8_t *map_slots(const struct agent_process *process, uint32_t first, uint32_t count)
{
    const struct layout *layout = &process->environment.layout;

    return pool_map_shared(&process->environment, layout->first_slot + first * layout->slot_size,
                           count * layout->slot_size);
}

void threads_map_ahead(struct agent_process *process)
{
    const struct layout *layout = &process->environment.layout;
    uint32_t first = 0;

    if (!load_relaxed(&process->environment.pool) && layout->pool.size)
        (void)compare_and_swap(
            &process->environment.pool, NULL,
            pool_map_shared(&process->environment, layout->pool.offset, layout->pool.size));
    while (first < layout->slot_count && load_relaxed(&process->slots[first]))
        first++;

    uint32_t left = layout->slot_count - first;
    uint32_t count = left < SLOTS_MAPPED_AHEAD ? left : SLOTS_MAPPED_AHEAD;
    uint8_t *slots = count ? map_slots(process, first, count) : NULL;

    for (uint32_t i = 0; slots && i < count; i++)
        (void)compare_and_swap(&process->slots[first + i], NULL,
                               (void *)(slots + i * layout->slot_size));
}

/* A followed vfork child has a slot of this process's, but is a process of its own. */
static bool has_ended(const struct agent_process *process, uint32_t tid)
{
    return system_call(SYS_tgkill, process->inner_pid, tid, 0) == -ESRCH &&
           (!process->follows || system_call(SYS_tgkill, tid, tid, 0) == -ESRCH);
}

/* Finds a slot of this process whose thread has ended, looking at `attempts` of them. */
static int64_t take_from_the_dead(struct agent_process *process, uint32_t tid, uint32_t attempts)
{
    uint64_t *owners = owners_of(process);
    uint32_t used = slots_used(process);

    for (uint32_t i = 0; process->environment.system_calls && i < attempts && i < used; i++) {
        uint32_t slot =
            __atomic_fetch_add(&process->threads->reap_cursor, 1, __ATOMIC_RELAXED) % used;
        uint64_t owner = load_relaxed(&owners[slot]);

        if (owner == owner_name(process, (uint32_t)owner) && has_ended(process, (uint32_t)owner) &&
            compare_and_swap(&owners[slot], owner, owner_name(process, tid)))
            return slot;
    }
    return NO_SLOT;
}

static int64_t take_owned_by(struct agent_process *process, uint64_t owner, uint32_t tid,
                             uint32_t limit)
{
    uint64_t *owners = owners_of(process);

    for (uint32_t slot = 0; slot < limit; slot++)
        if (load_relaxed(&owners[slot]) == owner &&
            compare_and_swap(&owners[slot], owner, owner_name(process, tid)))
            return slot;
    return NO_SLOT;
}

/* `predecessor` is an ended thread whose pointer this one has, or 0. */
static int64_t take_slot(struct agent_process *process, uint32_t tid, uint32_t predecessor)
{
    uint32_t count = process->environment.layout.slot_count;
    int64_t slot = NO_SLOT;

    if (predecessor)
        slot = take_owned_by(process, owner_name(process, predecessor), tid, slots_used(process));
    if (slot == NO_SLOT)
        slot = take_from_the_dead(process, tid, REAP_ATTEMPTS);
    if (slot == NO_SLOT)
        slot = take_owned_by(process, 0, tid, count);
    if (slot == NO_SLOT)
        slot = take_from_the_dead(process, tid, REAP_ATTEMPTS * SEARCH_LENGTH);
    return slot;
}

/* Finds the thread's self-> variables, if the kernel shares them. Returns false if there is no
 * room. */
static bool claim_row(const struct environment *environment, uint32_t tid, uint8_t **row)
{
    const struct exchange_layout *layout = &environment->layout.exchange;

    *row = NULL;
    if (!layout->bucket_count)
        return true;

    uint64_t owner = exchange_owner(environment->pid_namespace, tid);
    uint64_t first = exchange_bucket(owner, layout->bucket_count);
    int index = exchange_claim((uint64_t *)(environment->exchange + layout->owners) + first, owner);

    if (index != EXCHANGE_NO_ROW)
        *row = environment->exchange + layout->rows + (first + (uint64_t)index) * layout->row_size;
    return *row;
}

/* A slot keeps the buffers that it has grown, but another process must map them for itself. */
static bool bring_buffers(const struct environment *environment, struct firing *firing)
{
    uint64_t space = (uint64_t)environment->pid << 32 | environment->space;
    struct ring *ring = &firing->ring;

    if (firing->mapped_by == space)
        return true;
    firing->mapped_by = 0;
    firing->environment = environment;
    if (!pool_bring(environment, &table_in_slot(firing, &environment->layout, 0)->current) ||
        !pool_bring(environment, &table_in_slot(firing, &environment->layout, 1)->current) ||
        !pool_bring(environment, &ring->segments[ring->newest % RING_SEGMENTS].buffer) ||
        !calls_bring(firing))
        return false;
    firing->mapped_by = space;
    return true;
}

static struct firing *claim(struct agent_process *process, uint32_t tid, uint32_t predecessor)
{
    struct environment *environment = &process->environment;
    uint8_t *row;
    int64_t slot =
        claim_row(environment, tid, &row) ? take_slot(process, tid, predecessor) : NO_SLOT;

    if (slot == NO_SLOT)
        return NULL;
    if (!process->slots[slot])
        process->slots[slot] = (void *)map_slots(process, (uint32_t)slot, 1);

    struct firing *firing = process->slots[slot];

    if (!firing || !bring_buffers(environment, firing)) {
        store_release(&owners_of(process)[slot], 0);
        return NULL;
    }
    for (uint32_t used; (used = load_relaxed(&environment->control->slots_used)) <= slot;)
        (void)compare_and_swap(&environment->control->slots_used, used, (uint32_t)slot + 1);

    /* The id comes last: until then a signal handler sees that the slot is not ready. */
    firing->tid = 0;
    firing->expected_tid = TID_UNCHECKED;
    firing->execute = dif_execute;
    firing->environment = environment;
    firing->shared_row = row;
    calls_forget(firing);
    firing_adopt(firing, environment, environment->pid, tid);
    return firing;
}

/* Returns the slot that the thread owns, claiming one if need be. */
static struct firing *find_by_tid(struct agent_process *process, uint32_t tid, uint32_t predecessor)
{
    const uint64_t *owners = owners_of(process);
    uint32_t used = slots_used(process);

    for (uint32_t slot = 0; slot < used; slot++) {
        if (load_relaxed(&owners[slot]) == owner_name(process, tid)) {
            struct firing *firing = process->slots[slot];

            return firing && firing->tid == tid ? firing : NULL;
        }
    }
    return claim(process, tid, predecessor);
}

/* Returns the pointer's entry, else an unused one, else NULL. */
static struct thread_entry *search_entries(struct agent_threads *threads, uint64_t pointer)
{
    for (uint32_t i = 0; i < SEARCH_LENGTH; i++) {
        struct thread_entry *entry =
            &threads->entries[(thread_index(pointer) + i) & ((1 << THREAD_INDEX_BITS) - 1)];
        uint64_t held = load_acquire(&entry->pointer);

        if (!held || held == pointer)
            return entry;
    }
    return NULL;
}

uint64_t threads_pointer(const struct agent_process *process)
{
    uint64_t pointer = 0;

    if (load_relaxed(&process->threads->trusts_tls))
        return threads_own_word();
    if (process->may_read_pointer || process->environment.system_calls)
        pointer = system_thread_pointer(process->may_read_pointer);
    return pointer;
}

/* Whether this is a child, as of vfork, that shares the process's memory. */
static bool is_guest(const struct agent_process *process)
{
    return process->environment.system_calls && system_call(SYS_getpid, 0) != process->inner_pid;
}

/* Returns 0 if the id cannot be known. */
static uint32_t thread_id(const struct agent_process *process, uint64_t pointer)
{
    if (process->environment.system_calls)
        return (uint32_t)system_call(SYS_gettid, 0);
    if (!pointer)
        return process->inner_pid;
    return process->tid_offset ? threads_held_tid(process, pointer) : 0;
}

/* With no system calls to check by, it has to be taken on trust. */
static bool read_control_block(const struct firing *firing, void *to, uint64_t address,
                               uint64_t size)
{
    if (firing->environment->system_calls)
        return read_through_kernel(firing->tid, to, address, size) == size;
    memcpy(to, (const void *)address, size);
    return true;
}

static bool points_at_itself(const struct firing *firing, uint64_t pointer)
{
    uint64_t held = 0;

    return pointer && read_control_block(firing, &held, pointer, sizeof(held)) && held == pointer;
}

void threads_stop_trusting(struct agent_process *process)
{
    store_relaxed(&process->may_trust_tls, false);
    __atomic_store_n(&process->threads->trusts_tls, false, __ATOMIC_SEQ_CST);
}

void threads_check_pointer(struct agent_process *process, const struct firing *firing,
                           uint64_t pointer)
{
    if (!process->environment.system_calls || !points_at_itself(firing, pointer))
        threads_stop_trusting(process);
}

/* Lets the quick lookup find the thread, if its control block holds its id. */
static void remember(const struct agent_process *process, struct thread_entry *entry,
                     struct firing *firing)
{
    uint64_t pointer = firing->thread_pointer;
    bool is_new = entry->pointer != pointer;
    uint32_t held = 0;

    if (!process->tid_offset || firing->expected_tid == TID_SHARED)
        return;
    if (is_new)
        read_control_block(firing, &held, pointer + process->tid_offset, sizeof(held));
    else
        held = threads_held_tid(process, pointer);
    if (held != firing->tid ||
        (is_new && !compare_and_swap(&entry->pointer, 0, pointer | RESERVED)))
        return;
    entry->firing = firing;
    store_release(&firing->expected_tid, firing->tid);
    store_release(&entry->pointer, pointer);
    if (is_new && !process->threads->trusts_tls && process->may_trust_tls &&
        points_at_itself(firing, pointer))
        store_relaxed(&process->threads->trusts_tls, true);
}

struct firing *threads_find_slowly(struct agent_process *process, bool *full)
{
    if (!process->threads->traced)
        return NULL;

    uint64_t pointer = threads_pointer(process);
    struct thread_entry *entry = pointer ? search_entries(process->threads, pointer) : NULL;
    uint32_t predecessor = 0;

    if (entry && entry->pointer == pointer) {
        const struct firing *last = entry->firing;
        uint32_t held = threads_held_tid(process, pointer);

        if (held == last->expected_tid)
            return entry->firing;
        if (last->thread_pointer == pointer && held != last->tid &&
            last->expected_tid != TID_SHARED)
            predecessor = last->tid;
    }

    bool guest = is_guest(process);

    if (guest && !process->follows)
        return NULL;

    uint32_t tid = thread_id(process, pointer);
    struct firing *firing = tid ? find_by_tid(process, tid, predecessor) : NULL;

    if (!firing) {
        *full = true;
        return NULL;
    }
    firing->thread_pointer = pointer;
    if (guest)
        firing->pid = tid;
    else if (entry)
        remember(process, entry, firing);
    return firing;
}

void threads_distrust(struct firing *firing, bool for_good)
{
    if (firing->expected_tid != TID_SHARED)
        store_release(&firing->expected_tid, for_good ? TID_SHARED : TID_UNCHECKED);
}
