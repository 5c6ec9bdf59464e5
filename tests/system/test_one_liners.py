"""Each command of the one-liners, and of the page on switching, gives a result that is known."""

import re
import shutil
import signal
import textwrap

import pytest

from harness import ROOT, histograms, rows, wait_until
from harness.foreign import METADATA, Stream, write_folder

PAGES = "".join((ROOT / "docs" / name).read_text() for name in ("one-liners.md", "switching.md"))
EXAMPLES = dict(re.findall(r"^(\S.*):\n\n((?:    .*\n)+)", PAGES, re.M))
DISK = "/usr/bin/dd if=/dev/zero of=/dev/vda bs=8k count=25 oflag=direct status=none"
BUSY = "/usr/bin/dd if=/dev/urandom of=/dev/null bs=1M count=20 status=none"


def has(pattern, times=None):
    def check(output):
        found = len(re.findall(pattern, output, re.M))
        return found == times if times else found > 0

    return check


def has_rows(wanted):
    return lambda output: wanted.items() <= rows(output).items()


def has_buckets(wanted, key=()):
    return lambda output: wanted.items() <= histograms(output)[key].items()


def has_entries(count, key=()):
    return lambda output: sum(histograms(output)[key].values()) == count


# By some words of the caption. A file that -o names counts as output.
IN_A_PROCESS = {
    "List a program's functions": has(r" app +(handle|parse|main) entry$", 3),
    "Count its calls": has_rows({"handle": 10, "parse": 10, "main": 1}),
    "libc's functions": has_rows({"getenv": 10, "usleep": 1}),
    "who calls": has_rows({"app`handle": 10}),
    "Follow each call": has(r" -> handle.*\n.*   -> parse.*\n.*   <- parse.*\n.* <- handle", 10),
    "all its children": has_rows({"app": 20}),
    "function's duration": has_entries(10),
    "time in each": lambda output: rows(output)["main"] > rows(output)["handle"] > 60_000_000,
    "over 50 ms": has(r"app`handle\S*\n +app`main"),
    "timeline": has(r'"name":"handle"', 10),
    "signature": has(r"struct request \*request"),
    "a member": has(r"^/no/such/file\n/dev/null$", 5),
    "whole struct": has(r"\.id = 7,", 1),
    "function's results": has_rows({200: 5, 404: 5}),
    "fail to open": lambda output: output.split() == ["/no/such/file"] * 5,
    "environment": has_rows({"APP_ROOT": 10}),
    "sizes of allocations": has_buckets({512: 5, 1024: 5}),
    "five stacks": has(r"app`handle\S*\n +app`main.*\n(.*`.*\n)* +11000$"),
    "flame graph": has(r"<title>app`handle \(11,?000"),
    "USDT probes": has(r" function-entry$"),
    "Python program": has_rows({"counted": 321}),
    "ask later": has_rows({200: 5, 404: 5}),
    "before a crash": has(r":parse:entry: .*\n.*:crash:entry: .*\n\Z"),
    "LTTng": has_rows({("log", "line"): 7}),
    "usual way": has_entries(10),
    "This is shorter": has_entries(10),
    "no `copyin()`": has(r"^9 /no/such/file\n10 /dev/null$"),
    "loops": has_rows({(): 30}),
    "uprobe:libc:malloc": has(r"`malloc\n +app`handle\S*\n +app`main\S*\n +11000$"),
    "uretprobe": has_buckets({5: 5, 10: 5}),
}
ATTACHED = "each second"

# Each watches the whole system, for as long as the given command takes.
IN_THE_KERNEL = {
    "by program and call": ("./app", has_rows({("app", "write"): 5})),
    "by error number": ("./app", has_rows({("app", "openat", 2): 5})),
    "that is opened": ("./app", has(r"^app /no/such/file$", 5)),
    "each program writes": ("./app", has_rows({"app": 25})),
    "each new program": ("/usr/bin/env /usr/bin/true 1 2", has(r"^/usr/bin/true 1 2$", 1)),
    "sends signals": ("./app crash", has(r"^app sent 6 to app$", 1)),
    "disk requests": (DISK, has_buckets({8192: 25}, "vda")),
    "own format": (DISK, has(r"block_rq_issue .* 8192 \(\) \d+ \+ 16 ", 25)),
    "threads wait": ("./app", has(r"^  app *\n(.*`.*\n)*.*nanosleep")),
    "Sample": (BUSY, has(r"vmlinux`\S*chacha")),
    "Time a kernel": ("./app", has_entries(5, "app")),
    "one function of a program": (None, has_rows({"openat": 10, "write": 5})),
    "sys_enter_write": ("./app", has_buckets({4: 5}, "app")),
    "vfs_open": ("./app", has_rows({("app", "null"): 5})),
}


def caption_with(words):
    (caption,) = [caption for caption in EXAMPLES if words in caption]
    return caption


def command_for(words):
    return textwrap.dedent(EXAMPLES[caption_with(words)]).strip()


@pytest.fixture
def app(build):
    return build("requests.c", flags=["-fno-builtin", "-fno-optimize-sibling-calls"], name="app")


@pytest.fixture
def path(stage):
    return {"PATH": f"{stage.dowse().parent}:/usr/bin:/bin"}


def test_every_example_is_checked():
    checked = [caption_with(words) for words in [*IN_A_PROCESS, ATTACHED, *IN_THE_KERNEL]]
    assert sorted(checked) == sorted(EXAMPLES)
    assert "".join(EXAMPLES.values()).count("    dowse ") == PAGES.count("\n    dowse ")


@pytest.mark.parametrize("words", IN_A_PROCESS)
def test_in_a_process(sandbox, app, path, words):
    shutil.copy(app, sandbox.folder)
    sandbox.write("app.py", "def counted(): pass\nfor _ in range(321): counted()")
    write_folder(sandbox, "lttng-traces/ust", {"metadata": METADATA, "s": Stream(range(7), 3).data})
    command = command_for(words)
    result = sandbox.run("sh", "-ec", command, env=path)
    assert result.status == 0
    assert not re.search("error|drop|skipped", result.stderr)
    file = re.search(r" -o (\w+\.\w+)", command)
    output = (sandbox.folder / file[1]).read_text() if file else result.stdout
    assert IN_A_PROCESS[words](output), output


def test_attached(sandbox, app, path):
    program = sandbox.start(app, "loop")
    wait_until(lambda: "/libc" in open(f"/proc/{program.pid}/maps").read(), "the program")
    command = command_for(ATTACHED).replace("1234", str(program.pid))
    tracer = sandbox.start("sh", "-c", f"exec {command}", env=path)
    tracer.wait_for(r"^[1-9]\d*/s$")
    tracer.signal(signal.SIGINT)
    assert tracer.finish().status == 0


@pytest.mark.xdist_group("guest")
@pytest.mark.parametrize("words", IN_THE_KERNEL)
def test_in_the_kernel(guest, app, path, words):
    workload, check = IN_THE_KERNEL[words]
    command = command_for(words) + (f" -c '{workload}'" if workload else "")
    result = guest.shell(f"cp {app} . && {command}", env=path)
    assert result.status == 0, result.stderr
    assert "error" not in result.stderr
    assert check(result.stdout), result.stdout
