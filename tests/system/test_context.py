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


def test_d_path_names_a_path_in_the_kernel(host_kernel, build):
    script = "syscall:::entry /pid == $target/ { @[d_path(&curthread->fs->pwd)] = max(1); }"
    work = build("kernel_work.c")
    result = host_kernel.shell(f"""cd /usr/lib && "$dowse" -qn '{script}' -c "{work} threads" """)
    assert rows(result.stdout) == {"/usr/lib": 1}


def test_kernel_keys_are_whole_at_each_length_around_two_words(host_kernel):
    """The bytes after a string's end are those of a longer one, and must not tell keys apart."""
    texts = ["x" * length for length in range(1, 19)]
    steps = [
        f'this->s = "{rubbish * 20}"; this->s = "{text}"; @[this->s, 7] = count();'
        for text in texts
        for rubbish in "yz"
    ]
    script = "".join(f"BEGIN {{ {step} }}" for step in steps) + "BEGIN { exit(0); }"
    result = host_kernel.shell(f""" "$dowse" -q -xengine=kernel -n '{script}' """)
    assert rows(result.stdout) == {(text, 7): 2 for text in texts}
