"""What a replay's script and flags select: events by name, whole events, and windows of time."""

import json
import re
import shutil
import struct

import pytest

from harness.foreign import METADATA, Stream, write_folder, write_shop, write_trace

STEP = "pid$target:a.out:step:entry"


@pytest.fixture
def shop(dowse_once):
    write_shop(dowse_once.sandbox)
    return dowse_once


def count(dowse, description, *words):
    result = dowse.run("replay", *(words or ["trace"]), "-qn", description + " { @ = count(); }")
    assert result.status == 0, result.stderr
    return int(result.stdout.strip() or 0)


def record(dowse, build, folder, calls):
    command = f"{build('numbered_calls.c')} 1 {calls}"
    assert dowse.run("record", "-qo", folder, "-n", STEP, "-c", command).status == 0


def test_a_wildcard_means_the_traces_events(shop):
    descriptions = ":::", "*:::*", "[Eis]*", "dtrace:::"
    assert [count(shop, description) for description in descriptions] == [4, 4, 4, 2]
    assert "tick" not in shop.run("replay", "trace", "-l").stdout


def test_a_name_works_as_it_is_printed(shop):
    names = "shop:sale", "shop:", "sh*:s*", "shop$target:sale", "shop$target:::sale", "idle"
    assert [count(shop, name) for name in names] == [2] * len(names)
    assert shop.run("replay", "trace", "-n", "shop:idle").status == 1


def test_a_name_with_several_colons_and_no_process(dowse_once):
    event = 'event { name = "app:net:send"; fields := struct { u8 n; }; };'
    write_trace(dowse_once.sandbox, event, b"\1\2", clock="")
    assert [count(dowse_once, name) for name in ("app:net:send", "app$target:::")] == [2, 2]


def test_target_covers_each_run(dowse_once, build):
    for folder, calls in ("a", 3), ("b", 40):
        record(dowse_once, build, folder, calls)
    for description in STEP, "pid:a.out:step:entry", "pid:entry", "step:entry /pid == $target/":
        assert count(dowse_once, description, "a", "b") == 43
    printed = re.findall(r"\] (\S+): ", dowse_once.run("replay", "a", "b").stdout)
    assert [count(dowse_once, printed[n], "a", "b") for n in (0, -1)] == [3, 40]


def test_an_empty_body_prints_the_whole_event(shop):
    lines = shop.run("replay", "trace").stdout.splitlines()
    assert shop.run("replay", "trace", "-qn", ":::").stdout.splitlines() == [*lines, ""]
    rows = shop.run("replay", "trace", "-n", "shop:sale /args->count == 0/").stdout.splitlines()
    assert [row.split(None, 3)[2:] for row in rows[1:-1]] == [[":sale", lines[2]]]


def test_an_empty_body_prints_the_whole_event_in_json(shop):
    printed = shop.run("replay", "trace", "-qxoformat=json", "-n", "shop:sale").stdout
    sale = json.loads(printed.splitlines()[0])
    assert sale["actions"][0]["fields"]["place"] == {"x": -1, "y": [2, 3]}
    assert (sale["paid"], sale["paid_label"]) == (0, "CASH")


def test_an_empty_body_prints_a_recordings_event(dowse_once, build):
    record(dowse_once, build, "trace", 5)
    lines = dowse_once.run("replay", "trace").stdout.splitlines()
    printed = dowse_once.run("replay", "trace", "-qn", "step:entry /arg0 > 2/").stdout
    assert printed.splitlines() == [*lines[3:], ""]


def test_libdowse_gives_an_events_fields(shop, build, stage):
    flags = [*stage.library_flags("dowse"), *stage.sanitizer_flags]
    result = shop.sandbox.run(build("event_fields.c", flags=flags), "trace", "sale", "+0.00000001")
    fields, text = result.stdout.splitlines()
    assert fields == (
        "place.x=7 place.y[0]=8 place.y[1]=9 paid=5(CARD) by.CARD=v\033sa count=0 price=0.1 "
    )
    assert text == shop.run("replay", "trace").stdout.splitlines()[2]


def numbers(dowse, *flags):
    script = 'line { printf("%d ", args->n); }'
    result = dowse.run("replay", "trace", *flags, "-qn", script, env={"TZ": "EST5"})
    assert (result.status, result.stderr) == (0, "")
    return [int(word) for word in result.stdout.split()]


@pytest.mark.parametrize(
    "flags, wanted",
    [
        (["--begin", "+0.000000017"], range(17, 40)),
        (["--end=+.000000008"], range(9)),
        (["--begin", "1969-12-31 19:16:40.000000110", "--end", "19:16:40.000000112"], [10, 11, 12]),
        (["--begin", "[1969-12-31 19:16:40.000000139]"], [39]),
        (["--begin", "1970-01-01T00:16:40.000000138Z", "--end", "2300-01-01"], [38, 39]),
        (["--begin", "+1"], []),
        (["--end", "1969-12-31 19:16"], []),
    ],
)
def test_a_window_includes_its_bounds(dowse_once, flags, wanted):
    streams = {f"s{n}": Stream(range(n, 40, 2), 3, instance=n).data for n in (0, 1)}
    write_folder(dowse_once.sandbox, "trace", {"metadata": METADATA, **streams})
    assert numbers(dowse_once, *flags) == list(wanted)
    if flags[0] == "--begin" and flags[1][0] == "+":
        assert count(dowse_once, "line", "trace", *flags) == len(wanted)


