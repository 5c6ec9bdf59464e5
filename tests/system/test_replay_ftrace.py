"""Replay of trace-cmd's files. They are written here, in version 6 of the format."""

import re
import shutil
import struct

import pytest

PAGE = 4096
COMMON = [("unsigned short common_type", 2), ("unsigned char common_flags", 1)]
COMMON += [("unsigned char common_preempt_count", 1), ("int common_pid", 4)]


def describe(fields, offset=0):
    text = ""
    for declaration, size in fields:
        signed = int(bool(re.match(r"(int|short|pid_t) ", declaration)) and size < 8)
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        offset += size
    return text


def event_format(name, number, fields, printed):
    fields = f"{describe(COMMON)}\n{describe(fields, 8)}"
    return f"name: {name}\nID: {number}\nformat:\n{fields}\nprint fmt: {printed}\n"


SYSTEMS = {
    "sched": event_format(
        "sched_wake",
        300,
        [("char comm[8]", 8), ("pid_t pid", 4), ("__data_loc char[] path", 4), ("short two[2]", 4)],
        '"comm=%s pid=%d path=%s", REC->comm, REC->pid, __get_str(path)',
    ),
    "syscalls": event_format(
        "sys_enter_close", 301, [("int fd", 8)], '"fd: 0x%08lx", ((unsigned long)(REC->fd))'
    ),
}


def wake(tid, pid, path_size=8):
    return struct.pack("<H2xi8siHH2h8s", 300, tid, b"worker", pid, 28, path_size, -1, 2, b"/bin/ls")


def close(tid, fd, kind=301):
    return struct.pack("<H2xiI4x", kind, tid, fd % 2**32)


def page(time, *events, lost=0, size=0):
    """Each event is 10 ns after the one before."""
    data = b"".join(struct.pack("<I", 10 << 5 | len(event) // 4) + event for event in events)
    commit = (size or len(data)) | (3 << 30 if lost else 0)
    return (struct.pack("<QQ", time, commit) + data + struct.pack("<Q", lost)).ljust(PAGE, b"\0")


def dat_file(*cpus, page_size=PAGE):
    def sized(text, form="<Q"):
        return struct.pack(form, len(text)) + text.encode()

    page_fields = [("u64 timestamp", 8), ("local_t commit", 8), ("char data", page_size - 16)]
    head = b"\x17\x08\x44tracing6\0\0\x08" + struct.pack("<I", page_size)
    head += b"header_page\0" + sized(describe(page_fields)) + b"header_event\0" + sized("none\n")
    head += struct.pack("<II", 0, len(SYSTEMS))
    for system, text in SYSTEMS.items():
        head += system.encode() + b"\0" + struct.pack("<I", 1) + sized(text)
    head += sized("", "<I") * 2 + sized("7 till\n") + struct.pack("<I", len(cpus))
    head += b"options  \0\0\0flyrecord\0"
    offset = page_size
    for data in cpus:
        head += struct.pack("<QQ", offset, len(data))
        offset += len(data)
    return head.ljust(page_size, b"\0") + b"".join(cpus)


SOUND = dat_file(
    page(1000, wake(7, -3), close(7, -100)) + page(2000, close(7, 4), lost=9),
    page(1005, wake(0, 8)),
)
SCRIPT = r"""
    sdt:sched::sched_wake {
        printf("%d %d %d %s: ", timestamp, cpu, tid, execname);
        printf("%s %d %s %d\n", args->comm, arg1, args->path, args->two[0]);
    }
    syscalls:sys_enter_close { printf("%d %s %d\n", timestamp, probemod, args->fd); }"""
ANSWER = [
    "1010 0 7 till: worker -3 /bin/ls -1",
    "1015 1 0 swapper/1: worker 8 /bin/ls -1",
    "1020 syscalls -100",
    "2010 syscalls 4",
    "",
]


def replay(dowse, data, *flags):
    dowse.sandbox.write("trace.dat", data)
    return dowse.run("replay", "trace.dat", *flags, env={"TZ": "UTC"})


def test_a_script_has_the_live_names_and_fields(dowse):
    result = replay(dowse, SOUND, "-qn", SCRIPT)
    assert (result.stdout.splitlines(), result.status) == (ANSWER, 0)
    assert "discarded 9 events" in result.stderr


def test_events_print_by_the_kernels_format(dowse_once):
    assert replay(dowse_once, SOUND, "--end", "+0").stdout == (
        "[1970-01-01 00:00:00.000001010] sdt:sched::sched_wake: "
        '{ cpu = 0, tid = 7, execname = "till" }, comm=worker pid=-3 path=/bin/ls\n'
    )
    printed = replay(dowse_once, SOUND, "-qn", "sched_wake /cpu == 1/").stdout
    assert printed == "comm=worker pid=8 path=/bin/ls\n\n"


def test_a_long_string_in_a_large_page_is_whole(dowse_once):
    event = wake(7, 1, path_size=9004)[:28] + b"x" * 9003 + b"\0"
    data = struct.pack("<QQII", 1000, 8 + len(event), 0, 4 + len(event)) + event
    file = dat_file(data.ljust(16384, b"\0"), page_size=16384)
    result = replay(dowse_once, file, "-qn", "sched_wake { trace(strlen(args->path)); }")
    assert result.stdout.split() == ["9003"]


def test_pid_is_said_to_be_the_threads_id(dowse_once):
    result = replay(dowse_once, SOUND, "-qn", "sys_enter_close { @ = max(pid); }")
    assert result.stdout.split() == ["7"] and "so pid is the thread's id" in result.stderr


@pytest.mark.skipif(not shutil.which("trace-cmd"), reason="needs trace-cmd")
def test_a_compressed_file_of_version_7(dowse_once):
    dowse_once.sandbox.write("old.dat", SOUND)
    line = "trace-cmd convert -i old.dat -o new.dat --file-version 7 --compression any"
    assert dowse_once.sandbox.run(*line.split()).status == 0
    assert dowse_once.run("replay", "new.dat", "-qn", SCRIPT).stdout.splitlines() == ANSWER


FIRST = page(1000, close(7, 1))


@pytest.mark.parametrize(
    "data, events, message",
    [
        (SOUND[:300], 0, "is cut short or damaged"),
        (SOUND[:-1], 0, "is cut short or damaged"),
        (dat_file(FIRST + page(2000, close(7, 2, kind=5))), 1, "is damaged at offset 8208"),
        (dat_file(FIRST + page(2000, wake(7, 2, path_size=99))), 1, "is damaged at offset 8208"),
        (dat_file(FIRST + page(2000, close(7, 2), size=5000)), 1, "is damaged after offset 4112"),
    ],
    ids=["headers", "events", "format", "field", "page"],
)
def test_damage_is_named(dowse_once, data, events, message):
    result = replay(dowse_once, data)
    assert (result.stdout.count("sdt:"), result.status) == (events, 1)
    assert f"dowse: trace.dat {message}" in result.stderr
