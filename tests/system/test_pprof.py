"""-x oformat=pprof, as `go tool pprof` reads it."""

import gzip
import re

import pytest

from harness.formats import HOSTILE, run_reader


def write_profile(dowse, script, *target):
    done = dowse.run("-qxoformat=pprof", "-o", "profile.pb.gz", "-n", script, *target)
    assert done.status == 0, done.stderr
    assert gzip.decompress((dowse.sandbox.folder / "profile.pb.gz").read_bytes())
    return done.stderr


@pytest.fixture
def pprof(sandbox):
    def read(*flags):
        home = {"HOME": str(sandbox.folder)}
        return run_reader(sandbox, "go", "tool", "pprof", *flags, "profile.pb.gz", env=home)

    return read


def flat_and_cumulative(top):
    rows = re.findall(r"^ *(\S+) +\S+% +\S+% +(\S+) +\S+% +(.*)$", top, re.M)
    return {name: (flat, cumulative) for flat, cumulative, name in rows}


def test_stacks_values_units_and_labels(dowse_once, build, pprof):
    script = """pid$target::deep:entry /arg0 <= 4/ {
        @calls[arg0 % 2 ? "odd" : "even", ustack()] = count();
        @page_bytes[ustack()] = sum(100); }"""
    assert write_profile(dowse_once, script, "-c", f"{build('hazards/stacks.c')} thread") == ""
    calls = flat_and_cumulative(pprof("-top", "-sample_index=calls"))
    assert (calls["deep"], calls["in_thread"]) == (("4", "4"), ("0", "4"))
    assert flat_and_cumulative(pprof("-top"))["deep"] == ("400B", "400B")
    odd = pprof("-top", "-sample_index=calls", "-tagfocus=key0=odd")
    assert flat_and_cumulative(odd)["deep"] == ("2", "2")
    assert re.search(r"^\d+: \S+ stacks +\[FN\]$", pprof("-raw"), re.M)


def test_keys_with_no_stack_are_frames_and_stay_text(dowse_once, pprof):
    script = f'BEGIN {{ @["main", {HOSTILE}] = sum(3); @["main", "run"] = sum(5); exit(0); }}'
    write_profile(dowse_once, script)
    top = pprof("-top")
    assert flat_and_cumulative(top)["main"] == ("0", "8") and "\033" not in top


def test_an_empty_profile_is_valid_and_says_why(dowse_once, pprof):
    assert "no stacks" in write_profile(dowse_once, "BEGIN { exit(0); }")
    assert "samples/count" in pprof("-raw")


def test_a_sampler_s_profile_has_its_period(host_kernel, pprof):
    script = "profile-100 /pid == $target/ { @[ustack()] = count(); exit(0); }"
    command = "sh -c 'i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done'"
    done = host_kernel.run("-qxoformat=pprof", "-oprofile.pb.gz", "-n", script, "-c", command)
    assert done.status == 0, done.stderr
    raw = pprof("-raw")
    assert "PeriodType: cpu nanoseconds\nPeriod: 10000000\n" in raw
    assert "samples/count cpu/nanoseconds" in raw
    assert re.search(r"^ +1 +10000000: \d", raw, re.M)
