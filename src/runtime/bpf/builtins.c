/*
 * The built-ins that work differently in the kernel than in a process.
 */
#include "builtins/call.h"
#include "builtins/kernel.h"
#include "runtime/bpf/common.h"
#include "runtime/encoding.h"

enum {
    SIGNAL_STOP = 19,
    MAX_ANCESTORS = 1024,
    MOST_CGROUP_STEPS = 1 << 16,
    READS_BETWEEN_TURNS = 8,
};

uint64_t builtin_alloca_1(struct dowse_call *call, uint64_t size)
{
    uint64_t slot = (uint64_t)call;
    struct ebpf_span scratch = FIRING->regions[REGION_SCRATCH];
    uint64_t start = ((uint64_t)scratch.size + 7) / 8 * 8;
    uint64_t room = CONTROL->scratch_size;

    if (start > room || size > room - start)
        return raise_fault(slot, FAULT_NO_SCRATCH, size);
    zero_bytes(scratch.offset + scratch.size, start + size - scratch.size);
    FIRING->regions[REGION_SCRATCH].size = (uint32_t)(start + size);
    return address_make(REGION_SCRATCH, (uint32_t)start);
}

bool builtin_bcopy_3(struct dowse_call *call, uint64_t from, uint64_t to, uint64_t size)
{
    uint64_t slot = (uint64_t)call;
    struct ebpf_span scratch = FIRING->regions[REGION_SCRATCH];

    return builtin_fits_scratch(call, to, size, scratch.size) &&
           read_bytes(slot, scratch.offset + (uint32_t)to, from, size);
}

void dowse_forget_fault(struct dowse_call *call)
{
    uint64_t slot = (uint64_t)call;

    FIRING->fault = FAULT_NONE;
}

bool builtin_copyinstr_2(struct dowse_call *call, uint64_t from, uint64_t limit)
{
    uint64_t slot = (uint64_t)call;
    uint64_t result = FIRING->result.offset;
    uint64_t length;

    limit = smaller(limit, CONTROL->strsize);
    if (!read_string(slot, result, from, limit + 1))
        return false;
    length = measure_string(result, limit);
    FIRING->result.size = (uint32_t)length;
    return true;
}

ENTRY write_program(uint64_t slot, uint64_t from, uint64_t to, uint64_t size)
{
    if (size > 0 && bpf_probe_write_user((void *)to, memory_at(from), SIZE(size - 1) + 1) < 0)
        return raise_fault(slot, FAULT_BAD_ADDRESS, to);
    return true;
}

bool builtin_copyout_3(struct dowse_call *call, uint64_t from, uint64_t to, uint64_t size)
{
    uint64_t offset = borrow((uint64_t)call, from, size, false);

    return offset && write_program((uint64_t)call, offset, to, size);
}

bool builtin_copyoutstr_3(struct dowse_call *call, const struct dowse_string *string, uint64_t to,
                          uint64_t size)
{
    uint64_t slot = (uint64_t)call;
    uint64_t length = STRING_LENGTH(string);

    BYTE_AT(FIRING->key) = 0;
    return write_program(slot, STRING_OFFSET(string), to, smaller(size, length)) &&
           (size <= length || write_program(slot, FIRING->key, to + length, 1));
}

int32_t builtin_rand_0(struct dowse_call *call)
{
    (void)call;
    return (int32_t)(bpf_get_prandom_u32() & INT32_MAX);
}

int32_t builtin_speculation_0(struct dowse_call *call)
{
    (void)call;
    return (int32_t)open_speculation();
}

ENTRY next_ancestor(uint64_t task)
{
    return parent_of_task(task);
}

int32_t builtin_progenyof_1(struct dowse_call *call, int32_t pid)
{
    uint64_t task = bpf_get_current_task();

    (void)call;
    for (uint32_t generations = 0; generations < MAX_ANCESTORS; generations++) {
        uint64_t found = pid_of_task(task);

        if (!found || found == (uint32_t)pid)
            return found != 0;
        task = next_ancestor(task);
    }
    return 0;
}

/* The offsets, as kernel_path() takes them: see enum layout_part. */
ENTRY path_layout(void)
{
    const struct ebpf_offsets *at = &CONTROL->offsets;

    return at->dentry_parent | (uint64_t)at->dentry_name << DENTRY_NAME * OFFSET_BITS |
           (uint64_t)at->mount_parent << MOUNT_PARENT * OFFSET_BITS |
           (uint64_t)at->mount_point << MOUNT_POINT * OFFSET_BITS |
           (uint64_t)at->mount_visible << MOUNT_VISIBLE * OFFSET_BITS;
}

/* Out of line, so that no pointer is left in the frame of a caller that loops. */
ENTRY follow_pointer(uint64_t base, uint64_t offset)
{
    return kernel_word(base + offset);
}

/* A thread that is ending has given its directory up. */
bool builtin_working_directory_0(struct dowse_call *call)
{
    uint64_t places = follow_pointer(bpf_get_current_task(), CONTROL->offsets.task_places);

    if (!places)
        return true;

    uint64_t dentry = follow_pointer(places, CONTROL->offsets.places_dentry);
    uint64_t mount = follow_pointer(places, CONTROL->offsets.places_mount);

    return builtin_kernel_path_3(call, dentry, mount, path_layout());
}

