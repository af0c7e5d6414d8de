"""A metric is a few numbers a turn, which add up, and a formula over their sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from groundray.dialogue import Prediction, Turn

Counts = Sequence[float]
Rows = list[Counts | None]  # one a turn; None where a label is lacking
Counter = Callable[[Sequence[Turn], Sequence[Prediction]], Rows]


def ratio(sums: Counts) -> float:
    return 100 * sums[0] / sums[1] if sums[1] else 0.0


def each_turn(count: Callable[[Turn, Prediction], Counts | None]) -> Counter:
    return lambda turns, predictions: list(map(count, turns, predictions))


@dataclass(frozen=True)
class Metric:
    title: str
    count: Counter
    formula: Callable[[Counts], float] = ratio
    resamples: bool = True  # False where a turn's counts depend on the other predictions

    def value(self, rows: Rows) -> float | None:
        present = [row for row in rows if row is not None]
        return self.formula([sum(c) for c in zip(*present, strict=True)]) if present else None
