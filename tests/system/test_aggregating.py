"""The aggregating functions in every engine, against exact arithmetic in Python."""

import json
import math
import random
import statistics
from fractions import Fraction

import pytest

from harness.dowse import ENGINES, Dowse

MOST, LEAST = 2**63 - 1, -(2**63)
PERMILLES = {"min": 0, "p50": 500, "p90": 900, "p99": 990, "p999": 999, "max": 1000}


@pytest.fixture(params=[*ENGINES, "kernel"])
def run(request, stage, sandbox):
    """Runs BEGIN with these statements, and returns what was printed."""
    if request.param == "kernel":
        tracer, engine = request.getfixturevalue("host_kernel"), ["-xengine=kernel"]
    else:
        tracer, engine = Dowse(stage.dowse(), sandbox, request.param), []

    def run_statements(statements, *flags):
        done = tracer.run("-q", *engine, *flags, "-n", f"BEGIN {{ {statements} exit(0); }}")
        assert (done.status, done.stderr) == (0, "")
        return done.stdout

    return run_statements


def rows_by_name(text):
    return {row["name"]: row for row in map(json.loads, text.splitlines())}


def aggregate(run, values, functions):
    """Gives each value to each function, and returns the rows."""
    stores = "".join(f"values[{i}] = (int64_t){v % 2**64}ULL; " for i, v in enumerate(values))
    updates = "".join(f"@{name} = {name}(this->x); " for name in functions)
    loop = f"for (i = 0; i < {len(values)}; i++) {{ this->x = values[i]; {updates} }}"
    return rows_by_name(run(stores + loop, "-xoformat=json"))


@pytest.mark.parametrize(
    "values",
    [
        [1_800_000_000_000_000_000] * 6,
        [MOST] * 9 + [MOST - 100],
        [LEAST] * 9,
        [MOST, LEAST] * 5,
        [MOST, MOST, LEAST, LEAST, LEAST, 7, MOST, -3],
    ],
    ids=["dates", "greatest", "least", "both-ends", "there-and-back"],
)
def test_sums_do_not_wrap(run, values):
    rows = aggregate(run, values, ["sum", "avg", "stddev", "min", "max"])
    mean = Fraction(sum(values), len(values))
    variance = sum((value - mean) ** 2 for value in values) / len(values)
    assert {name: row["value"] for name, row in rows.items()} == {
        "sum": sum(values),
        "avg": math.trunc(mean),
        "stddev": math.isqrt(math.floor(variance)),
        "min": min(values),
        "max": max(values),
    }


def test_a_wide_sum_is_printed_sorted_and_normalized_whole(run):
    text = run(f"""for (i = 0; i < 4; i++) {{ @["up"] = sum({MOST}); @["down"] = sum(-{MOST}); }}
        @["small"] = sum(1); printa("%s %@d|%@#x|%-24@d\\n", @);
        normalize(@, 8); printa("%s %@d\\n", @);""")
    total = 4 * MOST
    rows = [("down", -total), ("small", 1), ("up", total)]
    assert text.splitlines()[:-1] == [f"{key} {n}|{n:#x}|{n:<24}" for key, n in rows] + [
        f"{key} {math.trunc(Fraction(n, 8))}" for key, n in rows
    ]


