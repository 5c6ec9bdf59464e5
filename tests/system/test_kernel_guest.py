"""Kernel probes that see the whole system, or change it. They run only in the guest."""

import re

import pytest

from harness import drops, rows

pytestmark = pytest.mark.xdist_group("guest")

WRITE_BLOCKS = "dd if=/dev/zero of=/dev/vda bs=4096 count=25 oflag=direct status=none"


@pytest.fixture
def shell(guest, stage, build):
    """Runs a script in which $dowse is the command and $work is kernel_work.c."""

    def run(script, status=0):
        variables = {"dowse": stage.dowse(), "work": build("kernel_work.c")}
        result = guest.shell(f"set -e\n{script}", env=variables)
        assert result.status == status, result.stdout + result.stderr
        return result

    return run


@pytest.mark.parametrize(
    "example, wanted",
    [
        ("arp.d", [("entry", "ping 239.255.255.250"), ("return", "ping 01.00.5e.7f.ff.fa")]),
        ("arp_return.d", [("return", "ping 239.255.255.250 01.00.5e.7f.ff.fa")]),
    ],
)
def test_the_arp_examples(shell, stage, example, wanted):
    output = shell(
        f"""busybox ip link add group0 type dummy
        busybox ip address add 10.0.0.1/24 dev group0
        busybox ip link set group0 up
        busybox ip route add 224.0.0.0/4 dev group0
        ping='/busybox/ping -c1 -W1 239.255.255.250'
        $dowse -s {stage.copy("examples") / example} -o out -c "$ping" >&2
        busybox ip link delete group0
        cat out"""
    ).stdout
    assert re.match(r"CPU +ID +FUNCTION:NAME\n", output)
    assert re.findall(r"^ +\d+ +\d+ +arp_mc_map:(\w+) (.*)$", output, re.M) == wanted


def test_dowse_and_ftrace_both_see_every_write(shell):
    output = shell(
        f"""mkdir tracing; mount -t tracefs tracefs tracing
        echo 1 >tracing/events/block/block_rq_issue/enable
        $dowse -qn '
            sdt:block::block_rq_issue /args->rwbs[0] == 0127/ {{ @["sdt"] = sum(1); }}
            io:::start, io:::done /args[0]->b_flags & B_WRITE && args[1]->dev_statname == "vda"/ {{
                @[probename] = sum(1); @["bytes"] = sum(args[0]->b_bcount); }}' -c '{WRITE_BLOCKS}'
        echo 0 >tracing/events/block/block_rq_issue/enable
        echo "  ftrace $(grep -c 'block_rq_issue: .* W' tracing/trace)"
        """
    ).stdout
    assert rows(output) == {"sdt": 25, "start": 25, "done": 25, "bytes": 50 * 4096, "ftrace": 25}


def test_a_listing_shows_a_format_and_leaves_no_mount(shell):
    output = shell("$dowse -lv -n sdt:block::block_rq_issue; cat /proc/mounts").stdout
    assert re.search(r"sector_t.*sector|sector.*sector_t", output)
    assert "print fmt:" in output
    assert "tracefs" not in output


def test_proc_follows_a_child_through_exec(shell):
    script = """
        proc:::start, proc:::exec-success, proc:::exit /ppid == $target/ {
            printf("%s %s\\n", probename, execname); }
        proc:::exec, proc:::exec-failure /ppid == $target/ { trace(args[0]); printf("\\n"); }
        sdt:sched::sched_process_exec /ppid == $target/ { printf("%s\\n", args->filename); }"""
    lines = shell(f"$dowse -qn '{script}' -c \"$work life\"").stdout.strip().split("\n")
    assert lines[:4] == ["start kernel_work", "/no/such/program", "2", "/bin/true"]
    assert sorted(lines[4:6]) == ["/bin/true", "exec-success true"]
    assert lines[6:] == ["exit true"]


