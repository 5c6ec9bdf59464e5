"""dowse record writes CTF that babeltrace2 reads, and a replay gives what a live run gave."""

import json
import re
import shlex
import shutil
import signal

import pytest

from harness import drops, rows, wait_until

EVENT = re.compile(r"^\[(.*?)\] (?:\(.*?\) )?(\S+): \{ (.*?) \}, \{(.*) \}$", re.M)
STEPS = "pid$target:a.out:step:entry"
COUNT = 'pid$target:a.out:step:entry { @["steps"] = count(); }'


def command(*words):
    return shlex.join(str(word) for word in words)


def record(dowse, script, *words, flags=(), folder="trace"):
    result = dowse.run("record", "-o", folder, *flags, "-n", script, "-c", command(*words))
    assert result.status == 0, result.stderr
    return result


def babeltrace(dowse, folder="trace"):
    """Return (time, name, contexts, fields) of each event. There must be no warning."""
    result = dowse.sandbox.run("babeltrace2", "--clock-date", folder)
    assert (result.status, result.stderr) == (0, "")
    return EVENT.findall(result.stdout)


def replay(dowse, script, *traces):
    result = dowse.run("replay", *(traces or ["trace"]), "-qn", script)
    assert result.status == 0, result.stderr
    return result


def test_empty_clause_records_typed_fields_and_both_readers_agree(dowse_once, build):
    record(dowse_once, "pid$target:a.out:step:", build("numbered_calls.c"), 1, 3)
    events = babeltrace(dowse_once)
    assert [name.split(":", 2)[2] for _, name, _, _ in events] == ["step:entry", "step:return"] * 3
    assert events[4][3] == " i = 2, thread = 0"
    assert " arg1 = 4," in events[5][3]
    assert re.fullmatch(r'cpu_id = \d+, pid = \d+, tid = \d+, procname = "numb\w*"', events[0][2])
    ours = dowse_once.run("replay", "trace").stdout.replace("cpu =", "cpu_id =")
    assert EVENT.findall(ours.replace("execname", "procname")) == events


def test_replay_numbers_arguments_as_the_registers_do(dowse_once, build):
    program = build("odd_parameters.c", flags=["-O0"])
    script = r"""pid$target::odd_*:entry { printf("%d ", arg1); }
        pid$target::odd_*:return { printf("%d\n", entry->arg1); }"""
    record(dowse_once, "pid$target::odd_*:", program)
    live = dowse_once.run("-qn", script, "-c", program).stdout
    assert replay(dowse_once, script).stdout == live == "2 2\n3 3\n5 5\n11 11\n\n"


def test_untyped_probe_records_six_arguments_at_real_dates(dowse_once, build):
    script = 'BEGIN { printf("now=%d", walltimestamp); } ' + STEPS + " /arg0 == 7/"
    record(dowse_once, script, build("numbered_calls.c", flags=["-g0"]), 1, 10)
    read = dowse_once.sandbox.run("babeltrace2", "--clock-seconds", "trace")
    begin, step = read.stdout.splitlines()
    assert re.search(r"\{ arg0 = 7, arg1 = 0, arg2 = .* arg5 = -?\d+ \}", step)
    time, now = re.search(r"\[(.*?)\].* now = (\d+)", begin).groups()
    assert abs(float(time) - int(now) / 1e9) < 60


def test_body_gives_the_fields_and_aggregations_are_printed(dowse_once, build):
    script = r"""pid$target:a.out:step:entry {
        printf("size=%d event: %s size=%d", arg0, "a\"b", -1); @["calls"] = count();
        if (arg0) { trace((char)5); ustack(1); }
    }"""
    result = record(dowse_once, script, build("numbered_calls.c"), 1, 2)
    assert rows(result.stdout) == {"calls": 2}
    first, second = (fields for _, _, _, fields in babeltrace(dowse_once))
    assert first == r' size = 0, event = "a\"b", size_2 = -1'
    assert re.search(r'size_2 = -1, field3 = 5, stack = "\S+`step\\n"$', second)


def test_replay_gives_what_the_live_run_gave(dowse, build):
    script = """
        pid$target:a.out:step:entry { self->sum += arg0; self->seen[arg0 % 3]++; }
        pid$target:a.out:step:return /arg1 == 2 * entry->arg0 && args->i == entry->arg0/ {
            @paired[probefunc, args->thread, pid == $target, execname] = count();
            @ordered["in time"] = min(timestamp >= entry->timestamp);
            @sums[entry->arg1] = max(self->sum + self->seen[1]);
            @sizes = quantize(arg1);
        }"""
    program = [build("numbered_calls.c"), 4, 3000]
    live = dowse.trace(script, *program, flags=["-q"])
    # Two clauses record each entry, which must still be one firing.
    record(dowse, f"pid$target:a.out:step: {{}} {STEPS} {{}} {STEPS} {{ trace(1); }}", *program)
    assert "4499500" in live.output
    assert replay(dowse, script).stdout == live.output


