"""Runs each D script under tests/d on every engine, and compares what it prints.

A script that runs is also recorded by each live engine, and its replay must print the same.
"""

import difflib
import re
import shlex
from collections import defaultdict

import pytest

from .dowse import ENGINES, Dowse
from .sandbox import Sandbox, read_text
from .stage import ROOT

DIRECTIVE = re.compile(
    r"^[ \t]*(?:/\*|\*|//)[ \t]*(options|program|status|stderr|engines):[ \t]*(.*?)\s*(?:\*/\s*)?$",
    re.M,
)
DESTRUCTIVE = re.compile(r"destructive|options:.* -[a-zA-Z]*w")
KERNEL = "kernel"
REPLAYED = "-replayed"
CPU_AND_ID = re.compile(r"^[ \d]{2}\d [ \d]{5}\d(?= +\S*:\S+ )", re.M)


def without_cpu_and_id(text):
    """Blank the two default columns that vary from run to run."""
    return CPU_AND_ID.sub("  -      -", text) if "FUNCTION:NAME" in text else text


class ScriptFile(pytest.File):
    def collect(self):
        self.directives = defaultdict(list)
        for name, value in DIRECTIVE.findall(read_text(self.path)):
            self.directives[name].append(value)
        engines = self.words("engines") or list(ENGINES)
        recorders = engines[:1]
        if self.attaches_nothing():
            engines.append(KERNEL)
            recorders.append(KERNEL)
        if not self.path.name.startswith("err."):
            engines += [engine + REPLAYED for engine in recorders]
        for engine in engines:
            yield ScriptRun.from_parent(self, name=engine)

    def attaches_nothing(self):
        """Whether the script can run as eBPF on this kernel, and touch nothing but dowse."""
        confined = not (self.directives["engines"] or self.directives["program"])
        return confined and not DESTRUCTIVE.search(read_text(self.path))

    def words(self, directive):
        return shlex.split(" ".join(self.directives[directive]))


class ScriptRun(pytest.Item):
    def runtest(self):
        parts = self.path.name.split(".")
        refused = parts[0] == "err"
        tag = parts[1] if refused and parts[1].startswith("D_") else None
        result = self.run_script(["-xerrtags"] if tag else [])

        status = int((self.parent.words("status") or [refused])[0])
        self.require(result.status == status, f"status {result.status}, not {status}", result)
        self.require(result.stderr or not refused, "refused with no message", result)
        self.require(not tag or f"[{tag}]" in result.stderr, f"no [{tag}]", result)
        for pattern in self.parent.directives["stderr"]:
            self.require(re.search(pattern, result.stderr, re.M), f"no {pattern!r}", result)

        expected = self.path.with_suffix(".out")
        self.require(refused or expected.exists(), f"{expected.name} is missing", result)
        if expected.exists():
            wanted = without_cpu_and_id(read_text(expected)).split("\n")
            got = without_cpu_and_id(result.stdout).split("\n")
            difference = difflib.unified_diff(wanted, got, "wanted", "got", lineterm="")
            self.require(wanted == got, "\n".join(difference), result)

    def run_script(self, flags):
        stage = self.config.stage
        engine = self.name.removesuffix(REPLAYED)
        script = [*flags, "-s", self.path.name, *self.parent.words("options")]
        live = script
        if program := self.parent.words("program"):
            live = ["-c", shlex.join([str(stage.compile(program[0])), *program[1:]]), *script]
        folder = stage.copy("tests/d") / self.path.parent.relative_to(ROOT / "tests/d")
        with Sandbox(stage.folder) as sandbox:
            if engine == self.name:
                return self.run_live(sandbox, engine, live, folder)
            trace = sandbox.folder / "trace"
            self.run_live(sandbox, engine, ["record", "-o", trace, *live], folder)
            return sandbox.run(stage.dowse(), "replay", trace, *script, cwd=folder)

    def run_live(self, sandbox, engine, arguments, folder):
        dowse = self.config.stage.dowse()
        if engine != KERNEL:
            return Dowse(dowse, sandbox, engine).run(*arguments, cwd=folder)
        verb = arguments[:1] if arguments[0] == "record" else []
        command = [dowse, *verb, "-x", "engine=kernel", *arguments[len(verb):]]
        result = sandbox.run(*command, cwd=folder, privileged=True)
        if re.search("engine needs root|not let this process use BPF", result.stderr):
            pytest.skip(result.stderr)
        return result

    @staticmethod
    def require(condition, complaint, result):
        if not condition:
            pytest.fail(f"{complaint}\n--- stderr\n{result.stderr}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, f"{self.path.relative_to(ROOT)} on {self.name}"
