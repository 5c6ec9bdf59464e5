"""A name means what the programmer expects, and a value is shown as the program means it."""

import shutil

import pytest


@pytest.fixture
def two_files(build):
    return build("names/first.c", "names/second.c")


@pytest.fixture(params=["g++", "clang++", "clang++ -stdlib=libc++"])
def classes(request, build, sandbox):
    compiler, *flags = request.param.split()
    source = "#include <string>\n"
    if flags and sandbox.run(compiler, *flags, "-E", "-x", "c++", "-", stdin=source).status:
        pytest.skip("libc++ is not installed")
    return build("names/classes.cc", flags=["-std=c++17", "-O0", "-w", *flags], compiler=compiler)


def printed(dowse, script, program):
    trace = dowse.trace(script, program, flags=["-q"])
    assert trace.output.strip(), trace.stderr
    return trace.output.strip()


def test_each_probe_sees_its_own_types_and_statics(dowse_once, two_files):
    script = """pid$target:a.out:step:entry
                { printf("%d %d,", ((struct context *)arg0)->value, a.out`count); }"""
    assert printed(dowse_once, script, two_files) == "11 1,22 50,"


def test_a_variable_cannot_hold_two_structs_of_one_name(dowse_once, two_files):
    script = "pid$target:a.out:step:entry { this->c = (struct context *)arg0; }"
    done = dowse_once.run("-e", "-n", script, "-c", two_files)
    assert done.status == 1 and "cannot assign struct context *" in done.stderr


def test_a_name_in_the_probes_file_wins_over_the_librarys(dowse_once, two_files):
    script = """pid$target::first:entry { printf("%d %d ", EBUSY, offsetof(cpuinfo_t, cpu_id)); }
                pid$target::main:return { printf("%d %d", EBUSY, offsetof(cpuinfo_t, cpu_id)); }"""
    assert printed(dowse_once, script, two_files) == "1 8 16 0"


@pytest.mark.parametrize("how", ["gcc", "gcc -static", "musl-gcc", "musl-gcc -static"])
def test_errno_is_the_programs(dowse_once, host_kernel, build, how):
    compiler, *flags = how.split()
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = build("names/first.c", "names/second.c", flags=flags, compiler=compiler)
    script = "inline int error = errno; pid$target:a.out:main:return { trace(error); }"
    assert [printed(tracer, script, program) for tracer in (dowse_once, host_kernel)] == ["2", "2"]
    assert dowse_once.trace(script, program, flags=["-q"]).stderr == ""


def test_members_and_enumerators_follow_cxx(dowse_once, classes):
    script = """pid$target::inherit:entry {
        printf("%d %d %d %d ", args[0]->root, args[1].root, args[1].Left::id, args[1].Right::id);
        printf("%d %d %d", args[2] == Fast, Fast == args[3], args[2] == Off); }"""
    assert printed(dowse_once, script, classes) == "1 1 2 3 1 1 0"


@pytest.mark.parametrize(
    "value, tag",
    [
        ("args[1].id", "TYPE_MEMBER"),
        ("Fast", "IDENT_AMBIG"),
        ("stringof(args[1])", "STRINGOF_TYPE"),
    ],
)
def test_what_is_ambiguous_or_not_text_is_refused(dowse_once, build, value, tag):
    program = build("names/classes.cc", flags=["-std=c++17", "-O0", "-w"], compiler="g++")
    script = f"pid$target::inherit:entry {{ trace({value}); }}"
    done = dowse_once.run("-e", "-xerrtags", "-n", script, "-c", program)
    assert done.status == 1 and f"[D_{tag}]" in done.stderr


def test_standard_strings_are_text(dowse_once, classes):
    script = """pid$target::greet:entry {
        printf("%s|%s|%s|%d\\n", args->name, stringof(args->view), args->copy, args->name == "tea");
        @[args->view] = count(); }
        END { printa("[%s]%@d", @); }"""
    assert printed(dowse_once, script, classes).split("\n") == [
        "tea|cof|a name longer than the small buffer|1",
        "||x|0",
        "[]1[cof]1",
    ]


def test_print_shows_all_the_arguments(dowse_once, classes):
    script = "pid$target::show:entry { print(args); trace(args->wide * args->real); }"
    assert printed(dowse_once, script, classes).split("\n") == [
        r'{ .text = "a\"b", .null = NULL, .real = 1.5, .mode = Fast, .wide = -2.25 }',
        "-3.375",
    ]


def test_every_listed_name_can_be_typed(dowse_once, build):
    program = build("names/classes.cc", flags=["-std=c++17", "-O0", "-w"], compiler="g++")
    listing = dowse_once.run("-l", "-n", "pid$target:a.out:*shop*:entry", "-c", program).stdout
    rows = [line.split(None, 3) for line in listing.split("\n")[1:] if line]
    names = [row[3].removesuffix(" entry") for row in rows]
    script = "".join(
        f"pid$target:{program}:{name}:entry/1/{{ @[{i}] = count(); }}\n"
        for i, name in enumerate(names)
    )
    assert len(names) == 13
    assert dowse_once.trace(script, program).rows == dict.fromkeys(range(13), 1)