def test_dates_are_the_recorded_ones_throughout_a_replay(dowse, build):
    record(dowse, STEPS + '{ printf("date=%d", walltimestamp); }', build("numbered_calls.c"), 1, 3)
    script = 'step:entry { printf("%d ", (int64_t)(walltimestamp - args->date) / 1000000000); }'
    assert replay(dowse, script).stdout.split() == ["0"] * 3


def test_events_print_as_json_or_a_timeline_with_no_script(dowse_once, build):
    script = r'pid$target:a.out:step: {} pid$target::finished:entry { printf("s=%s", "\"<\377"); }'
    record(dowse_once, script, build("numbered_calls.c"), 1, 2, folder="new/folder")
    lines = dowse_once.run("replay", "new", "-xoformat=json").stdout.splitlines()
    fields = [json.loads(line)["actions"][0]["fields"] for line in lines]
    assert (len(fields), fields[2], fields[4]) == (5, {"i": 1, "thread": 0}, {"s": '"<\\xff'})
    timeline = json.loads(dowse_once.run("replay", "new", "-xoformat=perfetto").stdout)
    events = timeline["traceEvents"]
    assert [event["ph"] for event in events] == ["X", "X", "i"]
    origin = timeline["otherData"]["origin_seconds"] * 10**9
    assert origin + round(events[1]["ts"] * 1000) == json.loads(lines[2])["timestamp"]
    refused = dowse_once.run("replay", "new", "-xoformat=flamegraph")
    assert (refused.status, refused.stdout) == (1, "") and "needs a script" in refused.stderr


@pytest.mark.parametrize("oformat", ["json", "folded", "flamegraph", "perfetto", "openmetrics"])
def test_aggregations_keep_their_format_while_recording(dowse_once, oformat):
    script = 'BEGIN { @a["early"] = sum(41); printa(@a); @b["late"] = sum(42); exit(0); }'
    live = dowse_once.run("-qn", script, f"-xoformat={oformat}")
    recorded = dowse_once.run("record", "-otrace", "-qn", script, f"-xoformat={oformat}")
    assert (recorded.status, recorded.stderr) == (0, "")
    assert "early" in recorded.stdout and "late" in recorded.stdout
    assert recorded.stdout[:12] == live.stdout[:12]


def test_ticks_follow_the_recorded_time(dowse_once):
    script = "pid$target:libc:clock_nanosleep:"
    record(dowse_once, script, "sleep", "0.25")
    elapsed = replay(dowse_once, script + "return { trace(timestamp - entry->timestamp); }").stdout
    ticks = replay(dowse_once, "tick-1ms { n++; } END { trace(n); }").stdout
    assert int(ticks) == int(elapsed) // 10**6 >= 250


@pytest.mark.parametrize("action", ["ustack()", "trace(copyinstr(4096))", "trace(uid)"])
def test_what_was_not_recorded_is_an_error(dowse, build, action):
    record(dowse, STEPS, build("numbered_calls.c"), 1, 1)
    assert "was not recorded" in replay(dowse, f"{STEPS} {{ {action}; }}").stderr


def test_events_are_listed_with_their_fields(dowse_once, build):
    record(dowse_once, STEPS + ", pid$target::finished:entry /0/", build("numbered_calls.c"), 1, 1)
    listing = dowse_once.run("replay", "trace", "-lv").stdout
    assert re.search(r"step entry\s+Argument Types\s+args\[0\]: long i\n", listing)
    result = dowse_once.run("replay", "trace", "-n", "pid$target::stpe:entry")
    assert result.status == 1
    assert "did you mean step" in result.stderr


def test_traces_merge_by_time(dowse_once, build):
    for folder, calls in [("early", 2), ("late", 3)]:
        record(dowse_once, STEPS, build("numbered_calls.c"), 1, calls, folder=folder)
    assert replay(dowse_once, "step:entry { trace(arg0); }", "late", "early").stdout == "01012\n"


