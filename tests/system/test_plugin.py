"""The Babeltrace 2 plugin, through the stock babeltrace2 command."""

import re
import shlex
import signal
import time

import pytest

from harness import rows
from harness.attaching import need_ptrace
from harness.foreign import write_shop, write_trace
from harness.sandbox import SECONDS


@pytest.fixture
def shop(dowse_once):
    write_shop(dowse_once.sandbox)
    return dowse_once


@pytest.fixture
def plugin(sandbox, stage):
    """Start the stock babeltrace2 with our plugin; `dowse.NAME` and a dict make a component."""
    folder = stage.prefix() / "lib/babeltrace2/plugins"
    # A plugin built with a sanitizer needs its library loaded first.
    libraries = sandbox.run("ldd", folder / "babeltrace-plugin-dowse.so").stdout
    env = {"LD_PRELOAD": " ".join(re.findall(r"=> (\S+libasan\S+)", libraries))}

    def start(*arguments, under=()):
        words = [
            "--params=" + ",".join(f"{name}={quote(value)}" for name, value in word.items())
            if isinstance(word, dict)
            else word
            for word in arguments
        ]
        return sandbox.start(*under, "babeltrace2", f"--plugin-path={folder}", *words, env=env)

    def quote(value):
        return value if isinstance(value, int) else '"' + value.replace('"', '\\"') + '"'

    return start


def test_sink_runs_a_script(shop, plugin):
    shop.sandbox.write("count.d", "shop:::, ctf::: { @[probename] = count(); }")
    result = plugin("trace", "-c", "sink.dowse.script", {"script-file": "count.d"}).finish()
    assert (result.status, rows(result.stdout)) == (0, {"sale": 2, "idle": 2})


@pytest.mark.parametrize(
    "script, kept",
    [
        ("sale /args->paid/ { n++; } idle /n == 0/", ["idle", "shop:sale"]),
        ("idle { exit(0); }", ["idle"]),
        ("sale { x = 1 / (tid - 41); }", ["shop:sale", "shop:sale"]),
        ("sale /(1 / (tid - 41))/ {} BEGIN { trace(1 / (pid - pid)); }", []),
    ],
)
def test_filter_keeps_matching_events_and_all_other_messages(shop, plugin, script, kept):
    arguments = ["trace", "-c", "filter.dowse.script", {"script": script}]
    result = plugin(*arguments).finish()
    assert re.findall(r"\) (\S+): \{", result.stdout) == kept
    assert "Tracer discarded 3 events" in result.stderr
    counts = plugin(*arguments, "-c", "sink.utils.counter").finish().stdout
    assert re.search(r"1 Stream beg.*1 Stream end.*2 Packet beg.*2 Packet end", counts, re.S)


def live(build, script, *arguments):
    command = shlex.join([str(build("numbered_calls.c")), *map(str, arguments)])
    return ["-c", "source.dowse.live", {"script": script, "command": command}]


def test_source_yields_live_events(build, plugin):
    result = plugin(*live(build, "pid$target:a.out:step:entry /arg0 > 97/", 1, 100)).finish()
    assert result.status == 0
    assert re.findall(r"^\[\d\d:.*:step:entry: .*pid = \d+.*\{ (i = \d+)", result.stdout, re.M) == [
        "i = 98",
        "i = 99",
    ]


def test_components_chain(build, plugin):
    result = plugin(
        *live(build, "pid$target:a.out:step:", 2, 1000),
        *["-c", "filter.dowse.script", {"script": "step:entry /arg0 % 2/ {} step:return"}],
        *["-c", "sink.dowse.script", {"script": "pid$target:a.out:step:entry { @ = sum(arg0); }"}],
    ).finish()
    assert (result.status, rows(result.stdout)) == (0, {(): 500000})