def test_functions_have_typed_arguments_results_and_callers(shell):
    script = """
        fbt::do_sys_openat2:entry /pid == $target/ { self->dfd = arg0; }
        fbt::do_sys_openat2:return /pid == $target && args[1] < 0/ {
            printf("%d %d %s %d %d %d\\n", self->dfd, args->dfd, stringof(args->filename),
                arg0, arg1, timestamp > entry->timestamp); }
        fbt::vfs_open:entry /pid == $target && stringof(args[0]->dentry->d_iname) == "ostype"/ {
            func(caller); for (i = 0; i < 1; i++) stack(1); }"""
    output = shell(f"$dowse -qn '{script}' -c \"$work files\"").stdout
    assert re.search(r"-100 -100 /no/such/file -1 -2 1\n", output)
    assert re.search(r"vmlinux`path_openat\s+vmlinux`vfs_open\+", output)


def test_a_function_that_fentry_cannot_take_gets_kprobes(shell):
    script = """fbt::seq_printf: /pid == $target/ { func(caller); }
        fbt::seq_printf:return /pid == $target/ { printf(" %s", stringof(args->f)); }"""
    output = shell(f"$dowse -qn '{script}' -o out -c 'cat /proc/uptime' >&2; cat out").stdout
    assert output.split() == ["vmlinux`uptime_proc_show"] * 2 + ["%lu.%02lu"] * 2


def test_a_function_in_a_module_has_types_and_names(shell):
    script = """fbt:virtio_blk:virtblk_getgeo:entry {
        @[probemod, mod(caller), stringof(args->bd->bd_disk->disk_name),
            sizeof(struct virtblk_req) > 0] = max(1); }"""
    shown = shell(f"$dowse -o out -qn '{script}' -c 'busybox fdisk -l /dev/vda' >&2; cat out")
    assert rows(shown.stdout) == {("virtio_blk", "vmlinux", "vda", 1): 1}


def test_kernel_symbols_are_read_and_named(shell):
    script = """BEGIN {
        printf("%s %d %s\\n", substr((char *)&`linux_banner, 0, 13), `nr_cpu_ids, `init_task.comm);
        printf("%a %d\\n", (char *)&`vfs_read + 4, curthread->tgid == pid);
        func((uintptr_t)&`vfs_read + 4); mod((uintptr_t)&virtio_blk`virtio_queue_rq); exit(0); }"""
    words = shell(f"$dowse -qn '{script}'").stdout.split()
    assert words[:4] == ["Linux", "version", "2", "swapper/0"]
    assert words[4:] == ["vmlinux`vfs_read+0x4", "1", "vmlinux`vfs_read", "virtio_blk"]


def test_all_system_calls_are_one_attachment_and_none_outlives_dowse(shell):
    output = shell(
        """mkdir tracing; mount -t tracefs tracefs tracing
        $dowse -qn 'BEGIN { printf("ready\\n"); }
            syscall:::entry, fbt::vfs_read:entry { n++; }' >out &
        until grep -q ready out; do sleep 0.2; done
        ls -l /proc/$!/fd | grep -c bpf_link
        wc -l <tracing/enabled_functions
        kill -KILL $!; wait || true
        while grep -q . tracing/enabled_functions; do sleep 0.2; done"""
    ).stdout
    links, functions = map(int, output.split())
    assert links == 2 and functions > 0


def test_firings_that_the_kernel_leaves_out_are_counted(shell):
    """Storing an element calls this function, from within its own probe."""
    script = "fbt::htab_map_update_elem:entry, syscall::fsync:entry /pid == $target/ { a[n++]++; }"
    result = shell(f"$dowse -qn '{script}' -c \"$work files\"")
    assert re.search(r"\d+ missed firing", result.stderr)


def test_tracepoints_that_the_kernel_leaves_out_are_counted(shell):
    """A timer's interrupt comes while the first tracepoint's program is running."""
    script = """sdt:syscalls::sys_enter_getppid /pid == $target/ { chill(30000000); }
        sdt:timer::hrtimer_expire_entry { n++; }"""
    result = shell(f"$dowse -wqn '{script}' -c \"$work change\"")
    assert drops(result.stderr, "missed firing") > 0


