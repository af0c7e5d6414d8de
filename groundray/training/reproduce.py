"""Every table of the paper, measured on the data given, beside its published figures."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from groundray.config import DecodingConfig
from groundray.dialogue import Message, Prediction, Turn
from groundray.metrics.grounding import GROUNDING_METRICS
from groundray.metrics.replies import REPLY_METRICS
from groundray.metrics.scores import score
from groundray.pipeline import generate_each
from groundray.progress import console
from groundray.retrieval.cross_encoder import Query
from groundray.retrieval.pairwise import (
    Choice,
    groundings,
    passage_pairs,
    persona_pairs,
    persona_queries,
)
from groundray.systems.paper import Paper

_OURS = DecodingConfig()
_NUCLEUS = _OURS.override({"strategy": "sample"})
_BASELINE = _NUCLEUS.override({"min_length": 1, "max_length": 20, "alpha": 0})
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7)
_ABLATIONS: dict[str, dict[float, float]] = {
    "max_length": {20: 12.86, 40: 16.37, 60: 17.20, 80: 19.31},
    "min_length": {5: 16.18, 10: 16.17, 20: 15.82, 40: 13.86},
    "alpha": {0.2: 16.37, 0.4: 16.54, 0.6: 16.59, 0.8: 16.54, 1.0: 16.02},
}

Form = Callable[[Turn], list[Query]]


class Row(NamedTuple):
    table: str
    setting: str
    metric: str
    published: float
    measured: float | None  # None: not run


class _Trial(NamedTuple):
    table: str
    setting: str
    metric: str
    published: float
    of: str  # the model of short or of long training
    settings: DecodingConfig


_TRIALS = [
    _Trial("Generation", "baseline, short training", "rouge_l", 30.79, "short", _BASELINE),
    _Trial("Generation", "baseline, short training", "bleu", 11.16, "short", _BASELINE),
    _Trial("Generation", "beam, short training", "rouge_l", 38.50, "short", _OURS),
    _Trial("Generation", "beam, short training", "bleu", 19.31, "short", _OURS),
    _Trial("Generation", "beam, long training", "rouge_l", 41.54, "long", _OURS),
    _Trial("Generation", "beam, long training", "bleu", 21.42, "long", _OURS),
    _Trial("Strategy", "nucleus", "bleu", 13.76, "short", _NUCLEUS),
    _Trial("Strategy", "beam 10", "bleu", 19.31, "short", _OURS),
    *(
        _Trial(key, str(value), "bleu", published, "short", _OURS.override({key: value}))
        for key, figures in _ABLATIONS.items()
        for value, published in figures.items()
    ),
]


def _question_alone(turn: Turn) -> list[Query]:
    return [Query(turn)]


def _personas_alone(turn: Turn) -> list[Query]:
    asked = ([Message(role="user", content=persona)] for persona in turn.persona)
    return [Query(turn.model_copy(update={"messages": messages})) for messages in asked]


class Reproduction:
    """`short` and `long` stand for the paper's models of 5 and 30 epochs. Either may be absent."""

    def __init__(
        self, turns: Sequence[Turn], untuned: Paper, short: Paper | None, long: Paper | None
    ) -> None:
        self._turns, self._untuned, self._short, self._long = turns, untuned, short, long
        # Many rows share their work.
        self._passages = cache(self._choose_passages)
        self._personas = cache(self._choose_personas)

    def rows(self) -> Iterator[Row]:
        yield from self._knowledge_rows()
        yield from self._persona_rows()
        yield from self._generation_rows()

    def _knowledge_rows(self) -> Iterator[Row]:
        for setting, form, published in (
            ("question", _question_alone, 79.26),
            ("each persona", _personas_alone, 84.62),
            ("each persona + question", persona_queries, 94.69),
        ):
            chosen = [Prediction(knowledge_index=c and c[0]) for c in self._passages(form)]
            measured = score(self._turns, chosen, GROUNDING_METRICS).get("knowledge_accuracy")
            yield Row("Knowledge query", setting, "knowledge_accuracy", published, measured)

    def _persona_rows(self) -> Iterator[Row]:
        def accuracy(system: Paper | None, form: Form, threshold: float) -> float | None:
            if system is None:
                return None
            chosen = [
                Prediction(persona_indices=[best[0]] if best and best[1] > threshold else [])
                for best in self._personas(system, form)
            ]
            return score(self._turns, chosen, GROUNDING_METRICS).get("persona_accuracy")

        for setting, system, form, published in (
            ("persona, untuned", self._untuned, _personas_alone, 86.75),
            ("persona + question, untuned", self._untuned, persona_queries, 83.83),
            ("persona + question, fine-tuned", self._short, persona_queries, 91.57),
        ):
            measured = accuracy(system, form, 0.5)
            yield Row("Persona query", setting, "persona_accuracy", published, measured)
        for name, system, figures in (
            ("untuned", self._untuned, (79.30, 83.83, 84.02, 84.26)),
            ("fine-tuned", self._short, (86.81, 91.57, 92.16, 91.87)),
        ):
            for threshold, published in zip(_THRESHOLDS, figures, strict=True):
                measured = accuracy(system, persona_queries, threshold)
                setting = f"{threshold}, {name}"
                yield Row("Persona threshold", setting, "persona_accuracy", published, measured)

    def _generation_rows(self) -> Iterator[Row]:
        trained = {"short": self._short, "long": self._long}
        scores = {
            length: self._score_replies(system, [t.settings for t in _TRIALS if t.of == length])
            for length, system in trained.items()
            if system
        }
        for table, setting, metric, published, length, settings in _TRIALS:
            measured = scores[length][settings].get(metric) if length in scores else None
            yield Row(table, setting, metric, published, measured)

    def _choose_passages(self, form: Form) -> list[Choice | None]:
        console.print("choosing passages")
        contests = [passage_pairs(turn, form(turn)) for turn in self._turns]
        return self._untuned.scorer("knowledge").choose(contests)

    def _choose_personas(self, system: Paper, form: Form) -> list[Choice | None]:
        passages = self._passages(persona_queries)
        contests = [
            persona_pairs(t, form(t), p) for t, p in zip(self._turns, passages, strict=True)
        ]
        return system.scorer("persona").choose(contests)

    def _score_replies(
        self, system: Paper, wanted: list[DecodingConfig]
    ) -> dict[DecodingConfig, dict[str, float]]:
        turns, settings = self._turns, list(dict.fromkeys(wanted))
        choices = self._passages(persona_queries), self._personas(system, persona_queries)
        chosen = groundings(turns, *choices, system.persona_threshold())
        console.print(f"decoding with {len(settings)} setting(s)")
        replies = generate_each(system.generator(), turns, chosen, settings)
        scores = (score(turns, own, REPLY_METRICS) for own in replies)
        return dict(zip(settings, scores, strict=True))