def test_drops_become_discarded_events(dowse_once, build):
    result = record(dowse_once, STEPS, build("numbered_calls.c"), 1, 20000, flags=["-b", "1k"])
    dropped = drops(result.stderr)
    read = dowse_once.sandbox.run("babeltrace2", "trace")
    assert sum(map(int, re.findall(r"discarded (\d+) event", read.stderr))) == dropped > 0
    assert len(read.stdout.splitlines()) == 20000 - dropped
    assert f"discarded {dropped} events" in replay(dowse_once, COUNT).stderr
    last = dowse_once.run("replay", "trace", "-xoformat=json").stdout.splitlines()[-1]
    assert json.loads(last)["count"] == dropped


def test_blocking_loses_nothing_and_an_event_takes_24_bytes(dowse_once, build):
    flags = ["-x", "bufpolicy=block"]
    record(dowse_once, STEPS, build("numbered_calls.c"), 1, 500000, flags=flags)
    assert rows(replay(dowse_once, COUNT).stdout) == {"steps": 500000}
    streams = (dowse_once.sandbox.folder / "trace").glob("cpu_*")
    assert sum(path.stat().st_size for path in streams) <= 24 * 500000


@pytest.mark.parametrize("policy", ["switch", "ring"])
def test_crash_loses_no_event(dowse_once, build, policy):
    program = [build("sudden_end.c"), "kill"]
    result = record(dowse_once, "pid$target::work:entry", *program, flags=[f"-xbufpolicy={policy}"])
    assert "terminated by SIGKILL" in result.stderr
    assert len(babeltrace(dowse_once)) == 2000


def test_flight_recorder_writes_its_latest_events_on_sigusr1(dowse_once, build):
    program = command(build("numbered_calls.c"), 1, 5000, "wait")
    flags = ["-otrace", "-xbufpolicy=ring", "-b4k"]
    process = dowse_once.start("record", *flags, "-n", STEPS, "-c", program)
    process.wait_for("done")
    assert not list((dowse_once.sandbox.folder / "trace").glob("cpu_*"))
    process.signal(signal.SIGUSR1)
    last = f"{STEPS} {{ printf(\"%d \", arg0); }}"
    kept = wait_until(lambda: re.match(r".*4999 ", replay(dowse_once, last).stdout), "the snapshot")
    assert process.finish().status == 0
    numbers = [int(word) for word in replay(dowse_once, last).stdout.split()]
    assert numbers == list(range(numbers[0], 5000)) and 4000 < numbers[0] < 4990
    assert kept[0].endswith("4998 4999 ")


def test_killed_recorder_leaves_a_readable_trace(dowse_once, build):
    program = command(build("numbered_calls.c"), 2, 10**10)
    process = dowse_once.start("record", "-otrace", "-n", STEPS + "/!(arg0 % 4096)/", "-c", program)
    folder = dowse_once.sandbox.folder
    wait_until(lambda: any(path.stat().st_size for path in folder.glob("trace/cpu_*")), "an event")
    process.signal_group(signal.SIGKILL)
    process.finish()
    result = replay(dowse_once, COUNT)
    assert rows(result.stdout) == {"steps": len(babeltrace(dowse_once))}
    assert "never closed" in result.stderr


def test_recorder_killed_while_it_writes_large_events_leaves_a_readable_trace(dowse_once, build):
    """strace kills dowse at each of its first calls that write packets."""
    script = STEPS + " { tracemem(alloca(9000), 9000); }"
    program = command(build("numbered_calls.c"), 1, 3)
    for call in range(1, 5):
        kill = ["strace", "-o", "/dev/null", f"-einject=lseek:signal=KILL:when={call}"]
        kill += [f"-P{dowse_once.sandbox.folder}/t{call}/cpu_0", "taskset", "-c", "0"]
        recorder = [dowse_once.path, "record", f"-ot{call}", "-n", script, "-c", program]
        dowse_once.sandbox.run(*kill, *recorder)
        assert babeltrace(dowse_once, f"t{call}") == []
        assert "never closed" in replay(dowse_once, COUNT, f"t{call}").stderr
    record(dowse_once, script, build("numbered_calls.c"), 1, 3)
    assert len(babeltrace(dowse_once)) == 3


@pytest.mark.parametrize("body", ["", '{ printf("arg0=%d text=%s", arg0, probefunc); }'])
def test_recordsize_keeps_the_newest_events(dowse_once, build, body):
    flags = ["-xrecordsize=512k", "-xbufpolicy=block"]
    record(dowse_once, STEPS + body, build("numbered_calls.c"), 1, 100000, flags=flags)
    files = [path for path in (dowse_once.sandbox.folder / "trace").rglob("*") if path.is_file()]
    assert 300 << 10 < sum(path.stat().st_size for path in files) <= 512 << 10
    result = replay(dowse_once, STEPS + r'{ printf("%d\n", arg0); }')
    numbers = [int(word) for word in result.stdout.split()]
    assert (numbers, result.stderr) == (list(range(numbers[0], 100000)), "")
    assert abs(len(babeltrace(dowse_once)) - len(numbers)) < 500