def test_source_attaches_and_an_interrupt_ends_the_graph(build, plugin, sandbox):
    need_ptrace()
    program = sandbox.start(build("numbered_calls.c"), 1, 10**11)
    source = {"script": "pid$target:a.out:step:entry /arg0 % 100000 == 0/", "pid": program.pid}
    sink = {"script": 'step:entry { @["seen"] = min(1); printf("step"); }'}
    graph = plugin("-c", "source.dowse.live", source, "-c", "sink.dowse.script", sink)
    graph.wait_for("step:entry step")
    graph.signal(signal.SIGINT)
    assert rows(graph.finish().stdout) == {"seen": 1}
    assert program.popen.poll() is None


@pytest.mark.parametrize(
    "component, parameters, words",
    [
        ("sink.dowse.script", {"script": 1}, "script must be a string"),
        ("sink.dowse.script", {"scripts": "BEGIN"}, "no parameter named scripts"),
        ("sink.dowse.script", {"script": "sale { trace(args->absent); }"}, "no argument named"),
        ("filter.dowse.script", {"script-file": "absent.d"}, "absent.d: No such file"),
        ("source.dowse.live", {"script": "BEGIN"}, "one of the parameters command and pid"),
        ("source.dowse.live", {"script": "BEGIN", "command": "absent"}, "absent"),
        ("source.dowse.live", {"script": "BEGIN", "command": "true", "pid": 1}, "command and pid"),
        ("source.dowse.live", {"script": "BEGIN", "command": 1}, "command must be a string"),
        ("source.dowse.live", {"script": "BEGIN", "command": "true 'x"}, "no closing"),
        ("source.dowse.live", {"script": "BEGIN", "pid": "x"}, "pid must be a positive integer"),
        ("source.dowse.live", {"script": "BEGIN", "pid": -1}, "pid must be a positive integer"),
        ("source.dowse.live", {"script": "BEGIN { x = ; }", "command": "true"}, "script:1:13:"),
        ("source.dowse.live", {"command": "true"}, "one of the parameters script and script-file"),
        ("filter.dowse.script", {"script": "sale", "script-file": "x"}, "script and script-file"),
        ("filter.dowse.script", {"script": "sold"}, "does not match any probes"),
        ("filter.dowse.script", {"script": "sale", "pid": 1}, "no parameter named pid"),
        ("sink.dowse.script", {"script": "sale { exit(3); }"}, "called exit(3)"),
    ],
)
def test_component_explains_what_is_wrong(shop, plugin, component, parameters, words):
    inputs = [] if component.startswith("source") else ["trace"]
    result = plugin(*inputs, "-c", component, parameters).finish()
    assert result.status == 1
    cause = re.search(rf"^CAUSED BY \[.*'{component}'\].*\n((?:  .*\n)+)", result.stderr, re.M)
    assert words in " ".join(cause[1].split())


@pytest.mark.parametrize(
    "component, others",
    [
        ("source.dowse.live", ["command", "pid"]),
        ("filter.dowse.script", []),
        ("sink.dowse.script", []),
    ],
)
def test_help_names_each_parameter(plugin, component, others):
    text = plugin("help", component).finish().stdout
    assert re.findall(r"^  ([a-z-]+)  ", text, re.M) == ["script", "script-file", *others]


def test_a_filter_that_keeps_everything_changes_no_message(shop, plugin):
    plain = plugin("trace", "-c", "sink.text.details").finish().stdout
    assert "Discarded events (3 events)" in plain and plain.count("Packet beginning") == 2
    keep = ["-c", "filter.dowse.script", {"script": "sale, idle"}]
    assert plugin("trace", *keep, "-c", "sink.text.details").finish().stdout == plain


def test_discarded_packets_pass_the_filter_and_are_reported_by_the_sink(plugin, sandbox):
    declarations = """
        stream { packet.context := struct {
            u8 content_size; u8 packet_size; u8 packet_seq_num;
        }; };
        event { name = "beat"; fields := struct { u8 n; }; };"""
    write_trace(sandbox, declarations, bytes([32, 32, 0, 1, 32, 32, 5, 2]), clock="")
    keep = ["-c", "filter.dowse.script", {"script": "beat /arg0 == 2/"}]
    add = ["-c", "sink.dowse.script", {"script": "beat { @ = sum(arg0); }"}]
    result = plugin("trace", *keep, *add).finish()
    assert rows(result.stdout) == {(): 2}
    assert result.stderr.count("discarded 4 packets") == 2


