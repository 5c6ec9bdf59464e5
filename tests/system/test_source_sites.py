"""A name means the source's function, whatever the compiler made of it; and probes on lines."""

import re
import shutil

import pytest

from harness import ROOT

BUILDS = [
    *[(compiler, f"-O{level}") for compiler in ("gcc", "clang") for level in "0123"],
    ("gcc", "-O2 -flto"),
    ("gcc", "-O2 -gdwarf-4 -fno-pie -no-pie"),
]
PARAMETERS = {
    "bump": "args->value, args->step",
    "always": "args[0], locals->scale",
    "of_pair": "args->pair.left, args->pair.right",
    "cloned": "arg1, arg2",
    "split": "arg0, arg1",
}


@pytest.fixture(params=BUILDS, ids=" ".join)
def program(request, build):
    compiler, flags = request.param
    return build("source/inlined.c", compiler=compiler, flags=flags.split())


def line_of(source, mark):
    lines = (ROOT / "tests/programs/source" / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if f"LINE:{mark} " in line)


def at_line(source, mark):
    return f"line$target:a.out:{source}:{line_of(source, mark)}"


def printed(trace):
    return re.findall(r"=(.*)=", trace.output)


def calls_of(trace, *names):
    return [line for line in trace.stdout.splitlines() if line.split()[0] in names]


def every_entry(names):
    return "".join(
        f'pid$target:a.out:{name}:entry {{ printf("=%s %d %d=", probefunc, {PARAMETERS[name]}); }}'
        for name in names
    )


def test_each_call_fires_once_with_the_sources_arguments(dowse_once, program):
    trace = dowse_once.trace_unharmed(every_entry(PARAMETERS), program)
    assert printed(trace) == calls_of(trace, *PARAMETERS)


def test_the_interpreter_and_a_fused_handler_agree(dowse, build):
    script = "pid$target:a.out:bump:entry { @[args->value, arg1] = count(); }"
    trace = dowse.trace_unharmed(script, build("source/inlined.c"))
    assert trace.rows == {tuple(map(int, c.split()[1:])): 1 for c in calls_of(trace, "bump")}


def test_the_kernel_engine_has_the_same_sites(host_kernel, sandbox, build):
    program = build("source/inlined.c")
    script = every_entry(PARAMETERS).replace("entry {", "entry /pid == $target/ {")
    script += at_line("inlined.c", "loop")
    script += '/pid == $target/ { printf("=walk %d %d=", locals->i, locals->square); }'
    done = host_kernel.run("-q", "-x", "engine=kernel", "-n", script, "-c", program)
    calls = calls_of(sandbox.run(program), "walk", *PARAMETERS)
    assert re.findall(r"=(.*?)=", done.stdout) == calls, done.stderr


def test_a_line_fires_each_time_it_runs_with_its_variables(dowse_once, program):
    script = f"""
        {at_line("inlined.c", "loop")} {{ printf("=walk %d %d=", locals->i, locals->square); }}
        {at_line("inlined.c", "macro")} {{ printf("=macro %d 0=", locals->i); }}
        {at_line("inlined.c", "always")} {{ printf("=always %d %d=", args->value, arg1); }}
        {at_line("inlined.c", "after")} {{ printf("=%.1f=", args->weight); }}"""
    trace = dowse_once.trace_unharmed(script, program)
    assert printed(trace) == calls_of(trace, "walk", "macro", "always") + ["1.5"]


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_lines_agree_with_gdb(dowse_once, sandbox, program):
    line = line_of("inlined.c", "loop")
    commands = [f'dprintf inlined.c:{line},"=%d %ld %d=\\n", i, square, visits', "run"]
    by_gdb = sandbox.run("gdb", "-q", "-batch", *[f"-ex={one}" for one in commands], program)
    script = at_line("inlined.c", "loop")
    script += '{ printf("=%d %d %d=", locals->i, locals->square, locals->visits); }'
    wanted = re.findall(r"^=(.*)=$", by_gdb.stdout, re.M)
    if "optimized out" in by_gdb.stderr:
        pytest.skip("gdb cannot show these variables in this build")
    assert len(wanted) == 5, by_gdb.stderr
    assert printed(dowse_once.trace(script, program)) == wanted


def test_each_turn_of_an_unrolled_loop_fires(dowse_once, build):
    script = f"""pid$target:a.out:step:entry {{ printf("=entry %d=", args->value); }}
        {at_line("unrolled.c", "call")} {{ printf("=call %d=", locals->value); }}
        {at_line("unrolled.c", "body")} {{ printf("=body %d=", locals->value); }}"""
    trace = dowse_once.trace(script, build("source/unrolled.c", flags=["-O3"]))
    turns = [(f"call {i + 1}", f"entry {i + 1}", f"body {i + 1}") for i in range(4)]
    assert printed(trace) == [one for turn in turns for one in turn]


