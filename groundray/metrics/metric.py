"""A metric is a few numbers a turn, which add up, and a formula over their sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from groundray.dialogue import Prediction, Turn

Counts = Sequence[float]


def ratio(sums: Counts) -> float:
    return 100 * sums[0] / sums[1] if sums[1] else 0.0


@dataclass(frozen=True)
class Metric:
    title: str
    count: Callable[[Turn, Prediction], Counts | None]  # None where a label is lacking
    formula: Callable[[Counts], float] = ratio

    def value(self, rows: Sequence[Counts | None]) -> float | None:
        present = [row for row in rows if row is not None]
        return self.formula([sum(c) for c in zip(*present, strict=True)]) if present else None
