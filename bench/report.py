"""Turns outcomes into text for a terminal, and into the table of docs/performance.md."""

import os
import platform
import re
from pathlib import Path

from .row import Outcome, Spread, Target

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.S)


def number(value: float) -> str:
    """Three significant digits, but every digit before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def spread(value: Spread, unit: str) -> str:
    bounds = f" ({number(value.low)} to {number(value.high)})" if value.low != value.high else ""
    return f"{number(value.middle)}{unit}{bounds}"


def figure(outcome: Outcome, name: str) -> str:
    if name in outcome.absent:
        return outcome.absent[name]
    value, unit = outcome.figure(name), outcome.row.unit
    if outcome.row.baseline and value.low <= 0:
        return f"within the noise of {number(max(value.high, -value.low))} {unit}"
    return spread(value, f" {unit}")


def verdict(target: Target, value: Spread) -> str:
    """A target is met or missed only if the middle half of the rounds agree."""
    if target.at_most is not None:
        bound, words, met = target.at_most, "at most", value.high <= target.at_most
    elif target.at_least is not None:
        bound, words, met = target.at_least, "at least", value.low >= target.at_least
    else:
        return "; inconclusive" if target.over and value.includes(1) else ""
    result = "inconclusive" if value.includes(bound) else "met" if met else "MISSED"
    return f"; target {words} {bound:g}: {result}"


def judge(outcome: Outcome, target: Target) -> tuple[str, str]:
    """Return what the target is about, and its value and verdict."""
    subject = f"{target.of} / {target.over}" if target.over else target.of
    if target.of in outcome.absent or target.over in outcome.absent:
        return subject, "not measured"
    if not target.over:
        return subject, figure(outcome, target.of) + verdict(target, outcome.figure(target.of))
    ratio = outcome.ratio(target.of, target.over)
    if not ratio:
        return subject, "inconclusive"
    return subject, spread(ratio, "x") + verdict(target, ratio)


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    kernel = re.split(r"[^\d.]", platform.release())[0]
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cores} cores, Linux {kernel}"


def as_text(outcome: Outcome) -> str:
    lines = {name: figure(outcome, name) for name in outcome.row.contenders}
    for target in outcome.row.targets:
        if target.of not in outcome.absent:
            subject, text = judge(outcome, target)
            lines[subject] = text
    body = "".join(f"    {subject:45} {text}\n" for subject, text in lines.items())
    return f"{outcome.row.name}: {outcome.row.title}\n{body}"


def write_page(outcomes: list[Outcome]) -> None:
    table = f"Measured on: {machine()}.\n\n| Row | Work | Figures | Ratios and targets |\n"
    table += "|---|---|---|---|\n"
    for outcome in outcomes:
        row = outcome.row
        figures = "<br>".join(f"{name}: {figure(outcome, name)}" for name in row.contenders)
        verdicts = "<br>".join(": ".join(judge(outcome, target)) for target in row.targets)
        table += f"| `{row.name}` | {row.title} | {figures} | {verdicts} |\n"
    PAGE.write_text(FIGURES.sub(lambda _: table, PAGE.read_text()))