@pytest.mark.parametrize(
    "component, script, output",
    [
        ("filter.dowse.script", "beat", r"n = 1 .*n = 2 "),
        ("sink.dowse.script", "beat { @ = sum(arg0); }", r"^\s+3\s*$"),
    ],
)
def test_events_before_upstreams_failure_count(plugin, sandbox, stage, component, script, output):
    if stage.sanitizer_flags:
        pytest.skip("libbabeltrace2 2.0 leaks the half-read event")
    event = 'event { name = "beat"; fields := struct { u16 n; }; };'
    write_trace(sandbox, event, b"\1\0\2\0\3", clock="")
    result = plugin("trace", "-c", component, {"script": script}).finish()
    assert result.status == 1 and re.search(output, result.stdout, re.S)
    assert re.search(rf"(?s)CAUSED BY .*'{component}'.*CAUSED BY .*'source.ctf.fs'", result.stderr)


def test_events_before_a_filters_failure_pass(shop, plugin):
    script = "sale {} idle /args->level == 1/ { exit(3); }"
    result = plugin("trace", "-c", "filter.dowse.script", {"script": script}).finish()
    assert result.status == 1 and result.stdout.count("shop:sale") == 2


def test_a_trimmer_can_follow_the_filter_and_the_source(plugin, build):
    step = "pid$target:a.out:step:entry"
    assert plugin(*live(build, step, 1, 6), "-o", "ctf", "-w", "out").finish().status == 0
    times = re.findall(r"^\[(\S+)\]", plugin("--clock-seconds", "out").finish().stdout, re.M)
    keep = ["-c", "filter.dowse.script", {"script": "step:entry /arg0 % 2/"}]
    result = plugin("out", *keep, "-c", "filter.utils.trimmer", {"begin": times[2]})
    assert re.findall(r"\{ i = (\d+)", result.finish().stdout) == ["3", "5"]
    result = plugin(*live(build, step, 1, 3), "--end=4000000000").finish()
    assert (result.status, result.stdout.count("step:entry")) == (0, 3)


def test_live_events_and_drops_are_written_as_ctf(build, plugin, dowse_once):
    script = "#pragma D option bufsize=4k\npid$target:a.out:step:entry"
    written = plugin(*live(build, script, 2, 100_000), "-o", "ctf", "-w", "out").finish()
    assert written.status == 0
    read = plugin("out").finish()
    discarded = sum(map(int, re.findall(r"Tracer discarded (\d+) events? between", read.stderr)))
    events = read.stdout.count("step:entry")
    assert discarded > 0 and events + discarded == 200_000
    replayed = dowse_once.run("replay", "out", "-qn", "pid$target::step:entry { @ = count(); }")
    assert rows(replayed.stdout) == {(): events}


def test_classes_of_a_library_that_loads_later_reach_each_component(build, plugin):
    flags = ["-shared", "-fPIC", "-DNAME=a_value", "-DFACTOR=3"]
    library = build("hazards/plugin.c", flags=flags, name="libplugin_a.so")
    command = f"{build('hazards/reloader.c')} 2 {library} a_value"
    later = "#pragma D option zdefs\n"
    source = later + "pid$target:a.out:main:entry, pid$target:libplugin*:a_value:entry"
    graph = [
        *["-c", "source.dowse.live", {"script": source, "command": command}],
        *["-c", "filter.dowse.script", {"script": later + "main:entry, a_value:entry /arg0 < 4/"}],
    ]
    sink = later + "a_value:entry { @[probemod] = sum(args[0]); }"
    result = plugin(*graph, "-c", "sink.dowse.script", {"script": sink}).finish()
    assert (result.status, rows(result.stdout)) == (0, {"libplugin_a.so": 12})
    assert plugin(*graph, "-o", "ctf", "-w", "out").finish().status == 0
    assert plugin("out").finish().stdout.count("a_value:entry") == 8


