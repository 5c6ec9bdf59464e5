"""Modules of built-ins: building, loading, and calling them in each engine."""

import random
import re
import shlex
import shutil

import pytest

from harness import ROOT, rows

MYMOD, ERLANG, SHAPES = "examples/mymod", "examples/erlang", "tests/modules/shapes"
RECORD = (
    '{a=1,name="full",colours=[GREEN,BLUE,7],points=[{x=1,y=-2},{x=3,y=4}],small=-3,wide=999999,'
    "low=255,whole=511,ratio=-0x1.8p0,nothing=0x0}"
)
DECLARATIONS = """
    enum colour { RED, GREEN }; struct inner { enum colour c; int grid[2][2]; };
    struct pair { int a; string name; } p; struct outer { struct inner in; char *at; } o;
    int list[3]; char text[8];
    BEGIN { p.a = 1; p.name = "x"; list[0] = 1; list[1] = 2; list[2] = 3;
            o.in.c = GREEN; o.in.grid[1][0] = -4; o.at = (char *)255; text[0] = 'h'; }"""
VALUES = {
    "mymod::true()": "1",
    "mymod::false()": "0",
    "mymod::muldiv(2, 6, 3)": "4",
    "mymod::muldiv(1LL << 62, 6, 12)": str(1 << 61),
    "mymod::muldiv(1LL << 62, -4, 2)": str(-(1 << 63)),
    "mymod::serialize(42)": "42",
    "mymod::serialize(-1ULL)": str(2**64 - 1),
    'mymod::serialize("hoge")': '"hoge"',
    r'mymod::serialize("a\"\\\n\1")': r'"a\"\\\n\001"',
    "mymod::serialize(strchr(\"a\", 'b'))": "NULL",
    "mymod::serialize(list)": "[1,2,3]",
    "mymod::serialize(text)": '"h"',
    "mymod::serialize(p)": '{a=1,name="x"}',
    "mymod::serialize(o)": "{in={c=GREEN,grid=[[0,0],[-4,0]]},at=0xff}",
    "mymod::serialize(GREEN)": "GREEN",
    "mymod::serialize((enum colour)0)": "RED",
    "mymod::serialize(mymod::serialize(7))": '"7"',
    "shapes::sum()": "0",
    "shapes::sum(0x1ff, 0x1fe)": "253",
    "shapes::sum(1, 2, 3, 4)": "1234",
    "shapes::narrow(0x180)": "-128",
    "shapes::wrap(\"<\", '-', 3, \"ab>c\")": "<--->c",
    "strlen(shapes::wrap(\"\", '-', 5000, \">\"))": "4096",
    'shapes::second(NULL, "b")': "b",
    'shapes::second("a", NULL) == NULL': "1",
    "shapes::peek(&list[1])": "2",
    "shapes::sizes(list, (short)1)": "12 and 2",
    "erlang::type(0x2f)": "integer",
    "erlang::integer(-1)": "-1",
}
FAULTS = {
    "mymod::muldiv(1, 2, 0)": "divide-by-zero",
    "mymod::muldiv(1LL << 62, 4, 2)": "does not fit",
    "mymod::muldiv(1LL << 62, 1LL << 62, 3)": "does not fit",
    "shapes::insist(0)": "illegal operation",
    "shapes::peek((void *)8)": "invalid address",
    "shapes::wrap(strchr(\"a\", 'b'), 0, 0, \"\")": "invalid address",
}


@pytest.fixture
def modules(stage):
    return [f"-xmodule={stage.module(folder)}" for folder in (MYMOD, SHAPES, ERLANG)]


