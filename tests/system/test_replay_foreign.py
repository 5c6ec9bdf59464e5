"""Replay of other tracers' CTF. The traces are written here."""

import re
import struct

import pytest

from harness.foreign import METADATA, Stream, write_folder, write_shop, write_trace


@pytest.fixture
def shop(dowse_once):
    write_shop(dowse_once.sandbox)
    return dowse_once


def test_every_kind_of_field_is_printed(shop):
    result = shop.run("replay", "trace", env={"TZ": "UTC"})
    sale = 'shop:sale: { cpu = 3, pid = 40, tid = 41, execname = "till" }, '
    assert result.stdout.splitlines()[::2] == [
        "[1970-01-01 00:16:40.000000010] " + sale + "{ place = { x = -1, y = [ 2, 3 ] }, "
        'paid = "CASH" (0), by = { CASH = 250 }, count = 2, items = [ -4, 5 ], price = 2.5 }',
        "[1970-01-01 00:16:40.000000030] " + sale + "{ place = { x = 7, y = [ 8, 9 ] }, "
        r'paid = "CARD" (5), by = { CARD = "v\033sa" }, count = 0, items = [ ], price = 0.1 }',
    ]
    assert "discarded 3 events" in result.stderr


def test_script_reads_fields_and_contexts(shop):
    script = r"""
        shop:::sale {
            printf("%d %d %d %d %S %d %.2f ", args->place.x, args->place.y[1], args->paid,
                   args->paid ? 0 : args->by.CASH, args->paid ? args->by.CARD : "-",
                   args->items[0], args->price);
            printf("%d %d %d %s %d\n", pid == $target, tid, cpu, execname, self->n++);
        }
        ctf:::idle { printf("%d %s %s %d\n", arg0, args[1], stringof(arg1), timestamp); }"""
    assert shop.run("replay", "trace", "-qn", script).stdout.splitlines() == [
        "-1 3 0 250 - -4 2.50 1 41 3 till 0",
        "-6 lunch lunch 1000000000020",
        r"7 9 5 0 v\033sa 0 0.10 1 41 3 till 1",
        "1 rain rain 1000000000045",
        "",
    ]


