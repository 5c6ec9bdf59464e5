"""Writes small CTF 2 traces."""

import json
import struct


def integer(bits, signed=False, order="little", **more):
    kind = f"fixed-length-{'signed' if signed else 'unsigned'}-integer"
    return bit_array(kind, bits, order, **more)


def bit_array(kind, bits, order="little", **more):
    return field(kind, length=bits, byte_order=f"{order}-endian", **more)


def field(kind, **properties):
    """A field class or a fragment. An underscore in a property's name stands for a dash."""
    return {"type": kind, **{name.replace("_", "-"): value for name, value in properties.items()}}


def structure(**members):
    listed = [{"name": name, "field-class": member} for name, member in members.items()]
    return field("structure", member_classes=listed)


def at(*path, origin=None):
    return {"path": list(path), **({"origin": origin} if origin else {})}


def variant(location, *options):
    """Each option is its name or None, its ranges and its class."""
    listed = [
        {"selector-field-ranges": ranges, "field-class": option, **({"name": name} if name else {})}
        for name, ranges, option in options
    ]
    return field("variant", selector_field_location=location, options=listed)


def metadata(*fragments):
    whole = [field("preamble", version=2), *fragments]
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in whole)


def one_event(**members):
    """Metadata for streams that are nothing but payloads of the event `all`."""
    event = field("event-record-class", name="all", payload_field_class=structure(**members))
    return metadata(field("trace-class"), field("data-stream-class"), event)


U8 = integer(8)
TEXT = field("null-terminated-string")

# Every kind of field: its class, its bytes, and how it is printed.
KINDS = {
    "tiny": (integer(3, signed=True), b"", "-4"),
    "odd": (integer(13), b"\xfc\xff", "8191"),
    "high": (integer(4, order="big"), b"", "10"),
    "low": (integer(12, order="big", preferred_display_base=16), b"\xab\xcd", "0xbcd"),
    "mirrored": (integer(8, bit_order="last-to-first"), b"\x03", "192"),
    "level": (integer(8, True, mappings={"LOW": [[-9, -2], [50, 50]]}), b"\xfb", '"LOW" (-5)'),
    "mode": (
        bit_array("fixed-length-bit-map", 8, flags={"R": [[0, 0]], "W": [[1, 2]], "X": [[7, 7]]}),
        b"\x05",
        '"R|W" (0x5)',
    ),
    "yes": (bit_array("fixed-length-boolean", 16), b"\0\4", "1"),
    "real": (bit_array("fixed-length-floating-point-number", 32, "big"), b"\x40\x20\0\0", "2.5"),
    "most": (field("variable-length-unsigned-integer"), b"\xff" * 9 + b"\1", str(2**64 - 1)),
    "minus": (field("variable-length-signed-integer"), b"\xc0\xbb\x78", "-123456"),
    "wide": (field(TEXT["type"], encoding="utf-16be"), "Āb\0".encode("utf-16be"), '"Āb"'),
    "padded": (field("static-length-string", length=4), b"ab\0x", '"ab"'),
    "size": (U8, b"\4", "4"),
    "sized": (
        field("dynamic-length-string", encoding="utf-32le", length_field_location=at("size")),
        b"z\0\0\0",
        '"z"',
    ),
    "blob": (field("static-length-blob", length=2), b"\1\xff", "[ 0x1, 0xff ]"),
    "inner": (
        structure(items=field("dynamic-length-blob", length_field_location=at(None, "size"))),
        b"\1\2\3\4",
        "{ items = [ 0x1, 0x2, 0x3, 0x4 ] }",
    ),
    "either": (
        variant(
            at("size"), ("a", [[0, 3]], structure(n=integer(16))), (None, [[4, 9]], structure(n=U8))
        ),
        b"\2",
        "{ option1 = { n = 2 } }",
    ),
    "list": (
        field(
            "dynamic-length-array",
            element_field_class=TEXT,
            length_field_location=at("either", "n", origin="event-record-payload"),
        ),
        b"p\0q\0",
        '[ "p", "q" ]',
    ),
    "there": (field("optional", selector_field_location=at("yes"), field_class=U8), b"\7", "7"),
    "absent": (
        field(
            "optional",
            selector_field_location=at("size"),
            selector_field_ranges=[[5, 6]],
            field_class=U8,
        ),
        b"",
        None,
    ),
    "last": (U8, b"\x09", "9"),
}
KINDS_METADATA = one_event(**{name: kind[0] for name, kind in KINDS.items()})
KINDS_DATA = b"".join(kind[1] for kind in KINDS.values())


def role(bits, *roles, **more):
    return integer(bits, roles=list(roles), **more)


# As LTTng lays a trace out, with a short header for most events and a long one for the rest.
LTTNG_METADATA = metadata(
    field("field-class-alias", name="u32", field_class=integer(32, alignment=8)),
    field(
        "trace-class",
        environment={"hostname": "till", "vpid": 40},
        packet_header_field_class=structure(
            a=role(32, "packet-magic-number"), b=role(8, "data-stream-class-id")
        ),
    ),
    field("clock-class", id="c", frequency=1000, offset_from_origin={"seconds": 7, "cycles": 1}),
    field(
        "data-stream-class",
        id=3,
        default_clock_class_id="c",
        packet_context_field_class=structure(
            c=role(64, "default-clock-timestamp"),
            d=role(16, "packet-total-length", "packet-content-length"),
            e=role(8, "discarded-event-record-counter-snapshot"),
            f=role(8, "packet-sequence-number"),
            cpu_id=U8,
        ),
        event_record_header_field_class=structure(
            id=role(5, "event-record-class-id", alignment=8),
            v=variant(
                at("id"),
                ("compact", [[0, 30]], structure(t=role(11, "default-clock-timestamp"))),
                (
                    "extended",
                    [[31, 31]],
                    structure(
                        id=role(32, "event-record-class-id", alignment=8),
                        t=role(64, "default-clock-timestamp"),
                    ),
                ),
            ),
        ),
        event_record_common_context_field_class=structure(vtid="u32"),
    ),
    *(
        field(
            "event-record-class",
            id=number,
            data_stream_class_id=3,
            name=name,
            payload_field_class=structure(n="u32"),
        )
        for number, name in [(1, "shop:sale"), (70000, "shop:rare")]
    ),
)


def lttng_packet(begin, discarded, sequence, *events):
    """Each event is its id, its time and its number."""
    data = b""
    for kind, time, number in events:
        if kind < 31:
            data += struct.pack("<H", kind | time % 2048 << 5)
        else:
            data += struct.pack("<BIQ", 31, kind, time)
        data += struct.pack("<II", 41, number)
    bits = 8 * (18 + len(data))
    return struct.pack("<IBQHBBB", 0xC1FC1FC1, 3, begin, bits, discarded, sequence, 2) + data


LTTNG_DATA = lttng_packet(2000, 0, 255, (1, 2040, 0), (1, 2050, 1), (70000, 9000, 2))
LTTNG_DATA += lttng_packet(9001, 5, 2, (1, 9002, 3))
