"""The ready tools that need no privilege, each on a program whose figures are known."""

import re
import shlex
from pathlib import Path

import pytest

from harness import ROOT, histograms

ERLANG = Path("/usr/lib/erlang")


@pytest.fixture
def wasteful(build):
    return build("wasteful.c", flags=["-fno-builtin"])


def run_tool(dowse, name, command, *arguments, **options):
    words = shlex.join(str(word) for word in command)
    result = dowse.run("tool", name, "-c", words, *arguments, **options)
    assert result.status == 0, result.stderr
    assert "error" not in result.stderr
    return result.stdout


def total_through(output, function):
    """The sum of the values of the printed stacks that hold a function."""
    stacks = re.findall(r"((?: +\S+`.*\n)+) +(-?\d+)\n", output)
    return sum(int(value) for frames, value in stacks if f"`{function}" in frames)


def test_every_tool_is_listed_installed_and_explained(dowse_once, stage):
    names = sorted(path.stem for path in (ROOT / "tools").glob("*.d"))
    listing = dowse_once.run("tools").stdout
    assert sorted(re.findall(r"^  (\w+) ", listing, re.M)) == names
    assert re.search(r"^A disk is busy or slow:\n  biolatency ", listing, re.M)
    assert sorted(path.stem for path in (stage.prefix() / "share/dowse/tools").iterdir()) == names
    manual = (ROOT / "docs/tools.md").read_text()
    for name in names:
        assert f"Usage: dowse tool {name}" in dowse_once.run("tool", name, "--help").stdout
        assert f"| `{name}` |" in manual


def test_an_unknown_tool(dowse_once):
    result = dowse_once.run("tool", "leak")
    assert result.status == 2
    assert "did you mean leaks?" in result.stderr


def test_calls(dowse_once, wasteful):
    output = run_tool(dowse_once, "calls", [wasteful], "[lt]*y", "a.out")
    assert re.findall(r"(\d+) +wasteful`(\w+)", output) == [("10", "leaky"), ("10", "tidy")]


def test_calls_of_everything_in_sqlite(dowse_once):
    output = run_tool(dowse_once, "calls", ["sqlite3", ":memory:", "select 1; select 2"])
    assert re.search(r" 1  libsqlite3.so.0`sqlite3_open_v2$", output, re.M)
    assert "`strrchr" in output and "`rindex" not in output


def test_latency(dowse_once, wasteful):
    output = run_tool(dowse_once, "latency", [wasteful], "tidy")
    (counts,) = histograms(output).values()
    assert sum(counts.values()) == 10
    name, count, *percentiles = output.rstrip().splitlines()[-1].split()
    assert (name, count, len(percentiles)) == ("tidy", "10", 6)
    assert min(counts) <= int(percentiles[0]) <= int(percentiles[-1]) < 2 * max(counts)


def test_flow(dowse_once, wasteful):
    output = run_tool(dowse_once, "flow", [wasteful], "[mt][ai][id]?", "a.out")
    steps = re.findall(r"^ *\d+  ( *[<>-]{2} \w+)", output, re.M)
    assert steps == ["-> main", *["  -> tidy", "  <- tidy"] * 10, "<- main"]


def test_allocs(dowse_once, wasteful):
    output = run_tool(dowse_once, "allocs", [wasteful])
    assert total_through(output, "tidy") == 80000
    assert total_through(output, "aligned+") == 42072
    assert total_through(output, "leaky") == 7000


def test_leaks(dowse_once, wasteful):
    output = run_tool(dowse_once, "leaks", [wasteful])
    assert "tidy" in output and total_through(output, "tidy") == 0
    assert total_through(output, "aligned+") == 33072
    assert total_through(output, "greedy") == 4004
    assert total_through(output, "leaky") == 7000


def test_mutexes(dowse_once, wasteful):
    output = run_tool(dowse_once, "mutexes", [wasteful])
    assert "wasteful`contended" in output
    assert total_through(output, "waiter") >= 20_000_000  # the holder sleeps for that long


def test_throws(dowse_once, build):
    output = run_tool(dowse_once, "throws", [build("hazards/names.cc")])
    assert "St16invalid_argument" in output
    assert total_through(output, "shop::Cart::add(char const*)") == 3


def test_pycalls(dowse_once):
    code = "def counted(): pass\nfor _ in range(321): counted()"
    output = run_tool(dowse_once, "pycalls", ["/usr/bin/python3.11", "-IS", "-c", code])
    assert re.search(r" 321  counted +<string>$", output, re.M)


def test_bifs(dowse_once):
    (beam,) = ERLANG.glob("erts-*/bin/beam.smp")
    code = "[erlang:adler32(<<N>>) || N <- lists:seq(1, 200)], halt()."
    command = [beam, "-S", "1:1", "--", "-root", ERLANG, "-bindir", beam.parent, "-progname", "erl"]
    command += ["--", "-home", dowse_once.sandbox.folder, "--", "-noshell", "-eval", code]
    output = run_tool(dowse_once, "bifs", command, env={"BINDIR": str(beam.parent)})
    assert re.search(r" 200 +\d+  adler32_1$", output, re.M)
