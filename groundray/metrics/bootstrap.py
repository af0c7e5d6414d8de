"""95% intervals from resampling whole dialogues, since the turns of one are not independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from groundray.metrics.metric import Metric, Rows

_RESAMPLES = 2000


class Bootstrap:
    """Every metric and model sees the same resamples, which makes comparisons paired."""

    def __init__(self, dialogues: Sequence[Sequence[int]]) -> None:
        self._dialogues = dialogues
        count = len(dialogues)
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
        self._draws = draws.astype(np.float64)

    def interval(self, metric: Metric, rows: Rows) -> list[float] | None:
        values = self._resample(metric, rows)
        return None if np.isnan(values).all() else _middle(values)

    def compare(self, metric: Metric, ours: Rows, theirs: Rows) -> dict[str, float] | None:
        """Our score minus theirs, on the turns that both have, with a two-sided p-value."""
        shared = [None not in pair for pair in zip(ours, theirs, strict=True)]
        ours, theirs = (
            [row if kept else None for row, kept in zip(rows, shared, strict=True)]
            for rows in (ours, theirs)
        )
        our_value, their_value = metric.value(ours), metric.value(theirs)
        if our_value is None or their_value is None:
            return None
        differences = self._resample(metric, ours) - self._resample(metric, theirs)
        if np.isnan(differences).all():
            return None
        low, high = _middle(differences)
        differences = differences[~np.isnan(differences)]
        against = min((differences <= 0).sum(), (differences >= 0).sum())
        p_value = min(1.0, 2 * (int(against) + 1) / (len(differences) + 1))
        return {"difference": our_value - their_value, "low": low, "high": high, "p": p_value}

    def _resample(self, metric: Metric, rows: Rows) -> NDArray[np.float64]:
        """NaN for a resample that holds nothing to count."""
        blank = [0.0] * len(next(row for row in rows if row is not None))
        counts = np.array([blank if row is None else row for row in rows], dtype=np.float64)
        sums = self._draws @ np.array([counts[list(d)].sum(0) for d in self._dialogues])
        return np.array([metric.formula(row) if any(row) else np.nan for row in sums.tolist()])


def _middle(values: NDArray[np.float64]) -> list[float]:
    return [float(bound) for bound in np.nanpercentile(values, [2.5, 97.5])]
