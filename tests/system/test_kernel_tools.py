"""The ready tools that trace the whole system, each on work whose figures are known.

They run only in the guest. The tools of one topic watch one run of the work.
"""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness import histograms
from harness.kernel import ON_NEW_DISK

pytestmark = pytest.mark.xdist_group("guest")
NAME = "system_work"


@pytest.fixture
def watch(guest_kernel, build):
    """Each tool is its name and its arguments. In the workload, $work is system_work.c."""

    def run(tools, workload, setup=""):
        tracers = {tool.split()[0]: ["tool", *tool.split()] for tool in tools}
        return guest_kernel.watch(tracers, workload, f"work={build(f'{NAME}.c')}\n{setup}")

    return run


def found(pattern, output):
    """Count the lines that match, by their groups. A space stands for any run of them."""
    return Counter(re.findall(f"^ *{pattern.replace(' ', ' +')} *$", output, re.M))


def total(histogram):
    return sum(histogram.values())


def test_cpu_tools(watch):
    tools = [f"{tool} {NAME}" for tool in ("runqlat", "cpus", "naps")]
    shown = watch([*tools, "runqlen", "loads"], "$work crowd; busybox cat /proc/loadavg")

    waits = histograms(shown["runqlat"])[()]
    # While one of the three threads uses its 150 ms, two wait. A bucket is at least half a wait.
    assert sum(bucket * count for bucket, count in waits.items()) > 300_000 / 2
    assert max(histograms(shown["runqlen"])["CPU", 1]) >= 2
    assert sum(map(int, found(rf"1 {NAME} (\d+)", shown["cpus"]))) >= 5
    naps = found(rf"\d+ {NAME} ([\d.]+)", shown["naps"])
    assert naps.total() == 4 and min(map(float, naps)) >= 20
    # The average over 15 minutes hardly moves.
    assert abs(float(shown["loads"].split()[-1]) - float(shown["workload"].split()[2])) < 0.2


def test_stack_tools(guest_kernel, build):
    """Each has the work as its own target, so that its stacks are named after it has ended."""
    result = guest_kernel.shell(
        f"""cp {build(f"{NAME}.c")} work
        for tool in threads 'offcpu 100' cpuflame; do
            set -- $tool; cp work $1.work
            "$dowse" tool $1 -o $1 -c "./$1.work crowd" $1.work $2 &
        done; wait; cat threads; echo ===; cat offcpu; echo ===; cat cpuflame"""
    )
    threads, offcpu, cpuflame = result.stdout.split("===\n")
    assert found(r"threads.work \(pid \d+\) creates thread \d+", threads).total() == 3
    assert threads.count("`pthread_create") == 3
    stacks = re.findall(r"(.*?)^ +(\d+)$", offcpu, re.M | re.S)
    assert sum(int(time) for frames, time in stacks if "nanosleep" in frames) >= 60_000
    drawing = ElementTree.fromstring(cpuflame)
    names = [title.text.split()[0] for title in drawing.iter("{http://www.w3.org/2000/svg}title")]
    assert names[:2] == ["all", "cpuflame.work"] and any("clock_gettime" in name for name in names)


def test_process_tools(watch):
    tools = ["execs", "forks", "signals", "setuids", f"capabilities {NAME}", f"syscalls {NAME}"]
    shown = watch(tools, "$work children one two")

    assert found(rf"\d+ \d+ 0 \S+/{NAME} children one two", shown["execs"]).total() == 1
    assert sum(map(int, found(rf"\d+ {NAME} (\d+)", shown["forks"]).elements())) == 5
    assert found(rf"\d+ {NAME} (9|19) \d+ {NAME}", shown["signals"]) == {"9": 5, "19": 5}
    assert found(rf"\d+ {NAME} (\d+) (.*)", shown["setuids"]) == {
        ("0", "setresuid(7, 8, 9): Success"): 5,
        ("7", "setuid(0): Operation not permitted"): 5,
    }
    checks = found(rf"{NAME} (\d+) (CAP_SETUID|CAP_SYS_CHROOT) (\w+) 5", shown["capabilities"])
    assert set(checks) == {
        ("0", "CAP_SETUID", "granted"),
        ("7", "CAP_SETUID", "denied"),
        ("7", "CAP_SYS_CHROOT", "denied"),
    }
    calls, errors = shown["syscalls"].split("ERRORS")
    assert found(f"5 {NAME} chroot", calls) and found(f"5 {NAME} chroot 1", errors)


def test_file_tools(watch):
    tools = [f"{tool} {NAME}" for tool in "opens stats syncs vfscount vfsrate dcache".split()]
    shown = watch([*tools, f"fslatency ext4 {NAME}"], "$work files", ON_NEW_DISK)

    names = r"\d+ \w+ (-?\d+) (direct|cached|absent)"
    opened = list(found(names, shown["opens"]))
    assert opened == [("3", "direct"), ("4", "cached"), ("-2", "absent")]
    assert found(names, shown["stats"]) == {("0", "cached"): 1, ("-2", "absent"): 1}
    assert found(rf"\d+ {NAME} (\w+) \d+ (.*)", shown["syncs"]) == {
        ("fsync", "/work.d/disk/cached"): 1
    }
    calls = dict(found(rf"{NAME} (\w+) (\d+)", shown["vfscount"]).keys())
    assert calls["vfs_write"] == "8"
    assert calls["vfs_mkdir"] == calls["vfs_rmdir"] == calls["fsync"] == "1"
    seconds = [line.split()[1:] for line in shown["vfsrate"].splitlines()[1:] if line]
    reads, writes, opens, syncs = (sum(map(int, column)) for column in zip(*seconds))
    assert (writes, syncs, opens) == (8, 1, int(calls["vfs_open"])) and reads >= 1
    assert found(rf"\d+ {NAME} ext4 / (\w+)", shown["dcache"])["absent"] == 1
    latencies = {key[1]: total(counts) for key, counts in histograms(shown["fslatency"]).items()}
    assert latencies == {"open": 2, "write": 8, "read": 1, "sync": 1}


