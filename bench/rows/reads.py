"""What a probe costs when it reads the program's data, beside a hand-written one."""

from .. import tracers
from ..row import Measure, Row, Target
from ..workshop import Workshop, expect
from .probe_cost import NANOSECONDS, bpftrace_command

BATCHES = 10
CALLS = 300_000
BPFTRACE_CALLS = 1000
ITEMS = 8
ELEMENTS_SET = 128

MEMBER = "@[args->request->customer->number] = count();"
LIST = """
    this->total = 0;
    for (this->item = args->request->items; this->item; this->item = this->item->next)
        this->total += this->item->price;
    @ = sum(this->total);"""
ARRAY = "seen[(arg1 & 255) + BASE] = arg1 + 1; seen[((arg1 + 128) & 255) + BASE] = 0;"
COUNT_ELEMENTS = "END { for (i = 0; i < 256; i++) @ = sum(seen[i + BASE] != 0); }"
BPFTRACE_LIST = f"""
    $total = 0; $item = *(uint64 *)(arg0 + 16);
    unroll({ITEMS}) {{ $total += *(int64 *)($item + 8); $item = *(uint64 *)$item; }}
    @ = sum($total);"""


def command(workshop: Workshop, function: str, calls: int) -> list[str]:
    sources = ["requests.c", "requests_floor.c", "requests_trampolines.S"]
    program = workshop.program(*sources, flags=["-g", "-fno-tree-vectorize"])
    return [program, function, str(BATCHES), str(calls)]


def untraced(function: str, total: int = 0, calls: int = CALLS) -> Measure:
    def measure(workshop: Workshop) -> float:
        run = workshop.run(command(workshop, function, calls))
        expect("the total", run.number(r"^the floor gathered (\d+)$"), total)
        return run.number(NANOSECONDS)

    return measure


def dowse(
    body: str, total: int, function: str = "serve", calls: int = CALLS, more: str = ""
) -> Measure:
    def measure(workshop: Workshop) -> float:
        script = f"pid$target::serve:entry {{ {body} }} {more}"
        run = workshop.run(tracers.dowse(workshop, script, command(workshop, function, calls)))
        expect("the total", tracers.dowse_total(run.stdout), total)
        return run.number(NANOSECONDS)

    return measure


def bpftrace(body: str, each: int = 1) -> Measure:
    def measure(workshop: Workshop) -> float:
        script = f"uprobe:PROGRAM:serve /pid == cpid/ {{ {body} }}"
        run = workshop.run(bpftrace_command(script, command(workshop, "serve", BPFTRACE_CALLS)))
        expect("the total", tracers.bpftrace_total(run.stdout), BATCHES * BPFTRACE_CALLS * each)
        return run.number(NANOSECONDS)

    return measure


def reading(name: str, title: str, body: str, peer: str, most: float, each: int = 1) -> Row:
    total = BATCHES * CALLS * each
    return Row(
        f"read-{name}",
        f"{title}, added to a call",
        "ns",
        {
            "dowse": dowse(body, total),
            "floor": untraced(name, total),
            "bpftrace": bpftrace(peer, each),
        },
        [Target("dowse", "floor", at_most=most), Target("bpftrace", "dowse")],
        baseline=untraced("serve"),
    )


def with_array(base: int) -> Measure:
    body, more = (text.replace("BASE", str(base)) for text in (ARRAY, COUNT_ELEMENTS))
    return dowse(body, ELEMENTS_SET, more=more)


MAPPINGS = 5000
ROWS = [
    reading(
        "member",
        "a count whose key is two pointers away",
        MEMBER,
        "@[*(int64 *)*(uint64 *)arg0] = count();",
        most=3,
    ),
    reading(
        "string",
        "a count whose key is a string of 23 bytes on the heap",
        "@[stringof(args->request->path)] = count();",
        "@[str(*(uint64 *)(arg0 + 8))] = count();",
        most=3,
    ),
    reading("list", "a sum over a list of eight nodes", LIST, BPFTRACE_LIST, most=5, each=ITEMS),
    Row(
        "array",
        "setting one element of a global array and clearing another, added to a call",
        "ns",
        {
            "dowse": with_array(0),
            "dowse, large keys": with_array(1 << 20),
            "floor": untraced("array", ELEMENTS_SET),
        },
        [Target("dowse", "floor", at_most=4), Target("dowse, large keys", "floor")],
        baseline=untraced("serve"),
    ),
    Row(
        "read-mmap",
        "an `mmap`, a call and a `munmap`, while the call has the probe of `read-member`",
        "ns",
        {
            "dowse": dowse(MEMBER, BATCHES * MAPPINGS, "map", MAPPINGS),
            "untraced": untraced("map", calls=MAPPINGS),
        },
        [Target("dowse", "untraced", at_most=1.3)],
    ),
]
