/*
 * Tells the runtime where this kernel keeps what it reads.
 */
#include <bpf/btf.h>
#include <string.h>

#include "arch/arch.h"
#include "executor/bpf/state.h"

#define AT(member) offsetof(struct ebpf_offsets, member)

/* Rows for one offset add up. So of a member's names over the years, each is optional. */
static const struct {
    const char *structure, *member;
    size_t place;
    bool is_optional;
} wanted[] = {
    {"task_struct", "real_parent", AT(task_parent), false},
    {"task_struct", "group_leader", AT(task_leader), false},
    {"task_struct", "thread_pid", AT(task_pid), false},
    {"task_struct", "pid", AT(task_tid), false},
    {"task_struct", "start_time", AT(task_start_time), false},
    {"task_struct", "se", AT(task_run_time), false},
    {"sched_entity", "sum_exec_runtime", AT(task_run_time), false},
    {"task_struct", "mm", AT(task_memory), false},
    {"task_struct", "utask", AT(task_uprobes), true},
    {"task_struct", "thread", AT(task_thread_pointer), false},
    {"thread_struct", ARCH_KERNEL_THREAD_POINTER, AT(task_thread_pointer), true},
    {"task_struct", "ptrace", AT(task_ptrace), false},
    {"task_struct", "parent", AT(task_tracer), false},
    {"linux_binprm", "per_clear", AT(program_privilege), false},
    {"task_struct", "fs", AT(task_places), false},
    {"task_struct", "cgroups", AT(task_cgroups), true},
    {"css_set", "dfl_cgrp", AT(cgroups_unified), true},
    {"cgroup", "kn", AT(cgroup_node), true},
    {"kernfs_node", "parent", AT(node_parent), true},
    {"kernfs_node", "__parent", AT(node_parent), true},
    {"kernfs_node", "name", AT(node_name), true},
    {"fs_struct", "pwd", AT(places_dentry), false},
    {"fs_struct", "pwd", AT(places_mount), false},
    {"path", "dentry", AT(places_dentry), false},
    {"path", "mnt", AT(places_mount), false},
    {"dentry", "d_parent", AT(dentry_parent), false},
    {"dentry", "d_name", AT(dentry_name), false},
    {"qstr", "name", AT(dentry_name), false},
    {"mount", "mnt_parent", AT(mount_parent), false},
    {"mount", "mnt_mountpoint", AT(mount_point), false},
    {"mount", "mnt", AT(mount_visible), false},
    {"pid", "level", AT(pid_level), false},
    {"pid", "numbers", AT(pid_numbers), false},
    {"mm_struct", "mm_mt", AT(memory_tree), false},
    {"maple_tree", "ma_root", AT(memory_tree), false},
    {"vm_area_struct", "vm_start", AT(mapping_start), false},
    {"vm_area_struct", "vm_end", AT(mapping_end), false},
    {"vm_area_struct", "vm_flags", AT(mapping_flags), false},
    {"vm_area_struct", "vm_pgoff", AT(mapping_page), false},
    {"vm_area_struct", "vm_file", AT(mapping_file), false},
    {"file", "f_inode", AT(file_inode), false},
    {"inode", "i_sb", AT(inode_device), false},
    {"inode", "i_ino", AT(inode_number), false},
    {"inode", "i_size", AT(inode_size), false},
    {"inode", "i_mtime", AT(inode_time), true},
    {"inode", "__i_mtime", AT(inode_time), true},
    {"inode", "i_mtime_sec", AT(inode_time), true},
    {"uprobe_task", "return_instances", AT(uprobes_diversions), true},
    {"return_instance", "stack", AT(diversion_stack), true},
    {"return_instance", "orig_ret_vaddr", AT(diversion_address), true},
    {"return_instance", "next", AT(diversion_next), true},
};

/* Adds the member's offset to *offset. It may lie in a struct or union that has no name. */
static bool find_member(const struct btf *types, int32_t id, const char *name, uint32_t *offset)
{
    const struct btf_type *type = id > 0 ? btf__type_by_id(types, (uint32_t)id) : NULL;

    for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];

        if (member->name_off ? strcmp(btf__name_by_offset(types, member->name_off), name) == 0
                             : find_member(types, (int32_t)member->type, name, offset)) {
            *offset += btf_member_bit_offset(type, i) / 8;
            return true;
        }
    }
    return false;
}

static int find_offsets(const struct btf *types, struct ebpf_offsets *offsets, struct error *err)
{
    int32_t id = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++) {
        uint32_t *offset = (uint32_t *)((char *)offsets + wanted[i].place);

        if (i == 0 || strcmp(wanted[i].structure, wanted[i - 1].structure) != 0)
            id = btf__find_by_name_kind(types, wanted[i].structure, BTF_KIND_STRUCT);
        if (!find_member(types, id, wanted[i].member, offset) && !wanted[i].is_optional)
            return error_set(err, -ENOTSUP, "this kernel's struct %s has no %s, which dowse reads",
                             wanted[i].structure, wanted[i].member);
    }
    return 0;
}

int ebpf_machine_need_offsets(struct ebpf_machine *machine, struct error *err)
{
    struct ebpf_offsets offsets = {0};

    if (machine->control->offsets.task_parent)
        return 0;

    struct btf *types = btf__parse_raw("/sys/kernel/btf/vmlinux");
    int rc = types
                 ? find_offsets(types, &offsets, err)
                 : error_set(err, -ENOTSUP,
                             "the kernel has no BTF, which self->, ustack(), ppid, vtimestamp and "
                             "progenyof() need there; pid, USDT and tick probes still work");

    btf__free(types);
    if (rc == 0)
        machine->control->offsets = offsets;
    return rc;
}
