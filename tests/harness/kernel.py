"""Runs dowse's kernel engine as root, on this machine or in the guest."""

import re
import shlex
from pathlib import Path

from .dowse import Trace

BTF = Path("/sys/kernel/btf/vmlinux")
DIVIDER = "--- what dowse wrote ---\n"
# For the guest: makes the scratch disk a file system with no journal, and the current folder.
ON_NEW_DISK = """mkdir /work.d/disk; mke2fs -q -F -t ext4 -O ^has_journal -b 4096 /dev/vda
    mount -t ext4 -o noinit_itable /dev/vda /work.d/disk; cd /work.d/disk"""


class Kernel:
    def __init__(self, shell, dowse):
        """`shell` runs a script in a writable folder, and returns a Result."""
        self._shell = shell
        self._dowse = dowse

    def shell(self, script):
        """Run a script in which $dowse is the command; return a Result."""
        return self._shell(f"dowse={shlex.quote(str(self._dowse))}\n{script}")

    def run(self, *arguments):
        return self.shell(f'"$dowse" {shlex.join(map(str, arguments))}')

    def watch(self, tracers, workload, setup=""):
        """Run several tracers side by side, and one workload while they all trace.

        `tracers` maps a name to dowse's arguments; the other two are shell scripts. Return what
        each tracer printed, under its name, and what the workload did, under "workload". Starting
        dowse is slow in the guest, and this keeps both of its CPUs at it.
        """
        lines = ["set -e; top=$PWD; busybox mkfifo ready; exec 8<>ready 9>gate; flock 9"]
        waiter = "/busybox/sh -c 'echo >ready; exec /usr/bin/flock gate /busybox/true'"
        for name, arguments in tracers.items():
            words = shlex.join(map(str, [*arguments, "-o", f"{name}.out", "-c", waiter]))
            failure = "{ echo failed >&2; echo >ready; }"
            lines.append(f'{{ "$dowse" {words} || {failure}; }} 9>&- 2>{name}.errors &')
        lines += ["read -r line <&8"] * len(tracers)
        lines += [setup, f"(\n{workload}\n) >$top/workload.out 9>&-; cd $top; exec 9>&-; wait"]
        lines += ["grep . *.errors >&2 || :", "tail -v -n +1 *.out"]
        done = self.shell("\n".join(lines))
        usual = re.compile("missed firing|unpaired return")  # of the other tracers' own calls
        complaints = [line for line in done.stderr.splitlines() if not usual.search(line)]
        assert done.status == 0 and not complaints, done.stderr + done.stdout
        parts = re.split(r"^==> (\w+)\.out <==\n", done.stdout, flags=re.M)
        return dict(zip(parts[1::2], parts[2::2]))

    def trace(self, script, *command, flags=()):
        """As Dowse.trace, with user probes as uprobes."""
        words = [*flags, "-xengine=kernel", "-n", script, "-c", shlex.join(map(str, command))]
        done = self.shell(
            f"""rm -f dowse.out; "$dowse" -o dowse.out {shlex.join(words)} &&
            printf %s '{DIVIDER}' && cat dowse.out"""
        )
        assert done.status == 0, done.stderr
        stdout, output = done.stdout.split(DIVIDER)
        return Trace(output, stdout, done.stderr)