@pytest.mark.parametrize(
    "clock, bits, cycles",
    [
        ("freq = 1000000;", 64, [2**35 + 1, 2**36 + 12345, 2**50]),
        ("freq = 32768; offset_s = 1700000000; offset = 40000;", 64, [0, 1, 32767, 10**9]),
        ("freq = 1000;", 8, [200, 250, 10, 5, 5, 4]),
    ],
)
def test_times_equal_babeltraces(dowse_once, clock, bits, cycles):
    declarations = f"""
        stream {{ event.header := struct {{
            integer {{ size = {bits}; map = clock.c.value; }} timestamp;
        }}; }};
        event {{ name = "beat"; fields := struct {{ u8 n; }}; }};"""
    data = b"".join(cycle.to_bytes(bits // 8, "little") + b"\1" for cycle in cycles)
    write_trace(dowse_once.sandbox, declarations, data, f"clock {{ name = c; {clock} }};")
    theirs = dowse_once.sandbox.run("babeltrace2", "--clock-seconds", "trace").stdout
    wanted = [int(time.replace(".", "")) for time in re.findall(r"^\[(.*?)\]", theirs, re.M)]
    ours = dowse_once.run("replay", "trace", "-qn", r'beat { printf("%d\n", timestamp); }').stdout
    assert [int(time) for time in ours.split()] == wanted == sorted(wanted)
    assert len(wanted) == len(cycles)


def test_no_time_is_guessed_without_a_clock(dowse_once):
    event = 'event { name = "beat"; fields := struct { u8 n; }; };'
    write_trace(dowse_once.sandbox, event, b"\1\2", clock="")
    assert dowse_once.run("replay", "trace").stdout == "beat: { n = 1 }\nbeat: { n = 2 }\n"
    result = dowse_once.run("replay", "trace", "-qn", "beat { trace(timestamp); } tick-1ms {}")
    assert result.stdout == "00\n"
    assert "has no clock" in result.stderr


def test_clock_with_no_frequency_counts_nanoseconds(dowse_once):
    metadata = METADATA.replace("freq = 1000000000;", "offset = 5; /* freq = 7; */")
    write_folder(dowse_once.sandbox, "trace", {"metadata": metadata, "s": Stream([0, 9], 2).data})
    result = dowse_once.run("replay", "trace", "-qn", r'line { printf("%d ", timestamp); }')
    assert result.stdout.split() == ["1000000000105", "1000000000114"]
    assert (result.status, result.stderr) == (0, "")


def test_extreme_values_survive(dowse):
    declarations = """event { name = "all"; fields := struct {
        integer { size = 3; align = 1; signed = true; } tiny;
        integer { size = 13; align = 1; } odd;
        integer { size = 32; align = 8; byte_order = be; base = 16; } network;
        i64 least; u64 most;
        floating_point { exp_dig = 8; mant_dig = 24; align = 8; } single;
        enum : i8 { LOW = -9 ... -2, NEAR = -1 ... 1, LOW = 50 } levels[4];
        u8 count; struct { u8 size; string names[size]; } groups[count];
        u16 length; u8 many[length]; u8 last;
    }; };"""
    data = struct.pack("<H4sqQf", 0xFFFC, b"\1\2\3\4", -(2**63), 2**64 - 1, 0.1)
    data += struct.pack("4b", -5, 0, 50, 7) + b"\2\0\2a\0bc\0"
    data += struct.pack("<H", 300) + b"\6" * 300 + b"\7"
    write_trace(dowse.sandbox, declarations, data, clock="")
    assert dowse.run("replay", "trace").stdout == (
        "all: { tiny = -4, odd = 8191, network = 0x1020304, least = -9223372036854775808, "
        "most = 18446744073709551615, single = 0.1, "
        'levels = [ "LOW" (-5), "NEAR" (0), "LOW" (50), 7 ], count = 2, '
        'groups = [ { size = 0, names = [ ] }, { size = 2, names = [ "a", "bc" ] } ], '
        f"length = 300, many = [ {', '.join('6' * 300)} ], last = 7 }}\n"
    )
    script = """all {
        printf("%d %d %x %d %u %.3f %d %s %d %d", args->tiny, args->odd, args->network, args->least,
               args->most, args->single, args->levels[0], args->groups[1].names[1],
               args->many[255], args->last);
    }"""
    wanted = f"-4 8191 1020304 {-2**63} {2**64 - 1} 0.100 -5 bc 6 7\n"
    assert dowse.run("replay", "trace", "-qn", script).stdout == wanted


@pytest.mark.parametrize(
    "value, total",
    [
        ("arg0", "a"),
        ("args->b", "b"),
        ("args[7]", "h"),
        ("arg9", "j"),
        ("args->list[args->a % 2]", "m"),
        ("(args->list + 2)[-1 - args->a % 2]", "m"),
        ("strlen(stringof(arg8))", "i"),
        ("strlen(execname)", "name"),
        ("strlen(args->procname)", "name"),
        ("tid", "tid"),
        ("args->level", "level"),
    ],
)
def test_what_a_script_reads_is_there_however_little_that_is(dowse_once, value, total):
    declarations = """
        stream {
            event.header := struct { u8 id; };
            event.context := struct { u8 level; string procname; u8 vtid; };
        };
        event { id = 0; name = "wide"; fields := struct {
            u8 a; u8 b; u8 c; u8 d; u8 e; u8 f; u8 g; u8 h; string i; u8 j; u8 k; u8 l; u8 list[2];
        }; };
        event { id = 1; name = "other"; fields := struct { u8 a; }; };"""
    data, wanted = bytearray(), 0
    for n in range(20000):
        known = {name: (n + i) % 97 for i, name in enumerate([*"abcdefghjklm", "level", "tid"])}
        known.update(i=n % 5, name=n % 7)
        context = bytes([known["level"], *b"p" * known["name"], 0, known["tid"]])
        fields = [*map(known.get, "abcdefgh"), *b"s" * known["i"], 0, *map(known.get, "jklmm")]
        data += b"\0" + context + bytes(fields) + b"\1" + context + b"\1"
        wanted += n * known[total]
    write_trace(dowse_once.sandbox, declarations, data, clock="")
    script = f"int64_t n; wide {{ @ = sum(n++ * {value}); }}"
    assert dowse_once.run("replay", "trace", "-qn", script).stdout.split() == [str(wanted)]


def numbers_in(dowse, *traces):
    result = dowse.run("replay", *traces, "-qn", 'line { printf("%d ", args->n); }')
    assert (result.status, result.stderr) == (0, "")
    return [int(word) for word in result.stdout.split()]


def test_streams_and_traces_merge_by_time(dowse_once):
    def streams(*firsts):
        return {f"s{n}": Stream(range(n, 90, 5), 4, instance=n).data for n in firsts}

    write_folder(dowse_once.sandbox, "all/one", {"metadata": METADATA, **streams(0, 2, 3)})
    write_folder(dowse_once.sandbox, "all/two", {"metadata": METADATA, **streams(1, 4)})
    assert numbers_in(dowse_once, "all") == list(range(90))
    assert numbers_in(dowse_once, "all/two", "all/one") == list(range(90))
    assert dowse_once.run("replay", "all", "-l").stdout.count(" line\n") == 1


def test_snapshots_of_one_trace_repeat_no_packet(dowse_once):
    uuid = 'uuid = "12345678-1234-1234-1234-123456789abc";'
    metadata = METADATA.replace("major = 1;", uuid + "major = 1;")
    for name, numbers in ("early", range(9)), ("late", range(3, 15)):
        stream = Stream(numbers, 3)
        files = {"metadata": metadata, "s": stream.data, "index/s.idx": stream.index}
        write_folder(dowse_once.sandbox, f"all/{name}", files)
    assert numbers_in(dowse_once, "all") == list(range(15))


def test_foreign_events_merge_with_a_recording(dowse_once, build):
    command = f"{build('numbered_calls.c')} 1 2"
    dowse_once.run("record", "-qo", "ours", "-n", "pid$target:a.out:step:entry", "-c", command)
    script = 'step:entry { printf("%d ", walltimestamp); }'
    first, second = map(int, dowse_once.run("replay", "ours", "-qn", script).stdout.split())
    seconds, rest = divmod(first - 101, 10**9)
    metadata = METADATA.replace("offset_s = 1000;", f"offset_s = {seconds}; offset = {rest};")
    stream = Stream([0, 2, second - first + 2], 3)
    write_folder(dowse_once.sandbox, "theirs", {"metadata": metadata, "s": stream.data})
    script = 'step:entry, log:::line { printf("%s ", probename); }'
    result = dowse_once.run("replay", "ours", "theirs", "-qn", script)
    assert result.stdout.split() == ["line", "entry", "line", "entry", "line"]


def test_events_and_their_fields_are_listed(shop):
    probes = [line.split()[1:] for line in shop.run("replay", "trace", "-l").stdout.splitlines()]
    assert ["shop", "sale"] in probes and ["ctf", "idle"] in probes
    fields = shop.run("replay", "trace", "-lvn", "idle").stdout
    assert re.search(r"args\[0\]: int level\n.*args\[1\]: string why", fields)


def test_progress_is_shown_only_on_a_terminal(dowse_once):
    files = {"metadata": METADATA, "s": Stream(range(30000), 1000).data}
    write_folder(dowse_once.sandbox, "trace", files)
    slowly = f"{dowse_once.path} replay trace | (sleep 1; wc -l)"
    shown = dowse_once.sandbox.run("script", "-qec", slowly, "/dev/null").stdout
    assert re.search(r"dowse: replayed \d+ events.*\r\033\[K30000\r\n$", shown, re.S)
    plain = dowse_once.sandbox.run("sh", "-c", slowly)
    assert (plain.stdout, plain.stderr) == ("30000\n", "")


def test_events_larger_than_what_is_read_at_once(dowse_once):
    event = 'event { name = "big"; fields := struct { string s; u32 n; u16 a[n]; u8 last; }; };'
    sizes = [5, 131000, 70, 900000, 3]
    data = b"".join(b"x" * n + struct.pack("<xI", n) + bytes(2 * n) + b"\7" for n in sizes)
    write_trace(dowse_once.sandbox, event, data, clock="")
    result = dowse_once.run("replay", "trace", "-qn", 'big { printf("%d %d ", arg1, arg3); }')
    assert result.stdout.split() == [word for n in sizes for word in (str(n), "7")]


def test_more_streams_than_descriptors(dowse_once):
    streams = {f"s{n}": Stream([n, 200 + n], 1, instance=n).data for n in range(200)}
    write_folder(dowse_once.sandbox, "trace", {"metadata": METADATA, **streams})
    line = f"ulimit -n 64; {dowse_once.path} replay trace -qn 'line {{ @ = sum(args->n); }}'"
    assert dowse_once.sandbox.run("sh", "-c", line).stdout.split() == [str(sum(range(400)))]


def test_tsdl_declarations(dowse_once):
    declarations = r"""
        env { size = 2; };
        typealias integer { size = 0x10; byte_order = network; } := unsigned short;
        typealias u8 := int;
        typedef unsigned short pair[env.size], one;
        enum side { "left", _right = 0b11, };
        variant way { pair left; struct { typealias i8 := one; one x; } _right; };
        struct row { enum side s; variant way <s> w; } align(16); // a comment
        event { name = "a\x62\143"; fields := struct {
            u8 _n; struct row rows[event.fields._n]; const one grid[2][1];
        }; };"""
    write_trace(dowse_once.sandbox, declarations, b"\2?\0\0\1\0\2?\3\xff\0\5\0\6", clock="")
    assert dowse_once.run("replay", "trace").stdout == (
        'abc: { n = 2, rows = [ { s = "left" (0), w = { left = [ 1, 2 ] } }, '
        '{ s = "_right" (3), w = { right = { x = -1 } } } ], grid = [ [ 5 ], [ 6 ] ] }\n'
    )


DOUBLING = "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(50))


@pytest.mark.parametrize(
    "declarations, reason",
    [
        ("struct s0 { u8 a; };" + DOUBLING, "too many fields"),
        ("struct a {" + "struct {" * 9999, "cut short"),
        ("typedef u8 t" + "[1]" * 9999 + ";", "nested too deeply"),
        ("event { fields := struct { u8 a; struct { } e[4000000000]; }; };", "take no room"),
        ("event { name = empty; };", "an event takes no room"),
    ],
    ids=["doubling", "nested", "dimensions", "empty elements", "empty event"],
)
def test_metadata_that_would_take_for_ever_is_refused(dowse_once, declarations, reason):
    write_trace(dowse_once.sandbox, declarations, b"\1", clock="")
    result = dowse_once.run("replay", "trace")
    assert result.status == 1 and reason in result.stderr


@pytest.mark.parametrize(
    "path, content, words",
    [
        ("absent", None, "No such file"),
        (".", None, "not a CTF trace"),
        ("perf.data", b"PERFILE2" + bytes(96), "perf data convert --all --to-ctf"),
        ("metadata", METADATA, "give the folder that holds it"),
        ("t.tgz", b"\x1f\x8b\x08", "compressed with gzip; unpack it"),
        ("trace.txt", "# tracer: nop\n", "trace-cmd extract"),
        ("notes", "Monday", "of no kind that dowse knows"),
        ("nothing", "", "is empty"),
    ],
)
def test_what_is_no_trace_is_named(dowse_once, path, content, words):
    if content is not None:
        dowse_once.sandbox.write(path, content)
    result = dowse_once.run("replay", path)
    assert result.status == 1
    assert words in result.stderr
