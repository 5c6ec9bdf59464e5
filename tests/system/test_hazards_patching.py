"""Code that is hard to patch, and machine state that a probe must leave alone."""

import random
import re
from pathlib import Path

import pytest

CALLS = 100  # of each case, by run_cases.c
COUNT = "{ @[probefunc, probename] = count(); }"

# Copies strings, reads clocks, divides and faults: between them, every path out of generated code.
HEAVY = """{
    this->text = strjoin(probefunc, " has a tail that is longer than a vector register is wide");
    self->text = this->text;
    seen[this->text] = timestamp / (walltimestamp | 1);
    @[probefunc, probename] = count();
    printf("%s%s\\n", substr(self->text, 0, 0), substr(execname, 0, 0));
    trace(copyinstr(1));
}"""

each_probe_set = pytest.mark.parametrize("names", ["entry", "return", "entry return"])
each_clause = pytest.mark.parametrize("clause", [COUNT, HEAVY], ids=["light", "heavy"])


def probes(functions, names):
    pairs = [(function, name) for function in functions.split() for name in names.split()]
    return ", ".join(f"pid$target:a.out:{function}:{name}" for function, name in pairs)


def counts(calls, names):
    return {(function, name): n for function, n in calls.items() for name in names.split()}


def build_cases(build, source, flags=()):
    return build(f"hazards/{source}", "hazards/run_cases.c", flags=flags)


def result_sums(trace, prefix):
    """What run_cases.c says that each case's results add up to."""
    printed = dict(line.split() for line in trace.stdout.splitlines())
    found = {name: int(total) for name, total in printed.items() if name.startswith(prefix)}
    assert found
    return found


def require_cpu_flag(flag):
    if not re.search(rf"\b{flag}\b", Path("/proc/cpuinfo").read_text()):
        pytest.skip(f"this processor has no {flag}")


@each_probe_set
@pytest.mark.parametrize(
    "flags", [[], ["-no-pie"], ["-s", "-rdynamic"]], ids=["pie", "fixed", "stripped"]
)
def test_branch_into_patched_bytes_is_handled_or_named(dowse, build, flags, names):
    program = build_cases(build, "branch_targets.S", flags)
    trace = dowse.trace_unharmed(probes("case_* moved_*", names) + COUNT, program)

    functions = [*result_sums(trace, ("case_", "moved_")), "case_early_return_address"]
    wanted = counts(dict.fromkeys(functions, CALLS), names)
    for function, name in set(wanted) - set(trace.rows):
        assert function.startswith("case_"), f"{function}:{name} has room for a probe"
        assert function in trace.stderr, f"{function}:{name} is neither counted nor named"
        del wanted[function, name]
    assert trace.rows == wanted


def test_results_come_from_the_return_that_ended_the_call(dowse, build):
    script = probes("case_* moved_*", "return") + "{ @[probefunc] = sum(arg1); }"
    trace = dowse.trace_unharmed(script, build_cases(build, "branch_targets.S"))
    wanted = {**result_sums(trace, ("case_", "moved_")), "case_early_return_address": 3 * CALLS}
    assert len(trace.rows) >= 5
    assert trace.rows == {function: wanted[function] for function in trace.rows}


@each_probe_set
@pytest.mark.parametrize("functions", ["tiny_*", "neighbour_*", "tiny_* neighbour_*"])
def test_tiny_functions_are_counted_apart_from_their_neighbours(dowse, build, functions, names):
    program = build_cases(build, "tiny_functions.S")
    trace = dowse.trace_unharmed(probes(functions, names) + COUNT, program)
    called = result_sums(trace, tuple(functions.replace("*", "").split()))
    assert trace.rows == counts(dict.fromkeys(called, CALLS), names)


def build_crowd(build, flags):
    """The crowd comes last, so that it ends the program's code."""
    return build("hazards/run_cases.c", "hazards/crowded_functions.S", flags=flags)


@each_probe_set
@pytest.mark.parametrize("flags", [[], ["-s", "-rdynamic"]], ids=["symbols", "stripped"])
def test_crowded_functions_are_counted(dowse, build, flags, names):
    trace = dowse.trace_unharmed(probes("crowd_*", names) + COUNT, build_crowd(build, flags))
    assert trace.rows == counts(dict.fromkeys(result_sums(trace, "crowd_"), CALLS), names)
    assert "skipped" not in trace.stderr


@pytest.mark.parametrize("seed", range(4))
def test_any_few_of_a_crowd_are_counted_alone(dowse_once, build, seed):
    program = build_crowd(build, [])
    cases = dowse_once.sandbox.run(program).stdout.split()[::2]
    chosen = random.Random(seed).sample(cases, 3 + 9 * seed)
    trace = dowse_once.trace_unharmed(probes(" ".join(chosen), "entry return") + COUNT, program)
    assert trace.rows == counts(dict.fromkeys(chosen, CALLS), "entry return")


def test_one_byte_that_ends_its_segment_is_counted(dowse_once, build):
    flags = ["-shared", "-nostdlib"]
    library = build("hazards/last_byte.S", flags=flags, name="liblast.so")
    call = f"import ctypes; last = ctypes.CDLL('{library}').last; last(); last()"
    script = "pid$target:liblast:last: " + COUNT
    trace = dowse_once.trace_unharmed(script, "/usr/bin/python3.11", "-Ic", call, flags=["-Z"])
    assert trace.rows == counts({"last": 2}, "entry return")


