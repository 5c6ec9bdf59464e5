"""libdowse, from programs that are built against the installed tree."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from harness.attaching import need_ptrace

LEAST, MOST = -(2**63), 2**63 - 1


@pytest.fixture
def flags(stage):
    return [*stage.library_flags("dowse"), *stage.sanitizer_flags]


@pytest.fixture
def steps(build):
    return build("numbered_calls.c")


@pytest.fixture
def play(build, flags, sandbox):
    """Runs a scene of library_user.c; returns its lines, less the traced program's."""

    def run(*words):
        result = sandbox.run(build("library_user.c", flags=flags), *words)
        assert (result.status, result.stderr) == (0, "")
        return [line for line in result.stdout.splitlines() if line != "done"]

    return run


def symbols(path, which):
    listing = subprocess.check_output(["nm", "--dynamic", which, path], text=True)
    return {line.split()[-1] for line in listing.splitlines() if line.split()[-2] != "A"}


def declared(header):
    text = re.sub(r"/\*.*?\*/|typedef[^;]*;", "", header.read_text(), flags=re.S)
    return set(re.findall(r"\b(dowse_\w+)\(", text))


def test_the_exports_are_the_headers_functions(stage):
    public = declared(stage.prefix() / "include/dowse/dowse.h")
    private = declared(ROOT / "src/session/api/private.h")
    defined = symbols(stage.prefix() / "lib/libdowse.so.1", "--defined-only")
    exports = dict(symbol.split("@@") for symbol in defined)
    assert set(exports) == public | private
    for name, version in exports.items():
        assert version.startswith("DOWSE_PRIVATE_") == (name in private)
    listed = re.findall(r"(dowse_\w+);", (ROOT / "src/session/api/libdowse.map.in").read_text())
    assert set(listed) == public


def test_the_command_needs_only_the_public_functions(stage):
    used = {name for name in symbols(stage.dowse(), "-u") if name.startswith("dowse_")}
    assert "dowse_poll@DOWSE_1.0" in used
    assert not [name for name in used if "PRIVATE" in name]
    plugin = stage.prefix() / "lib/babeltrace2/plugins/babeltrace-plugin-dowse.so"
    assert "dowse_poll@DOWSE_1.0" in symbols(plugin, "-u")


def test_the_library_cannot_exit_or_print(stage):
    used = {name.split("@")[0] for name in symbols(stage.prefix() / "lib/libdowse.so.1", "-u")}
    assert "malloc" in used
    assert not used & {"exit", "stdout", "printf", "puts", "perror"}


