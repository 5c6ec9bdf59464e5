"""The command's flags, messages and exit statuses, and where its results go."""

import os
import pty
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import histograms, wait_until

ROOT = Path(__file__).resolve().parents[2]
HELLO = 'BEGIN { printf("hello"); exit(0); }'


def command(*words):
    return shlex.join(str(word) for word in words)


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 2, "Usage: dowse"),
        (["-j"], 2, "unknown flag -j"),
        (["--jolly"], 2, "unknown flag --jolly"),
        (["-n"], 2, "-n needs an argument"),
        (["-q"], 2, "no probes specified"),
        (["-n", HELLO, "-p", "12x"], 2, "invalid pid: 12x"),
        (["-n", HELLO, "-c", "echo 'open"], 2, "no closing '"),
        (["-n", HELLO, "-c", " "], 2, "the command is empty"),
        (["-n", HELLO, "-x", "bufsiez=1m"], 1, "did you mean bufsize"),
        (["-n", HELLO, "-b", "lots"], 1, "bufsize: expected a size"),
        (["-n", HELLO, "-o", "absent/out"], 1, "absent/out': No such file"),
        (["-s", "absent.d"], 1, "absent.d: No such file"),
        (["-s", "."], 1, "Is a directory"),
    ],
)
def test_misuse_is_explained(dowse_once, arguments, status, words):
    result = dowse_once.run(*arguments)
    assert (result.status, result.stdout) == (status, "")
    assert words in result.stderr


def test_help_and_the_manual_list_the_same_flags(dowse_once):
    result = dowse_once.run("--help")
    assert result.status == 0
    manual = (ROOT / "docs/usage.md").read_text()
    assert re.findall(r"^  (-\w)", result.stdout, re.M) == re.findall(r"^\| `(-\w)", manual, re.M)
    assert re.fullmatch(r"dowse \d+\.\d+\.\d+\n", dowse_once.run("-V").stdout)


def test_the_manual_has_every_option_with_its_default(dowse_once):
    table = (ROOT / "src/base/options.def").read_text()
    manual = (ROOT / "docs/options.md").read_text()
    rows = re.findall(r'^OPTION\((\w+), (\w+), (.*?), .*, (\w+), "(.*)"\)$', table, re.M)
    sections = dict(zip(["LIVE", "FIXED", "EARLY"], manual.split("\n## ")[1:]))
    units = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "ms": 10**6, "s": 10**9}
    assert len(rows) == table.count("\nOPTION(") == "".join(sections.values()).count("\n| `")
    settings = []
    for name, kind, initial, when, meaning in rows:
        row = re.search(rf"^\| `{name}` \| .* \| (\S*) \| (.*) \|$", sections[when], re.M)
        assert row and row[2] == meaning, name
        if kind == "FLAG":
            assert row[1] == ["off", "on"][int(initial)], name
        elif kind in ("COUNT", "SIZE", "INTERVAL"):
            number, unit = re.fullmatch(r"(\d+)(\w*)", row[1]).groups()
            base, _, shift = initial.partition(" << ")
            assert int(number) * units[unit] == int(base) << int(shift or 0), name
        settings += [f"-x{name}={row[1]}"] if row[1] else []
    assert dowse_once.run(*settings, "-n", HELLO).status == 0


def test_each_source_reports_its_matches_and_they_share_variables(dowse_once):
    dowse_once.sandbox.write("last.d", 'BEGIN, END { printf("[%d %s]", n, $$1); exit(n); }')
    result = dowse_once.run("-n", "BEGIN { n = 7; }", "-s", "last.d", "--", "-word")
    assert result.status == 7
    assert result.stdout.count("[7 -word]") == 2
    assert result.stderr.splitlines() == [
        "dowse: description 'BEGIN ' matched 1 probe",
        "dowse: script 'last.d' matched 2 probes",
    ]


@pytest.mark.parametrize(
    "flag, description", [("-P", "dtrace"), ("-m", "dtrace:"), ("-f", "dtrace::")]
)
def test_description_may_end_with_any_part(dowse_once, flag, description):
    result = dowse_once.run("-q", flag, description + ' { printf("%s ", probename); exit(0); }')
    assert result.stdout == "BEGIN END \n"


