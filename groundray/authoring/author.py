"""What proposes a turn's candidates. The usual author asks for one search."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from scipy.special import logsumexp

from groundray.authoring.scripts import Ask, Script
from groundray.authoring.splicing import better_splice
from groundray.config import DecodingConfig
from groundray.decoding.model import LanguageModel
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Candidate, Grounding, Likelihood, Status, Turn

Alternatives = list[tuple[Prompt, float]]  # prompts, with the log-probability of each
NO_PASSAGE: Mapping[str, Any] = MappingProxyType({"knowledge": []})


class Draft(NamedTuple):
    candidates: list[Candidate]
    prompt: Prompt
    changes: Mapping[str, Any] = MappingProxyType({})  # to the grounding that the reply reports
    status: Status = "answered"


class Author:
    """With `unchecked`, nothing but a reranker would look beyond its first candidate."""

    def __init__(
        self,
        model: LanguageModel,
        prompt: Callable[[Turn, Grounding], Prompt],
        unchecked: bool = False,
    ) -> None:
        self.model, self.prompt, self._unchecked = model, prompt, unchecked

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        best_only = self._unchecked and not settings.reranks
        prompt = self.prompt(turn, grounding)._replace(best_only=best_only)
        found = yield from self.search(turn, prompt, settings)
        spliced = yield from better_splice(self.model, prompt, grounding, found, settings)
        return Draft(found + spliced, prompt)

    def search(
        self, turn: Turn, prompt: Prompt, settings: DecodingConfig
    ) -> Script[list[Candidate]]:
        """For the whole reply. It can be streamed, unless a filter may refuse every candidate."""
        [found] = yield [self.ask(turn, prompt, settings)._replace(final=not settings.safety)]
        return found

    def ask(self, turn: Turn, prompt: Prompt, settings: DecodingConfig) -> Ask:
        if settings.block_context:
            texts = [space + text for text in turn.utterances for space in ("", " ")]
            prompt = prompt._replace(blocked=self.model.tokens.encode(texts))
        return Ask(self.model, prompt, settings)

    def alternatives(self, turn: Turn, grounding: Grounding) -> Alternatives:
        """The values of a latent variable, where there is one."""
        return [(self.prompt(turn, grounding), 0.0)]

    def likelihood(self, turn: Turn, grounding: Grounding) -> Script[Likelihood]:
        ids = self.model.reply_ids(turn.reply or "")
        [log_prob] = yield from self.marginals(self.alternatives(turn, grounding), [ids])
        return Likelihood(log_prob=log_prob, tokens=len(ids))

    def marginals(
        self, alternatives: Alternatives, replies: Sequence[Sequence[int]]
    ) -> Script[list[float]]:
        asks = [Ask.to_score(self.model, one, ids) for ids in replies for one, _ in alternatives]
        scored = iter((yield asks))
        rows = [[next(scored)[0].log_prob for _ in alternatives] for _ in replies]
        return [self.combine(row, [weight for _, weight in alternatives]) for row in rows]

    def combine(self, log_probs: list[float], weights: list[float]) -> float:
        return float(logsumexp([a + b for a, b in zip(log_probs, weights, strict=True)]))