def test_many_functions_share_kprobes_and_count_their_misses(shell):
    """More threads wait in one function at once than a kretprobe follows."""
    script = """
        fbt::vfs_*:entry, fbt::__x64_sys_fsync: /execname == "kernel_work"/ {
            @[probefunc, probename] = sum(1); }
        fbt::__x64_sys_fsync:return { @[probefunc, "result"] = sum(arg1 == -EBADF); }
        fbt::__do_sys_pause: { @[probefunc, probename] = sum(1); }"""
    result = shell(f"$dowse -n '{script}' -c \"$work pause files\"")
    assert int(re.search(r"matched (\d+) probes", result.stderr)[1]) > 64 + 5
    counts = rows(result.stdout)
    assert counts["__x64_sys_fsync", "entry"] == counts["__x64_sys_fsync", "return"] == 3
    assert counts["__x64_sys_fsync", "result"] == 1
    assert counts["vfs_open", "entry"] >= 1
    assert counts["__do_sys_pause", "entry"] == 32 > counts["__do_sys_pause", "return"]
    assert counts["__do_sys_pause", "return"] + drops(result.stderr, "missed firing") >= 32


def test_sched_sees_queues_ticks_and_yields(shell):
    script = """
        sched:::enqueue, sched:::dequeue /args[1]->pr_pid == $target/ {
            @[probename] = sum(args[2]->cpu_id < 2 && args[0]->pr_lwpid == $target); }
        sched:::tick, sched:::surrender /args[1]->pr_pid == $target/ { @[probename] = sum(1); }"""
    counts = rows(shell(f"$dowse -qn '{script}' -c \"$work nap yield spin\"").stdout)
    assert counts["enqueue"] >= 2 and abs(counts["enqueue"] - counts["dequeue"]) <= 2
    assert counts["surrender"] == 10
    assert counts["tick"] > 0


def test_io_sees_each_wait_and_pairs_each_request(shell):
    script = """io:::wait-start /pid == $target/ { self->buffer = arg0;
            @[args[1]->dev_statname] = sum(args[0]->b_flags & B_WRITE ? args[0]->b_bcount : 0); }
        io:::wait-done /self->buffer == arg0/ { @[args[2]->fi_name] = sum(1); }
        io:::start, io:::done { @[probename] = sum(1); }"""
    output = shell(f"$dowse -qn '{script}' -c '{WRITE_BLOCKS} conv=fsync'").stdout
    assert rows(output) == {"vda": 25 * 4096, "<none>": 26, "start": 26, "done": 26}


def test_destructive_actions_reach_the_program(shell):
    script = """
        syscall::getppid:entry /pid == $target/ {
            copyoutstr("changed", arg0, 8); copyout("XY", arg0 + 1, 2); stop(); }
        sched:::off-cpu /pid == $target && curlwpsinfo->pr_sname == 0124 && !stopped++/ {
            system("echo stopped; kill -CONT %d", pid); }
        syscall::write:return /pid == $target/ { raise(SIGTERM); }"""
    result = shell(f"$dowse -wn '{script}' -o out -c \"$work change\"; cat out >&2")
    assert result.stdout.endswith("cXYnged\n")
    assert "stopped\n" in result.stdout + result.stderr
    assert "terminated by SIGTERM" in result.stderr


def test_ids_are_those_of_dowses_pid_namespace(shell):
    script = """syscall::getppid:entry /pid == $target/ {
            @[pid < 9, tid - pid, ppid == $pid, progenyof($pid), ufunc(ucaller)] = count(); }
        pid$target::request:entry { @[pid == $target, 9, 1, 1, ufunc(ucaller)] = count(); }"""
    command = f"$dowse -qn '{script}' -c \"$work threads\""
    counts = rows(shell(f"/usr/bin/unshare -fp --mount-proc {command}").stdout)
    assert {key[0:1] + key[2:4] for key in counts} == {(1, 1, 1)}
    assert sum(count for key, count in counts.items() if key[1] == 0) == 200
    assert sum(counts.values()) == 600
    assert {key[4] for key in counts} == {"kernel_work`request", "kernel_work`make_requests"}


def test_a_target_in_another_pid_namespace_has_its_outer_id(shell):
    script = """pid$target:libc:getppid:entry, syscall::getppid:entry /progenyof($target)/ {
        @[probeprov == "syscall", pid > $target] = count(); }"""
    command = "/usr/bin/unshare -fp /usr/bin/dash -c :"
    counts = rows(shell(f"$dowse -xfollow -qn '{script}' -c '{command}'").stdout)
    assert counts == {(0, 1): 1, (1, 1): 1}