def test_probe_is_chosen_by_its_listed_id(dowse_once):
    heading, row = dowse_once.run("-l", "-n", "BEGIN, dtrace:::BEGIN").stdout.splitlines()
    assert heading.split() == ["ID", "PROVIDER", "MODULE", "FUNCTION", "NAME"]
    assert row == f"{1:5} {'dtrace':>10} {'':17} {'':33} BEGIN"
    assert dowse_once.run("-qi", "1 { trace(probename); exit(0); }").stdout == "BEGIN\n"


@pytest.mark.parametrize("flag", ["-l", "-e"])
def test_listing_and_compiling_run_nothing(dowse_once, flag):
    result = dowse_once.run(flag, "-n", "pid$target:libc:malloc:entry", "-c", "touch ran")
    assert result.status == 0
    assert ("malloc entry" in result.stdout) == (flag == "-l")
    assert not (dowse_once.sandbox.folder / "ran").exists()


@pytest.mark.parametrize("flags", ["-qs", "-q -x strsize=8 -s"])
def test_script_runs_as_a_program(dowse_once, flags):
    text = f'#!{dowse_once.path} {flags}\nBEGIN {{ printf("%d", $1 + 1); exit(0); }}\n'
    script = dowse_once.sandbox.write("add.d", text)
    script.chmod(0o755)
    assert dowse_once.sandbox.run(script, 41).stdout == "42\n"


def test_output_file_is_added_to_redirected_and_truncated(dowse_once):
    folder = dowse_once.sandbox.folder
    script = """BEGIN {
        printf("a"); freopen("other%d", 2); printf("b"); ftruncate(); printf("c");
        freopen("absent/file"); printf("d"); freopen(""); printf("e"); exit(0);
    }"""
    for _ in range(2):
        result = dowse_once.run("-qw", "-o", "out", "-n", script)
    assert (result.status, result.stdout) == (0, "")
    assert "absent/file': No such file" in result.stderr
    assert (folder / "out").read_text() == "ae\nae\n"
    assert (folder / "other2").read_text() == "cd"


def test_full_disk_is_an_error(dowse_once):
    result = dowse_once.run("-o", "/dev/full", "-n", "BEGIN { @ = count(); exit(0); }")
    assert result.status == 1
    assert "cannot write the results: No space left on device" in result.stderr


def test_closed_pipe_stops_tracing_and_the_command_carries_on(dowse_once, build):
    program = command(build("numbered_calls.c"), 1, 1000, "wait")
    reader, writer = os.pipe()
    os.close(reader)
    shell = command("sh", "-c", f"exec {program} >program.out")
    tick = 'tick-1ms { printf("tick"); }'
    process = dowse_once.start("-qn", tick, "-c", shell, stdout=writer)
    os.close(writer)
    result = process.finish()
    assert (result.status, result.stderr) == (-signal.SIGPIPE, "")
    written = dowse_once.sandbox.folder / "program.out"
    wait_until(lambda: written.exists() and written.read_text() == "done\n", "the program's output")


def test_hangup_prints_the_aggregations(dowse_once):
    process = dowse_once.start("-qn", 'BEGIN { @ = sum(5); printf("ready\\n"); }')
    process.wait_for("ready")
    process.signal(signal.SIGHUP)
    result = process.finish()
    assert (result.status, result.stdout.split()) == (0, ["ready", "5"])


def test_second_interrupt_abandons_a_stalled_reader(dowse_once):
    reader, writer = os.pipe()
    process = dowse_once.start("-n", 'BEGIN { printf("%1000000d", 0); }', stdout=writer)
    os.close(writer)
    assert os.read(reader, 1)
    wait_until(lambda: process.signal(signal.SIGTERM) or process.popen.poll() is not None, "an end")
    os.close(reader)
    assert process.finish().status == 1


def test_first_line_gives_harmless_flags_alone(dowse_once):
    dowse_once.sandbox.write("quiet.d", "#!/usr/bin/dowse -Z -qs\n" + HELLO + " absent:::")
    assert dowse_once.run("-s", "quiet.d").stdout == "hello\n"
    dowse_once.sandbox.write("other.d", "#!/usr/sbin/dtrace -qs\n" + HELLO)
    assert dowse_once.run("-s", "other.d").stdout == "hello\n"
    dowse_once.sandbox.write("rash.d", '#!/usr/bin/dowse -ws\nBEGIN { system("true"); }')
    assert "give -w" in dowse_once.run("-s", "rash.d").stderr


