"""Where a probe fires: the working directory and the cgroup, in both engines."""

from pathlib import Path

import pytest

from harness import rows

SCRIPT = "pid$target::request:entry { @[cwd, cgrouppath, cgroupid] = max(elapsed > 0); }"


@pytest.mark.parametrize("engine", ["process", "kernel"])
def test_a_probe_knows_its_folder_and_its_cgroup(host_kernel, build, engine):
    work = build("kernel_work.c")
    result = host_kernel.shell(
        f"""cd /usr/lib && "$dowse" -xengine={engine} -qn '{SCRIPT}' -c "{work} threads" """
    )
    [((folder, path, number), has_begun)] = rows(result.stdout).items()
    assert (folder, has_begun) == ("/usr/lib", 1)
    assert path.endswith(Path("/proc/self/cgroup").read_text().split("0::")[1].strip().rstrip("/"))
    assert number > 0
