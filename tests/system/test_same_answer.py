"""A script prints over its own recording what it prints live. tests/d has more such scripts."""

import re
import shlex
import shutil

import pytest

from harness import rows

POST = "pid$target:a.out:post"
FILL = "pid$target:a.out:fill"
SCRIPTS = {
    "arguments": POST + r""":entry /arg2 > 1/ {
        printf("%d %d %d\n", arg2, args->amount, args->period.last); }""",
    "memory": POST + r""":entry {
        for (this->at = args->account; this->at; this->at = this->at->parent)
            printf("%s %s %d %s; ", stringof(this->at->owner), this->at->side, this->at->closed,
                   inet_ntoa(&this->at->branch));
        @[args->account->side == CREDIT] = sum(``balance); }""",
    "types": POST + r""":entry {
        trace(args->period); tracemem(copyin(arg0 + 8, 8), 4);
        printf("%d %d\n", sizeof(struct account), ((struct account *)arg0)->closed); }""",
    "faults": POST + r""":entry { n++; @[strlen(copyinstr(arg1))] = count(); m++; }
        ERROR { printf("fault %d at %x in %s\n", arg4, arg5, execname); }
        END { printf("%d %d\n", n, m); }""",
    "predicates": POST + r""":entry /n++ % 2/ { printf("odd %d\n", arg2); }
        """ + POST + r""":entry /arg1 && strlen(copyinstr(arg1)) == 50/ { trace("fifty"); }
        """ + POST + r""":entry /probefunc == "other"/ { trace("never"); }""",
    "returns": FILL + r""":entry { self->buffer = arg0; }
        """ + FILL + r""":return {
        @[copyinstr(self->buffer, 3), entry->arg1, args->size] = count(); }
        """ + POST + r""":return { printf("%.4s %d\n", stringof(args[1]), errno); }""",
    "stacks": POST + r""":entry { @[ustack(2), ufunc(ucaller), ustackdepth > 1] = count();
        printf("%A\n", ucaller); umod(uregs[R_RIP]); }""",
    "speculation": POST + r""":entry { self->s = speculation(); }
        """ + POST + r""":entry {
        speculate(self->s); printf("%s\n", stringof(args->account->owner)); }
        """ + POST + r""":return /entry->arg2 == 2/ { commit(self->s); }
        """ + POST + r""":return /entry->arg2 != 2/ { discard(self->s); }""",
    "exit": POST + r""":entry /arg2 == 2/ { printf("%d\n", args->account->closed); exit(0); }
        """ + POST + r""":entry { @ = count(); }
        END { printf("%d %d\n", uid, pid == $target); }""",
    "identity": r"""pid$target:a.out:close_books:entry {
        printf("%s %d %d %d %d\n", execname, uid, gid, ppid > 0, progenyof(ppid)); }""",
}


@pytest.fixture
def program(build):
    return build("ledger_book.c")


def run(dowse, *arguments, engine="process"):
    if engine == "process":
        result = dowse.run(*arguments)
    else:
        result = dowse.sandbox.run(dowse.path, *arguments, "-xengine=kernel", privileged=True)
        if re.search("engine needs root|not let this process use BPF", result.stderr):
            pytest.skip(result.stderr)
    assert result.status == 0, result.stderr
    return result


def record(dowse, script, *command, engine="process", flags=()):
    words = shlex.join(str(word) for word in command)
    return run(dowse, "record", "-otrace", *flags, "-qn", script, "-c", words, engine=engine)


def replay(dowse, script, trace="trace"):
    return run(dowse, "replay", trace, "-qn", script)


def faults(result):
    return re.findall(r"probe ID \d+ .*\): (.*)", result.stderr)


