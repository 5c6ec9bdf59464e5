"""Other tracers' CTF, cut or corrupt: the events before the damage, its place, and status 1."""

import random
import re
import struct

import pytest

from harness.foreign import HEADER_SIZE, METADATA, Stream, in_packets, write_folder

SCRIPT = r'log:::line { printf("%d\n", args->n); }'


def replay(dowse, *traces):
    """The numbers of the events, and the rest of the result."""
    result = dowse.run("replay", *(traces or ["trace"]), "-qn", SCRIPT)
    return [int(word) for word in result.stdout.split()], result


def expect(dowse, files, numbers, message):
    write_folder(dowse.sandbox, "trace", {"metadata": METADATA, **files})
    got, result = replay(dowse)
    assert (got, result.status) == (list(numbers), 1)
    assert result.stderr.startswith(f"dowse: trace/{message}")


def test_a_cut_anywhere_keeps_every_whole_event(dowse_once):
    stream = Stream(range(5), per_packet=2, padding=3)
    marks = [*stream.starts, *stream.ends, *stream.packets[1:]]
    for size in sorted({mark + step for mark in marks for step in (-1, 0, 1, 9)}):
        if size in stream.packets or size >= len(stream.data):
            continue
        whole = [n for n, end in enumerate(stream.ends) if end <= size]
        headers = [start + HEADER_SIZE for start in stream.packets]
        offset = max(mark for mark in [*stream.packets, *headers, *stream.ends] if mark <= size)
        if any(start - 3 < size < start for start in [*stream.packets, len(stream.data)]):
            offset = size  # in padding
        expect(dowse_once, {"s": stream.data[:size]}, whole, f"s is cut short at offset {offset}\n")


@pytest.mark.parametrize(
    "field, form, value",
    [
        (0, "I", 0xDEADBEEF),  # the magic number
        (4, "B", 9),  # the stream's class
        (6, "Q", 0),  # the time of its beginning
        (6, "Q", 2**63),
        (14, "Q", 2**64 - 2),  # of its end
        (22, "Q", 2**20),  # the content's size
        (22, "16s", bytes(16)),  # both sizes
        (30, "Q", 8),  # the packet's size
        (30, "Q", 2**62),
        (30, "Q", 2**64 - 8),
    ],
)
def test_bad_packet_header(dowse_once, field, form, value):
    stream = Stream(range(12), per_packet=3)
    at = stream.packets[2]
    struct.pack_into("<" + form, stream.data, at + field, value)
    expect(dowse_once, {"s": stream.data}, range(6), f"s is damaged at offset {at}: ")


@pytest.mark.parametrize("victim", [0, 7, 29, 59])
@pytest.mark.parametrize(
    "field, form, value",
    [
        (0, "B", 200),  # the class
        (1, "Q", 2**63),  # the time
        (13, "B", 7),  # a variant's tag
        (15, "I", 2**32 - 1),  # a sequence's length
        (15, "I", 200),  # one that reaches into the next packet
    ],
)
def test_bad_event(dowse_once, victim, field, form, value):
    stream = Stream(range(60), per_packet=3)
    at = stream.starts[victim]
    struct.pack_into("<" + form, stream.data, at + field, value)
    expect(dowse_once, {"s": stream.data}, range(victim), f"s is damaged at offset {at}: ")


def test_sequence_that_would_fill_the_memory(dowse_once):
    stream = Stream(range(3), per_packet=3)
    struct.pack_into("<I", stream.data, stream.starts[2] + 15, 400_000_000)
    expect(dowse_once, {"s": stream.data}, range(2), f"s is damaged at offset {stream.starts[2]}")


def test_event_from_the_past(dowse_once):
    stream = Stream(range(9), per_packet=3)
    struct.pack_into("<Q", stream.data, stream.starts[4] + 1, 1)
    message = f"s is damaged at offset {stream.starts[4]}: an event is earlier"
    expect(dowse_once, {"s": stream.data}, range(4), message)


def test_damage_late_in_one_stream_neither_repeats_nor_loses_events(dowse_once):
    even = Stream(range(0, 20000, 2), per_packet=500, discarded=2)
    odd = Stream(range(1, 20000, 2), per_packet=700, instance=1)
    struct.pack_into("<I", odd.data, odd.starts[8000] + 15, 2**32 - 1)
    write_folder(dowse_once.sandbox, "trace", {"metadata": METADATA, "a": even.data, "b": odd.data})
    numbers, result = replay(dowse_once)
    assert numbers == [n for n in range(20000) if n % 2 == 0 or n < 16000]
    assert f"trace/b is damaged at offset {odd.starts[8000]}" in result.stderr
    assert "discarded 38 events" in result.stderr
    assert result.status == 1


