"""Programs that leave frames abruptly, inspect their callers, or are interrupted in a probe."""

import re

import pytest

from harness import drops


@pytest.mark.parametrize(
    "how", ["throw", "longjmp", "pthread_exit", "pthread_cancel", "swapcontext"]
)
def test_calls_pair_up_after_frames_are_abandoned(dowse, build, how):
    script = """
        pid$target:a.out:probed_*:return { @[probefunc] = count(); }
        pid$target:a.out:probed_*:return /arg1 != entry->arg0/ { @["mispaired"] = count(); }
        ERROR { @["faults"] = count(); }"""
    trace = dowse.trace_unharmed(script, build("hazards/unwinding.cc"), how)

    said = {name: int(value) for name, value in map(str.split, trace.stdout.splitlines())}
    assert said["bounded"]
    assert trace.rows == {name: said[name] for name in ("probed_outer", "probed_inner")}
    assert "drop" not in trace.stderr


@pytest.fixture
def caller_sensitive(build):
    def library(name, layer, *flags):
        flags = ["-shared", "-fPIC", f"-DLAYER={layer}", *flags]
        return build("hazards/lookup_library.c", name=name, flags=flags)

    plugin = library("libplugin.so", 3)
    first = library("libfirst.so", 1, f"-Wl,-rpath,{plugin.parent}")
    flags = ["-rdynamic", "-Wl,--no-as-needed", first, library("libsecond.so", 2)]
    return build("hazards/return_addresses.c", flags=flags)


@pytest.mark.parametrize(
    "module, calls",
    [
        ("libc", {"dlsym": 20, "dlopen": 10}),
        ("libc", {"_setjmp": 11}),  # one is libc's own, before main
        ("libc", {"vfork": 10}),
        ("libc", {"backtrace": 10}),
        ("a.out", {"nested_outer": 10, "nested_middle": 10, "nested_print_frames": 10}),
        ("libfirst", {"next_layer": 10, "plugin_layer": 10}),
    ],
    ids=["loader", "setjmp", "vfork", "backtrace", "backtraced_frames", "loader_callers"],
)
def test_return_addresses_are_untouched(dowse, caller_sensitive, module, calls):
    pairs = [(function, name) for function in calls for name in ("entry", "return")]
    script = ", ".join(f"pid$target:{module}:{function}:{name}" for function, name in pairs)
    script += "{ @[probefunc, probename] = count(); }"
    trace = dowse.trace_unharmed(script, caller_sensitive)
    assert "next 2, plugin 3" in trace.stdout and "nested_middle" in trace.stdout
    assert trace.rows == {(function, name): calls[function] for function, name in pairs}


@pytest.fixture(params=[[], ["-s"]], ids=["symbols", "stripped"])
def symbols_user(request, build, stage):
    versions = stage.copy("tests/programs") / "hazards/symbols_library.map"
    flags = ["-shared", "-fPIC", f"-Wl,--version-script={versions}", *request.param]
    library = build("hazards/symbols_library.c", name="libsymbols.so", flags=flags)
    return build("hazards/symbols_user.c", flags=["-fno-builtin", library])


@pytest.mark.parametrize(
    "function, results",
    [
        ("chosen", {5000: 50}),
        ("versioned", {1000: 10, 2000: 20}),
        ("twin_first", {3000: 70}),
        ("twin_second", {3000: 70}),
        ("twin_*", {3000: 70}),
    ],
)
def test_each_address_of_a_name_fires_once(dowse, symbols_user, function, results):
    script = f"""
        pid$target:libsymbols:{function}:entry {{ @entries["entry"] = count(); }}
        pid$target:libsymbols:{function}:return {{ @results[arg1] = count(); }}"""
    trace = dowse.trace_unharmed(script, symbols_user)
    assert trace.rows == {"entry": sum(results.values()), **results}


@pytest.mark.parametrize("function, calls", [("memcmp", 120), ("memcpy", 60), ("memset", 60)])
def test_libc_ifunc_probes_the_chosen_implementation(dowse, symbols_user, function, calls):
    script = f"""
        pid$target:libc:{function}:entry /arg2 == 1237/ {{ @[probename] = count(); }}
        pid$target:libc:{function}:return /entry->arg2 == 1237/ {{ @[probename] = count(); }}"""
    trace = dowse.trace_unharmed(script, symbols_user)
    assert trace.rows == {"entry": calls, "return": calls}


@pytest.mark.parametrize(
    "script",
    [
        "pid$target::work:entry { @[0] = count(); }",
        "pid$target::work:entry { self->who = copyinstr(arg1); @[toupper(self->who)] = count(); }",
        "pid$target::work:return { @[timestamp >= entry->timestamp] = count(); }",
    ],
    ids=["count", "strings", "return"],
)
def test_firing_in_a_signal_handler_runs_or_is_counted(dowse, build, script):
    trace = dowse.trace_unharmed(script, build("hazards/signal_storm.c", flags=["-Wl,-z,now"]))
    made = int(re.search(r"made (\d+) calls", trace.stderr)[1])
    fired, dropped = sum(trace.rows.values()), drops(trace.stderr, "nested firing drop")
    if ":entry" in script:
        assert fired + dropped == made
    else:  # one call can lose its entry and its return
        assert fired <= made <= fired + dropped
    assert fired >= made - 2100


def test_all_of_libc_is_probed_while_threads_start(dowse, build):
    script = """pid$target:libc::entry, pid$target:libc::return
        { @[probefunc, probename] = count(); }"""
    trace = dowse.trace_unharmed(script, build("hazards/thread_churn.c"))
    for function in ("pthread_create", "pthread_join", "getppid", "qsort"):
        assert trace.rows[function, "entry"] == trace.rows[function, "return"] == 200
    assert "drop" not in trace.stderr
