"""A string of 4 KiB is whole wherever a script keeps it, and a cut one is counted."""

import pytest

from harness import drops

SCRIPT = """
pid$target::work:entry
{
    self->text = copyinstr(arg0);
    this->text = stringof((char *)arg0);
    seen[self->text]++;
    texts[++calls] = this->text;
    @[self->text] = count();
}

pid$target::work:return { printf("%s %d\\n", self->text, seen[self->text]); self->text = NULL; }

END
{
    printf("%s\\n", texts[2]);
    texts[1] = ""; texts[2] = "short"; texts[3] = NULL;
    printf("%d %s %d\\n", texts[1] == "", texts[2], texts[3] == NULL);
    printa("%s %@d\\n", @);
}
"""


@pytest.fixture(params=["process", "kernel"])
def tracer(request):
    return request.getfixturevalue("dowse_once" if request.param == "process" else "host_kernel")


@pytest.mark.parametrize("length", [255, 256, 257, 4096])
def test_a_long_string_is_whole(tracer, build, length):
    trace = tracer.trace(SCRIPT, build("long_strings.c"), length, flags=["-q"])
    texts = ["a" * (length - 1) + last for last in "123"]
    counted = [f"{text} 1" for text in texts]
    assert trace.output.strip().split("\n") == [*counted, texts[1], "1 short 1", *counted]
    assert "cut" not in trace.stderr


@pytest.mark.parametrize(
    "value, flags, length, kept",
    [
        ("copyinstr(arg0)", [], 4097, 4096),
        ("stringof((char *)arg0)", [], 9000, 4096),
        ("strjoin(copyinstr(arg0), copyinstr(arg0))", [], 3000, 4096),
        ("copyinstr(arg0)", ["-xstrsize=10"], 11, 10),
    ],
)
def test_each_cut_is_counted(tracer, build, value, flags, length, kept):
    script = f"pid$target::work:entry {{ @[strlen({value})] = count(); }}"
    trace = tracer.trace(script, build("long_strings.c"), length, flags=flags)
    assert trace.rows == {kept: 3}
    assert drops(trace.stderr, "cut string") == 3, trace.stderr


def test_a_length_that_the_script_asks_for_is_no_cut(tracer, build):
    script = "pid$target::work:entry { @[copyinstr(arg0, 2)] = count(); }"
    trace = tracer.trace(script, build("long_strings.c"), 5000)
    assert trace.rows == {"aa": 3} and "cut" not in trace.stderr
