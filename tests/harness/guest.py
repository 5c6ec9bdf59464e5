"""One of Debian's kernels under QEMU, where tests are root and may trace the whole system.

The guest is emulated and has no network. It sees /usr and the shared folders read-only, at the
paths that they have outside. It runs one job at a time: the job's script and results are files in
a folder that both sides can write, and a serial line says when it starts and ends.
"""

import fcntl
import lzma
import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

from .sandbox import ENVIRONMENT, SECONDS, Result, read_text

QEMU = "qemu-system-x86_64"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dowse"
INIT = Path(__file__).with_name("guest_init.sh")
# For each kernel, the package that depends on its latest build, and the words that it is booted
# with. The newer one refuses writes to code through /proc/PID/mem, as hardened systems do.
KERNELS = {
    "6.1": ("linux-image-amd64", ""),
    "6.12": ("linux-image-6.12-amd64", "proc_mem.force_override=ptrace"),
}
DEFAULT_KERNEL = "6.12"
# In the order of loading. A kernel that has no file for one of them has it built in.
MODULES = """virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk
    netfs fscache 9pnet 9pnet_virtio 9p dummy crc16 crc32c_generic mbcache jbd2 ext4""".split()
SCRATCH_DISK_BYTES = 16 << 20
# Emulation on a busy machine can be a hundred times slower than on an idle one.
JOB_SECONDS = 5 * SECONDS
BOOT_SECONDS = 5 * SECONDS
GRACE_SECONDS = SECONDS
MOST_BOOTS = 3
MOST_STALE_BREAKPOINTS = 3  # for one job


class GuestUnavailable(Exception):
    """This machine cannot provide the guest."""


class GuestFailed(Exception):
    """The guest stopped answering."""


class StaleBreakpoint(GuestFailed):
    """The kernel crashed on an int3, or locked up, as when one emulated CPU runs code that the
    other has already patched. A job that does so each time still fails."""


def _shell(script, folder):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise GuestUnavailable(f"{script.split(';')[0]}: {done.stderr.strip()}")
    return done.stdout


def _unpack_kernel(kernel):
    """Download the kernel and busybox, unless that was done before; return their folder."""
    parts = CACHE / f"guest-{kernel}"
    listing = "".join(f"{module}\n" for module in MODULES)
    if (parts / "modules").exists() and (parts / "modules").read_text() == listing:
        return parts
    latest = KERNELS[kernel][0]
    depends = _shell(f"apt-cache depends {latest}", CACHE)
    package = re.search(r"Depends: (linux-image-\d\S+)", depends)
    if not package:
        raise GuestUnavailable(f"apt does not know {latest}")
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        _shell(
            f"apt-get -qq download {package[1]} busybox-static; mkdir parts;"
            "for package in *.deb; do dpkg-deb -x $package all; done;"
            "mv all/boot/vmlinuz-* parts/vmlinuz;"
            "find all -path '*bin/busybox' -type f -exec mv {} parts ';'",
            folder,
        )
        for file in Path(folder, "all").rglob("*.ko*"):
            if (name := file.name.partition(".")[0]) in MODULES:
                code = file.read_bytes()
                code = lzma.decompress(code) if file.suffix == ".xz" else code
                Path(folder, "parts", f"{name}.ko").write_bytes(code)
        Path(folder, "parts", "modules").write_text(listing)
        shutil.rmtree(parts, ignore_errors=True)
        Path(folder, "parts").rename(parts)
    return parts


