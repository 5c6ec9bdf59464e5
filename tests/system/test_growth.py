"""Buffers start small, and grow within a budget, so that a burst loses nothing."""

import re
import signal
from pathlib import Path

import pytest

from harness.output import drops

CALLS = 300_000
# With these, dowse reads nothing until the burst is over.
UNHURRIED = ["-q", "-xswitchrate=1h", "-xaggrate=1h"]
PRINT = 'pid$target::work:entry { printf("%d\\n", arg0); }'
COUNT = "pid$target::work:entry { @[arg0] = count(); }"


@pytest.fixture
def burst(build):
    return build("burst.c")


def test_a_burst_of_records_arrives_whole_and_in_order(dowse, burst):
    trace = dowse.trace(PRINT, burst, 2, CALLS, flags=UNHURRIED)
    assert trace.stderr == "" and list(map(int, trace.output.split())) == list(range(2 * CALLS))


def test_a_burst_of_keys_keeps_every_update(dowse, burst):
    script = f"pid$target::work:entry {{ @[arg0 % {CALLS // 2}] = sum(arg0); @all = count(); }}"
    trace = dowse.trace(script, burst, 1, CALLS, flags=UNHURRIED)
    *rows, total = map(int, trace.output.split())
    assert dict(zip(rows[::2], rows[1::2])) == {k: 2 * k + CALLS // 2 for k in range(CALLS // 2)}
    assert (total, trace.stderr) == (CALLS, "")


def test_another_process_takes_over_grown_buffers(dowse_once, burst):
    script = """pid$target::work:entry { @keys[arg0] = count(); printf("%d\\n", arg0); }
        pid$target::descend:return { @depth = sum(entry->arg0); }"""
    command = f"for i in 1 2 3; do {burst} 1 20000 1000; done"
    trace = dowse_once.trace(script, "sh", "-c", command, flags=["-qZ", "-xfollow"])
    lines = [line.split() for line in trace.output.splitlines() if line]
    assert [int(line[0]) for line in lines[:60000]] == list(range(20000)) * 3
    assert lines[60000:] == [[str(key), "3"] for key in range(20000)] + [[str(3 * 500500)]]


@pytest.mark.parametrize("limit", ["-xbufbudget=1m", "-xbufsize=64k"])
def test_records_past_a_limit_are_counted(dowse_once, burst, limit):
    trace = dowse_once.trace(PRINT, burst, 1, CALLS, flags=[*UNHURRIED, limit])
    assert 0 < drops(trace.stderr) == CALLS - len(trace.output.split())


@pytest.mark.parametrize("limit", ["-xbufbudget=1m", "-xaggsize=64k"])
def test_keys_past_a_limit_are_counted(dowse_once, burst, limit):
    trace = dowse_once.trace(COUNT, burst, 1, CALLS, flags=[*UNHURRIED, limit])
    assert 0 < drops(trace.stderr, "aggregation drop") == CALLS - len(trace.rows)


def test_a_counting_script_maps_little(dowse_once, sandbox, burst):
    script = "pid$target::work:entry, pid$target::work:return { @[probename] = count(); }"

    def added_kib(threads):
        traced = dowse_once.trace(script, burst, threads, 10).stdout
        return int(traced) - int(sandbox.run(burst, threads, 10).stdout)

    few, many = added_kib(2), added_kib(102)
    assert (many - few) / 100 < 128


def test_a_process_can_still_lock_its_memory(dowse_once, build):
    program = build("locked.c")
    trace = dowse_once.trace("pid$target::main:entry { @ = count(); }", program, 8 << 20)
    assert trace.stdout == "locked\n"


def test_the_ledger_grows_and_is_undone(dowse_once, sandbox, build):
    process = sandbox.start(build("locked.c", "many_functions.S"), 0, "wait")
    process.wait_for("refused")
    maps = Path(f"/proc/{process.pid}/maps")
    script = 'pid$target:a.out:many*:entry { @ = count(); } tick-10ms { printf("armed\\n"); }'
    tracer = dowse_once.start("-qn", script, "-p", process.pid)
    tracer.wait_for("armed")
    start, end = re.search(r"^(\w+)-(\w+) ---p .*memfd:dowse", maps.read_text(), re.M).groups()
    assert int(end, 16) - int(start, 16) > 512 << 10
    tracer.signal(signal.SIGINT)
    assert tracer.finish().status == 0 and "memfd:dowse" not in maps.read_text()


def test_an_array_grows_and_every_process_sees_it(dowse, burst):
    script = f"""pid$target::work:entry {{ @earlier = sum(seen[arg0]); seen[arg0] += 1; }}
        END {{ @last = sum(seen[{2 * CALLS - 1}]); }}"""
    command = f"{burst} 2 {CALLS}; {burst} 2 {CALLS}"
    trace = dowse.trace(script, "sh", "-c", command, flags=["-qZ", "-xfollow"])
    assert sorted(map(int, trace.output.split())) == [2, 2 * CALLS] and "drop" not in trace.stderr


def test_the_elements_of_ended_threads_are_freed(dowse_once, burst):
    """Each process fills over half of the heap, and the next waits until dowse has had a turn."""
    script = """pid$target::work:entry { self->seen[arg0] = 1; }
        pid$target::work:return { @ = sum(self->seen[entry->arg0]); }"""
    command = f"for i in 1 2 3 4; do {burst} 1 12000; sleep 0.3; done"
    flags = ["-qZ", "-xfollow", "-xdynvarsize=1m"]
    trace = dowse_once.trace(script, "sh", "-c", command, flags=flags)
    assert trace.output.split() == ["48000"] and "drop" not in trace.stderr