def test_the_filter_judges_each_clauses_event_of_one_firing(build, plugin):
    step = "pid$target:a.out:step:entry"
    source = live(build, f'{step} {{ trace(1); }} {step} {{ trace("x"); }}', 1, 2)
    result = plugin(*source, "-c", "filter.dowse.script", {"script": "step:entry"}).finish()
    assert re.findall(r"field0 = (\S+)", result.stdout) == ["1", '"x"'] * 2


def test_an_idle_source_holds_up_no_other(build, plugin):
    idle = {"script": "pid$target:libc:exit:entry", "command": "cat"}
    sink = {"script": 'step:entry { printf("step"); }'}
    busy = live(build, "pid$target:a.out:step:entry", 1, 1, "wait")
    graph = plugin("-c", "source.dowse.live", idle, *busy, "-c", "sink.dowse.script", sink)
    graph.wait_for("step:entry step")
    assert graph.finish().status == 0


def test_a_ring_keeps_its_events_times_while_the_source_idles(build, plugin):
    script = "#pragma D option bufpolicy=ring\npid$target:a.out:step:entry"
    graph = plugin("--clock-seconds", *live(build, script, 1, 1, "wait"))
    graph.wait_for("done")
    fired_by = time.time()
    time.sleep(1.5)  # long enough for a message of inactivity
    assert float(re.search(r"^\[(\S+)\].*step:entry", graph.finish().stdout, re.M)[1]) < fired_by


def test_an_interrupt_ends_an_idle_graph_and_each_script(plugin):
    reads = 'pid$target:libc:read:entry { trace(1); @["source"] = min(1); }'
    source = {"script": reads, "command": "cat"}
    sink = {"script": 'END { @["sink"] = count(); } read:entry { printf("begun"); }'}
    keep = ["-c", "filter.dowse.script", {"script": 'pid$target:::, END { @["filter"] = min(1); }'}]
    graph = plugin("-c", "source.dowse.live", source, *keep, "-c", "sink.dowse.script", sink)
    graph.wait_for("begun")
    graph.signal(signal.SIGINT)
    graph.popen.wait(SECONDS)
    result = graph.finish()
    assert re.findall(r"^  (\w+) +1$", result.stderr, re.M) == ["filter"]
    assert sorted(re.findall(r"^  (\w+) +1$", result.stdout, re.M)) == ["sink", "source"]


@pytest.mark.parametrize("ending, status", [("exit(0);", 0), ("exit(1);", 1), ("mistake", 1)])
def test_a_sink_ends_a_chain_early(build, plugin, ending, status):
    """Messages are still queued at each stage; a sanitized build finds any that leak."""
    result = plugin(
        *live(build, "pid$target:a.out:step:", 1, 20_000),
        *["-c", "filter.dowse.script", {"script": "step:entry /arg0 % 2/"}],
        *["-c", "sink.dowse.script", {"script": f"step:entry {{ @ = count(); {ending} }}"}],
    ).finish()
    assert result.status == status
    assert re.findall(r"^ +(\d+)$", result.stdout, re.M) == ([] if ending == "mistake" else ["1"])


def test_valgrind_finds_nothing_wrong(shop, plugin, stage):
    """Debian 12's has no pidfd_open, so it cannot run the source."""
    if stage.sanitizer_flags:
        pytest.skip("valgrind cannot run a sanitized plugin")
    shop.sandbox.write("known", "{\nld.so reads whole words\nMemcheck:Addr8\n...\nfun:is_dst\n}")
    result = plugin(
        *["trace", "-c", "filter.dowse.script", {"script": "sale"}],
        *["-c", "sink.dowse.script", {"script": "sale { @ = count(); }"}],
        under=["valgrind", "--leak-check=full", "--error-exitcode=99", "--suppressions=known"],
    ).finish()
    assert (result.status, rows(result.stdout)) == (0, {(): 2})


def test_source_says_which_thread_fired_an_event(plugin, build):
    printed = plugin(*live(build, "pid$target:a.out:step:entry", 1, 1)).finish().stdout
    assert re.search(r'pid(\d+):.* pid = \1, tid = \d+, procname = "numbered_calls" }', printed)
