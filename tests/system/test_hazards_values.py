"""Strings that are hard to read, arithmetic at its limits, and totals under pressure."""

import os
import re
import signal

import pytest

from harness import drops, wait_until

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
SHOW = """
    pid$target::show:entry { printf("<%s>", copyinstr(arg0)); }
    ERROR { printf("<fault>"); }"""


def shown(dowse, build, kind, flags=()):
    """Each string that the program showed, or "fault"."""
    trace = dowse.trace_unharmed(SHOW, build("hazards/awkward_strings.c"), kind, flags=flags)
    *strings, last = re.findall(r"<(.*?)>", trace.output)
    assert last == "last"
    assert ("invalid address" in trace.stderr) == ("fault" in strings)
    return strings


@pytest.mark.parametrize(
    "kind, strings",
    [
        ("untouched", ["never touched", "fault"]),
        ("at-end", ["the very end", "", "across pages"]),
        ("unterminated", ["fault"]),
        ("unmapped", ["still here", "fault"]),
        ("wild", ["fault"] * 4),
        ("long", ["x" * 4096]),
    ],
)
def test_string_is_read_or_faults(dowse, build, kind, strings):
    assert shown(dowse, build, kind) == strings


def test_long_string_is_whole_when_strsize_allows(dowse, build):
    assert shown(dowse, build, "long", ["-x", "strsize=8k"]) == ["x" * 4096]


def test_changing_string_is_never_blank(dowse, build):
    strings = shown(dowse, build, "changing", ["-x", "bufsize=16m"])
    assert len(strings) == 20000
    assert [s for s in strings if not re.fullmatch(r"[ab]{8}|[ab]{16}|fault", s)] == []


def on_pairs(dowse, build, body, *pairs):
    script = f"pid$target::pair:entry {{ {body} }}"
    numbers = [number for pair in pairs for number in pair]
    return dowse.trace_unharmed(script, build("hazards/pairs.c"), *numbers)


@pytest.mark.parametrize(
    "values",
    [[-100, -5], [2**32 + 7, 2**40, 2**33], [INT64_MIN], [INT64_MAX], [INT64_MIN, INT64_MAX], [0]],
    ids=["negative", "above_32_bits", "lowest", "highest", "both_ends", "zero"],
)
def test_min_max_and_sum_are_signed_and_exact(dowse, build, values):
    body = '@low["min"] = min(arg0); @high["max"] = max(arg0); @all["sum"] = sum(arg0);'
    trace = on_pairs(dowse, build, body, *[(value, 0) for value in values])
    assert trace.rows == {"min": min(values), "max": max(values), "sum": sum(values)}


def test_division_truncates_and_never_traps(dowse, build):
    answers = {
        (5, -5): (-1, 0),
        (-7, 2): (-3, -1),
        (7, -2): (-3, 1),
        (INT64_MIN, -1): (INT64_MIN, 0),
        (INT64_MIN, INT64_MAX): (-1, -1),
        (INT64_MAX, -1): (-INT64_MAX, 0),
    }
    body = "@[arg0, arg1, arg0 / arg1, arg0 % arg1] = count();"
    trace = on_pairs(dowse, build, body, *answers, (1, 0))
    assert trace.rows == {(*pair, *answer): 1 for pair, answer in answers.items()}
    assert "divide-by-zero" in trace.stderr


def test_division_by_a_constant_or_in_32_bits_never_traps(dowse, build):
    body = "@[arg0 / -1, arg0 % -1, (int)arg1 / (int)-1, 5 / -5] = count();"
    trace = on_pairs(dowse, build, body, (INT64_MIN, -(2**31)))
    assert trace.rows == {(INT64_MIN, 0, -(2**31), -1): 1}


@pytest.mark.parametrize("ending", ["exit", "interrupt"])
def test_printed_and_dropped_records_add_up(dowse, build, ending):
    records = 200_000
    script = """
        pid$target::step:entry { printf("record %d\\n", arg0); }
        END { printf("the end\\n"); }"""
    if ending == "exit":
        script += "pid$target::finished:return { exit(3); }"
    # Nobody reads the results until the program has finished, so the pipe and the buffer fill up.
    results = dowse.sandbox.folder / "results"
    os.mkfifo(results)
    results.chmod(0o666)
    with open(os.open(results, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        command = f"{build('numbered_calls.c')} 1 {records} wait"
        tracer = dowse.start("-q", "-x", "bufsize=4k", "-o", results, "-n", script, "-c", command)
        tracer.wait_for("^done$")
        if ending == "interrupt":
            tracer.signal(signal.SIGINT)
        os.set_blocking(reader.fileno(), True)
        lines = reader.read().split("\n")
    result = tracer.finish()

    numbers = [int(line.split()[1]) for line in lines if line.startswith("record ")]
    assert result.status == (3 if ending == "exit" else 0)
    assert numbers == sorted(set(numbers))
    assert 0 < len(numbers) < records
    assert len(numbers) + drops(result.stderr) == records
    assert lines[len(numbers)] == "the end"


def test_intervals_add_up_to_every_firing(dowse, build):
    script = """
        pid$target::step:entry { @calls[arg1] = count(); }
        tick-10ms, END { printa("interval %d %@d\\n", @calls); clear(@calls); }"""
    trace = dowse.trace(script, build("numbered_calls.c"), 8, 1_000_000, flags=["-q"])
    totals = dict.fromkeys(range(8), 0)
    for thread, calls in re.findall(r"^interval (\d+) (\d+)$", trace.output, re.M):
        totals[int(thread)] += int(calls)
    assert totals == dict.fromkeys(range(8), 1_000_000)


def test_totals_are_printed_while_the_program_runs(dowse, build):
    script = "pid$target::step:entry { @ = count(); } tick-10ms { printa(@); }"
    command = f"{build('numbered_calls.c')} 8 1000 wait"
    tracer = dowse.start("-q", "-n", script, "-c", command)
    wait_until(lambda: re.search(r"^ +8000$", tracer.stdout, re.M), "the total")
    assert re.findall(r"^ +(\d+)$", tracer.finish().stdout, re.M)[-1] == "8000"


def test_recursive_calls_pair_with_their_own_entries(dowse, build):
    script = """
        pid$target::fibonacci:entry, pid$target::descend:entry
        { self->depth++; self->began[self->depth] = timestamp; self->argument[self->depth] = arg0; }

        pid$target::fibonacci:return, pid$target::descend:return
        {
            @[probefunc,
                entry->timestamp == self->began[self->depth],
                entry->arg0 == self->argument[self->depth],
                timestamp >= entry->timestamp] = count();
            self->depth--;
        }"""
    trace = dowse.trace_unharmed(script, build("hazards/recursion.c"), 500)
    assert trace.rows == {("fibonacci", 1, 1, 1): 2 * 8361, ("descend", 1, 1, 1): 2 * 500}


def test_recursion_too_deep_to_pair_is_reported(dowse, build):
    depth = 100_000
    script = "pid$target::descend:return { @[arg1 == entry->arg0] = count(); }"
    trace = dowse.trace_unharmed(script, build("hazards/recursion.c"), depth)
    assert list(trace.rows) == [1]
    assert trace.rows[1] + drops(trace.stderr, "return drop") == 2 * depth