@pytest.mark.parametrize("engine", ["process", "kernel"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_replay_prints_what_the_script_prints_live(dowse_once, program, name, engine):
    live = run(dowse_once, "-qn", SCRIPTS[name], "-c", program, engine=engine)
    record(dowse_once, SCRIPTS[name], program, engine=engine)
    replayed = replay(dowse_once, SCRIPTS[name])
    assert live.stdout.strip() and bool(faults(live)) == (name == "faults")
    assert (replayed.stdout, faults(replayed)) == (live.stdout, faults(live))
    assert dowse_once.sandbox.run("babeltrace2", "trace/reads").stderr == ""


def test_what_differs_from_run_to_run_replays_as_it_was(dowse_once, program):
    script = POST + """:entry {
        @["post", rand(), vtimestamp, arg0, walltimestamp] = max(timestamp); }
        BEGIN, END, tick-1ms { @[probename, rand(), pid, cpu, id] = max(timestamp); }"""
    recorded = record(dowse_once, script, program, "slowly")
    assert "tick-1ms" in recorded.stdout and "post" in recorded.stdout
    assert sorted(replay(dowse_once, script).stdout.split()) == sorted(recorded.stdout.split())


def test_floating_point_arguments_replay(dowse_once, program):
    script = 'pid$target:a.out:convert: { printf("%.1f ", args->rate); }'
    record(dowse_once, script, program)
    assert replay(dowse_once, script).stdout.split() == "0.5 0.5 1.0 1.0 1.5 1.5 2.0 2.0".split()


def test_default_columns_are_the_live_ones(dowse_once, program):
    script = f"{FILL}:, {POST}:entry {{ trace(probename); }}"
    live = run(dowse_once, "-n", script, "-c", program).stdout
    record(dowse_once, script, program)
    replayed = run(dowse_once, "replay", "trace", "-n", script).stdout
    assert [line[3:] for line in replayed.splitlines()] == [line[3:] for line in live.splitlines()]


def test_another_script_may_read_less_but_no_more(dowse_once, program):
    record(dowse_once, POST + ":entry { @[stringof(args->account->owner)] = count(); }", program)
    part = replay(dowse_once, POST + ':entry { printf("%c", (*(char **)arg0)[1]); }')
    assert part.stdout == "dada\n"
    for more in "args->account->side", "args->amount", "uid", "ustackdepth":
        result = replay(dowse_once, f"{POST}:entry {{ trace({more}); }}")
        assert result.stdout.strip() == "" and "was not recorded" in result.stderr


def test_bodys_fields_can_still_be_named(dowse_once, program):
    record(dowse_once, POST + ':entry { printf("twice=%d", 2 * arg2); }', program)
    assert replay(dowse_once, "post:entry { trace(args->twice); }").stdout == "2468\n"
    assert replay(dowse_once, "post:entry { trace(arg2); }").stdout == "1234\n"
    assert len(dowse_once.sandbox.run("babeltrace2", "trace").stdout.splitlines()) == 4


def test_a_return_with_no_known_result_replays_as_it_ran(dowse_once, build):
    script = """pid$target:a.out:dispatch:return { @["result"] = sum(arg1 + 1); }
        pid$target:a.out:dispatch:return { @["returns"] = sum(1); }"""
    recorded = record(dowse_once, script, build("source/tiny.c"))
    replayed = replay(dowse_once, script)
    assert replayed.stdout.split() == recorded.stdout.split() == ["returns", "1"]
    assert faults(replayed) == faults(recorded) and len(faults(replayed)) == 1
    assert "the result is not known" in replayed.stderr


def test_another_tracers_long_string_is_whole_unless_strsize_is_set(dowse_once):
    trace = dowse_once.sandbox.folder / "trace"
    trace.mkdir()
    (trace / "metadata").write_text(
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
        'event { name = "app:say"; fields := struct { string text; }; };'
    )
    (trace / "stream").write_bytes(b"short\0" + b"x" * 69999 + b"y\0")
    script = 'app:say { printf("%d %d ", strlen(args->text), index(args->text, "y")); }'
    assert replay(dowse_once, script).stdout.split() == ["5", "-1", "70000", "69999"]
    tight = run(dowse_once, "replay", "trace", "-xscratchsize=8k", "-qn", script)
    assert tight.stdout.split() == ["5", "-1", "70000", "69999"]
    cut = run(dowse_once, "replay", "trace", "-xstrsize=10", "-qn", script)
    assert cut.stdout.split() == ["5", "-1", "10", "-1"]


def test_system_calls_replay_with_their_strings_and_the_name_of_a_brief_process(dowse_once):
    opens = "syscall::openat:entry /pid == $target/"
    script = opens + r'{ printf("%s %s\n", execname, copyinstr(arg1)); }'
    live = run(dowse_once, "-qn", script, "-c", "cat /dev/null", engine="kernel").stdout
    assert "cat /dev/null" in live
    for recorded in script, opens:
        shutil.rmtree(dowse_once.sandbox.folder / "trace", ignore_errors=True)
        record(dowse_once, recorded, "cat", "/dev/null", engine="kernel")
        assert replay(dowse_once, script).stdout == live


def test_times_are_on_one_clock(dowse_once, program):
    script = f'{FILL}:return {{}} {POST}:entry {{ printf("at=%d", timestamp); }}'
    record(dowse_once, script, program)
    script = """post:entry { @["body"] = sum(timestamp - args->at); }
        fill:return { @["entry"] = sum(entry->timestamp - args->entry_timestamp); }"""
    assert rows(replay(dowse_once, script).stdout) == {"body": 0, "entry": 0}


def test_thread_variables_end_with_an_exec(dowse_once):
    script = "pid$target:libc:execve:entry, pid$target:libc:exit:entry"
    counting = script + '{ printf("%d ", ++self->calls); }'
    live = run(dowse_once, "-qn", counting, "-c", "env env true").stdout
    record(dowse_once, script, "env", "env", "true")
    assert replay(dowse_once, counting).stdout == live
    assert set(live.split()) == {"1"} and len(live.split()) >= 3


def test_firing_that_reads_more_than_an_event_holds_is_counted(dowse_once, program):
    script = POST + """:entry /arg2 == 1/ {
        for (this->i = 0; this->i < 20000; this->i++) this->sum += *(char *)arg1; }"""
    recorded = record(dowse_once, script, program, flags=["-xloopmax=30000"])
    assert "1 partly recorded firing" in recorded.stderr


def test_damaged_description_of_the_programs_is_named(dowse_once, program):
    script = SCRIPTS["memory"]
    record(dowse_once, script, program)
    path = dowse_once.sandbox.folder / "trace/reads/.programs"
    lines = path.read_text().splitlines(keepends=True)
    for index, line in enumerate(lines):
        path.write_text("".join([*lines[:index], line[:-1] + " 1\n", *lines[index + 1:]]))
        result = dowse_once.run("replay", "trace", "-qn", "END { exit(0); }")
        assert result.status == 1 and ".programs is damaged at offset" in result.stderr


@pytest.mark.parametrize("engine", ["process", "kernel"])
def test_empty_body_records_the_text_behind_a_pointer_to_char(dowse_once, program, engine):
    record(dowse_once, POST + ":", program, engine=engine)
    listing = dowse_once.sandbox.run("babeltrace2", "trace").stdout
    assert f'memo = "{"y" * 50}"' in listing and 'arg1 = "ada"' in listing
    script = POST + r""":entry {
        printf("%d %.2s %d\n", strlen(copyinstr(arg1)), stringof(args->memo),
        (uintptr_t)args->memo == arg1); }""" + POST + r""":return { printf("%c\n", *args[1]); }"""
    live = run(dowse_once, "-qn", script, "-c", program)
    replayed = replay(dowse_once, script)
    assert replayed.stdout == live.stdout
    assert "invalid address (0x0)" in replayed.stderr


def test_recorded_string_is_whole_with_no_option(dowse_once, build):
    source = dowse_once.sandbox.write(
        "long.c",
        "#include <string.h>\nchar text[20001];\n"
        '__attribute__((noinline)) void say(char *s) { __asm__("" :: "r"(s) : "memory"); }\n'
        "int main(void) { say(memset(text, 'x', 20000)); }\n",
    )
    record(dowse_once, "pid$target:a.out:say:entry", build(source), flags=["-xstrsize=32k"])
    assert replay(dowse_once, "say:entry { trace(strlen(copyinstr(arg0))); }").stdout == "20000\n"


def test_format_2_is_still_read(dowse_once, stage):
    sample = stage.copy("tests/samples") / "format-2"
    shutil.copytree(sample, dowse_once.sandbox.folder / "trace")
    result = dowse_once.run("replay", "trace", "-qs", sample.with_suffix(".d"), env={"TZ": "UTC"})
    assert result.stdout == sample.with_suffix(".out").read_text()
