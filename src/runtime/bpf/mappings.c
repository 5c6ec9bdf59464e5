/*
 * Finds what the current process has mapped at an address.
 *
 * bpf_find_vma works only once while interrupts are off, so this reads the maple tree itself. It
 * holds no lock, and so trusts only a mapping that says that it covers the address.
 */
#include "runtime/bpf/common.h"

enum {
    NODE_ALIGNMENT = 256,
    NODE_TYPE_SHIFT = 3,
    NODE_TYPE_MASK = 15,
    NODE_LEAF = 1,
    NODE_WITH_GAPS = 3,
    PIVOTS = 15,
    PIVOTS_WITH_GAPS = 9,
    MOST_LEVELS = 16,
    PAGE_SHIFT = 12,
    MAPPING_EXECUTES = 4,
};

#define NODE_WORD(index) \
    WORD_AT(slot + offsetof(struct ebpf_firing, walk.node) + (index) * sizeof(uint64_t))

/* A node is its parent, then the last address of each child but the final one, then the children.
 */
ENTRY child_holding(uint64_t slot, uint64_t node, uint64_t address)
{
    uint64_t pivots =
        (node >> NODE_TYPE_SHIFT & NODE_TYPE_MASK) == NODE_WITH_GAPS ? PIVOTS_WITH_GAPS : PIVOTS;
    struct ebpf_walk *walk = &FIRING->walk;
    uint64_t child = pivots;

    bpf_probe_read_kernel(walk->node, sizeof(walk->node),
                          (void *)(node & -(uint64_t)NODE_ALIGNMENT));
    /* The first that fits. A pivot of 0 is unused, and so stands for the highest address. */
#pragma unroll
    for (uint64_t i = PIVOTS; i-- > 0;) {
        if (walk->node[1 + i] - 1 >= address - 1)
            child = i;
    }
    child = smaller(child, pivots);
    return NODE_WORD(1 + pivots + child);
}

ENTRY find_mapping(uint64_t slot, uint64_t address)
{
    uint64_t memory = kernel_word(bpf_get_current_task() + CONTROL->offsets.task_memory);
    uint64_t node = kernel_word(memory + CONTROL->offsets.memory_tree);

    for (uint64_t level = 0; node && level < MOST_LEVELS; level++) {
        uint64_t type = node >> NODE_TYPE_SHIFT & NODE_TYPE_MASK;

        node = child_holding(slot, node, address);
        if (type == NODE_LEAF)
            return node;
    }
    return 0;
}

ENTRY identify_file(uint64_t mapping)
{
    const struct ebpf_offsets *at = &CONTROL->offsets;
    uint64_t file = kernel_word(mapping + at->mapping_file);
    uint64_t inode = kernel_word(file + at->file_inode);
    uint64_t hash;

    if (!file)
        return 0;
    hash = ebpf_hash_word(0, kernel_word(inode + at->inode_device));
    hash = ebpf_hash_word(hash, kernel_word(inode + at->inode_number));
    hash = ebpf_hash_word(hash, kernel_word(inode + at->inode_size));
    hash = ebpf_hash_word(hash, kernel_word(inode + at->inode_time));
    return ebpf_hash_word(hash, kernel_word(inode + at->inode_time + sizeof(uint64_t)));
}

/* Makes it the walk's mapping. Returns false if there is no code at the address. */
ENTRY enter_mapping(uint64_t slot, uint64_t address)
{
    if (address >= FIRING->walk.start && address < FIRING->walk.end)
        return true;

    uint64_t mapping = find_mapping(slot, address);
    const struct ebpf_offsets *at = &CONTROL->offsets;
    struct ebpf_walk *walk = &FIRING->walk;

    walk->start = kernel_word(mapping + at->mapping_start);
    walk->end = kernel_word(mapping + at->mapping_end);
    walk->offset = kernel_word(mapping + at->mapping_page) << PAGE_SHIFT;
    walk->file = identify_file(mapping);
    if (!(kernel_word(mapping + at->mapping_flags) & MAPPING_EXECUTES))
        walk->end = 0;
    return address >= walk->start && address < walk->end;
}

/* The probed instruction is in the file, and the registers are still those of the probe. */
ENTRY find_file_base(uint64_t slot)
{
    uint64_t registers = (uint64_t)bpf_task_pt_regs(bpf_get_current_task_btf());
    uint64_t mapping =
        find_mapping(slot, kernel_word(registers + ARCH_SAVED_PC * sizeof(uint64_t)));
    uint64_t base = kernel_word(mapping + CONTROL->offsets.mapping_start) -
                    (kernel_word(mapping + CONTROL->offsets.mapping_page) << PAGE_SHIFT);

    FIRING->file_base = base;
    return 0;
}

/* For dowse, which maps a file to learn what probes call it. */
ENTRY answer_file(uint64_t address)
{
    uint64_t file = identify_file(find_mapping(CONTROL->spare_slot, address));

    CONTROL->answer = file;
    return 0;
}
