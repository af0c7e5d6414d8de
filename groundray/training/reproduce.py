"""Every table of the paper, measured on the data given, beside its published figures."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from groundray.bot import Bot
from groundray.config import DecodingConfig
from groundray.dialogue import Grounding, Message, Prediction, Turn
from groundray.metrics.grounding import GROUNDING_METRICS
from groundray.metrics.replies import REPLY_METRICS
from groundray.metrics.scores import score
from groundray.pipeline import generate_all
from groundray.progress import console
from groundray.retrieval.cross_encoder import Query
from groundray.retrieval.pairwise import Choice, passage_pairs, persona_pairs, persona_queries
from groundray.stages import Generator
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
        self._generator = cache(self._load_generator)
        self._replies = cache(self._score_replies)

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
        def row(table: str, setting: str, metric: str, published: float, *run: Any) -> Row:
            measured = self._replies(*run).get(metric) if run[0] else None
            return Row(table, setting, metric, published, measured)

        for setting, system, settings, rouge_l, bleu in (
            ("baseline, short training", self._short, _BASELINE, 30.79, 11.16),
            ("beam, short training", self._short, _OURS, 38.50, 19.31),
            ("beam, long training", self._long, _OURS, 41.54, 21.42),
        ):
            yield row("Generation", setting, "rouge_l", rouge_l, system, settings)
            yield row("Generation", setting, "bleu", bleu, system, settings)
        yield row("Strategy", "nucleus", "bleu", 13.76, self._short, _NUCLEUS)
        yield row("Strategy", "beam 10", "bleu", 19.31, self._short, _OURS)
        for key, figures in _ABLATIONS.items():
            for value, published in figures.items():
                settings = _OURS.override({key: value})
                yield row(key, str(value), "bleu", published, self._short, settings)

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

    def _load_generator(self, system: Paper) -> tuple[Generator, list[Grounding]]:
        return system.generator(), Bot(system).ground(self._turns)

    def _score_replies(self, system: Paper, settings: DecodingConfig) -> dict[str, float]:
        console.print(f"decoding with {settings.model_dump(exclude_defaults=True) or 'beam 10'}")
        generator, groundings = self._generator(system)
        replies = generate_all(generator, self._turns, groundings, settings)
        return score(self._turns, replies, REPLY_METRICS)