def test_a_return_probe_leaves_out_the_inlined_copies(dowse_once, build):
    script = "pid$target:a.out:bump:entry, pid$target:a.out:bump:return { @[probename] = count(); }"
    trace = dowse_once.trace(script, build("source/inlined.c"))
    assert trace.rows == {"entry": 1, "return": 1}
    assert re.search(r"left out \d inlined copies of inlined`bump", trace.stderr)


def test_a_return_probe_in_a_clone_has_the_sources_arguments(dowse, build):
    script = "pid$target:a.out:cloned:return { @[entry->arg0, entry->arg1] = sum(arg1); }"
    trace = dowse.trace(script, build("source/inlined.c"))
    assert trace.rows == {(3, value): 3 * value for value in (20, 21, 22)}


def test_without_debug_information_a_split_function_is_counted_by_its_tail(dowse_once, build):
    program = build("source/inlined.c", flags=["-g0"])
    trace = dowse_once.trace("pid$target:a.out:split:entry { @ = count(); }", program)
    long_calls = [call for call in calls_of(trace, "split") if int(call.split()[1]) >= 5]
    assert trace.rows == {(): len(long_calls) + 1}
    assert "the start of inlined`split was inlined" in trace.stderr


def test_a_glob_matches_symbols(dowse_once, build):
    script = "pid$target:a.out:clon*:entry { @[probefunc] = sum(arg1); }"
    trace = dowse_once.trace(script, build("source/inlined.c"))
    assert [(name.split(".")[:2], total) for name, total in trace.rows.items()] == [
        (["cloned", "constprop"], 63)
    ]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize(
    "name, total", [("shop::Cart::add", 30), ("discount", 33), ("shop::twice", 31)]
)
def test_inlined_cxx_functions_answer_to_their_names(dowse_once, build, compiler, name, total):
    value = "args->value" if "twice" in name else "args->price"
    script = f"pid$target:a.out:{name}:entry {{ @ = sum({value}); }}"
    program = build("source/members.cc", compiler=compiler, flags=["-O1"])
    assert dowse_once.trace(script, program).rows == {(): total}


def test_a_fortified_call_counts_once(dowse_once, build):
    program = build("source/inlined.c", flags=["-D_FORTIFY_SOURCE=2"])
    listed = dowse_once.run("-l", "-n", "pid$target:a.out:printf:entry", "-c", program)
    assert "does not match any probes" in listed.stderr


@pytest.mark.parametrize(
    "script, flags, complaint",
    [
        ("pid$target:a.out:cloned:entry { trace(arg1); }", "-g0", "may have dropped or moved"),
        ("pid$target:a.out:always:return", "", "every call of always was inlined"),
        ("line$target:a.out:inlined.c:9", "", "no statement starts on line 9 of inlined.c; the"),
        ("line$target:a.out:other.c:9", "", "no code from a file named other.c"),
        ("line$target:a.out:inlined.c:30", "-g0", "build it with -g"),
        (at_line("inlined.c", "after") + "{ trace(locals->i); }", "", "no variable in scope"),
        ("pid$target::-:10", "", "there is no code at the address 10"),
    ],
)
def test_refusals_name_the_cause(dowse_once, build, script, flags, complaint):
    done = dowse_once.run("-n", script, "-c", build("source/inlined.c", flags=flags.split()))
    assert done.status == 1
    assert complaint in done.stderr


def test_a_value_that_is_optimised_out_is_refused(dowse_once, build):
    script = at_line("unrolled.c", "call") + "{ trace(locals->i); }"
    program = build("source/unrolled.c", flags=["-O3"])
    done = dowse_once.run("-n", script, "-c", program)
    assert done.status == 1
    assert "the compiler optimised it out" in done.stderr


def test_listing_shows_lines_and_what_is_in_scope(dowse_once, build):
    program = build("source/inlined.c", flags=["-O0"])
    listed = dowse_once.run("-l", "-n", "line$target:a.out:source/inlined.c:", "-c", program)
    lines = re.findall(r" inlined\.c (\d+)$", listed.stdout, re.M)
    assert str(line_of("inlined.c", "loop")) in lines and len(lines) == len(set(lines))
    shown = dowse_once.run("-lv", "-n", at_line("inlined.c", "loop"), "-c", program).stdout
    names = re.findall(r"locals->(\w+)", shown)
    assert sorted(names) == ["count", "i", "square", "total", "visits", "weight"]


