"""Conditioning on a style (Smith et al., 2020), which a classifier gives to each training reply."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from groundray.decoding.prompts import Prompt, with_all_personas
from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError
from groundray.generative.causal import CausalObjective, Exchange, Joiner
from groundray.networks.classifier import Classifier


def styled_texts(of_speaker: bool, turn: Turn) -> list[tuple[str, str]]:
    """With `of_speaker`, a turn's style is the user's, as EmpatheticDialogues' emotions are."""
    text = turn.question if of_speaker else turn.reply
    return [(text, turn.style)] if text and turn.style else []


def cues(retrieved: str, style: str | None) -> list[str]:
    return [retrieved, f"in a {style} way:" if style else ""]


@dataclass(frozen=True, kw_only=True)
class StyledObjective(CausalObjective):
    """The style is shown for a `share` of the replies, so that a request may leave it out."""

    classifier: Callable[[], Classifier] = field()
    share: float = field()
    both_sides: bool = field()
    seed: int = field()
    retrieve: Callable[[Sequence[Turn]], list[str]] | None = None

    def exchanges(self, joiner: Joiner, turns: Sequence[Turn]) -> Iterable[Exchange]:
        shown = self.retrieve(turns) if self.retrieve else [""] * len(turns)
        lessons = [(t, t.reply or "", text) for t, text in zip(turns, shown, strict=True)]
        if self.both_sides:
            earlier = (turn.model_copy(update={"messages": turn.messages[:-1]}) for turn in turns)
            lessons += ((own, t.question, "") for own, t in zip(earlier, turns, strict=True))
        chance, styles = (
            random.Random(self.seed),
            self.classifier().label([r for _, r, _ in lessons]),
        )
        for (turn, reply, text), style in zip(lessons, styles, strict=True):
            own = cues(text, style if chance.random() < self.share else None)
            yield joiner.exchange(joiner(turn, with_all_personas(turn), own), reply)


@dataclass(frozen=True)
class Styler:
    joiner: Joiner
    styles: Sequence[str]
    steers: bool
    retrieve: Callable[[Turn, Grounding], str] | None = None

    def __call__(self, turn: Turn, grounding: Grounding) -> Prompt:
        style = turn.style
        if style is not None and style not in self.styles:
            raise GroundrayError(f"{turn.name}: style must be one of {', '.join(self.styles)}")
        if self.steers:
            toward = None if style is None else self.styles.index(style)
            return self.joiner(turn, grounding)._replace(toward=toward)
        retrieved = self.retrieve(turn, grounding) if self.retrieve else ""
        return self.joiner(turn, grounding, cues(retrieved, style))
