"""-x oformat, checked by strict readers, with hostile strings among the values."""

import json
import os
import re
import signal
from xml.etree import ElementTree

import pytest

from harness import wait_until
from harness.formats import HOSTILE, json_lines, results, run_reader

SVG = "{http://www.w3.org/2000/svg}"
STACKS = "pid$target::leaf:entry { @[ustack()] = count(); }"


@pytest.fixture
def stacks(build):
    return build("hazards/stacks.c")


def test_json_records(dowse_once):
    script = f"""BEGIN {{ printf("%s|%d", {HOSTILE}, -1); trace((uint64_t)-1);
        tracemem("abc", 2); exit(0); }}"""
    (record,) = json_lines(dowse_once, script)
    text = '</text>]]>&"\\;\n\033[1m\\xff \ufffeé'
    assert record["type"] == "record" and record["probe"]["name"] == "BEGIN"
    assert record["actions"] == [
        {"action": "printf", "values": [text, -1], "text": text + "|-1"},
        {"action": "trace", "value": 2**64 - 1},
        {"action": "tracemem", "value": "6162"},
    ]


@pytest.mark.parametrize(
    "function", ["quantize(%s)", "lquantize(%s, -10, 20, 5)", "llquantize(%s, 10, 0, 2, 20)"]
)
def test_json_buckets_hold_their_values(dowse_once, function):
    values = [-(2**62), -1001, -100, -11, -10, -8, -7, -1, 0, 1, 7, 8, 19, 20, 104, 105, 2**62]
    updates = "".join(f"@a[{value}LL] = {function % f'{value}LL'};" for value in values)
    found = json_lines(dowse_once, f"BEGIN {{ {updates} exit(0); }}")[1:]
    assert sorted(row["keys"][0] for row in found) == values
    for row in found:
        (bucket,), (value,) = row["buckets"], row["keys"]
        assert bucket["min"] is None or bucket["min"] <= value
        assert bucket["max"] is None or value <= bucket["max"]


def test_json_stacks_errors_and_drops(dowse_once, stacks):
    script = f"""#pragma D option bufsize=256
        {STACKS} pid$target::main:entry {{ trace(*(int *)8); }}
        pid$target::deep:entry {{ trace(arg0); }} END {{ printa(@); }}"""
    found = json_lines(dowse_once, script, stacks, "deep")

    def of_type(name):
        return [line for line in found if line["type"] == name]

    assert of_type("aggregation")[0]["keys"][0][0] == "stacks`leaf"
    assert "invalid address" in of_type("error")[0]["message"]
    assert len(of_type("record")) + sum(drop["count"] for drop in of_type("drop")) == 60


def test_folded_stacks_lose_their_offsets_and_merge(dowse_once, build):
    script = "pid$target::realloc:entry { @[execname, ustack(3)] = sum(arg1); printf(\"x\"); }"
    text, messages = results(dowse_once, "folded", script, build("wasteful.c", flags=["-O0"]))
    assert text.endswith("wasteful;wasteful`main;wasteful`tidy;libc.so.6`realloc 50000\n")
    assert "printf() and trace() were left out" in messages


def test_folded_keys_stay_one_frame(dowse_once):
    text, _ = results(dowse_once, "folded", f"BEGIN {{ @[{HOSTILE}, 7] = sum(3); exit(0); }}")
    assert re.fullmatch(r"[^;\n\033]+;7 3\n", text)


@pytest.mark.parametrize("value, remark", [("-1", "negative"), ("1.5", "rounded")])
def test_folded_says_what_it_could_not_show(dowse_once, value, remark):
    script = f'BEGIN {{ @["a"] = sum({value}); @["b"] = sum(3); exit(0); }}'
    text, messages = results(dowse_once, "folded", script)
    assert text.endswith("b 3\n") and remark in messages


FLAMES = f"""BEGIN {{ @["main", "parse", "lex"] = sum(30); @["main", "parse", {HOSTILE}] = sum(20);
    @["main", "run", "lex"] = sum(10); @["main", "run", "step"] = sum(40); exit(0); }}"""


def test_a_flame_graph_is_xml_with_the_right_shares(dowse_once):
    results(dowse_once, "flamegraph", FLAMES)
    text, _ = results(dowse_once, "flamegraph", FLAMES)  # It replaces the file.
    titles = [title.text for title in ElementTree.fromstring(text).iter(f"{SVG}title")]
    assert titles[:3] == ["all (100, 100.00%)", "main (100, 100.00%)", "parse (50, 50.00%)"]
    assert titles[3].startswith("</text>]]>&") and titles[3].endswith("é (20, 20.00%)")
    assert len(titles) == 8