uint64_t builtin_cgroup_id_0(struct dowse_call *call)
{
    (void)call;
    return bpf_get_current_cgroup_id();
}

/* Adds a slash, and a name in the kernel's memory, to the result. */
ENTRY add_component(uint64_t slot, uint64_t name)
{
    dowse_put((struct dowse_call *)slot, '/');

    struct ebpf_span result = FIRING->result;
    long size = bpf_probe_read_kernel_str(memory_at(result.offset + result.size),
                                          SIZE(CONTROL->strsize + 1 - result.size), (void *)name);

    if (size > 0)
        FIRING->result.size = (uint32_t)(result.size + (uint64_t)size - 1);
    return 0;
}

/* Each turn climbs from the cgroup to the child of the one that was last written. */
bool builtin_cgroup_path_0(struct dowse_call *call)
{
    uint64_t own = follow_pointer(bpf_get_current_task(), CONTROL->offsets.task_cgroups);
    uint64_t written = 0;

    own = follow_pointer(own, CONTROL->offsets.cgroups_unified);
    own = follow_pointer(own, CONTROL->offsets.cgroup_node);
    for (uint64_t node = own, steps = 0; written != own && steps < MOST_CGROUP_STEPS; steps++) {
        uint64_t parent = follow_pointer(node, CONTROL->offsets.node_parent);

        if (parent != written) {
            node = parent;
            continue;
        }
        if (parent)
            add_component((uint64_t)call, follow_pointer(node, CONTROL->offsets.node_name));
        written = node;
        node = own;
    }
    if (dowse_length(dowse_result(call)) == 0)
        dowse_put(call, '/');
    return true;
}

uint64_t builtin_since_start_1(struct dowse_call *call, uint64_t timestamp)
{
    (void)call;
    return timestamp - CONTROL->start;
}

/* The kernel delivers it when the thread next leaves the kernel. It refuses for its own threads. */
bool builtin_raise_1(struct dowse_call *call, int32_t number)
{
    return (number >= 1 && bpf_send_signal_thread((uint32_t)number) == 0) ||
           dowse_fault(call, FAULT_ILLEGAL_OPERATION, (uint64_t)number);
}

bool builtin_stop_0(struct dowse_call *call)
{
    return builtin_raise_1(call, SIGNAL_STOP);
}

bool builtin_chill_1(struct dowse_call *call, int64_t nanoseconds)
{
    uint64_t slot = (uint64_t)call;
    uint64_t end = bpf_ktime_get_ns() + (uint64_t)nanoseconds;

    if (nanoseconds < 0 || nanoseconds > BUILTIN_LONGEST_CHILL)
        return dowse_fault(call, FAULT_ILLEGAL_OPERATION, (uint64_t)nanoseconds);
    /* bpf_loop allows too few turns for half a second, at one reading of the clock each. */
    while (bpf_ktime_get_ns() < end) {
#pragma unroll
        for (unsigned i = 0; i < READS_BETWEEN_TURNS; i++)
            bpf_ktime_get_ns();
    }
    FIRING->timestamp = 0;
    return true;
}

/* `from` is the offset of `count` addresses. The result has room for `limit`. */
static bool yield_frames(uint64_t slot, uint64_t space, uint64_t from, uint64_t count,
                         uint64_t limit)
{
    uint64_t buffer = FIRING->operands[0];
    uint64_t to = borrow(slot, buffer, sizeof(struct frames) + limit * sizeof(uint64_t), true);

    if (!to || to % _Alignof(struct frames) != 0)
        return raise_fault(slot, FAULT_BAD_ADDRESS, buffer);
    count = smaller(count, limit);
    WORD_AT(to) = space << 32 | count;
    copy_apart(to + sizeof(struct frames), from, count * sizeof(uint64_t));
    return true;
}

/* The clause's own code has just fetched the stack, as only it has the program's context. */
static bool yield_stack(uint64_t slot, enum ebpf_stack_kind kind, uint64_t space, uint32_t limit)
{
    return yield_frames(slot, space,
                        stack_offset(slot, kind) + offsetof(struct ebpf_stack, addresses),
                        stack_depth(slot, kind), limit);
}

bool builtin_kernel_stack_1(struct dowse_call *call, uint32_t limit)
{
    return yield_stack((uint64_t)call, EBPF_KERNEL_STACK, 0, limit);
}

bool builtin_user_stack_1(struct dowse_call *call, uint32_t limit)
{
    return yield_stack((uint64_t)call, EBPF_USER_STACK, current_ids() >> 32, limit);
}

static bool yield_address(uint64_t slot, uint64_t space, uint64_t address)
{
    WORD_AT(FIRING->key) = address;
    return yield_frames(slot, space, FIRING->key, 1, 1);
}

bool builtin_kernel_address_1(struct dowse_call *call, uint64_t address)
{
    return yield_address((uint64_t)call, 0, address);
}

bool builtin_user_address_1(struct dowse_call *call, uint64_t address)
{
    return yield_address((uint64_t)call, current_ids() >> 32, address);
}
