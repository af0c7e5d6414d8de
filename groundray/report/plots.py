"""The report's plots, as inline SVG."""

import io
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from groundray.dialogue import Grounding, Prediction, Turn
from groundray.metrics.grounding import GROUNDING_METRICS
from groundray.metrics.scores import METRICS, score


def threshold_plot(
    turns: Sequence[Turn], groundings: Sequence[Grounding], threshold: float
) -> Markup | None:
    thresholds = [step / 50 for step in range(51)]
    curve = [score(turns, at_threshold(groundings, t), GROUNDING_METRICS) for t in thresholds]
    if "persona_f1" not in curve[0]:
        return None
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    for name in ("persona_accuracy", "persona_f1"):
        axes.plot(thresholds, [point[name] for point in curve], label=METRICS[name].title)
    axes.axvline(threshold, color="grey", linestyle="--", label=f"In use: {threshold:.2f}")
    axes.set(xlabel="Persona threshold", xlim=(0, 1), ylim=(0, 100))
    axes.legend()
    return _svg(figure)


def at_threshold(groundings: Sequence[Grounding], threshold: float) -> list[Prediction]:
    return [
        Prediction(
            persona_indices=[
                persona.index
                for persona in (*grounding.persona, *grounding.persona_below_threshold)
                if persona.score > threshold
            ]
        )
        for grounding in groundings
    ]


def sweep_plot(sweep: dict[str, Any]) -> Markup | None:
    """A panel for each setting that varied, and a dot for each trial."""
    trials, metric = sweep["trials"], sweep["metric"]
    if not sweep["varied"]:
        return None
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    panels = figure.subplots(1, len(sweep["varied"]), sharey=True, squeeze=False)[0]
    for axes, key in zip(panels, sweep["varied"], strict=True):
        points = sorted((t["decoding"][key], t[metric]) for t in trials if key in t["decoding"])
        axes.scatter([str(value) for value, _ in points], [y for _, y in points], alpha=0.6)
        axes.set_xlabel(key)
        axes.margins(x=0.3)
    panels[0].set_ylabel(METRICS[metric].title)
    return _svg(figure)


def _svg(figure: Figure) -> Markup:
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=blank)
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