def test_an_empty_flame_graph_says_why(dowse_once):
    text, messages = results(dowse_once, "flamegraph", "BEGIN { exit(0); }")
    assert ElementTree.fromstring(text).tag == f"{SVG}svg"
    assert "no stacks" in messages


def test_a_flame_graph_zooms_and_searches_in_a_browser(dowse_once, sandbox):
    text, _ = results(dowse_once, "flamegraph", FLAMES)
    actions = """<script>window.prompt = () => "^lex";
        const click = (node) => node.dispatchEvent(new MouseEvent("click"));
        click(document.getElementById("search"));
        click([...document.querySelectorAll(".frame")].find((g) => /^run/.test(g.textContent)));
        </script></svg>"""
    sandbox.write("flames.svg", text.replace("</svg>", actions))
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND"]
    page = run_reader(sandbox, "chromium", *flags, "flames.svg", env={"HOME": str(sandbox.folder)})
    drawing = ElementTree.fromstring(page[page.index("<svg"):])
    shown = {
        frame[0].text.split()[0]: (round(float(frame[1].get("width"))), frame.get("class"))
        for frame in drawing.iter(f"{SVG}g")
        if "hidden" not in frame.get("class")
    }
    assert shown == {
        "all": (1180, "frame caller"),
        "main": (1180, "frame caller"),
        "run": (1180, "frame"),
        "lex": (236, "frame match"),
        "step": (944, "frame"),
    }
    assert "Matched: 40.0%" in page