def test_disk_tools(watch):
    tools = ["biolatency", "biotop", "bios", "biosizes", "biostacks 100", "flushes", "writeback"]
    workload = "$work files; busybox dd if=/dev/zero of=late bs=4096 count=40 2>&1; busybox sync"
    shown = watch(tools, workload, ON_NEW_DISK)

    assert found(rf"\d+ {NAME} vda write \d+ (\d+) \d+ /work.d/disk/(\w+)", shown["bios"]) == {
        ("4096", "direct"): 6,
        ("8192", "cached"): 1,
    }
    assert found(rf"(\d+) (\d+) \d+ {NAME} vda write /work.d/disk/(\w+)", shown["biotop"]) == {
        ("24576", "6", "direct"): 1,
        ("8192", "1", "cached"): 1,
    }
    kinds = found(r"\d+ \S+ vda (\w+) .*", shown["bios"])
    latencies = histograms(shown["biolatency"])
    assert {key[1]: total(counts) for key, counts in latencies.items()} == kinds
    assert histograms(shown["biosizes"])[NAME][8192] == 1
    stacks = re.findall(r"(.*?)^ +(\d+)$", shown["biostacks"], re.M | re.S)
    assert sum(int(n) for frames, n in stacks if NAME in frames and "iomap_dio_bio" in frames) == 6
    assert found(rf"\S+ \d+ {NAME} \d+:0", shown["flushes"]).total() == 1
    assert sum(map(int, found(r"\S+ \d+:0 (\d+) \d+ sync", shown["writeback"]).elements())) >= 40


def test_locks(guest_kernel, build):
    result = guest_kernel.shell(
        f"""{ON_NEW_DISK}; "$dowse" tool locks -c '{build(f"{NAME}.c")} contend' 1000"""
    )
    assert re.search(r"adaptive-block(\s+vmlinux`\S+)*\s+vmlinux`\w*fdget_pos", result.stdout)


def test_network_tools(watch):
    tools = ["tcpconnects", "tcpaccepts", "tcplife", "tcpretransmits", "tcpbacklog", "netdrops"]
    shown = watch([*tools, f"unixdata {NAME}"], "$work talk lose")
    addresses = ("127.0.0.1", "::1")
    retransmits = int(shown["workload"].split()[1])

    assert found(rf"\d+ {NAME} (\S+) (700[12]) \d+ (.*)", shown["tcpconnects"]) == {
        **{(address, "7001", "connected"): 3 for address in addresses},
        **{(address, "7002", "Connection refused"): 1 for address in addresses},
    }
    assert found(rf"\d+ {NAME} (\S+) \d+ \1 7001 (\d)", shown["tcpaccepts"]) == {
        (address, waiting): 1 for address in addresses for waiting in "210"
    }
    for ends, sizes in (r"7001 \1 \d+", ("50", "100")), (r"\d+ \1 7001", ("100", "50")):
        assert found(rf"\d+ {NAME} (\S+) {ends} (\d+) (\d+) \d+", shown["tcplife"]) == {
            (address, *sizes): 3 for address in addresses
        }
    assert found(r"\S+ 127.0.0.1 \d+ 127.0.0.1 7003 (\S+)", shown["tcpretransmits"]) == {
        "state-established": retransmits
    }
    assert histograms(shown["tcpbacklog"])["port", 7001, "limit", 8] == {0: 2, 1: 2, 2: 2}
    drops = found(r"(\d+) TCP (\S+) \2 (\d+) (\w+) vmlinux`\S+", shown["netdrops"])
    assert {("1", address, "7002", "NO_SOCKET") for address in addresses} <= set(drops)
    assert any(drop[2:] == ("7003", "SOCKET_FILTER") for drop in drops)
    pieces = r"reads 5 bytes.*skip:\n.*reads 13 bytes.*over a socket"
    assert re.search(pieces, shown["unixdata"], re.S)


def test_memory_tools(watch):
    setup = """mkdir groups; mount -t cgroup2 none groups; cd groups
        echo +memory >cgroup.subtree_control; mkdir small; cd small"""
    workload = """busybox mkswap /dev/vda >/dev/null; busybox swapon /dev/vda
        sh -c "echo 0 >cgroup.procs; exec $work swap"; busybox swapoff /dev/vda
        echo 8M >memory.max; sh -c "echo 0 >cgroup.procs; exec $work exhaust" || :"""
    shown = watch(["swapins", "oomkills"], f"exec 2>&1; {workload}", setup)

    faults = re.search(r"faults (\d+)", shown["workload"])[1]
    assert found(rf"\d+ {NAME} (\d+) \d+", shown["swapins"]) == {faults: 1}
    killing = rf"\S+ killed {NAME} \(pid (\d+)\) when {NAME} \(pid \1\) in /small reached the (.*)"
    [(_, limit)] = found(killing, shown["oomkills"])
    assert limit == "cgroup's limit of 8192 KiB"