def test_a_symbol_with_no_type_is_not_guessed_at(shell):
    result = shell("$dowse -xerrtags -qn 'BEGIN { trace(`panic_timeout); exit(0); }'", status=1)
    assert "[D_SYM_NOTYPES]" in result.stderr
    assert "no type for `panic_timeout; give it one, as in *(int *)&`panic_timeout" in result.stderr
    assert shell("$dowse -qn 'BEGIN { trace(*(int *)&`panic_timeout); exit(0); }'").stdout == "-1\n"


def test_the_stacks_of_a_process_that_is_no_target_are_walked(shell):
    """dowse has never seen the program's file, and reads its table when a probe first meets it."""
    script = """BEGIN { printf("ready\\n"); }
        profile-97 /execname == "kernel_work"/ { ustack(); }"""
    output = shell(
        f"""$dowse -qn '{script}' >out &
        until grep -q ready out; do sleep 0.2; done
        $work forever &
        until grep -q 'main+' out && grep -q 'work._start' out; do sleep 0.2; done; cat out"""
    ).stdout
    assert re.search(r"`main\+.*`__libc_start_main\+.*kernel_work`_start\+", output, re.S)


def test_a_recording_of_the_kernel_is_read_by_both_readers(shell):
    probes = "fbt::__x64_sys_fsync:, sdt:task::task_rename, syscall::lseek:, proc:::exit"
    script = """fbt::__x64_sys_fsync:return { printf("%d;", args[1]); }
        syscall::lseek:entry { printf("%d %d;", args->fd, args->offset); }"""
    printed, answers, read = shell(
        f"""$dowse record -o trace -qn '{probes} /pid == $target/' -c "$work files" >&2
        $dowse replay trace; echo ===; $dowse replay trace -qn '{script}'; echo ===
        babeltrace2 trace"""
    ).stdout.split("===\n")
    assert re.search(r" oldcomm=kernel_work newcomm=renamed oom_score_adj=-?\d+\n", printed)
    assert answers == "40 3;-22;-22;-9;\n"
    assert len(read.splitlines()) == len(printed.splitlines()) == 10
    assert 'newcomm = "renamed"' in read


def test_a_description_with_no_provider_leaves_32_bit_calls_out(shell):
    output = shell("$dowse -l -n write:entry -n 'syscall*::lseek:entry'").stdout
    assert [line.split()[1] for line in output.splitlines()[1:]].count("syscall32") == 1


def test_one_line_says_that_btf_is_missing(shell):
    result = shell(
        """unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf &&
            $dowse -qn "syscall::read:entry { exit(0); }"'""",
        status=1,
    )
    assert re.fullmatch(r"dowse: .*has no BTF.*still work\n", result.stderr)


def test_a_refusal_of_function_tracing_takes_one_line(shell, build):
    refusing = build("without_function_tracing.c")
    script = "fbt::vfs_open:entry /pid == $target/ { @ = count(); }"
    result = shell(f"{refusing} $dowse -qn '{script}' -c \"$work files\"", status=1)
    assert re.fullmatch(r"dowse: .*refuses function tracing.*still work\n", result.stderr)


def test_one_line_says_what_lockdown_forbids(shell, guest):
    try:
        result = shell(
            """mount -t securityfs none /sys/kernel/security
            echo integrity >/sys/kernel/security/lockdown
            $dowse -wqn 'syscall::getppid:entry { copyout("x", arg0, 1); }' -c "$work change" || :
            echo confidentiality >/sys/kernel/security/lockdown
            $dowse -qn 'syscall::getppid:entry { @[execname] = count(); }' -c "$work change" || :
            $dowse -qn 'pid$target::request:entry { @ = count(); }' -c "$work threads"
            """
        )
    finally:
        guest.retire()
    integrity, confidentiality = result.stderr.splitlines()
    assert "locked down, and refuses copyout()" in integrity
    assert re.search("locked down for confidentiality.*still work$", confidentiality)
    assert rows(result.stdout) == {(): 200}