def test_the_sites_of_a_probe_share_its_id(dowse_once, build):
    program = build("source/inlined.c")
    trace = dowse_once.trace("pid$target:a.out:bump:entry { @[id] = count(); trace(0); }", program)
    assert "matched 1 probe" in trace.stderr
    assert len(set(re.findall(r"^ *\d+ +(\d+) +bump:entry", trace.output, re.M))) == 1
    assert re.search(r"^ +\d+ +11$", trace.output, re.M)


@pytest.mark.parametrize("name, twin", [("on_read", "on_write"), ("on_close", None)])
def test_functions_that_share_code_are_named(dowse_once, build, name, twin):
    trace = dowse_once.trace(f"pid$target:a.out:{name}:entry", build("source/folded.c"))
    assert re.findall(r"shares its code with (\w+)", trace.stderr) == ([twin] if twin else [])


@pytest.mark.parametrize("flags", ["-O1", "-Og -no-pie", "-O2 -mfunction-return=thunk"])
def test_one_byte_functions_and_return_thunks(dowse_once, build, flags):
    script = """pid$target:a.out:hook:entry { @["hook"] = sum(arg0); }
        pid$target:a.out:triple:return { @["triple"] = sum(arg1); }"""
    trace = dowse_once.trace_unharmed(script, build("source/tiny.c", flags=flags.split()))
    assert trace.rows == {"hook": 3, "triple": 9}


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_a_one_byte_function_at_the_end_of_the_code(dowse_once, build, compiler, linking):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = build("source/last.c", flags=["-O2", linking], compiler=compiler)
    script = """pid$target:a.out:hook:entry { @["entry"] = sum(arg0); }
        pid$target:a.out:hook:return { @["return"] = sum(1); }"""
    assert dowse_once.trace_unharmed(script, program).rows == {"entry": 45, "return": 10}


@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie"]])
def test_a_stripped_program_is_probed_by_address(dowse_once, sandbox, build, flags):
    symbols = sandbox.run("nm", build("source/tiny.c", flags=flags)).stdout
    address = re.search(r"0*(\w+) T triple", symbols)[1]
    program = build("source/tiny.c", flags=[*flags, "-s"])
    trace = dowse_once.trace_unharmed(f"pid$target::-:{address} {{ @ = sum(arg0); }}", program)
    assert trace.rows == {(): 3}


def test_the_result_of_an_indirect_tail_call_is_an_error(dowse, build):
    script = """pid$target:a.out:dispatch:return { @["result"] = sum(arg1); }
        pid$target:a.out:dispatch:return { @["returns"] = sum(1); }"""
    trace = dowse.trace_unharmed(script, build("source/tiny.c"))
    assert trace.rows == {"returns": 1}
    assert "the result is not known" in trace.stderr


def test_a_trace_fails_if_every_probe_is_skipped(dowse_once, build):
    done = dowse_once.run("-n", "pid$target:a.out:dispatch:1", "-c", build("source/tiny.c"))
    assert done.status == 1
    assert "every probe was skipped" in done.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("model", ["global-dynamic", "initial-exec"])
def test_scoped_and_thread_local_variables(dowse, build, compiler, model):
    flags = ["-DLIBRARY", "-shared", "-fPIC", f"-ftls-model={model}"]
    library = build("source/variables.cc", compiler=compiler, flags=flags, name="libvariables.so")
    program = build("source/variables.cc", flags=["-gdwarf-4", library])
    script = """pid$target:a.out:ready:entry
        { @[a.out`cache::limit, a.out`Pool::total, a.out`in_program, ``in_library] = count(); }"""
    assert dowse.trace(script, program).rows == {(12, 33, 11, 15): 1, (12, 33, 21, 25): 1}
    refused = dowse.run("-n", "pid$target::ready:entry { trace(a.out`limit); }", "-c", program)
    assert "several things are named limit" in refused.stderr


def test_a_stripped_program_has_the_names_in_its_minidebuginfo(dowse_once, sandbox, build):
    steps = f"""cp {build("source/tiny.c")} tiny && objcopy --only-keep-debug tiny whole &&
        objcopy -S -K triple whole mini && strip tiny && xz mini &&
        objcopy --add-section .gnu_debugdata=mini.xz tiny"""
    assert sandbox.run("sh", "-c", steps).status == 0
    script = "pid$target:a.out:triple:entry { @[probefunc] = count(); }"
    assert dowse_once.trace(script, sandbox.folder / "tiny").rows == {"triple": 2}
