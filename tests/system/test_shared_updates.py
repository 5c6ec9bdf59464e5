"""x++ and its kin lose no update, however many threads or CPUs share the variable."""

from harness import drops

THREADS, CALLS = 4, 30_000
TOTAL = THREADS * CALLS

SCRIPT = """
struct totals { long all; short pair[2]; unsigned odd : 20, even : 20; int last; };
struct totals whole, by_name[string];
int narrow;
unsigned char byte;
uint64_t product;
double real;

BEGIN { product = 1; }

pid$target::work:entry
{
    plain++; narrow -= 2; byte += 3; product *= 3; real += 0.5;
    element[arg1 % 2]++;
    whole.all++; whole.pair[arg1 % 2]++; whole.odd += arg1 % 2; whole.even += !(arg1 % 2);
    by_name["a"].all++; by_name["a"].last = arg1;
    in_progress[0]++; in_progress[0]--;
    tickets += ++counter;
}

END
{
    printf("%d %d %d %u %.1f %d %d %d ", plain, narrow, byte, product, real, element[1], whole.all,
           whole.pair[1]);
    printf("%d %d %d %d %d", whole.odd, whole.even, by_name["a"].all, in_progress[0], tickets);
}
"""

HALF = TOTAL // 2
WANTED = [
    *(TOTAL, -2 * TOTAL, 3 * TOTAL % 256, pow(3, TOTAL, 2**64), TOTAL / 2, HALF, TOTAL),
    *((HALF + 2**15) % 2**16 - 2**15, HALF, HALF, TOTAL, 0, TOTAL * (TOTAL + 1) // 2),
]


def check(tracer, build):
    trace = tracer.trace(SCRIPT, build("contended.c"), THREADS, CALLS, flags=["-q"])
    assert trace.output.split() == [str(value) for value in WANTED], trace.stderr


def test_no_update_is_lost_between_threads(dowse, build):
    check(dowse, build)


def test_no_update_is_lost_between_cpus(host_kernel, build):
    check(host_kernel, build)


def test_an_element_that_returns_to_zero_is_freed(dowse_once, host_kernel, build):
    script = "pid$target::work:entry { open[arg1]++; open[arg1]--; } END { trace(open[1]); }"
    for tracer in dowse_once, host_kernel:
        trace = tracer.trace(script, build("contended.c"), 1, 50_000, flags=["-qxdynvarsize=16k"])
        assert trace.output.split() == ["0"]
        assert drops(trace.stderr, "dynamic variable drop") == 0, trace.stderr