def test_perfetto_slices_nest(dowse_once, stacks):
    script = f"""pid$target::deep:entry {{ trace(arg0); }} pid$target::deep:return {{}}
        pid$target::in_thread:entry {{}} stacks$target:::inside {{ trace({HOSTILE}); }}"""
    events = json.loads(results(dowse_once, "perfetto", script, stacks, "thread")[0])["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    instants = {event["name"]: event for event in events if event["ph"] == "i"}
    assert [event["args"]["entry"][0]["value"] for event in slices] == list(range(1, 11))
    assert set(instants) == {"in_thread:entry", "leaf:inside"}
    for event in slices:
        assert event["ts"] <= instants["leaf:inside"]["ts"] <= event["ts"] + event["dur"]
        assert event["tid"] == instants["leaf:inside"]["tid"] != event["pid"]


def test_perfetto_keeps_entries_that_never_return(dowse_once, build):
    program = build("hazards/branch_targets.S", "hazards/run_cases.c")
    script = "pid$target:a.out:case_*:entry, pid$target:a.out:moved_*:entry { trace(arg0); }"
    events = json.loads(results(dowse_once, "perfetto", script, program)[0])["traceEvents"]
    values = [event["args"]["actions"][0]["value"] for event in events]
    assert len(values) > 1024 and values == list(range(100)) * (len(values) // 100)


METRICS = f"""BEGIN {{ @calls[{HOSTILE}, 1] = count(); @ = avg(-4);
    @size_bytes["a"] = quantize(1); @size_bytes["a"] = quantize(5); @size_bytes["b"] = quantize(2);
    exit(0); }} END {{ printa(@calls); }}"""


def test_metrics(dowse_once):
    lines = results(dowse_once, "openmetrics", METRICS)[0].split("\n")
    assert lines[1] == "# TYPE dowse_calls_total counter"
    assert re.fullmatch(r'dowse_calls_total\{key0="([^"\\]|\\["\\n])+",key1="1"\} 1', lines[2])
    assert "dowse_aggregation -4" in lines
    assert [line for line in lines if 'key0="a"' in line] == [
        'dowse_size_bytes_bucket{key0="a",le="1"} 1',
        'dowse_size_bytes_bucket{key0="a",le="3"} 1',
        'dowse_size_bytes_bucket{key0="a",le="7"} 2',
        'dowse_size_bytes_bucket{key0="a",le="+Inf"} 2',
        'dowse_size_bytes_sum{key0="a"} 6',
        'dowse_size_bytes_count{key0="a"} 2',
    ]
    assert lines[-2:] == ["# EOF", ""] and lines.count("# EOF") == 1


def test_metrics_satisfy_promtool(dowse_once, sandbox):
    text, _ = results(dowse_once, "openmetrics", METRICS)
    run_reader(sandbox, "promtool", "check", "metrics", stdin=text)


def test_metrics_do_not_take_each_others_names(dowse_once, sandbox):
    script = """BEGIN { @size = quantize(3); @size_sum = sum(3); @size_count = quantize(1);
        @calls = count(); @calls_total = max(7); exit(0); }"""
    text, _ = results(dowse_once, "openmetrics", script)
    assert "dowse_size_sum_value 3\n" in text and "dowse_calls_total_value 7\n" in text
    run_reader(sandbox, "promtool", "check", "metrics", stdin=text)


def test_no_metric_or_series_is_written_twice(dowse_once, sandbox):
    script = r"""BEGIN { @ = sum(1); @aggregation = sum(2); @total = max(3); @total_value = min(4);
        @count = quantize(5); @sum = percentiles(6); @early = count(); printa(@early);
        @keys["\377"] = count(); @keys["\\377"] = count(); exit(0); }"""
    text = dowse_once.run("-qxoformat=openmetrics", "-n", script).stdout
    series = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(series)) == len(series) and len(re.findall("# TYPE", text)) == 8
    assert (dict(series)["dowse_aggregation"], dict(series)["dowse_total_value"]) == ("2", "4")
    run_reader(sandbox, "promtool", "check", "metrics", stdin=text)


def test_metrics_with_buckets_have_exact_sums(dowse, sandbox):
    script = """BEGIN { for (i = 1; i <= 100; i++) { @all = percentiles(i); @a = quantize(i, 3);
        @low = lquantize(-i, 0, 10); @c = quantize(1LL << 62, 4); } exit(0); }"""
    text, _ = results(dowse, "openmetrics", script)
    wanted = ["all_sum 5050", "all_count 100", 'all{quantile="0.9"} 90', "a_sum 15150"]
    wanted += ["a_count 300", "low_sum -5050", f"c_sum {400 * 2**62}"]
    assert {f"dowse_{line}" for line in wanted} <= set(text.splitlines())
    run_reader(sandbox, "promtool", "check", "metrics", stdin=text)


def test_a_metrics_file_is_always_whole(dowse_once, sandbox):
    path = sandbox.folder / "dowse.prom"
    script = "tick-1ms { @ticks = count(); printa(@ticks); }"
    tracer = dowse_once.start("-x", "oformat=openmetrics", "-o", path, "-n", script)
    wait_until(lambda: path.exists() and path.read_text(), "the first exposition")
    seen = set()

    def read_again():
        whole = r"(?:#.*\n){2}dowse_ticks_total (\d+)\n# EOF\n"
        seen.add(re.fullmatch(whole, path.read_text())[1])
        return len(seen) > 5

    wait_until(read_again, "later expositions")
    tracer.signal(signal.SIGINT)
    assert tracer.finish().status == 0
    assert [name for name in os.listdir(sandbox.folder) if ".prom" in name] == ["dowse.prom"]


@pytest.mark.parametrize("oformat", ["json", "folded", "openmetrics"])
def test_a_replay_gives_the_live_results(dowse_once, stacks, oformat):
    probe = "pid$target::deep:entry"
    script = probe + "{ @[probefunc, arg0 % 2] = count(); }"
    recorded = dowse_once.run("record", "-o", "trace", "-n", probe, "-c", f"{stacks} deep")
    assert recorded.status == 0, recorded.stderr
    replayed = dowse_once.run("replay", "trace", "-x", f"oformat={oformat}", "-n", script)
    assert "30" in replayed.stdout
    assert replayed.stdout == results(dowse_once, oformat, script, stacks, "deep")[0]


def test_a_recorded_stack_folds_as_a_live_one(dowse_once, build):
    program = build("wasteful.c", flags=["-O0"])
    probe = "pid$target::realloc:entry"
    live, _ = results(dowse_once, "folded", probe + "{ @[ustack(3)] = count(); }", program)
    dowse_once.run("record", "-o", "trace", "-n", probe + "{ ustack(3); }", "-c", program)
    replay = ["replay", "trace", "-xoformat=folded", "-n", probe + "{ @[args->stack] = count(); }"]
    assert dowse_once.run(*replay).stdout == live
    assert "[cut to strsize];libc.so.6`realloc 11" in dowse_once.run(*replay, "-xstrsize=24").stdout
