/*
 * context.c - the built-in variables and arrays.
 */
#include <string.h>

#include "arch/arch.h"
#include "runtime/clock.h"
#include "runtime/firing.h"
#include "runtime/table.h"

void firing_adopt(struct firing *firing, const struct environment *environment, uint32_t pid,
                  uint32_t tid)
{
    const struct layout *layout = &environment->layout;

    firing->environment = environment;
    firing->globals = environment->exchange ? environment->exchange + layout->exchange.globals
                                            : firing_shared_part(firing, layout->globals);
    firing->indexed = firing_shared_part(firing, layout->indexed);
    firing->pid = pid;
    firing->serial = __atomic_add_fetch(&environment->control->thread_serial, 1, __ATOMIC_RELAXED);
    firing->random = environment_now(environment) ^ tid;
    firing->timestamp = 0;
    firing->fault = FAULT_NONE;
    firing->thread_clock = (struct thread_clock){0};
    windows_reset(&firing->windows);
    ring_adopt(&firing->ring, layout->ring.size);
    table_adopt(firing);
    firing->pool_refusals = 0;
    memset(firing_slot_part(firing, layout->thread_variables), 0, layout->thread_variables.size);

    store_release(&firing->stack_pointer, 0);
    store_release(&firing->tid, tid);
}

