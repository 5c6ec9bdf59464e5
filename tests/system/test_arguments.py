"""args->name and args[N] give what the program passed, or are refused; they are never wrong."""

import re

import pytest

BUILDS = [
    "gcc -O0",
    "gcc -O2",
    "gcc -O2 -gdwarf-4",
    "gcc -O2 -flto",
    "clang -O0",
    "clang -O2",
    "clang -O2 -gdwarf-4",
]

# For each probe, expressions and their values.
SHAPES = {
    "scalars:entry": {
        "args->c": -3,
        "args->u": 200,
        "args[2]": -300,
        "args->i": -70000,
        "args->b": 1,
        "args->text": "text",
        "args->seventh": -7,
        "args[7]": 8000000000,
    },
    "scalars:return": {"args->c": -3, "args->seventh": -7, "args[1]": 7999929891},
    "reals:entry": {"args->f": 1.5, "args->between": 2, "args->d": -2.25},
    "reals:return": {"args->f": 1.5, "args->d": -2.25, "args[1]": 1.25},
    "many_reals:entry": {"args->h": 8.0, "args->ninth": 9.5, "args->n": 10},
    "many_reals:return": {"args->ninth": 9.5, "args[1]": 55.5},
    "paint:entry": {
        "args->colour == GREEN": 1,
        "RED": -1,
        "args->flags.ready": 1,
        "args->flags.level": -7,
        "args->flags.wide": 0x123456789A,
        "args->more->level": -7,
        "args->more->colour": 6,
        "args->more->wide": 0x123456789A,
    },
    "paint:return": {"args[1]": 6},
    "swap:entry": {"args->pair.first": 11, "args->pair.second": 12, "args->after": 1},
    "swap:return": {"args[1].first": 13, "args[1].second": 11, "args->pair.second": 12},
    "mix:entry": {
        "args->mixed.weight": 0.5,
        "args->mixed.count": -4,
        "args->mixed.grade": 65,
        "args->point.y": 2.0,
        "args->point.z": 3.0,
        "args->either.bits": 99,
        "args->after": 4.0,
    },
    "mix:return": {"args[1].weight": 4.5, "args[1].count": -4, "args->point.z": 3.0},
    "crowded:entry": {"args->pair.first": 6, "args->pair.second": 7, "args->last": 8},
    "grow:entry": {
        "args->by": 10,
        "args->large.items[4]": 5,
        "args->large.name": "large",
        "args->after": 20,
    },
    "grow:return": {"args[1].items[4]": 35, "args[1].name": "large", "args->large.items[4]": 5},
    "bulky:entry": {"args->huge.items[39]": 39, "args->beyond.items[1]": 2},
    "aligned:entry": {"args->squeezed.value": 1234, "args->roomy.value": 77, "args->after": 5},
    "exotic:entry": {
        "args->wide.low": 1,
        "args->z.imag": 4.0,
        "args->real": 6.5,
        "args->after": 7,
    },
    "look_up:entry": {
        "args->table->grid[1][2]": 6,
        "args->after": 3,
        "args->table->half": 0x4241,
        "((struct large *)arg1)->items[2]": 3,
        "((table_t *)arg0)->bytes[1]": 0x42,
        "((a.out`table_t *)arg0)->grid[0][1]": 2,
        "((userland struct pid`large *)args->opaque)->name": "large",
        "sizeof(table_t)": 40,
        "offsetof(struct mixed, grade)": 12,
        "a.out`totals.second": 72,
        "``totals.first": 71,
    },
}

CLASSES = {
    "shop::Basket::Basket:entry": {"args->total": 50},
    "shop::Basket::add:entry": {
        "args->this->total": 50,
        "args->this->second": 4,
        "args->this->id": 1,
        "args->this->shared": 9,
        "args->item.first": 7,
        "args->item->second": 8,
        "*args->count": 2,
        "args->size == Size::Large": 1,
        "((shop::Basket *)arg0)->first": 3,
        "((struct Plain *)arg1)->first": 7,
    },
    "shop::Basket::release:return": {"args->id": 6, "args->this->total": 264, "args[1].id": 270},
    "shop::pass:entry": {"args->plain.second": 8, "args->wrapper.owner.id": 12, "args->after": 14},
    "shop::label:entry": {"args->after": 15},
    "shop::sum:entry": {"args->first": 2, "args[1]": 20, "args[2]": 30},
}

