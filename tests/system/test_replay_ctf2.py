"""Replay of CTF 2, whose metadata is JSON. The traces are written here."""

import json
import struct

import pytest

from harness import ctf2
from harness.ctf2 import KINDS, U8, at, field
from harness.foreign import write_folder


def replay(dowse, metadata, data, *flags):
    write_folder(dowse.sandbox, "trace", {"metadata": metadata, "s": data})
    return dowse.run("replay", "trace", *flags, env={"TZ": "UTC"})


def test_every_kind_of_field_is_printed(dowse_once):
    result = replay(dowse_once, ctf2.KINDS_METADATA, ctf2.KINDS_DATA * 2)
    fields = ", ".join(f"{name} = {kind[2]}" for name, kind in KINDS.items() if kind[2])
    assert (result.stdout, result.stderr) == (f"all: {{ {fields} }}\n" * 2, "")


def test_a_script_reads_every_kind_of_field(dowse):
    script = """all {
        printf("%d %d %x %d %d %d %d %.1f %u %d ", args->tiny, args->odd, args->low, args->mirrored,
               args->level, args->mode, args->yes, args->real, args->most, args->minus);
        printf("%s %s %s %d %d %d %s %d %d %d", args->wide, args->padded, args->sized,
               args->blob[1], args->inner.items[3], args->either.option1.n, args->list[1],
               args->there, args->absent, args->last);
    }"""
    result = replay(dowse, ctf2.KINDS_METADATA, ctf2.KINDS_DATA, "-qn", script)
    numbers = f"-4 8191 bcd 192 -5 5 1 2.5 {2**64 - 1} -123456"
    assert result.stdout == f"{numbers} Āb ab z 255 4 2 q 7 0 9\n"


def in_a_packet(text):
    bits = 8 * (44 + len(text))
    header = struct.pack("<I16s3I5B3xI", 0x75D11D57, b"u" * 16, 0, bits, bits, 0, 0, 0, 2, 0, 352)
    return header + text.encode()


@pytest.mark.parametrize("pack", [str, in_a_packet])
def test_roles_give_times_classes_and_losses(dowse_once, pack):
    result = replay(dowse_once, pack(ctf2.LTTNG_METADATA), ctf2.LTTNG_DATA)
    thread = "{ cpu = 2, pid = 40, tid = 41 }"
    assert result.stdout.splitlines() == [
        f"[1970-01-01 00:00:{time}000000] shop:{name}: {thread}, {{ n = {n} }}"
        for n, (time, name) in enumerate(
            [("09.041", "sale"), ("09.051", "sale"), ("16.001", "rare"), ("16.003", "sale")]
        )
    ]
    assert "discarded 5 events" in result.stderr and "discarded 2 packets" in result.stderr


def test_the_host_comes_from_the_environment(dowse_once):
    result = replay(dowse_once, ctf2.LTTNG_METADATA, ctf2.LTTNG_DATA, "-xoformat=json")
    assert json.loads(result.stdout.splitlines()[0])["host"] == "till"


def late_event(member):
    event = field("event-record-class", id=2, payload_field_class=ctf2.structure(a=member))
    return f"\x1e{json.dumps(event)}\n"


@pytest.mark.parametrize(
    "late, message",
    [
        (late_event(U8)[:40], "cut short at offset {}: "),
        ("\x1e{]\n", "damaged at offset {}: it is not JSON"),
        ("\x1e[1]\n", "damaged at offset {}: the property type is missing"),
        (late_event("u9"), "damaged at offset {}: no field class alias is named u9"),
        (late_event(field("tuple")), "damaged at offset {}: CTF 2 has no tuple"),
        (late_event(ctf2.integer(128)), "damaged at offset {}: an integer has 128 bits"),
        (late_event(ctf2.integer(8, alignment=3)), "damaged at offset {}: 3 cannot be"),
        (
            late_event(field("dynamic-length-blob", length_field_location=at("a"))),
            "damaged at offset {}: a field depends on a, which is no earlier integer",
        ),
    ],
    ids=range(8),
)
def test_bad_metadata_keeps_the_classes_before_it(dowse_once, late, message):
    sound = ctf2.one_event(n=U8).replace('"name": "all"', '"name": "all", "id": 0')
    result = replay(dowse_once, sound + late, b"\5")
    assert (result.stdout, result.status) == ("all: { n = 5 }\n", 1)
    assert result.stderr.startswith("dowse: trace/metadata is " + message.format(len(sound)))


def test_an_extension_is_refused_by_name(dowse_once):
    extended = '"version": 2, "extensions": {"acme": {"zip": 1}}'
    result = replay(dowse_once, ctf2.one_event(n=U8).replace('"version": 2', extended), b"\5")
    assert (result.stdout, result.status) == ("", 1)
    assert "extensions of CTF 2 that dowse lacks" in result.stderr and "acme" in result.stderr


def test_an_integer_of_over_64_bits_is_damage(dowse_once):
    metadata = ctf2.one_event(n=field("variable-length-unsigned-integer"))
    result = replay(dowse_once, metadata, b"\1" + b"\xff" * 9 + b"\2")
    assert (result.stdout, result.status) == ("all: { n = 1 }\n", 1)
    assert "trace/s is damaged at offset 1: a variable-length integer" in result.stderr