def test_crowd_at_a_low_address_is_counted_or_named(dowse_once, build):
    program = build_crowd(build, ["-no-pie"])
    trace = dowse_once.trace_unharmed(probes("crowd_*", "entry") + COUNT, program)
    named = re.findall(r"skipped \S+:(crowd_\w+):entry", trace.stderr)
    counted = set(result_sums(trace, "crowd_")) - set(named)
    assert counted and trace.rows == counts(dict.fromkeys(counted, CALLS), "entry")


@each_clause
@each_probe_set
def test_scratch_registers_survive(dowse, build, names, clause):
    program = build("hazards/scratch_registers.c", flags=["-fipa-ra"])
    trace = dowse.trace_unharmed(probes("leaf", names) + clause, program)
    assert trace.rows == counts({"leaf": 1000}, names)


@each_clause
@each_probe_set
@pytest.mark.parametrize(
    "calls",
    [
        {"site_touches_nothing": 3 * CALLS, "site_jumps_on": CALLS, "site_static_chain": CALLS},
        {"site_reads_red_zone": CALLS, "site_hands_over_red_zone": CALLS},
        {"site_reads_flags": 49, "site_reads_flags_late": 51, "site_hands_over_flags": CALLS},
        {"site_returns_flags": CALLS, "site_busy_to_the_end": CALLS},
        {"site_any_alignment": CALLS},
    ],
    ids=["a3_registers", "a5_red_zone", "a5_flags_in", "a5_flags_out", "a7_stack_alignment"],
)
def test_machine_state_survives(dowse, build, calls, names, clause):
    program = build_cases(build, "machine_state.S")
    trace = dowse.trace_unharmed(probes(" ".join(calls), names) + clause, program)
    assert trace.rows == counts(calls, names)


@pytest.mark.parametrize("bits, cpu_flag", [(128, "sse2"), (256, "avx"), (512, "avx512f")])
def test_floating_point_values_are_bit_identical(dowse, build, bits, cpu_flag):
    require_cpu_flag(cpu_flag)
    script = probes("pass_*", "entry") + '{ @[copyinstr(arg0, 8), "copied"] = count(); }'
    script += probes("pass_*", "entry return") + HEAVY
    trace = dowse.trace_unharmed(script, build("hazards/floating_point.c", flags=["-lm"]), bits)

    functions = ["pass_doubles", "pass_long_double", "pass_complex"]
    functions += [f"pass_m{width}" for width in (256, 512) if width <= bits]
    assert trace.rows == {
        ("a", "string", "copied"): 100 * len(functions),
        **counts(dict.fromkeys(functions, 100), "entry return"),
    }


# Every case is called 100 times directly; the rest come from the other cases.
TAIL_CALLS = {
    "direct_chain": CALLS,
    "direct_condition": CALLS,
    "direct_both_ways": CALLS,
    "direct_call_then_jump": CALLS,
    "direct_jump": 2 * CALLS + 50,
    "callee": CALLS + 250 + 30 + 50 + 2 * CALLS + 2 * CALLS,
    "mutual_even": sum(n // 2 + 1 for n in range(CALLS)),
    "mutual_odd": sum((n + 1) // 2 for n in range(CALLS)),
    "indirect_register": CALLS,
    "indirect_memory": CALLS,
    "indirect_library": CALLS,
}


@pytest.mark.parametrize("names", ["return", "entry return"])
@pytest.mark.parametrize("functions", [" ".join(TAIL_CALLS), *TAIL_CALLS], ids=["all", *TAIL_CALLS])
def test_one_return_for_each_call(dowse, build, functions, names):
    program = build_cases(build, "tail_calls.S")
    trace = dowse.trace_unharmed(probes(functions, names) + COUNT, program)
    assert trace.rows == counts({name: TAIL_CALLS[name] for name in functions.split()}, names)


def test_direct_tail_call_returns_the_final_result(dowse, build):
    functions = ["direct_chain", "direct_condition", "direct_both_ways", "direct_call_then_jump"]
    script = probes(" ".join(functions), "return") + "{ @[probefunc] = sum(arg1); }"
    trace = dowse.trace_unharmed(script, build_cases(build, "tail_calls.S"))
    assert trace.rows == result_sums(trace, tuple(functions))
    assert "unknown" not in trace.stderr


def test_result_after_an_indirect_tail_call_is_an_error(dowse, build):
    script = probes("indirect_register", "return") + "{ @[probefunc] = max(arg1); }"
    trace = dowse.trace_unharmed(script, build_cases(build, "tail_calls.S"))
    assert trace.stderr.count("may end in an indirect tail call") == 1
    assert "the result is not known after an indirect tail call" in trace.stderr
    assert not trace.rows


def test_clause_can_ask_whether_the_result_is_known(dowse, build):
    script = probes("indirect_register direct_chain", "return")
    script += "{ @[probefunc] = sum(arg3 ? 0 : arg1 != 0); }"
    trace = dowse.trace_unharmed(script, build_cases(build, "tail_calls.S"))
    assert trace.rows == {"indirect_register": 0, "direct_chain": TAIL_CALLS["direct_chain"]}
    assert "result is not known" not in trace.stderr


@each_clause
def test_errno_survives_a_threads_first_firing(dowse, build, clause):
    script = probes("work", "entry return") + clause
    trace = dowse.trace_unharmed(script, build("hazards/first_firing.c"))
    assert trace.rows == counts({"work": 101}, "entry return")
