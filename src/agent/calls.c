#include "agent/calls.h"

#include <string.h>

#include "runtime/system.h"

static struct call_table *table_of(struct firing *firing)
{
    return (void *)firing_slot_part(firing, firing_layout(firing)->calls);
}

static struct call *call_at(struct firing *firing, uint64_t name)
{
    return (void *)((uintptr_t)table_of(firing) + name);
}

/* Takes the next buffer if the call lies in it. Returns 0 if there is no room. */
static uint64_t name_of(struct firing *firing, uint64_t index)
{
    struct call_table *table = table_of(firing);
    uint64_t stride = calls_stride(firing_layout(firing));
    uint64_t last_place = 0;

    if (index < CALLS_IN_SLOT)
        return sizeof(*table) + index * stride;
    index -= CALLS_IN_SLOT;
    for (struct pool_buffer *buffer = table->buffers; buffer < table->buffers + CALL_BUFFERS;
         last_place = buffer++->place) {
        struct pool_buffer taken = *buffer;

        if (!taken.place && !pool_take(firing, last_place, 0, &taken))
            break;
        buffer->address = taken.address;
        store_release(&buffer->place, taken.place);
        if (index < pool_size_of(taken.place) / stride)
            return (uintptr_t)taken.address + index * stride - (uintptr_t)table;
        index -= pool_size_of(taken.place) / stride;
    }
    return 0;
}

static uint64_t *chain_of(struct firing *firing, uint64_t stack_pointer)
{
    return &table_of(firing)->chains[stack_pointer / CALL_ALIGNMENT % CALL_CHAINS];
}

/* Returns the link to the newest call at a stack pointer; it holds 0 if there is none. */
static uint64_t *find(struct firing *firing, uint64_t stack_pointer)
{
    uint64_t *link = chain_of(firing, stack_pointer);

    while (*link && call_at(firing, *link)->stack_pointer != stack_pointer)
        link = &call_at(firing, *link)->next;
    return link;
}

static void discard(struct firing *firing, uint64_t *link)
{
    struct call_table *table = table_of(firing);
    uint64_t name = *link;
    struct call *call = call_at(firing, name);

    *link = call->next;

    call->next = table->unused;
    table->unused = name;
}

/* Losing a call counts as a drop, unless its frame is plainly gone. */
static void evict(struct firing *firing)
{
    struct call_table *table = table_of(firing);
    uint64_t name = name_of(firing, table->victim++ % table->used);
    const struct call *call = call_at(firing, name);
    uint64_t *link = chain_of(firing, call->stack_pointer);
    uint64_t return_address = 0;

    if (firing_try_read(firing, &return_address, call->stack_pointer, sizeof(return_address))
            ? return_address == call->return_address
            : !firing->environment->system_calls)
        firing_drop(firing, DROP_CALL);
    while (*link && *link != name)
        link = &call_at(firing, *link)->next;
    if (!*link) { /* A signal handler's longjmp left it half entered. */
        call_at(firing, name)->next = 0;
        *link = name;
    }
    discard(firing, link);
}

static uint64_t allocate(struct firing *firing)
{
    struct call_table *table = table_of(firing);
    uint64_t name;

    if (!table->unused && table->used < firing_layout(firing)->call_depth &&
        (name = name_of(firing, table->used))) {
        table->used++;
        return name;
    }
    if (!table->unused)
        evict(firing);
    name = table->unused;
    table->unused = call_at(firing, name)->next;
    return name;
}

struct call *calls_enter(struct firing *firing, const struct site *entry)
{
    uint64_t stack_pointer = firing->stack_pointer;
    uint64_t *link = find(firing, stack_pointer);

    if (*link && call_at(firing, *link)->jumped)
        call_at(firing, *link)->jumped = false;
    else
        for (; *link; link = find(firing, stack_pointer))
            discard(firing, link);

    uint64_t name = allocate(firing);
    uint64_t *chain = chain_of(firing, stack_pointer);
    struct call *call = call_at(firing, name);

    *call = (struct call){stack_pointer, *(const uint64_t *)stack_pointer, entry, *chain, false};
    *chain = name;
    return call;
}

void calls_mark_jump(struct firing *firing)
{
    uint64_t name = *find(firing, firing->stack_pointer);

    if (name)
        call_at(firing, name)->jumped = true;
}

const struct site *calls_leave(struct firing *firing, const struct entry_values **values)
{
    for (uint64_t *link; *(link = find(firing, firing->stack_pointer));) {
        struct call *call = call_at(firing, *link);
        const struct site *entry = call->entry;

        discard(firing, link);
        if (call->return_address == *(const uint64_t *)firing->stack_pointer) {
            *values = calls_values(call);
            return entry;
        }
    }
    return NULL;
}

bool calls_bring(struct firing *firing)
{
    for (size_t i = 0; i < CALL_BUFFERS; i++)
        if (!pool_bring(firing->environment, &table_of(firing)->buffers[i]))
            return false;
    return true;
}

void calls_forget(struct firing *firing)
{
    struct call_table *table = table_of(firing);

    if (table->used)
        memset(&table->used, 0, sizeof(*table) - offsetof(struct call_table, used));
}