def exact_percentile(values, rank, out_of):
    return sorted(values)[max(-(-len(values) * rank // out_of) - 1, 0)]


def is_within_one_percent(got, wanted):
    return abs(got - wanted) * 100 <= abs(wanted)


@pytest.mark.parametrize("shift", [1, 20, 46, 53, 58])
@pytest.mark.parametrize("mask", [0, 31], ids=["even", "logarithmic"])
def test_percentiles_are_within_one_percent(run, shift, mask):
    seed = state = random.Random(shift).getrandbits(63)
    values = []
    for _ in range(900):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        signed = state - (state >> 63 << 64)
        values.append(signed >> (shift - 1) >> (state >> 20 & mask))
    ranks = range(0, 101, 10)
    updates = "".join(f"@p{rank} = percentile(this->x, {rank}); " for rank in ranks)
    rows = rows_by_name(
        run(
            f"""state = {seed}ULL; for (i = 0; i < 900; i++) {{
                state = state * 6364136223846793005ULL + 1442695040888963407ULL;
                this->x = (int64_t)state >> {shift - 1} >> (state >> 20 & {mask});
                {updates} @tail = percentile(this->x, 997, 1000);
                @all = percentiles(this->x); }}""",
            "-xoformat=json",
        )
    )
    for rank in ranks:
        assert is_within_one_percent(rows[f"p{rank}"]["value"], exact_percentile(values, rank, 100))
    assert is_within_one_percent(rows["tail"]["value"], exact_percentile(values, 997, 1000))
    summary = rows["all"]
    assert (summary["count"], summary["min"], summary["max"]) == (900, min(values), max(values))
    for name, permille in PERMILLES.items():
        assert is_within_one_percent(summary[name], exact_percentile(values, permille, 1000))


@pytest.mark.parametrize("low", [128, 2**20, 2**62, LEAST])
@pytest.mark.parametrize("crowded_end", [0, 1])
def test_a_percentile_is_right_when_a_bucket_is_crowded_at_one_end(run, low, crowded_end):
    ends = [low + (low < 0), low + abs(low) // 128 * (1 + (low > 0)) - 1]
    values = [ends[crowded_end]] * 40 + [ends[1 - crowded_end]]
    summary = aggregate(run, values, ["percentiles"])["percentiles"]
    for name, permille in PERMILLES.items():
        assert is_within_one_percent(summary[name], exact_percentile(values, permille, 1000))


def aggregate_reals(run, literals, functions):
    updates = "".join(f"@{name} = {name}({x}); " for x in literals for name in functions)
    return rows_by_name(run(updates, "-xoformat=json"))


@pytest.mark.parametrize(
    "values",
    [
        [0.1] * 10,
        [1e100, 1.5, -1e100, -0.25],
        [1e9 + 0.25, 1e9 + 0.5, 1e9 + 1.0],
        [-2.5, -1e-3, -7e8, 0.0],
        [5e-324, 1e-310, 3e-308],
        [1.7e308, -1.6e308, 1.5e308, -1.4e308],
    ],
    ids=["tenths", "cancelling", "small-spread", "negative", "subnormal", "huge"],
)
def test_doubles_are_aggregated_without_loss(run, values):
    rows = aggregate_reals(run, values, ["sum", "avg", "stddev", "min", "max"])
    got = {name: row["value"] for name, row in rows.items()}
    exact = sum(map(Fraction, values))
    assert (got["sum"], got["min"], got["max"]) == (float(exact), min(values), max(values))
    assert math.isclose(got["avg"], exact / len(values), rel_tol=1e-15)
    assert math.isclose(got["stddev"], statistics.pstdev(values), rel_tol=1e-15)


def test_infinities_and_nans(run):
    def results(*literals):
        rows = aggregate_reals(run, literals, ["sum", "min", "max"])
        return [row["value"] for row in rows.values()]

    assert results("1.0", "1 / 0.0") == ["inf", 1, "inf"]
    assert results("-1 / 0.0", "1 / 0.0") == ["nan", "-inf", "inf"]
    assert results("2.0", "-(0 / 0.0)", "1") == ["nan", 1, "nan"]


def test_percentiles_of_doubles(run):
    loop = "for (i = -200; i < 800; i++) @ = percentiles(i * i * i / 7e6);"
    summary = json.loads(run(loop, "-xoformat=json"))
    values = [i**3 / 7e6 for i in range(-200, 800)]
    assert (summary["count"], summary["min"], summary["max"]) == (1000, values[0], values[-1])
    for name, permille in PERMILLES.items():
        assert is_within_one_percent(summary[name], exact_percentile(values, permille, 1000))


@pytest.mark.parametrize("value", [-1e300, -3.0, -2.5, -0.5, 0.5, 2.0, 2.5, 1e300])
def test_lquantize_puts_a_double_in_the_bucket_that_holds_it(run, value):
    row = json.loads(run(f"x = {value}; @ = lquantize(x, -5, 5);", "-xoformat=json"))
    (bucket,) = row["buckets"]
    assert bucket["min"] is None or bucket["min"] <= value
    assert bucket["max"] is None or value < bucket["max"] + 1