def test_full_disk_leaves_a_readable_trace(dowse_once, build):
    """A limit on file size fails a write part of the way, as a full disk does."""
    program = command(build("numbered_calls.c"), 1, 100000)
    script = f'BEGIN {{ system("prlimit --pid %d --fsize=50001", pid); }} {STEPS}'
    result = dowse_once.run("record", "-otrace", "-w", "-n", script, "-c", program)
    assert result.status == 1
    assert "cannot write the recording: File too large" in result.stderr
    assert rows(replay(dowse_once, COUNT).stdout) == {"steps": len(babeltrace(dowse_once))}


def test_file_system_that_fills_leaves_a_readable_trace(dowse_once, build):
    isolate = ["unshare", "--map-root-user", "--mount"]
    if dowse_once.sandbox.run(*isolate, "true").status != 0:
        pytest.skip("this user may not make a mount namespace")
    program = command(build("numbered_calls.c"), 2, 100000)
    script = 'mkdir small; mount -t tmpfs -o size=300k none small; "$@" || cp -r small/trace .'
    recorder = [dowse_once.path, "record", "-osmall/trace", "-n", STEPS, "-c", program]
    result = dowse_once.sandbox.run(*isolate, "sh", "-ec", script, "sh", *recorder)
    assert "cannot write the recording: No space left on device" in result.stderr
    assert rows(replay(dowse_once, COUNT).stdout)["steps"] == len(babeltrace(dowse_once)) > 1000


def test_folder_that_is_not_empty_is_refused(dowse_once):
    kept = dowse_once.sandbox.write("kept", "mine")
    result = dowse_once.run("record", "-o", ".", "-n", "BEGIN", "-c", "touch ran")
    assert result.status == 1
    assert "not empty" in result.stderr
    assert list(kept.parent.iterdir()) == [kept]


def test_recording_with_no_event_opens(dowse_once):
    record(dowse_once, "pid$target:libc:chroot:entry", "true")
    assert babeltrace(dowse_once) == []
    assert replay(dowse_once, "chroot:entry { n++; } END { trace(n); }").stdout == "0\n"


@pytest.fixture
def sample(dowse_once, stage):
    """A copy of a recording in format 1: step(0, 0) to step(199, 0), in two packets."""
    original = stage.copy("tests/samples") / "format-1"
    return shutil.copytree(original, dowse_once.sandbox.folder / "trace")


def test_format_1_is_still_read(dowse_once, sample):
    script = STEPS + ' { @[execname] = sum(args->i); }'
    assert rows(replay(dowse_once, script).stdout) == {"numbered_calls": 19900}
    metadata = sample / "metadata"
    metadata.write_text(metadata.read_text().replace("dowse format 1", "dowse format 9"))
    result = dowse_once.run("replay", "trace")
    assert result.status == 1
    assert "in format 9, and this dowse reads formats 1 to 2" in result.stderr


def test_format_1_is_still_read_with_every_kind_of_field(dowse_once, stage):
    sample = stage.copy("tests/samples") / "format-1-events"
    printed = dowse_once.run("replay", sample, env={"TZ": "UTC"})
    assert printed.stdout == sample.with_suffix(".out").read_text()
    assert re.fullmatch(r"dowse: the TP_printk of \S+::closed .* 'abs\(.*\n", printed.stderr)


@pytest.mark.parametrize(
    "damage, events, message",
    [
        (lambda data: data[:200], 5, "cut short at offset 200"),
        (lambda data: data[:4096], 175, "cut short at offset 4096"),
        (lambda data: data[:4200] + b"?" + data[4201:], 175, "damaged at offset 4096"),
    ],
)
def test_damage_ends_a_replay_with_its_place(dowse_once, sample, damage, events, message):
    stream = sample / "cpu_0"
    stream.write_bytes(damage(stream.read_bytes()))
    printed = dowse_once.run("replay", "trace")
    counted = dowse_once.run("replay", "trace", "-qn", COUNT)
    assert len(printed.stdout.splitlines()) == rows(counted.stdout)["steps"] == events
    for result in printed, counted:
        assert result.status == 1
        assert f"trace/cpu_0 is {message}" in result.stderr
