"""USDT probes, offsets in functions, and C++ names."""

import re
from collections import Counter

import pytest

from harness.attaching import attach, detach

PRINT_FOUR = '{ printf("%s %d %d %d %d\\n", probename, arg0, arg1, arg2, arg3); }'
FOUR_OPERANDS = "*signs memory globals constants leaf several_sites by_hand".split()
PYTHON = "/usr/bin/python3.11"


def printed_lines(trace):
    """What the script printed, less the default columns."""
    return re.findall(r"^ *\d+ +\d+ +\S+ (.*)$", trace.output, re.M)


@pytest.fixture
def operands(build):
    return build("hazards/usdt_operands.c")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-pie -no-pie", "-Os -static"])
def test_every_operand_has_its_value(dowse_once, build, compiler, flags):
    program = build("hazards/usdt_operands.c", compiler=compiler, flags=flags.split())
    probes = ", ".join(f"operands$target:::{name}" for name in FOUR_OPERANDS)
    trace = dowse_once.trace_unharmed(probes + PRINT_FOUR, program)
    assert printed_lines(trace) == trace.stdout.splitlines()
    assert "skipped" not in trace.stderr

    # A clause that only aggregates fetches its operands by other code.
    calls = Counter(tuple(line.split()) for line in trace.stdout.splitlines())
    script = probes + "{ @[probename, arg0, arg1, arg2, arg3] = count(); }"
    counted = dowse_once.trace_unharmed(script, program).rows
    assert {tuple(map(str, key)): count for key, count in counted.items()} == calls


def test_twelve_arguments_and_a_string(dowse, operands):
    script = """operands$target:::twelve { @["twelve"] = sum(arg0 + arg6 + arg9 + args[11]); }
        operands$target:::text { @[copyinstr(arg0)] = sum(1); }"""
    assert dowse.trace(script, operands).rows == {"twelve": 426, "a_string": 1}


@pytest.mark.parametrize("name", ["two-words", "two__words", "two-*"])
def test_a_dash_is_two_underscores(dowse_once, operands, name):
    script = f"operands$target:a.out:many:{name} {{ @[probefunc, probename] = count(); }}"
    assert dowse_once.trace(script, operands).rows == {("many", "two-words"): 1}


def test_beside_entry_and_return_probes(dowse, operands):
    script = "pid$target::leaf:, operands$target:::leaf { @[probename] = count(); }"
    assert dowse.trace_unharmed(script, operands).rows == {"entry": 4, "leaf": 4, "return": 4}


def test_a_bad_operand_matters_only_if_used(dowse, operands):
    probes = "operands$target:::unreadable, operands$target:::nameless"
    assert dowse.trace(probes + "{ @ = sum(arg1); }", operands).rows == {(): 11}
    trace = dowse.trace_unharmed(probes + "{ @ = sum(arg0); }", operands)
    assert trace.rows == {}
    assert re.search(r":nameless\): the value is optimised out", trace.stderr)
    assert re.search(r"invalid address \(0x8\)", trace.stderr)
    refused = dowse.run("-n", "operands$target:::nameless { trace(arg0); }", "-c", operands)
    assert refused.status == 1
    assert "its note names a symbol that is stripped" in refused.stderr


@pytest.mark.parametrize(
    "description, advice",
    [
        ("operands$target:::constnats", "did you mean constants?"),
        ("operands:::constants", "write operands$target"),
        ("operans$target:::constants", "did you mean operands"),
        ("pid$target::leaf:fff", "past the end of leaf"),
    ],
)
def test_a_miss_is_explained(dowse_once, operands, description, advice):
    result = dowse_once.run("-n", description, "-c", operands)
    assert result.status == 1
    assert advice in result.stderr


def test_semaphores_rise_and_fall(dowse_once, sandbox, build):
    source = "hazards/usdt_semaphores.c"
    library = build(source, flags=["-shared", "-fPIC", "-DLIBRARY"], name="libgate.so")
    program = sandbox.start(build(source, flags=[library]))

    def semaphores(round_number):
        program.send("\n")
        program.wait_for(f"^round {round_number}: .*\n")
        return program.stdout.splitlines()[-1].split()[2:]

    assert semaphores(0) == ["0", "0"]
    tracer = attach(dowse_once, "gate$target:::pass { @[arg0] = count(); }", program.pid)
    assert semaphores(1) == ["1", "1"]
    assert detach(tracer) == {10: 1, 11: 1, 20: 1, 21: 1}
    assert semaphores(2) == ["0", "0"]


def test_python_returns_and_collections(dowse):
    code = "import gc\ndef counted(): pass\nfor _ in range(500): counted()\n"
    code += "for _ in range(7): gc.collect(1)\nimport os; os._exit(0)"
    script = """python$target:::function-return /copyinstr(arg1) == "counted"/
            { self->started = 1; @[copyinstr(arg0), arg2] = count(); }
        python$target:::gc-start /self->started/ { @["generation", arg0] = count(); }"""
    trace = dowse.trace_unharmed(script, PYTHON, "-IS", "-c", "import os\n" + code)
    assert trace.rows == {("<string>", 3): 500, ("generation", 1): 7}


def test_throws_of_libstdcxx(dowse, build):
    script = """libstdcxx$target:::throw
        { @[copyinstr(*(uintptr_t *)copyin(arg1 + 8, 8))] = count(); }"""
    trace = dowse.trace_unharmed(script, build("hazards/names.cc"))
    assert trace.rows == {"St16invalid_argument": 3}


def test_an_offset_in_a_function(dowse, build):
    program = build("hazards/branch_targets.S", "hazards/run_cases.c")
    trace = dowse.trace_unharmed("pid$target::case_loop_head:2 { @ = count(); }", program)
    assert trace.rows == {(): 1 + sum(range(100))}


@pytest.mark.parametrize(
    "name, functions",
    [
        ("_ZN4shop4Cart3addEl", {"shop::Cart::add(long)": 6}),
        ("add", {"shop::Cart::add(long)": 6, "shop::Cart::add(char const*)": 3}),
        ("shop::twice", {"long shop::twice<long>(long)": 3, "int shop::twice<int>(int)": 3}),
    ],
)
def test_cxx_names_match_and_print_demangled(dowse_once, build, name, functions):
    script = f"""pid$target:a.out:{name}:entry {{ @[probefunc] = count(); }}
        END {{ printa("=%s=%@d\\n", @); }}"""
    trace = dowse_once.trace(script, build("hazards/names.cc"))
    assert {name: int(n) for name, n in re.findall(r"=(.*)=(\d+)", trace.output)} == functions
