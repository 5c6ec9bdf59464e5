"""User probes in every process, and the tools that have them. They run only in the guest."""

import re
import shlex

import pytest

from harness import histograms, rows

pytestmark = pytest.mark.xdist_group("guest")
AWAIT = """await() { until grep -q "$1" $2; do kill -0 $! || exit; busybox sleep 0.3; done; }"""


def test_present_and_future_processes_are_probed(guest_kernel, build):
    """One program is running already, and one is installed. A copy of it appears later."""
    script = """BEGIN { printf("ready\\n"); }
        adder*:::added { @[execname, "usdt", arg0, arg1] = count(); }
        pid*:adder:add:return { @[execname, "return", arg1, ``total] = count(); }"""
    result = guest_kernel.shell(
        f"""set -e; {AWAIT}
        mkdir bin here; busybox mkfifo input later; exec 8<>input 9<>later
        cp {build("everywhere.c", flags=["-fPIE", "-pie"])} here/adder; cp here/adder bin/adder
        here/adder <input >first 8>&- 9>&- & running=$!
        await started first
        PATH=$PWD/bin:$PATH "$dowse" -qn {shlex.quote(script)} >out 2>errors 8>&- 9>&- & tracer=$!
        await ready out
        echo 1 >&8; exec 8>&-; wait $running
        echo 2 | bin/adder >/dev/null; echo 2 | bin/adder >/dev/null
        cp bin/adder copy; ./copy <later >/dev/null 9>&- & running=$!
        await "copy is probed from now on" errors
        echo 3 >&9; exec 9>&-; wait $running
        kill $tracer; wait $tracer; cat out; cat errors >&2"""
    )
    assert rows(result.stdout) == {
        ("adder", "usdt", 1, 101): 1,
        ("adder", "return", 101, 101): 1,
        ("adder", "usdt", 2, 102): 2,
        ("adder", "return", 102, 102): 2,
        ("copy", "usdt", 3, 103): 1,
    }, result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_tools_see_libraries_in_every_process(guest_kernel, build):
    """The TLS client has no connection, so each of its calls fails."""
    program = build("everywhere.c")
    client = build("tls_client.c", flags=["-Wl,--no-as-needed", "-l:libssl.so.3"])
    tools = ("lookups", "commands", "tlscalls")
    result = guest_kernel.shell(
        f"""set -e; {AWAIT}
        for tool in {" ".join(tools)} tlslatency; do
            "$dowse" tool $tool >$tool & tracers="$tracers $!"
        done
        for tool in {" ".join(tools)}; do await PID $tool; done
        await microseconds tlslatency
        {program} </dev/null >/dev/null; {client}
        echo ": typed by hand" | bash --norc -i >/dev/null 2>&1
        kill $tracers; wait; cat {" ".join(tools)} tlslatency"""
    )
    assert result.stderr == ""
    assert re.findall(r"^ *\d+ everywhere +\d+ +(-?\d+)  (.*)$", result.stdout, re.M) == [
        ("0", "127.0.0.1"),
        ("-2", "no.such.host"),
    ]
    assert re.search(r"^\S+ +\d+ +0  : typed by hand$", result.stdout, re.M)
    calls = re.findall(r"^ *\d+ tls_client +(\w+) +\d+ +(-?\d+)$", result.stdout, re.M)
    assert calls == [("SSL_read", "-1"), ("SSL_write", "-1")]
    assert {key: sum(counts.values()) for key, counts in histograms(result.stdout).items()} == {
        ("tls_client", function): 1 for function, _ in calls
    }


def test_a_probe_that_no_program_has_is_an_error(guest_kernel):
    result = guest_kernel.run("-n", "nosuchthing*:::tick")
    assert result.status == 1 and "no running or installed program has it" in result.stderr