def check_calls(run, modules, probe, *command):
    """Runs VALUES and FAULTS at a probe that fires once."""
    script = DECLARATIONS
    script += "".join(f'{probe} {{ trace({call}); printf("\\n"); }}' for call in VALUES)
    script += "".join(f'{probe} {{ {call}; printf("reached"); }}' for call in FAULTS)
    result = run(*modules, "-qn", script + f"{probe} {{ exit(0); }}", *command)
    assert result.status == 0, result.stderr
    assert result.stdout.strip().splitlines() == list(VALUES.values())
    assert re.findall("|".join(FAULTS.values()), result.stderr) == list(FAULTS.values())


def test_calls_in_dowse(dowse, modules):
    check_calls(dowse.run, modules, "BEGIN")


def test_calls_in_a_traced_process(dowse, modules, build):
    check_calls(dowse.run, modules, "pid$target::main:entry", "-c", build("shaped_record.c"))


def test_calls_in_the_kernel(kernel, modules, build):
    probe = "syscall::exit_group:entry /pid == $target/"
    check_calls(kernel.run, modules, probe, "-c", build("shaped_record.c"))


def test_calls_on_replay(dowse, modules, build):
    recorded = "pid$target::show:entry { trace(arg1); }"
    program = build("shaped_record.c")
    assert dowse.run("record", "-otrace", "-n", recorded, "-c", program).status == 0
    script = "pid*::show:entry { @[mymod::serialize(probefunc)] = sum(mymod::muldiv(2, 6, 3)); }"
    result = dowse.run("replay", "trace", *modules, "-n", script)
    assert rows(result.stdout) == {'"show"': 12}, result.stderr


def test_struct_of_the_program_is_a_key(dowse, modules, build):
    script = "pid$target::show:entry { @[mymod::serialize(*args[0])] = count(); }"
    assert dowse.trace_unharmed(script, build("shaped_record.c"), flags=modules).rows == {RECORD: 3}


