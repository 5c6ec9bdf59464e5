"""Runs scripts with -x oformat, and other projects' readers on the results."""

import json
import re
import shutil

import pytest

from .guest import CACHE

INSTALL = "run scripts/install-packages readers"
HOSTILE = r'"</text>]]>&\"\\;\n\033[1m\377 \357\277\276é"'


def results(dowse, oformat, script, *command):
    """The results as bytes, which must be UTF-8, and the messages."""
    path = dowse.sandbox.folder / "results"
    target = ["-c", " ".join(map(str, command))] if command else []
    done = dowse.run("-x", f"oformat={oformat}", "-o", path, "-n", script, *target)
    assert done.status == 0, done.stderr
    return path.read_bytes().decode(), done.stderr


def json_lines(dowse, script, *command):
    text, _ = results(dowse, "json", script, *command)
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    return [json.loads(line) for line in text.split("\n")[:-1]]


def run_reader(sandbox, name, *arguments, cure=INSTALL, **options):
    program = shutil.which(name)
    if not program and (CACHE / "bin" / name).exists():
        program = shutil.copy(CACHE / "bin" / name, sandbox.folder)  # The cache may be private.
    if not program:
        pytest.skip(f"{name} is missing: {cure}")
    done = sandbox.run(program, *arguments, **options)
    assert done.status == 0, done.stdout + done.stderr
    return done.stdout
