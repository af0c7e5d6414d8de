"""RAG's and FiD's generation stage."""

import math
from statistics import fmean

from groundray.authoring.author import NO_PASSAGE, Alternatives, Author, Draft
from groundray.authoring.scripts import Script
from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import penalised
from groundray.decoding.prompts import Prompt, Prompter
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Grounding, Turn
from groundray.hybrid.augmented import Design
from groundray.hybrid.marginals import APART, BY_SEQUENCE

_FROM_EACH = 2  # candidates of each search that are scored under all the others


def most_pieces(design: Design) -> int:
    """In one mixture, or 0 if the scheme decodes none."""
    if design.scheme in (*BY_SEQUENCE, "fusion"):
        return 0
    views = design.turns_apart + 1 if design.scheme in ("turn-doc-then-turn", "turn-token") else 1
    return design.documents * views


class Mixing(Author):
    def __init__(self, model: Seq2Seq, prompter: Prompter, design: Design) -> None:
        super().__init__(model, lambda *given: Prompt.joined([p for p, _ in self._pairs(*given)]))
        self._prompter, self._design = prompter, design

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        alternatives = self.alternatives(turn, grounding)
        whole = Prompt.joined([prompt for prompt, _ in alternatives])
        changes = {} if self._design.documents else NO_PASSAGE
        if len(alternatives) == 1:
            return Draft(
                (yield from self.search(turn, alternatives[0][0], settings)), whole, changes
            )
        # Thorough decoding: each alternative proposes, and all of them score each proposal.
        found = yield [self.ask(turn, prompt, settings) for prompt, _ in alternatives]
        distinct = {one.ids: one for own in found for one in own[:_FROM_EACH]}
        log_probs = yield from self.marginals(alternatives, list(distinct))
        scored = [
            one.model_copy(
                update={"log_prob": p, "score": penalised(p, one.tokens, settings.alpha)}
            )
            for one, p in zip(distinct.values(), log_probs, strict=True)
        ]
        return Draft(sorted(scored, key=lambda one: -one.score), whole, changes)

    def alternatives(self, turn: Turn, grounding: Grounding) -> Alternatives:
        scheme = self._design.scheme
        if scheme in BY_SEQUENCE:
            return self._pairs(turn, grounding)
        if scheme == "turn-doc-only":
            return [(_mixture(group), 0.0) for group in self._groups(turn, grounding)]
        return [(_mixture(self._pairs(turn, grounding)), 0.0)]

    def combine(self, log_probs: list[float], weights: list[float]) -> float:
        if self._design.scheme == "turn-doc-only":
            return fmean(log_probs)
        return super().combine(log_probs, weights)

    def _pairs(self, turn: Turn, grounding: Grounding) -> Alternatives:
        every = self._groups(turn, grounding)
        return [(prompt, weight - math.log(len(every))) for own in every for prompt, weight in own]

    def _groups(self, turn: Turn, grounding: Grounding) -> list[Alternatives]:
        design, passages = self._design, grounding.knowledge

        def group(view: Turn, shares: list[float], most: int) -> Alternatives:
            used = [(p, share) for p, share in zip(passages, shares, strict=True) if share][:most]
            total = sum(share for _, share in used)
            return [
                (
                    self._prompter(view, grounding.model_copy(update={"knowledge": [p]})),
                    math.log(share / total),
                )
                for p, share in used
            ]

        if not (design.documents and passages):
            return [[(self._prompter(turn, grounding.model_copy(update=NO_PASSAGE)), 0.0)]]
        apart, shares = design.views(turn)[1:], [one.shares or [] for one in passages]
        if design.scheme in APART and all(len(own) == len(apart) for own in shares):
            columns = zip(apart, zip(*shares, strict=True), strict=True)
            return [group(view, list(own), design.documents) for view, own in columns if any(own)]
        # A choice that was made elsewhere has no shares.
        most = most_pieces(design) or len(passages)
        return [group(turn, [max(one.score, 1e-30) for one in passages], most)]


def _mixture(pairs: Alternatives) -> Prompt:
    return Prompt.joined([prompt for prompt, _ in pairs], [weight for _, weight in pairs])