def test_muldiv_is_exact(dowse_once, modules):
    chance = random.Random(1)
    cases = [[chance.randrange(-(2**bits), 2**bits) for bits in (63, 55, 62)] for _ in range(100)]
    script = "".join(f'printf("%d\\n", mymod::muldiv({a}LL, {b}LL, {c}LL));' for a, b, c in cases)
    result = dowse_once.run(*modules, "-qn", f"BEGIN {{ {script} exit(0); }}")
    exact = [abs(a * b) // abs(c) * (-1 if a * b * c < 0 else 1) for a, b, c in cases]
    assert [int(line) for line in result.stdout.split()] == exact


@pytest.mark.skipif(not shutil.which("erl"), reason="needs Erlang")
def test_erlang_terms_are_named(dowse_once, stage, sandbox):
    program = """io:put_chars(os:getpid() ++ " up"), io:get_line(""),
        Terms = [a, 1, 2, [], [1], {1}, #{}, <<1>>, 1.5, 1 bsl 99, self(), make_ref(),
            fun lists:sum/1],
        [erlang:phash2(Term) || Term <- Terms], halt()."""
    node = sandbox.start("erl", "-noshell", "-eval", program)
    pid = node.wait_for(r"(\d+) up")[1]
    flags = [f"-xmodule={stage.module(ERLANG)}", "-s", stage.copy(ERLANG) / "hashed.d", "-p", pid]
    tracer = dowse_once.start(*flags, "-qn", 'tick-10ms /!said++/ { printf("on\\n"); }')
    tracer.wait_for("on")
    node.send("\n")
    once = "atom nil list tuple map binary float bignum pid reference fun".split()
    counts = rows(tracer.finish().stdout.replace("on\n", "", 1))
    assert counts == {"integer": 2, **dict.fromkeys(once, 1)}


@pytest.mark.parametrize(
    "statement, message",
    [
        ("other::f()", "load its module with -x module"),
        ("mymod::muldev(1, 2, 3)", "mymod::muldiv"),
        ("mymod::muldiv(1, 2)", "takes 3 arguments, not 2"),
        ("shapes::sum(1)", "does not take 1 argument"),
        ('mymod::muldiv(1, "2", 3)', "argument 2 of mymod::muldiv() must be int64_t"),
        ("mymod::serialize(ustack())", "cannot be given a value of type"),
        ("mymod::serialize(*(int (*)[99999])8)", "too large to describe"),
    ],
)
def test_bad_call_is_refused(dowse_once, modules, statement, message):
    result = dowse_once.run(*modules, "-n", f"BEGIN {{ {statement}; exit(0); }}")
    assert result.status == 1
    assert message in result.stderr


def build_one(dowse, body, before="", row="m:f/1 int(int) Help."):
    (dowse.sandbox.folder / "m").mkdir()
    dowse.sandbox.write("m/m.tab", f"# A comment.\n{row}\n")
    function = f"int32_t m_f_1(struct dowse_call *call, int32_t a) {{ {body} }}"
    dowse.sandbox.write("m/m.c", f"#include <dowse/builtin.h>\n{before}\n{function}\n")
    return dowse.run("module", "-o", "m.dm", "m")


@pytest.mark.parametrize(
    "before, body, message",
    [
        ("#include <stdio.h>", 'return printf("%d", a);', "printf.*libc"),
        ("", "return a * 1.5;", "floating point.*vector registers"),
        ("", '__asm__ volatile("pxor %xmm0, %xmm0"); return a;', "m_f_1.*vector"),
        ("", '__asm__ volatile("syscall"); return a;', "system call"),
        ("static int calls;", "return calls += a;", "calls is a writable global"),
        ("_Thread_local int own;", "return own += a;", "own is a writable global"),
        ('const char *const names[] = {"a", "b"};', "return *names[a];", "table of pointers"),
        ("", "return a > 1 ? a * m_f_1(call, a - 1) : 1;", "m_f_1.* is recursive"),
        ("", "volatile char b[4096]; b[a] = 1; return b[1];", "m_f_1.*stack limit is 512"),
        ("", "volatile char b[a]; b[0] = 1; return b[0];", "no fixed size"),
        ("", "return ((int (*)(void))(long)a)();", "through a pointer"),
    ],
)
def test_harmful_module_is_refused(dowse_once, before, body, message):
    result = build_one(dowse_once, body, before)
    assert result.status == 1
    assert re.search(message, result.stderr), result.stderr
    assert not list(dowse_once.sandbox.folder.glob("m.dm*"))


@pytest.mark.parametrize(
    "row, message",
    [
        ("m:g/1 int(int) Help.", "m.tab:2: the row m:g/1 has no function m_g_1"),
        ("m:f/1 int(string) Help.", "(?s)conflicting types for 'm_f_1'.*m.tab:2"),
        ("m:f/2 int(int) Help.", "m.tab:2: m:f/2: the arity is 2, but the signature has 1"),
        ("m:f/1 int(float) Help.", "'float' is not a type"),
        ("m:f/1 int(int)", "line of help"),
        ("m:f/3 int(any, any, int) Help.", "at most 4"),
        ("m:f/1 int(int) Help.\nm:f/1 int(int) Again.", "m.tab:3: m:f/1: line 2"),
        ("m.f int(int) Help.", "module:name/arity"),
        ("m:f/1\u00a0int(int) Help.", r"m:f/1: column 6 has the character U\+00A0, a no-break"),
        ("\u200bm:f/1 int(int) Help.", r"m.tab:2: column 1 has the character U\+200B"),
        ("m:f/1 int(int\f) Help.", r"column 14 has the character U\+000C"),
        ("\r\r\nm:f/2 int(int) Help.", "m.tab:4: m:f/2: the arity"),
        ("", "has no rows"),
    ],
)
def test_bad_row_is_named(dowse_once, row, message):
    result = build_one(dowse_once, "return a;", row=row)
    assert result.status == 1
    assert re.search(message, result.stderr), result.stderr


@pytest.mark.parametrize("body", ["return 60 / a;", 'return "abc\\24"[a];'])
def test_a_function_not_for_the_kernel_is_named_and_spares_the_rest(dowse_once, request, body):
    other = "int32_t m_g_1(struct dowse_call *call, int32_t a) { return a + 1; }"
    result = build_one(dowse_once, body, other, "m:f/1 int(int) Help.\nm:g/1 int(int) Help.")
    assert result.status == 0
    assert re.fullmatch(r"dowse: m::f\(\) .*cannot run in the kernel: m/m.c:3: .*\n", result.stderr)
    assert dowse_once.run("module", "m.dm").stdout.count("cannot run in the kernel") == 1
    flags = ["-x", "module=m.dm", "-qn"]
    assert dowse_once.run(*flags, "BEGIN { exit(m::f(3)); }").status == 20
    kernel = request.getfixturevalue("host_kernel")
    script = "syscall::exit_group:entry /pid == $target/ { trace(m::%s(3)); }"
    assert kernel.run(*flags, script % "g", "-c", "true").stdout.strip() == "4"
    result = kernel.run(*flags, script % "f", "-c", "true")
    assert result.status == 1
    assert "m::f() cannot run in the kernel: m/m.c:3: " in result.stderr


def test_sample_of_this_abi_version_loads(dowse, stage):
    script = f"#pragma D option module={stage.copy('tests/modules') / 'sample.dm'}\n"
    script += "BEGIN { trace(shapes::wrap(shapes::sizes(1, 'a'), '-', 1, \">\")); exit(0); }"
    assert dowse.run("-qn", script).stdout.strip() == "4 and 4->"


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda good: good[:8] + b"\x63" + good[9:], "module ABI version 99"),
        (lambda good: good[:12] + b"\xb7" + good[13:], "another processor"),
        (lambda good: good[:999] + bytes([good[999] ^ 1]) + good[1000:], "damaged"),
        (lambda good: good[:-1], "damaged"),
        (lambda good: good[:20], "damaged"),
        (lambda good: good + b"\0", "damaged"),
        (lambda good: b"", "not a module"),
    ],
)
def test_damaged_or_foreign_file_is_refused(dowse_once, spoil, message):
    good = (ROOT / "tests/modules/sample.dm").read_bytes()
    (dowse_once.sandbox.folder / "bad.dm").write_bytes(spoil(good))
    result = dowse_once.run("-x", "module=bad.dm", "-n", "BEGIN { exit(0); }")
    assert result.status == 1
    assert re.search(f"bad.dm.*{message}", result.stderr)