def test_each_damaged_file_is_named(dowse_once):
    first, second = Stream(range(4), per_packet=2), Stream(range(4, 8), per_packet=2)
    other = Stream([8, 9], per_packet=2, instance=1)
    files = {"s_0": first.data, "s_1": second.data[:-1], "t": other.data[:-1], "u": b"notes"}
    message = (
        "u is damaged at offset 0: no packet starts there; "
        f"trace/s_1 is cut short at offset {second.starts[3]}; "
        f"trace/t is cut short at offset {other.starts[1]}\n"
    )
    expect(dowse_once, files, [0, 1, 2, 3, 4, 5, 6, 8], message)


def test_stream_without_packets(dowse_once):
    metadata = METADATA.split("trace {")[0] + (
        "trace { major = 1; minor = 8; byte_order = le; };"
        'event { name = "log:line"; fields := struct { u16 n; }; };'
    )
    files = {"metadata": metadata, "s": b"\1\0\2\0\3"}
    expect(dowse_once, files, [1, 2], "s is cut short at offset 4\n")


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda index: index[:7], "cut short at offset 0"),
        (lambda index: index[:-3], "cut short at offset 128"),
        (lambda index: index[:-56], "cut short at offset 128"),
        (lambda index: b"x" + index[1:], "damaged at offset 0"),
        (lambda index: index[:72] + bytes(8) + index[80:], "damaged at offset 72"),
        (lambda index: index[:128] + b"\1" + index[129:], "damaged at offset 128"),
    ],
)
def test_bad_index_loses_nothing(dowse_once, change, message):
    stream = Stream(range(9), per_packet=3)
    files = {"s": stream.data, "index/s.idx": change(stream.index)}
    expect(dowse_once, files, range(9), f"index/s.idx is {message}")


def test_index_shows_a_cut_between_packets(dowse_once):
    stream = Stream(range(9), per_packet=3)
    files = {"s": stream.data[: stream.packets[2]], "index/s.idx": stream.index}
    expect(dowse_once, files, range(6), f"s is cut short at offset {stream.packets[2]}: its index")


LATE = 'event { id = 2; stream_id = 0; name = "late"; fields := struct { u8 a; }; };\n'


@pytest.mark.parametrize(
    "late, fault",
    [
        (LATE[:40], "cut short"),
        (LATE.replace("u8", "u9"), "damaged"),
        (LATE.replace("{ u8", "\0\xff u8") + LATE, "damaged"),
        (LATE.replace("u8 a", "u8 a[stream.event.header.absent]"), "damaged"),
        ("clock { name = d; freq = 0; offset = 1; };", "damaged"),
    ],
)
def test_bad_metadata_keeps_the_classes_before_it(dowse_once, late, fault):
    stream = Stream(range(9), per_packet=3)
    stream.data[stream.starts[7]] = 2
    files = {"metadata": METADATA + late, "s": stream.data}
    expect(dowse_once, files, range(7), f"metadata is {fault} at offset {len(METADATA)}: ")


@pytest.mark.parametrize("order", "<>")
def test_bad_metadata_packet(dowse_once, order):
    stream = Stream(range(9), per_packet=3)
    stream.data[stream.starts[7]] = 2
    sound, late = in_packets(METADATA, order), in_packets(LATE, order)
    for metadata, message in [
        (sound + late[:20], f"cut short at offset {len(sound)}"),
        (sound + late[:60], f"cut short at offset {len(sound) + 60}"),
        (sound + late[:24] + bytes(4) + late[28:], f"damaged at offset {len(sound)}"),
        (sound + late.replace(b"u8", b"u9"), f"damaged at offset {len(sound) + 37}"),
    ]:
        files = {"metadata": metadata, "s": stream.data}
        expect(dowse_once, files, range(7), f"metadata is {message}")


@pytest.mark.parametrize("metadata", ["", "\0" * 99, METADATA[:90], "Notes: none"])
def test_useless_metadata_spoils_no_other_trace(dowse_once, metadata):
    stream = Stream(range(3), per_packet=3)
    write_folder(dowse_once.sandbox, "bad", {"metadata": metadata, "s": stream.data})
    write_folder(dowse_once.sandbox, "good", {"metadata": METADATA, "s": stream.data})
    for traces, wanted in [(["bad"], []), (["bad", "good"], [0, 1, 2])]:
        numbers, result = replay(dowse_once, *traces)
        assert (numbers, result.status) == (wanted, 1)
        assert re.match(r"dowse: bad/metadata is (cut short|damaged) at offset \d+", result.stderr)


def test_random_damage_never_ends_dowse_or_loses_what_is_before_it(dowse_once):
    chance = random.Random(2)
    for _ in range(12):
        stream = Stream(range(20), per_packet=4, padding=5)
        at = chance.randrange(len(stream.data))
        stream.data[at:at + 4] = chance.randbytes(4)
        write_folder(dowse_once.sandbox, "trace", {"metadata": METADATA, "s": stream.data})
        numbers, result = replay(dowse_once)
        before = [n for n, end in enumerate(stream.ends) if end <= at]
        assert numbers[: len(before)] == before
        if result.status:
            assert result.status == 1
            assert re.search(r"trace/s is (cut short|damaged) at offset \d+", result.stderr)
        else:
            assert len(numbers) == 20