def test_packets_outside_a_window_are_not_decoded(dowse_once):
    stream = Stream(range(30), per_packet=3)
    for victim in 4, 10, 22:
        stream.data[stream.starts[victim]] = 200
    write_folder(dowse_once.sandbox, "trace", {"metadata": METADATA, "s": stream.data})
    assert numbers(dowse_once, "--begin=+.000000013", "--end=+.000000019") == list(range(13, 20))


@pytest.mark.parametrize(
    "flags, lengths",
    [
        (["--begin=+.000000001"], [9000, 70000, 5]),
        (["--end=+.000000001"], [3, 9000]),
        (["--begin=+.000000002", "--end=+.000000002"], [70000]),
    ],
)
def test_a_long_string_in_a_window_is_whole(dowse_once, flags, lengths):
    metadata = """/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
        clock { name = c; }; typealias integer { size = 64; map = clock.c.value; } := time;
        stream { event.header := struct { time timestamp; }; packet.context := struct {
            time timestamp_begin; time timestamp_end; integer { size = 64; } packet_size; }; };
        event { name = "say"; fields := struct { string text; }; };"""
    data = b"".join(
        struct.pack("<4Q", time, time, 8 * (33 + length), time) + b"x" * length + b"\0"
        for time, length in enumerate([3, 9000, 70000, 5], 1)
    )
    write_folder(dowse_once.sandbox, "trace", {"metadata": metadata, "s": data})
    script = 'say { printf("%d ", strlen(args->text)); }'
    result = dowse_once.run("replay", "trace", *flags, "-qn", script)
    assert list(map(int, result.stdout.split())) == lengths


def test_a_window_on_a_recording(dowse_once, build):
    record(dowse_once, build, "trace", 20000)
    times = re.findall(r"^\[(.*?)\]", dowse_once.run("replay", "trace").stdout, re.M)
    window = "--begin", times[15000], "--end", times[17000]
    wanted = sum(times[15000] <= time <= times[17000] for time in times)
    assert count(dowse_once, "step:entry", "trace", *window) == wanted


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--begin", "noon"], "'noon' is not a time"),
        (["--begin", "2026-02-30"], "is not a time"),
        (["--end", "+1s"], "is not a time"),
        (["--end"], "--end needs a time"),
        (["--begin", "+2", "--end", "+1"], "the window ends before it begins"),
    ],
)
def test_a_bad_window_is_refused(shop, flags, message):
    result = shop.run("replay", "trace", *flags)
    assert result.status != 0 and result.stdout == "" and message in result.stderr


@pytest.fixture(params=["format 1", "current"])
def pages(request, dowse_once, build, stage):
    """The largest stream file of a recording, whose first two pages each start a packet."""
    folder = dowse_once.sandbox.folder / "trace"
    if request.param == "format 1":
        shutil.copytree(stage.copy("tests/samples") / "format-1", folder)
    else:
        record(dowse_once, build, "trace", 2000)
    stream = max(folder.glob("cpu_*"), key=lambda path: path.stat().st_size)
    assert struct.unpack_from("<I", stream.read_bytes(), 4096) == (0xC1FC1FC1,)
    return stream


def expect_damage(dowse, stream, offset):
    result = dowse.run("replay", "trace", "-qn", "step:entry { @[arg0] = count(); }")
    assert result.status == 1
    assert f"trace/{stream.name} is damaged at offset {offset}: " in result.stderr
    assert set(result.stdout.split()[1::2]) == {"1"}


def test_a_surplus_packet_in_a_recording_is_damage(dowse_once, pages):
    data = pages.read_bytes()
    pages.write_bytes(data * 2)
    expect_damage(dowse_once, pages, len(data))


def test_a_repeated_packet_in_a_recording_is_damage(dowse_once, pages):
    data = pages.read_bytes()
    pages.write_bytes(data[:4096] * 2 + data[8192:])
    expect_damage(dowse_once, pages, 4096)


def test_a_surplus_file_in_a_recording_is_damage(dowse_once, pages):
    expect_damage(dowse_once, shutil.copy(pages, pages.with_name(pages.name + "_9")), 0)


@pytest.mark.parametrize("source", ["recording", "other tracer"])
def test_a_fault_in_one_of_several_clauses_leaves_the_others(dowse_once, build, source):
    if source == "recording":
        record(dowse_once, build, "trace", 40)
    else:
        files = {"metadata": METADATA, "s": Stream(range(40), 9).data}
        write_folder(dowse_once.sandbox, "trace", files)
    script = "::: { @a = count(); } ::: { @b = sum(0 / (arg0 % 8) + 1); } ::: { @c = sum(arg0); }"
    result = dowse_once.run("replay", "trace", "-qn", script)
    assert result.stdout.split() == ["40", "35", str(sum(range(40)))]
    assert "divi" in result.stderr