def test_command_outlives_the_trace(dowse_once, build):
    script = "pid$target::step:entry { exit(0); }"
    process = dowse_once.start("-qn", script, "-c", command(build("numbered_calls.c"), 1, 10**6))
    assert process.finish().status == 0
    wait_until(lambda: "done" in process.stdout, "the program's output")


def test_terminal_gets_no_escape_sequence_from_the_program(dowse_once):
    script = """pid$target:libc:chdir:entry {
        this->s = copyinstr(arg0); printf("\\033[1m%s", this->s); trace(this->s);
        @[this->s] = count();
    }"""
    arguments = ["-qn", script, "-c", command("sh", "-c", "cd '/\033[2J' 2>/dev/null")]
    assert dowse_once.run(*arguments).stdout.count("/\033[2J") == 3
    screen, terminal = pty.openpty()
    assert dowse_once.start(*arguments, stdout=terminal).finish().status == 0
    os.write(terminal, b"<end>")
    shown = b""
    while not shown.endswith(b"<end>"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert shown.count(b"/\\033[2J") == 3
    assert shown.count(b"\033") == 1


def test_flow_is_indented_by_call_depth(dowse_once, build):
    script = "pid$target:a.out:finished:, pid$target:libc:puts: {} pid$target:libc:puts:entry {}"
    trace = dowse_once.trace(script, build("numbered_calls.c"), 1, 1, flags=["-F"])
    assert [line[4:].rstrip() for line in trace.output.splitlines()] == [
        "FUNCTION",
        " -> finished",
        "   -> puts",
        "     | puts:entry",
        "   <- puts",
        " <- finished",
        "",
    ]


def test_repeated_fault_is_shown_then_counted(dowse_once, build):
    script = "pid$target::step:entry\n{\n\tn++;\n\ttrace(1 / arg1);\n}"
    trace = dowse_once.trace(script, build("numbered_calls.c"), 1, 250)
    shown = re.findall(r"divide-by-zero in action #2 at DIF offset \d+, line 4", trace.stderr)
    assert len(shown) == 100
    assert "250 errors on enabled probe ID 1" in trace.stderr


def test_histogram_totals_equal_their_inputs(dowse):
    powers = [sign * (2**k + step) for k in range(63) for step in (-1, 0, 1) for sign in (1, -1)]
    values = [*powers, 2**63 - 1, -(2**63)]
    updates = "".join(f"@ = quantize((int64_t){value % 2**64}ULL);\n" for value in values)
    result = dowse.run("-qn", f"BEGIN {{ {updates} exit(0); }}")
    wanted = {}
    for value in values:
        size = min(1 << abs(value).bit_length() >> 1, 2**62)
        bucket = size if value > 0 else -size
        wanted[bucket] = wanted.get(bucket, 0) + 1
    assert histograms(result.stdout) == {(): wanted}


def test_print_names_members_skips_zeros_and_stops_at_printsize(dowse):
    script = """
    enum colour { RED = 1, GREEN };
    struct shape {
        enum colour colour;
        int unset;
        short sides[4];
        char name[8];
        int tilt : 3;
        struct { long x; } origin;
    };
    BEGIN
    {
        shape = (struct shape *)alloca(sizeof(struct shape));
        shape->colour = GREEN;
        shape->sides[1] = -7;
        shape->name[0] = 'o';
        shape->tilt = -2;
        shape->origin.x = 5;
        print(shape);
        setopt("printsize", "6");
        print(shape);
        exit(0);
    }
    """
    output = dowse.run("-qn", script).stdout
    assert re.sub(r"^ {44}|^0x[0-9a-f]+", "", output, flags=re.M).splitlines() == [
        " = *",
        "(struct shape) {",
        " .colour = (enum colour)GREEN,",
        " .sides = (short [4]) [",
        "  (short)0,",
        "  (short)-7,",
        " ],",
        " .name = (char [8]) [",
        "  (char)'o',",
        " ],",
        " .tilt = (int)-2,",
        " .origin = (struct) {",
        "  .x = (long)5,",
        " },",
        "}",
        " = *",
        "(struct shape) {",
        " .colour = (enum colour)GREEN,",
        " ...",
        "}",
        "",
    ]
