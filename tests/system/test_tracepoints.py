"""TRACE_EVENT: the header, the library of hooks, and the probes."""

import os
import random
import re
import signal

import pytest

from harness import ROOT, rows
from harness.attaching import SAY_ARMED, ask, attach, changed_code, code_of, detach, start_puppet

SOURCES = ["events/fire.c", "events/elsewhere.c"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
COUNT_PUTS = "store$target:::put { @[args->size] = count(); }"
PRINTED = [
    "key=apple size=42",
    "key=(null) size=42",
    "key=elsewhere size=7",
    "100%",
    "half=-3 negative small",
    "half=97 positive large",
    "broken mode=READ|SYNC|0x40 load=0.50",
    "busy! mode= load=-1.26",
    "size=2",
    "DATA -1 3 [de ad 01] here>there 0x1000",
    "DATA -1 4096 [de ad 01] " + "x" * 4092 + "...>end 0x1000",
]


@pytest.fixture
def flags(stage):
    return stage.library_flags("dowse-tracepoint")


@pytest.fixture
def program(build, flags):
    return build(*SOURCES, flags=flags)


def printed(dowse, script, *command):
    return dowse.trace(script, *command, flags=["-q"]).output.rstrip("\n").splitlines()


def test_a_program_built_for_layout_1_is_still_traced(dowse_once, build, flags):
    program = build("events/layout-1.s", flags=flags)
    assert printed(dowse_once, "store$target:::", program) == [
        "key=apple size=42",
        "key=pear size=-7",
    ]
    assert dowse_once.trace(COUNT_PUTS, program).rows == {42: 1, -7: 1}


def test_recording_keeps_each_event_and_its_format(dowse_once, program):
    assert dowse_once.run("record", "-otrace", "-n", "store$target:::", "-c", program).status == 0
    lines = dowse_once.run("replay", "trace").stdout.splitlines()
    assert [line.split(" }, ", 1)[1] for line in lines] == PRINTED
    assert dowse_once.run("replay", "trace", "-qn", "store*:::").stdout.split("\n")[:-2] == PRINTED
    read = dowse_once.sandbox.run("babeltrace2", "trace")
    assert (read.stderr, len(read.stdout.splitlines())) == ("", len(PRINTED))
    assert 'key = "apple"' in read.stdout
    assert rows(dowse_once.run("replay", "trace", "-qn", COUNT_PUTS).stdout) == {42: 2, 7: 1}


def test_recording_keeps_chars_that_are_not_text(dowse_once, build, flags):
    program = build("events/dump.c", flags=flags)
    assert dowse_once.run("record", "-otrace", "-n", "dump$target:::", "-c", program).status == 0
    assert dowse_once.run("replay", "trace").stdout.endswith(" 61 00 ff | 610062\n")


def test_recording_keeps_numbers_of_every_kind(dowse, build, flags):
    program = build("events/numbers.c", flags=flags)
    assert dowse.run("record", "-otrace", "-n", "numbers$target:::", "-c", program).status == 0
    assert dowse.sandbox.run("babeltrace2", "trace").stdout.endswith(
        "{ letter = 97, tiny = -3, self = 65535, string = 1, single = 0.5, probe = -3, "
        "real = -2.25, large = 18446744073709551615, where = 0x1000, last = -3 }\n"
    )
    assert dowse.run("replay", "trace").stdout.endswith(" a -3\n")
    script = 'numbers$target::: {} numbers$target::: { printf("%x\\n", arg4); }'
    live = dowse.run("-qn", script, "-c", program).stdout
    assert "a -3\n3f000000\n" in live
    assert dowse.run("replay", "trace", "-qn", script).stdout == live


@pytest.mark.parametrize(
    "compiler, options",
    [
        ("gcc", "-std=c11 -O0"),
        ("gcc", "-std=c11 -g0 -s -flto -ffunction-sections -fdata-sections -Wl,--gc-sections"),
        ("gcc", "-std=c11 -static"),
        ("clang", "-std=c11"),
        ("g++", "-std=c++17"),
        ("clang++", "-std=c++17 -Wno-deprecated"),
    ],
)
def test_empty_clause_prints_each_event(dowse_once, build, flags, compiler, options):
    program = build(*SOURCES, compiler=compiler, flags=[*WARNINGS, *options.split(), *flags])
    assert dowse_once.sandbox.run(program).status == 0  # nothing is enabled
    assert printed(dowse_once, "store$target::: {}", program) == PRINTED


def test_fields_are_read_by_name_and_position(dowse, program):
    script = r"""
        store$target:::put { printf("%s %d %s %d\n", args->key, args->size, args[1], arg0); }
        store$target:::opened { printf("%d %x %.1f\n", args->state, args->mode, args->load); }
        store$target:::packet { printf("%s %d %x %s %p %d\n", args->tag, args->ends[0],
            args->bytes[1], args->to, args->where, args->seventh); }"""
    assert printed(dowse, script, program) == [
        "apple 42 apple 42",
        "(null) 42 (null) 42",
        "elsewhere 7 elsewhere 7",
        "-2 49 0.5",
        "5 0 -1.3",
        "DATA -1 ad there 1000 -7",
        "DATA -1 ad end 1000 -7",
    ]


def test_event_is_listed_once_with_its_format(dowse_once, program):
    listing = dowse_once.run("-l", "-n", "store$target:::", "-c", program).stdout
    names = [line.split()[-1] for line in listing.splitlines()[1:]]
    assert sorted(names) == ["bare", "closed", "odd", "opened", "packet", "put"]

    listing = dowse_once.run("-lv", "-n", "store$target:::put", "-c", program).stdout
    assert "field:long size;\toffset:0;\tsize:8;\tsigned:1;" in listing
    assert "field:__data_loc char[] key;\toffset:8;\tsize:4;" in listing
    assert 'print fmt: "key=%s size=%ld", __get_str(key), REC->size\n' in listing


@pytest.mark.parametrize("sanitizer", [[], ["-fsanitize=thread"]], ids=["plain", "tsan"])
def test_hooks_come_and_go_while_threads_fire(sandbox, build, flags, sanitizer):
    library = build("events/elsewhere.c", name="plugin.so", flags=["-shared", "-fPIC", *flags])
    # The library's own source goes in too, so that the sanitizer sees its atomics.
    own = [ROOT / "src/tracepoint/hooks.c", "-rdynamic", *sanitizer] if sanitizer else []
    program = build("events/hooks.c", flags=[*own, *flags])
    result = sandbox.run("setarch", "-R", program, library)
    assert result.status == 0, result.stderr


def test_events_of_a_library_that_is_loaded_later(dowse_once, build, flags):
    library = build("events/elsewhere.c", name="plugin.so", flags=["-shared", "-fPIC", *flags])
    script = "store$target:plugin::put { @[args->size] = count(); }"
    program = build("events/hooks.c", flags=flags)
    trace = dowse_once.trace_unharmed(script, program, library, flags=["-Z"])
    assert trace.rows == {1: 1, 2: 1, 3: 1}


def test_hooks_and_several_dowses_each_see_every_event(dowse, sandbox, program):
    puppet = start_puppet(sandbox, program, "serve")
    code = code_of(puppet.pid)
    assert sorted(os.listdir(f"/proc/{puppet.pid}/fd")) == ["0", "1", "2"]
    assert len(os.listdir(f"/proc/{puppet.pid}/task")) == 1
    attach(dowse, COUNT_PUTS, puppet.pid).signal(signal.SIGKILL)

    scripts = [COUNT_PUTS, COUNT_PUTS, "store$target:::put {}"]
    tracers = [dowse.start("-q", "-n", script + SAY_ARMED, "-p", puppet.pid) for script in scripts]
    for tracer in tracers:
        tracer.wait_for("^armed$")
    ask(puppet, "1000\n")
    assert detach(tracers[0]) == {0: 500, 1: 500}
    ask(puppet, "1000\n")
    for tracer in tracers[1:]:
        tracer.signal(signal.SIGINT)
    assert rows(tracers[1].finish().stdout) == {0: 1000, 1: 1000}
    assert tracers[2].finish().stdout.count("key=elsewhere size=") == 2000
    assert changed_code(puppet.pid, code) == []
    assert puppet.finish().stdout.endswith("done 2000\n")


def test_gdb_sees_the_event_as_a_usdt_probe(sandbox, program):
    commands = ["break -probe-stap store:odd", "run", "print $_probe_arg0", "continue"]
    commands += ["print $_probe_arg0"]
    result = sandbox.run("gdb", "-nx", "-batch", *(f"-ex={line}" for line in commands), program)
    assert re.findall(r"^\$\d = (.*)", result.stdout, re.M) == ["-7", "195"]


def test_unknown_layout_is_refused_by_name(dowse_once, build, flags):
    program = build(*SOURCES, flags=["-DDOWSE_TRACEPOINT_VERSION=99", *flags])
    result = dowse_once.run("-n", COUNT_PUTS, "-c", program)
    assert result.status == 1
    assert all(words in result.stderr for words in (str(program), "store:put", "version 99"))
    assert dowse_once.sandbox.run(program).status == 0


def test_damaged_descriptions_are_survived(dowse_once, sandbox, program):
    image = program.read_bytes()
    heads = [found.start() for found in re.finditer(rb"[\x01-\x03]\x0c\x7d\x5e", image)]
    assert len(heads) > 10
    choices = random.Random(1)
    for _ in range(int(os.environ.get("DOWSE_DAMAGE_ROUNDS", 15))):
        damaged = bytearray(image)
        for head in choices.choices(heads, k=choices.choice([2, 20])):
            size = 16 + int.from_bytes(image[head:][4:8], "little")
            if size < 4096:
                damaged[head + choices.randrange(size)] = choices.choice(b'\0\xff"\\%*(){},0-[')
        path = sandbox.write("damaged", bytes(damaged))
        path.chmod(0o755)
        result = dowse_once.run("-n", "store$target::: {}", "-c", path)
        is_refused = "damaged description" in result.stderr
        assert result.status == (1 if is_refused else 0), result.stderr


def test_changing_string_leaves_the_next_field_whole(dowse_once, build, flags):
    lines = printed(dowse_once, "race$target::: {}", build("events/changing.c", flags=flags))
    assert lines == ["sho... next", "s next"]


def test_expressions_print_as_c_prints_them(dowse_once, build, flags):
    trace = dowse_once.trace("sums$target::: {}", build("events/sums.c", flags=flags), flags=["-q"])
    assert len(trace.stdout.splitlines()) > 20
    assert trace.output.strip().splitlines() == trace.stdout.splitlines()


@pytest.mark.parametrize("compiler, options", [("gcc", "-O0 -g0"), ("clang", ""), ("g++", "")])
def test_formats_of_kernel_headers_print_live_and_on_replay(
    dowse_once, build, flags, compiler, options
):
    source = (ROOT / "tests/programs/events/idioms.c").read_text()
    expected = re.findall(r"^/\* prints: (.*) \*/$", source, re.MULTILINE)
    assert len(expected) == source.count("\nIDIOM(")
    options = ["-Wall", "-Wextra", "-Werror", "-Wno-deprecated", *options.split()]
    program = build("events/idioms.c", compiler=compiler, flags=[*options, *flags])
    live = dowse_once.run("-qn", "idioms$target:::", "-c", program)
    assert (live.stdout.rstrip("\n").splitlines(), live.stderr) == (expected, "")
    assert dowse_once.run("record", "-otrace", "-n", "idioms$target:::", "-c", program).status == 0
    replayed = dowse_once.run("replay", "trace")
    assert [line.split(" }, ", 1)[1] for line in replayed.stdout.splitlines()] == expected
    assert replayed.stderr == ""


def test_format_that_cannot_be_evaluated_is_named_once(dowse_once, build, flags):
    program = build("events/unprintable.c", flags=flags)
    live = dowse_once.run("-qn", "odd$target:::", "-c", program)
    assert live.stdout.split() == 9 * ["n=0"]
    assert dowse_once.run("record", "-otrace", "-n", "odd$target:::", "-c", program).status == 0
    for result in live, dowse_once.run("replay", "trace"):
        reasons = dict(re.findall(r"::(\w+) gave way to name=value, because (.*)", result.stderr))
        assert len(result.stderr.splitlines()) == len(reasons) == 3
        assert "'%n'" in reasons["conversion"]
        assert "too few" in reasons["arguments"]
        assert "divides by zero" in reasons["division"]


def test_program_evaluates_a_format_only_for_a_clause_that_prints_it(dowse_once, build, flags):
    source = dowse_once.sandbox.write(
        "calls.c",
        "#define TRACE_SYSTEM t\n#include <dowse/tracepoint.h>\n#include <stdio.h>\n"
        "TRACE_EVENT(e, TP_PROTO(void), TP_ARGS(), TP_STRUCT__entry(), TP_fast_assign(),\n"
        '            TP_printk("%d", putchar(33)));\nint main(void) { trace_e(); }\n',
    )
    program = build(source, flags=flags)
    assert dowse_once.trace("t$target::: { @ = count(); }", program).stdout == ""
    assert dowse_once.trace("t$target::: { @ = count(); } t$target:::", program).stdout == "!"


def test_bare_tracepoint_has_hooks_and_a_probe(dowse_once, build, flags):
    program = build("events/bare.c", flags=[*WARNINGS, *flags])
    script = 'bare$target:::step { printf("%d %s\\n", arg0, copyinstr(arg1)); }'
    trace = dowse_once.trace(script, program, flags=["-q"])
    assert (trace.output.split(), trace.stdout) == (["2", "two"], "hooked 2 two\n")


def test_example(dowse_once, build, flags):
    program = build(ROOT / "examples/store/store.c", flags=[*WARNINGS, *flags])
    assert printed(dowse_once, "store$target::: {}", program) == [
        "key=apple size=120",
        "key=pear size=80",
        "key=apple hit",
        "key=plum miss",
    ]
