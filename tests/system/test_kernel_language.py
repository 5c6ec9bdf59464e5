"""Clauses as eBPF on the guest's kernels, whose verifiers differ in how they check loops."""

import shutil

import pytest

from harness.sandbox import read_text

pytestmark = pytest.mark.xdist_group("guest")
SECONDS = 600
MOST_PROCESSED_INSTRUCTIONS = 20_000


@pytest.mark.parametrize(
    "program", ["test_bpf_runtime", "test_property 0 3 kernel"], ids=["runtime", "property"]
)
def test_unit_programs_pass(guest, stage, program):
    name, *arguments = program.split()
    copy = shutil.copy(stage.build / "tests/unit" / name, stage.folder)
    result = guest.run(copy, *arguments, timeout=SECONDS)
    assert result.status == 0 and "SKIPPED" not in result.stdout + result.stderr, result.stderr


@pytest.mark.parametrize("name", ["json", "network", "paths", "process"])
def test_built_ins_give_the_same_answers(guest, stage, name):
    script = stage.copy("tests/d") / "builtins" / f"{name}.d"
    result = guest.run(stage.dowse(), "-qw", "-x", "engine=kernel", "-x", "nspec=2", "-s", script)
    assert result.stdout == read_text(script.with_suffix(".out")), result.stderr


def test_the_verifier_checks_each_instruction_about_once(guest_kernel):
    """These clauses have some 4,000 instructions, with the loops that they call. A verifier that
    follows any of the loops turn by turn processes hundreds of thousands."""
    script = """BEGIN { printf("ready\\n"); }
        syscall::fsync:entry {
            self->path = copyinstr(arg1); names[self->path, pid] = fds[arg0].fi_pathname;
            for (this->i = 0; this->i < arg2; this->i++) total += strlen(basename(self->path));
            @[execname, names[self->path, pid], ustack()] = quantize(total); }"""
    result = guest_kernel.shell(
        f""""$dowse" -qn '{script}' >out &
        until grep -q ready out; do kill -0 $! || exit; sleep 0.2; done
        grep -h verified_insns /proc/$!/fdinfo/*"""
    )
    counts = [int(line.split()[1]) for line in result.stdout.splitlines()]
    assert counts and 1000 < max(counts) < MOST_PROCESSED_INSTRUCTIONS, result.stderr