class Guest:
    """A running guest. Only one runs at a time for each user; a second waits for the first.

    It boots for its first job, and again for the next if it has stopped answering.
    """

    def __init__(self, *shared, kernel=DEFAULT_KERNEL):
        if not shutil.which(QEMU):
            raise GuestUnavailable(f"{QEMU} is not installed")
        try:
            CACHE.mkdir(parents=True, exist_ok=True)
            self._lock = open(CACHE / "guest.lock", "w")
        except OSError as error:
            raise GuestUnavailable(f"there is nowhere to unpack the kernel: {error}") from error
        self.kernel = kernel
        self._qemu = None
        self._boots = 0
        self._shared = ["/usr", *map(str, shared)]
        self._top = Path(tempfile.mkdtemp(prefix="dowse-guest-"))
        self._job = self._top / "job"
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._parts = _unpack_kernel(kernel)
            self._pack_initramfs()
            self._job.mkdir()
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _stop(self):
        if self._qemu:
            self._qemu.kill()
            self._qemu.communicate()
            self._qemu = None

    def retire(self):
        """Have the next job run in a new guest, after a change that cannot be undone."""
        self._stop()
        self._boots -= 1

    def close(self):
        self._stop()
        shutil.rmtree(self._top, ignore_errors=True)
        self._lock.close()

    def _pack_initramfs(self):
        root = self._top / "root"
        shutil.copytree(self._parts, root / "boot", ignore=shutil.ignore_patterns("vmlinuz"))
        shutil.copy(INIT, root / "init")
        (root / "init").chmod(0o755)
        shares = "".join(f"{number} {path}\n" for number, path in enumerate(self._shared))
        (root / "boot/shares").write_text(shares)
        _shell("find . | boot/busybox cpio -o -H newc -R 0:0 >../initramfs", root)

    def _boot(self):
        self._boots += 1
        if self._boots > MOST_BOOTS:
            raise GuestFailed("the guest has stopped too often")
        with open(self._top / "disk", "wb") as disk:
            disk.truncate(SCRATCH_DISK_BYTES)
        share = "local,security_model=none,multidevs=remap"
        words = "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check cryptomgr.notests"
        words += " oops=panic softlockup_panic=1"
        # Each CPU has a thread, so that probes on the two really do run at the same time.
        command = ["setpriv", "--pdeathsig", "KILL", QEMU, "-accel", "tcg,thread=multi"]
        command += ["-cpu", "max"]
        command += "-nic none -nodefaults -display none -no-reboot -smp 2 -m 1024".split()
        command += ["-kernel", self._parts / "vmlinuz", "-initrd", "initramfs"]
        command += ["-append", f"{words} {KERNELS[self.kernel][1]}"]
        command += ["-serial", "file:console.log", "-serial", "stdio"]
        command += ["-drive", "file=disk,format=raw,if=virtio,cache=unsafe"]
        command += ["-virtfs", f"{share},mount_tag=job,path=job"]
        for number, path in enumerate(self._shared):
            command += ["-virtfs", f"{share},mount_tag=share{number},readonly=on,path={path}"]
        with open(self._top / "qemu.log", "w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._qemu = subprocess.Popen(command, cwd=self._top, bufsize=0, **pipes)
        self._answer(BOOT_SECONDS)

    def _answer(self, seconds):
        """The guest's next line."""
        if select.select([self._qemu.stdout], [], [], seconds)[0]:
            if line := self._qemu.stdout.readline():
                return line
        self._stop()
        logs = [read_text(log) for log in self._top.glob("*.log")]
        text = "".join(logs)
        failure = StaleBreakpoint if re.search("int3: |soft lockup", text) else GuestFailed
        raise failure("the guest does not answer\n" + text[-4000:])

    def shell(self, script, stdin="", env=None, cwd=None, timeout=JOB_SECONDS):
        """Run a script with sh, as root, in an empty folder and a mount namespace of its own.

        Return a Result. Past the time limit the script is killed, and its status is 137. So is
        whatever it leaves running. A script is run again if the emulator crashes the kernel.
        """
        for _ in range(MOST_STALE_BREAKPOINTS):
            try:
                return self._run_job(script, stdin, env, cwd, timeout)
            except StaleBreakpoint as crash:
                warnings.warn(f"the job is run again, as {crash}")
                self._boots -= 1
        return self._run_job(script, stdin, env, cwd, timeout)

    def _run_job(self, script, stdin, env, cwd, timeout):
        if not self._qemu or self._qemu.poll() is not None:
            self._stop()
            self._boot()
        variables = {**ENVIRONMENT, **(env or {})}
        variables["PATH"] += ":/busybox"
        lines = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
        lines += [f"cd {shlex.quote(str(cwd or '.'))} || exit", script]
        for name, text in ("script", "\n".join(lines)), ("stdin", stdin):
            (self._job / name).write_bytes(text.encode("utf-8", "surrogateescape"))
        self._qemu.stdin.write(f"{timeout}\n".encode())
        status = int(self._answer(timeout + GRACE_SECONDS))
        return Result(status, read_text(self._job / "stdout"), read_text(self._job / "stderr"))

    def run(self, *command, **options):
        """Run one command, as shell() does."""
        return self.shell(f"exec {shlex.join(map(str, command))}", **options)