static uint64_t clock_read_by(clock_reader *read_clock)
{
    struct timespec now = {0};

    read_clock(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t environment_now(const struct environment *environment)
{
    const struct clock *clock = &environment->control->clock;
    const struct clock_rate *rate = &clock->rates[load_acquire(&clock->current) & 1];

    if (rate->scale && !environment->cycles_forbidden)
        return clock_convert(rate, system_cycles());
    if (environment->read_clock && !environment->cycles_forbidden)
        return clock_read_by(environment->read_clock);
    return environment->system_calls ? clock_from_kernel(CLOCK_MONOTONIC) : 0;
}

uint64_t firing_timestamp(struct firing *firing)
{
    if (!firing->timestamp)
        store_relaxed(&firing->timestamp, environment_now(firing->environment));
    return firing->timestamp;
}

/* SplitMix64. */
uint64_t firing_random(struct firing *firing)
{
    uint64_t value = firing->random += 0x9e3779b97f4a7c15U;

    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static uint64_t checked_timestamp(struct firing *firing)
{
    uint64_t now = firing_timestamp(firing);

    if (!now && !firing->environment->is_replay)
        firing_fault(firing, FAULT_NO_SYSTEM_CALLS, 0);
    return now;
}

/*
 * A thread that was here under a microsecond ago has kept its processor, since losing and regaining
 * one takes longer. Its own time has then advanced as the clock has. The kernel is still asked now
 * and then, as it leaves out the time that interrupts and a hypervisor take.
 */
static uint64_t thread_time(struct firing *firing)
{
    enum {
        SHORTEST_ABSENCE = 1000,
        LONGEST_ESTIMATE = 100000
    };
    struct thread_clock *clock = &firing->thread_clock;

    if (!firing_may_call_system(firing))
        return 0;

    uint64_t now = environment_now(firing->environment);

    if (now - clock->seen_at >= SHORTEST_ABSENCE || now - clock->asked_at >= LONGEST_ESTIMATE) {
        uint64_t time = clock_from_kernel(CLOCK_THREAD_CPUTIME_ID);

        now = clock->asked_at = environment_now(firing->environment);
        clock->offset = time - now;
    }
    clock->seen_at = now;
    if (now + clock->offset > clock->latest)
        clock->latest = now + clock->offset;
    return clock->latest;
}

static bool in_bounds(struct firing *firing, uint64_t index, uint64_t count)
{
    if (index >= count)
        firing_fault(firing, FAULT_BAD_INDEX, index);
    return index < count;
}

static bool has_entry(struct firing *firing)
{
    if (!firing->entry)
        firing_fault(firing, FAULT_NO_ENTRY, 0);
    return firing->entry != NULL;
}

static uint64_t argument(struct firing *firing, uint64_t index)
{
    uint64_t value = 0;

    if (index >= ARGUMENT_REGISTERS && firing->stack_arguments)
        firing_read(firing, &value,
                    firing->stack_arguments + (index - ARGUMENT_REGISTERS) * sizeof(value),
                    sizeof(value));
    else if (index < FIRING_ARGUMENTS)
        value = firing->arguments[index];
    return value;
}

static uint64_t entry_word(struct firing *firing, uint64_t index)
{
    return has_entry(firing) && in_bounds(firing, index, firing_layout(firing)->call_words)
               ? firing->entry->words[index]
               : 0;
}

static uint64_t user_register(const struct firing *firing, uint64_t index)
{
    if (!firing->cpu)
        return 0;
    if (index == arch_saved_index(ARCH_STACK_POINTER))
        return firing->stack_pointer;
    if (index == ARCH_SAVED_PC)
        return firing->pc;
    if (index == ARCH_SAVED_THREAD_POINTER)
        return firing->thread_pointer;
    return index < ARCH_HOOK_SAVES ? firing->cpu->words[index] : arch_fixed_saved_word(index);
}

static uint64_t program_register(struct firing *firing, unsigned number)
{
    if (!firing_is_live(firing))
        return 0;
    return number < ARCH_GENERAL_REGISTERS ? user_register(firing, arch_saved_index(number))
                                           : system_vector_register(number - ARCH_FIRST_VECTOR);
}

uint64_t firing_array(struct firing *firing, enum dif_array array, uint64_t index)
{
    switch (array) {
    case DIF_ARRAY_ARGUMENTS:
        return in_bounds(firing, index, ARGUMENT_WORDS) ? argument(firing, index) : 0;
    case DIF_ARRAY_UREGS:
        return firing_is_live(firing) && in_bounds(firing, index, ARCH_UREGS)
                   ? user_register(firing, index)
                   : 0;
    case DIF_ARRAY_FLOATS:
        return in_bounds(firing, index, FLOAT_WORDS) ? firing->floats[index] : 0;
    case DIF_ARRAY_ENTRY_ARGUMENTS:
        return in_bounds(firing, index, ARGUMENT_WORDS) ? entry_word(firing, index) : 0;
    case DIF_ARRAY_ENTRY_FLOATS:
        return in_bounds(firing, index, FLOAT_WORDS) ? entry_word(firing, ARGUMENT_WORDS + index)
                                                     : 0;
    }
    return 0;
}

/* A process can change these, so ask the kernel where that is allowed. */
static uint64_t identity(const struct firing *firing, int64_t number, uint32_t at_start)
{
    return firing->environment->system_calls ? (uint64_t)system_call(number, 0) : at_start;
}

static uint64_t user_caller(struct firing *firing)
{
    uint64_t addresses[2];

    return firing_user_stack(firing, addresses, 2) >= 2 ? addresses[1] : 0;
}

static bool needs_live_process(enum variable_id id)
{
    return id == VARIABLE_CURTHREAD || id == VARIABLE_PPID || id == VARIABLE_UID ||
           id == VARIABLE_GID || id == VARIABLE_ERRNO;
}

uint64_t firing_variable(struct firing *firing, enum variable_id id)
{
    const struct environment *environment = firing->environment;

    if (id >= VARIABLE_ARG0 && id <= VARIABLE_ARG9)
        return argument(firing, id - VARIABLE_ARG0);
    if (id >= VARIABLE_ENTRY_ARG0 && id <= VARIABLE_ENTRY_ARG5)
        return entry_word(firing, id - VARIABLE_ENTRY_ARG0);
    if (id >= VARIABLE_PROBEPROV && id <= VARIABLE_PROBENAME)
        return address_make(REGION_NAMES, firing->probe->name_offsets[id - VARIABLE_PROBEPROV]);
    if (id >= VARIABLE_REGISTER0)
        return program_register(firing, id - VARIABLE_REGISTER0);
    if (id == VARIABLE_ERRNO && environment->has_recorded_errno)
        return (uint64_t)(int64_t)environment->recorded_errno;
    if (needs_live_process(id) && !firing_is_live(firing))
        return 0;

    switch (id) {
    case VARIABLE_TIMESTAMP:
        return checked_timestamp(firing);
    case VARIABLE_ENTRY_TIMESTAMP:
        return has_entry(firing) ? firing->entry->timestamp : 0;
    case VARIABLE_WALLTIMESTAMP:
        return checked_timestamp(firing) + (uint64_t)environment->control->clock.wall_offset;
    case VARIABLE_VTIMESTAMP:
        return thread_time(firing);
    case VARIABLE_CURTHREAD:
    case VARIABLE_THREAD_POINTER:
        return firing->thread_pointer;
    case VARIABLE_OPTIMISED_OUT:
        firing_fault(firing, FAULT_OPTIMISED_OUT, 0);
        return 0;
    case VARIABLE_EPID:
        return firing->enabling->epid;
    case VARIABLE_ID:
        return firing->probe->id;
    case VARIABLE_PID:
        return firing->pid;
    case VARIABLE_TID:
        return firing->tid;
    case VARIABLE_PPID:
        return identity(firing, SYS_getppid, environment->ppid);
    case VARIABLE_UID:
        return identity(firing, SYS_getuid, environment->uid);
    case VARIABLE_GID:
        return identity(firing, SYS_getgid, environment->gid);
    case VARIABLE_EXECNAME:
        return address_make(REGION_CONTEXT, 0);
    case VARIABLE_ERRNO:
        return 0;
    case VARIABLE_CPU:
        return environment->is_replay ? environment->recorded_cpu
                                      : system_cpu(environment->has_fast_cpu_number);
    case VARIABLE_USTACKDEPTH:
        return firing_user_stack(firing, NULL, 0);
    case VARIABLE_UCALLER:
        return user_caller(firing);
    default: /* ipl, stackdepth and caller describe kernel code, and none is running. */
        return 0;
    }
}
