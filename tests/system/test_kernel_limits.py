"""What the guest's kernel leaves out or forbids, and what dowse does about it."""

import pytest

from harness import drops

pytestmark = pytest.mark.xdist_group("guest")


def test_a_process_is_patched_where_its_memory_file_cannot_force(guest_kernel, build):
    """Linux 6.12 is booted with proc_mem.force_override=ptrace."""
    script = "pid$target::request:entry { @ = count(); }"
    result = guest_kernel.shell(
        f"""set -e; "$dowse" -xengine=process -qn '{script}' -c "{build("kernel_work.c")} threads"
        while :; do busybox sleep 0.1; done &
        "$dowse" -xengine=process -qn 'pid$target:libc:fork:entry, pid$target:libc:vfork:entry {{
            printf("attached\\n"); exit(0); }}' -p $!
        kill $!"""
    )
    assert (result.status, result.stdout.split()) == (0, ["200", "attached"]), result.stderr


def test_samples_that_fall_inside_a_clause_are_counted(guest_kernel, build):
    script = """sdt:syscalls::sys_enter_getppid /pid == $target/ { chill(100000000); }
        profile-199 { n++; }"""
    result = guest_kernel.run("-wqn", script, "-c", f"{build('kernel_work.c')} change")
    assert drops(result.stderr, "missed firing") >= 5


def test_exit_fires_in_the_last_thread(guest_kernel, build):
    script = "proc:::exit /pid == $target/ { @[tid == pid, args[0]] = count(); }"
    assert guest_kernel.trace(script, build("last_thread.c"), flags=["-q"]).rows == {(0, 1): 1}
