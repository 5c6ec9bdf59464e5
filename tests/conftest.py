"""Makes pytest the one runner: collects unit programs and D scripts, and offers the fixtures."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import ENGINES, ROOT, Dowse, Sandbox, Stage, scripts, units  # noqa: E402
from harness.guest import DEFAULT_KERNEL, KERNELS, Guest, GuestUnavailable  # noqa: E402
from harness.kernel import BTF, Kernel  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build", default=str(ROOT / "build"), help="the Meson build folder")
    parser.addoption("--guest-kernel", default=DEFAULT_KERNEL, choices=KERNELS)


def pytest_configure(config):
    # A shell ignores this in a background job, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(config, "workerinput"):
        folder = config.workerinput["stage"]
    else:
        os.umask(0o022)
        folder = tempfile.mkdtemp(prefix="dowse-test-", dir="/tmp")
        os.chmod(folder, 0o755)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    config.stage = Stage(Path(folder), Path(config.getoption("build")).resolve())


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["stage"] = str(node.config.stage.folder)


def pytest_collect_file(file_path, parent):
    if file_path == ROOT / "tests/unit/meson.build":
        return units.UnitPrograms.from_parent(parent, path=file_path)
    if file_path.suffix == ".d" and file_path.is_relative_to(ROOT / "tests/d"):
        return scripts.ScriptFile.from_parent(parent, path=file_path)
    return None


@pytest.fixture
def stage(pytestconfig):
    """What the whole run shares: the installed tree and the compiled programs."""
    return pytestconfig.stage


@pytest.fixture
def sandbox(stage):
    """An empty folder, and a way to run commands in it as an unprivileged user."""
    with Sandbox(stage.folder) as box:
        yield box


@pytest.fixture
def build(stage):
    """Compiles programs from tests/programs: see Stage.compile."""
    return stage.compile


@pytest.fixture(scope="session")
def guest(pytestconfig):
    """Debian's kernel under QEMU. Put its tests in the xdist group "guest", so it boots once."""
    stage = pytestconfig.stage
    if stage.sanitizer_flags:
        pytest.skip("a sanitized build is too slow under emulation")
    stage.dowse()
    try:
        with Guest(stage.folder, kernel=pytestconfig.getoption("guest_kernel")) as running:
            yield running
    except GuestUnavailable as reason:
        pytest.skip(f"there is no guest: {reason}")


@pytest.fixture
def guest_kernel(guest, stage):
    """The kernel engine in the guest."""
    return Kernel(guest.shell, stage.dowse())


@pytest.fixture
def host_kernel(stage, sandbox):
    """The kernel engine on this machine, where a test traces only its own children."""
    if os.geteuid() != 0 or not BTF.exists():
        pytest.skip("tracing this machine's kernel needs root and BTF")
    probe = sandbox.run(stage.dowse(), "-xengine=kernel", "-n", "BEGIN{exit(0)}", privileged=True)
    if "engine needs root" in probe.stderr or "not let this process use BPF" in probe.stderr:
        pytest.skip(probe.stderr)
    return Kernel(lambda script: sandbox.run("sh", "-c", script, privileged=True), stage.dowse())


@pytest.fixture(params=["host", pytest.param("guest", marks=pytest.mark.xdist_group("guest"))])
def kernel(request):
    """Each of those two."""
    return request.getfixturevalue(f"{request.param}_kernel")


@pytest.fixture(params=ENGINES)
def dowse(request, stage, sandbox):
    """The command, once for each engine."""
    return Dowse(stage.dowse(), sandbox, request.param)


@pytest.fixture
def dowse_once(stage, sandbox):
    """The command as it runs by default, for tests in which the engine plays no part."""
    return Dowse(stage.dowse(), sandbox, "jit")