@pytest.mark.parametrize(
    "compiler, dialect", [("gcc", ["-std=c99"]), ("g++", ["-std=c++11"])], ids=["c", "c++"]
)
def test_the_example_builds_strictly_and_counts(build, flags, sandbox, compiler, dialect):
    strict = [*dialect, "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
    example = build(ROOT / "examples/allocations.c", flags=strict + flags, compiler=compiler)
    program = sandbox.write(
        "sizes.c", "#include <stdlib.h>\nint main() { for (int n = 0; n < 40; n++) calloc(n, 3); }"
    )
    result = sandbox.run(example, build(program, flags=["-O0", "-w", "-fno-builtin"]))
    assert result.status == 0
    buckets = re.findall(r"(\d+) to (\d+) +(\d+)", result.stdout.partition("calloc: 40 calls")[2])
    assert [tuple(map(int, bucket)) for bucket in buckets] == [
        (least, most, sum(least <= 3 * n <= most for n in range(40)))
        for least, most in [(0, 0), *((2**k, 2 ** (k + 1) - 1) for k in range(7))]
    ]
    assert "command not found" in sandbox.run(example, "absent").stderr


def test_the_example_stops_at_an_interrupt(build, flags, sandbox, steps):
    program = build(ROOT / "examples/allocations.c", flags=flags)
    example = sandbox.start(program, steps, 1, 1, "wait")
    example.wait_for("done")
    wait_until(lambda: catches(example.pid, signal.SIGINT), "the example's handler")
    example.signal(signal.SIGINT)
    example.wait_for("malloc: [1-9]")
    assert example.finish().status == 0


def catches(pid, number):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def test_records_have_typed_values_and_text(play, steps):
    script = r"""#pragma D option quiet
        struct pair { char a; char b; } p;
        union pun { long bits; double real; } u;
        pid$target:a.out:step:entry /arg0 == 1/ {
            printf("%d and %s", -args->i, "more"); trace((uint8_t)200); trace(probefunc);
        }
        pid$target:a.out:finished:entry {
            p.a = 1; u.bits = 0x4004000000000000;
            trace(u.real); ustack(1); trace(p);
        }"""
    assert play("show", script, steps, 1, 2) == [
        "record numbered_calls:step:entry signed:-1 string:more unsigned:200 string:step"
        " text:-1 and more200step",
        "record numbered_calls:finished:entry real:2.5~2 stack:numbered_calls`finished bytes:0100"
        " text:2.5",
        "exit 0",
        "status 0",
    ]


def test_rows_have_keys_values_and_buckets(play, steps):
    script = """#pragma D option quiet
        pid$target:a.out:step:entry {
            @total[probefunc, args->i % 2] = sum(arg0);
            @mean = avg(arg0);
            @powers = quantize(args->i - 3);
            @steps["x"] = lquantize(arg0, 2, 6, 2);
            @spread = percentiles(arg0);
            @wide = sum(1LL << 62);
        }
        END { printa(@mean); normalize(@total, 2); exit(3); }"""
    assert play("show", script, steps, 1, 8) == [
        "printa @mean avg = 3",
        "record ::END text:",
        "exit 3",
        "row @total sum string:step signed:0 = 6",
        "row @total sum string:step signed:1 = 8",
        "row @mean avg = 3",
        "row @powers quantize = 8 [-3,-2]:2 [-1,-1]:1 [0,0]:1 [1,1]:1 [2,3]:2 [4,7]:1",
        f"row @steps lquantize string:x = 8 [{LEAST},1]:2 [2,3]:2 [4,5]:2 [6,{MOST}]:2",
        "row @spread percentiles = 8 p75:5",
        f"row @wide sum = {MOST} real:3.68935e+19",
        "status 0",
    ]


def test_messages_have_kinds_and_counts(play, steps):
    script = """#pragma D option aggsize=64
        pid$target:a.out:step:entry { @[arg0, arg0, arg0, arg0, arg0, arg0, arg0, arg0] = count(); }
        pid$target:a.out:finished:entry { x = 1 / (pid - $target); }"""
    lines = play("show", script, steps, 1, 50)
    text = "\n".join(lines)
    assert re.search(r"^fault 1 error on .*divide-by-zero", text, re.M)
    assert re.search(r"^notice 0 pid \d+ has exited", text, re.M)
    dropped = sum(map(int, re.findall(r"^drop (\d+) \1 aggregation drop", text, re.M)))
    assert dropped > 0 and dropped + sum(line.startswith("row") for line in lines) == 50


def test_a_commands_status_is_given(play):
    assert play("show", "#pragma D option quiet\ntick-1h { n++; }", "sh", "-c", "exit 9") == [
        "exit 0",
        "status 9",
    ]


def test_walking_and_clearing_loses_nothing(play, steps):
    (line,) = play("intervals", steps, 4, 50_000_000)
    total, intervals = map(int, re.findall(r"\d+", line))
    assert total == 200_000_000 and intervals > 1


def test_two_handles_take_turns(play, steps):
    assert play("interleaved", steps, 2, 1000, steps, 1, 77) == ["total 2000", "total 77"]


def test_handles_work_in_two_threads(play, steps):
    assert play("threaded", steps, 2, 500) == ["total 1000"] * 6


def test_a_handle_explains_each_mistake_and_goes_on(play, steps):
    wanted = [
        "EBUSY dowse_poll cannot be called before a script has compiled",
        "EINVAL there is no script to compile",
        "EINVAL failed to set -x bufsize: expected a size",
        "EINVAL failed to get -x oformat: it is not a number",
        "ENOENT failed to read absent.d",
        "ENOENT cannot run absent",
        "EBADF no output has been set",
        "EINVAL a handle traces processes or replays traces",
        "EINVAL bad.d:2:",
        "EBUSY dowse_enable cannot be called while tracing",
        "ENOENT the script has no aggregation named @absent",
        "EBUSY dowse_finish cannot be called after tracing has finished",
        "EBUSY dowse_clear cannot be called from a callback",
        "total 30",
        "EPERM could not enable tracing: the kernel engine needs root",
        "EBUSY dowse_finish cannot be called after dowse_enable has failed",
    ]
    lines = play("mistakes", steps, 3, 10)
    assert [line[: len(start)] for line, start in zip(lines, wanted, strict=True)] == wanted


def test_a_recording_is_replayed_to_a_handler_and_an_output(play, steps):
    lines = play("record", "trace", steps, 1, 3)
    assert lines[:5] == [
        "EINVAL the records go to a recording",
        "total 1",
        *(f"record numbered_calls:step:entry signed:{i} text:{i}" for i in range(3)),
    ]
    assert re.search(r"^dowse\w* 3\n# EOF", "\n".join(lines), re.M)


def test_a_handler_ends_tracing_and_the_process_goes_on(play, sandbox, steps):
    need_ptrace()
    program = sandbox.start(steps, 1, 10**12)
    wait_until(lambda: len(list(Path(f"/proc/{program.pid}/task").iterdir())) > 1, "its thread")
    assert play("attach", program.pid) == ["total 1"]
    assert program.popen.poll() is None


def test_signals_and_other_children_are_left_alone(play, steps):
    assert play("signals", steps, 1, 4) == ["total 4"]