# What the functions of altered.c are given, and return.
ALTERED = {
    "ignores_first": ({"unused": 1, "kept": 2}, 3),
    "takes_constant": ({"before": 3, "fixed": 7, "text": "fixed", "after": 4}, 25),
    "reads_members": ({"pair->second": 6, "factor": 10}, 56),
    "result_is_ignored": ({"value": 8}, 24),
    "halves": ({"unused": 1, "real": 9.0, "negate": 1}, -4.5),
    "takes_half": ({"pair.first": 5, "pair.second": 6, "after": 1}, 7),
    "takes_whole": ({"pair.first": 5, "pair.second": 6, "after": 1}, 31),
    "reassigns": ({"target": 1, "source": 2, "other": 3}, 4),
    "spills": ({"spilled": 21, "after": 22}, 44),
    "uses_stack": ({"a": 1, "f": 6, "seventh": 7}, 28),
    "fills": ({"value": 30}, 31),
    "is_global": ({"unused": 41, "kept": 42}, 44),
    "is_foreign": ({"first": 6, "second": 7}, 42),
}

# No optimiser gets rid of these.
SURVIVORS = {
    ("ignores_first", "args->kept"),
    ("ignores_first", "args[1]"),
    ("takes_constant", "args->fixed"),
    ("takes_constant", "args->after"),
    ("reads_members", "args->factor"),
    ("halves", "args->real"),
    ("halves", "args[1]"),
    ("takes_half", "args->after"),
    ("reassigns", "args->other"),
    ("spills", "args->spilled"),
    ("uses_stack", "args->seventh"),
    ("is_global", "args->kept"),
}