def test_walk_through_does_as_it_says(dowse_once):
    page = (ROOT / "docs/builtins.md").read_text()
    (dowse_once.sandbox.folder / "words").mkdir()
    for name, text in re.findall(r"(?s)`(words/\S+)`:\n\n```\w+\n(.*?)```", page):
        dowse_once.sandbox.write(name, text)
    steps = re.search(r"(?s)```console\n(.*?)```", page)[1].split("$ dowse ")[1:]
    assert len(steps) == 4
    for step in steps:
        command, _, output = step.partition("\n")
        result = dowse_once.run(*shlex.split(command))
        assert (result.status, result.stderr, result.stdout.strip()) == (0, "", output.strip())


@pytest.mark.parametrize("start, end", [("\ufeff", "\r\n"), ("", "\r")])
def test_table_saved_on_another_system_is_read(dowse_once, start, end):
    assert build_one(dowse_once, "return 1;").status == 0
    dowse_once.sandbox.write("m/m.tab", f"{start}# Mine.{end}{end}m:f/1 int(int) Help.{end}")
    result = dowse_once.run("module", "-o", "again.dm", "m")
    assert result.status == 0, result.stderr
    dowse_once.sandbox.write("m/m.tab", "m:f/1 int(int) Help.".encode("utf-16"))
    assert "save the table as UTF-8" in dowse_once.run("module", "-o", "again.dm", "m").stderr
