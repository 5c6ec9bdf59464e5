/*
 * Counts the profile samples that the kernel leaves out, as it does inside another BPF program.
 */
#include "runtime/bpf/common.h"

ENTRY take_sample(void)
{
    this_cpu()->took_sample = true;
    return 0;
}

/*
 * Follows the expiry of any timer. `owner` is where its perf event, if it has one, keeps the BPF
 * program; `program` is that of a profile probe.
 */
ENTRY check_sample(uint64_t owner, uint64_t program)
{
    if (kernel_word(owner) != program)
        return 0;

    struct ebpf_cpu *cpu = this_cpu();

    if (!cpu->took_sample && CONTROL->started && !CONTROL->halted)
        count_drop(DROP_MISSED);
    cpu->took_sample = false;
    return 0;
}
