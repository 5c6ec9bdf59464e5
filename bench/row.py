"""What a row of the benchmark is, and how it is measured."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .workshop import Failure, Workshop

Measure = Callable[[Workshop], float]
LEAST_ROUNDS = 3


class Skipped(Exception):
    """A contender can't run here; the message says why."""


@dataclass
class Target:
    """A bound on one contender's figure, or on its ratio to another's."""

    of: str
    over: str | None = None
    at_most: float | None = None
    at_least: float | None = None  # with neither bound, the ratio is only shown


@dataclass
class Row:
    """One piece of work, done by several contenders.

    Each measure does the work once and checks the answer. A failure ends the benchmark with
    status 1 if the contender's name starts with "dowse", and otherwise skips that contender.
    """

    name: str
    title: str
    unit: str
    contenders: dict[str, Measure]
    targets: list[Target]
    baseline: Measure | None = None  # measured in each round, and taken off that round's figures
    shows_worst: bool = False  # the highest figure counts, and not the median
    rounds: int = 15
    seconds: float = 2  # a contender that has used this long gets no more than LEAST_ROUNDS


@dataclass(frozen=True)
class Spread:
    """The median of several values, and the bounds of their middle half."""

    middle: float
    low: float
    high: float

    @staticmethod
    def of(values: list[float]) -> "Spread":
        ordered = sorted(values)
        outside = len(ordered) // 4
        return Spread(statistics.median(ordered), ordered[outside], ordered[-1 - outside])

    def includes(self, value: float) -> bool:
        return self.low < value < self.high


@dataclass
class Outcome:
    row: Row
    samples: dict[str, list[float]] = field(default_factory=dict)  # one for each round
    absent: dict[str, str] = field(default_factory=dict)  # contender: why it has no figure
    failed: bool = False

    def figure(self, name: str) -> Spread:
        values = self.samples[name]
        return Spread.of([max(values)] if self.row.shows_worst else values)

    def ratio(self, of: str, over: str) -> Spread | None:
        """Compares the two round by round. None if the divisor can't be told from zero."""
        if self.figure(over).low <= 0:
            return None
        pairs = zip(self.samples[of], self.samples[over])
        return Spread.of([a / b if b > 0 else float("inf") for a, b in pairs])


def take_turn(outcome: Outcome, name: str, workshop: Workshop, baseline: float) -> None:
    try:
        outcome.samples[name].append(outcome.row.contenders[name](workshop) - baseline)
    except (Skipped, Failure, OSError) as problem:
        failed = not isinstance(problem, Skipped) and name.startswith("dowse")
        outcome.failed |= failed
        outcome.absent[name] = f"{'FAILED' if failed else 'skipped'}: {problem}"


def measure(row: Row, workshop: Workshop) -> Outcome:
    """The contenders take turns, so that a noisy spell hits them alike, and take turns to start."""
    names = list(row.contenders)
    outcome = Outcome(row, {name: [] for name in names})
    used = dict.fromkeys(names, 0.0)
    for number in range(row.rounds):
        first = number % len(names)
        due = [
            name
            for name in names[first:] + names[:first]
            if name not in outcome.absent and (number < LEAST_ROUNDS or used[name] <= row.seconds)
        ]
        baseline = row.baseline(workshop) if row.baseline and due else 0
        for name in due:
            start = time.monotonic()
            take_turn(outcome, name, workshop, baseline)
            used[name] += time.monotonic() - start
    return outcome