def compile_as(build, source, how):
    compiler, *flags = how.split()
    if source.endswith(".cc"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        flags.append("-std=c++17")
    return build(f"typed/{source}", flags=flags, compiler=compiler)


def clause(probe, expression, value):
    conversion = {int: "%d", float: "%.2f", str: "%s"}[type(value)]
    operand = f"stringof({expression})" if isinstance(value, str) else expression
    action = f'printf("{probe} {expression} = {conversion}\\n", {operand})'
    return f"pid$target:a.out:{probe} {{ {action}; }}\n"


def check_values(dowse, program, table):
    cases = [(probe, *case) for probe, values in table.items() for case in values.items()]
    trace = dowse.trace("".join(clause(*case) for case in cases), program, flags=["-q"])
    wanted = [
        f"{probe} {expression} = {f'{value:.2f}' if isinstance(value, float) else value}"
        for probe, expression, value in cases
    ]
    assert sorted(trace.output.strip().split("\n")) == sorted(wanted), trace.stderr


def refusal(dowse, script, program):
    done = dowse.run("-e", "-n", script, "-c", program)
    assert done.status == 1
    return done.stderr


@pytest.mark.parametrize("how", BUILDS)
def test_every_way_of_passing(dowse, build, how):
    check_values(dowse, compile_as(build, "shapes.c", how), SHAPES)


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2 -gdwarf-4", "clang -O0", "clang -O2"])
def test_cxx(dowse_once, build, how):
    check_values(dowse_once, compile_as(build, "classes.cc", how), CLASSES)


@pytest.mark.parametrize("how", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_return_probe_has_each_calls_own_arguments(dowse, build, how):
    script = """pid$target::descend:return {
        printf("%d %d %.0f %d\\n", args->depth, entry->arg0, args->scale, args[1]); }"""
    trace = dowse.trace(script, compile_as(build, "shapes.c", how), flags=["-q"])
    assert trace.output.strip().split("\n") == ["0 0 4 10", "1 1 2 20", "2 2 1 30"]


@pytest.mark.parametrize("how", [*BUILDS, "gcc -O3", "clang -O3", "clang -O2 -flto -fuse-ld=lld"])
def test_altered_functions_are_right_or_refused(dowse_once, build, how):
    program = compile_as(build, "altered.c", how)
    listing = dowse_once.run("-lv", "-n", "pid$target:a.out::return", "-c", program).stdout
    table = {}
    readable = set()
    for symbol, signature in re.findall(r"(\S+) return\n(.*?)\n\n", listing, re.S):
        function = symbol.split(".")[0]
        if function not in ALTERED:
            continue
        parameters, result = ALTERED[function]
        values = {f"args->{name}": value for name, value in parameters.items()}
        values["args[1].items[4]" if function == "fills" else "args[1]"] = result
        lost = re.findall(r"(args\S+): .*cannot be read", signature)
        values = {e: v for e, v in values.items() if not e.startswith(tuple(lost))}
        if "partly" in signature:
            del values["args->pair.first"]
        table[f"{symbol}:return"] = values
        table[f"{symbol}:entry"] = {e: v for e, v in values.items() if "[1]" not in e}
        readable |= {(function, expression) for expression in values}
    assert not SURVIVORS - readable
    check_values(dowse_once, program, table)


@pytest.mark.parametrize(
    "script, complaint",
    [
        ("scalars:entry { trace(args->sevnth); }", "named 'sevnth'; did you mean seventh?"),
        ("reals:entry { trace(args->other); }", "it has f, between, d"),
        ("reals:entry { trace(((struct pairs *)arg0)->first); }", "did you mean pair?"),
        ("reals:entry { trace((tabel_t *)arg0); }", "did you mean table_t?"),
        ("reals:entry { trace(GREN); }", "did you mean GREEN?"),
        ("reals:entry { trace(a.out`total); }", "did you mean totals?"),
        ("reals:entry { trace(totals); }", "the program's variable is ``totals"),
        ("scalars:entry { trace(args[8]); }", "has no args[8]"),
        ("paint:entry { trace(args->more->levle); }", "did you mean level?"),
        ("bulky:return { trace(args[1]); }", "returns void"),
        ("bulky:return { trace(args->beyond.items[0]); }", "save it in an entry probe"),
        ("exotic:entry { trace(args->vector[0]); }", "vector register"),
        ("_start:entry { trace(args[0]); }", "has no types for _start"),
    ],
)
def test_refusals_name_the_cause(dowse_once, build, script, complaint):
    assert complaint in refusal(dowse_once, f"pid$target:a.out:{script}", build("typed/shapes.c"))


def test_a_clone_answers_to_its_functions_name(dowse_once, build):
    script = "pid$target::takes_half:entry { @[probefunc] = sum(args->after); }"
    assert dowse_once.trace(script, build("typed/altered.c")).rows == {"takes_half": 1}


def test_listing_shows_signatures(dowse_once, build):
    done = dowse_once.run("-lv", "-n", "pid$target::paint:", "-c", build("typed/shapes.c"))
    assert re.findall(r"\t\t(.*)", done.stdout) == [
        "args[0]: enum colour colour",
        "args[1]: struct flags flags",
        "args[2]: const struct flags *more",
        "args[0]: int",
        "args[1]: enum colour",
        "args->colour: enum colour",
        "args->flags: struct flags",
        "args->more: const struct flags *",
    ]


@pytest.fixture(params=[[], ["-flto"]], ids=["plain", "lto"])
def twins(request, build):
    return build("typed/twins.c", "typed/twins_other.c", flags=["-O0", *request.param])


def test_a_name_means_what_it_does_in_the_probed_file(dowse_once, twins):
    table = {
        "weigh:entry": {"((struct item *)arg0)->price": 4, "args->secret->code": 1234},
        "price:entry": {"((struct item *)arg0)->price": 40, "args->item->weight": 30},
        "main:entry": {"offsetof(struct twins_other.c`item, weight)": 4},
    }
    check_values(dowse_once, twins, table)


def test_a_name_with_two_meanings_is_refused(dowse_once, twins):
    complaint = refusal(dowse_once, "BEGIN { trace(offsetof(struct item, price)); }", twins)
    assert "twins.c and twins_other.c mean different things by item" in complaint


def test_functions_of_one_name_each_have_their_own_arguments(dowse_once, build):
    twins = build("typed/twins.c", "typed/twins_other.c", flags=["-O0"])
    trace = dowse_once.trace("pid$target::helper:entry { @ = sum(args->count); }", twins)
    assert trace.rows == {(): 3}
    script = "pid$target::helper:entry { trace(args->extra); }"
    assert "optimised out at this site" in dowse_once.trace(script, twins).stderr
