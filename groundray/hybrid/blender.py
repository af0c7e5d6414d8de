"""What Blender's generator reads, and the two classifiers that it asks first."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from groundray.authoring.author import NO_PASSAGE, Author, Draft
from groundray.authoring.scripts import Script
from groundray.config import DecodingConfig
from groundray.decoding.objective import Lesson, ReplyObjective
from groundray.decoding.prompts import Field, Prompt, Prompter, chat_fields
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Grounding, Turn
from groundray.hybrid.refining import retrieved_reply
from groundray.matching.matcher import Matching
from groundray.networks.classifier import Classifier

LENGTHS = ("1", "10", "20", "30")  # the least words of each class
NEEDS = ("no", "yes")


def recent_text(turn: Turn) -> str:
    """The question comes first, since a classifier cuts the end."""
    return " | ".join(turn.utterances[:-3:-1])


def length_label(turn: Turn) -> list[tuple[str, str]]:
    words = len((turn.reply or "").split())
    return [(recent_text(turn), LENGTHS[min(words // 10, 3)])] if words else []


def need_label(turn: Turn) -> list[tuple[str, str]]:
    return [(recent_text(turn), NEEDS[turn.knowledge_index is not None])]


@dataclass(frozen=True, kw_only=True)
class RefiningObjective(ReplyObjective):
    retrieve: Callable[[Sequence[Turn]], list[str]] | None = None

    def lessons(self, turns: Sequence[Turn]) -> Iterable[Lesson]:
        shown = self.retrieve(turns) if self.retrieve else [""] * len(turns)
        return (
            lesson._replace(fields=[*lesson.fields, Field("retrieved", text)])
            for lesson, text in zip(super().lessons(turns), shown, strict=True)
        )


@dataclass(frozen=True)
class Aids:
    replies: Matching | None = None
    needs_knowledge: Classifier | None = None
    length: Classifier | None = None


class Blended(Author):
    def __init__(self, model: Seq2Seq, prompter: Prompter, aids: Aids) -> None:
        super().__init__(model, self._prompt)
        self._prompter, self._aids = prompter, aids

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        if self._aids.length:
            least = int(self._aids.length.label([recent_text(turn)])[0])
            settings = settings.model_copy(update={"min_length": min(least, settings.max_length)})
        uses_passage = self._uses_passage(turn, grounding)
        prompt = self._frame(turn, grounding, uses_passage)
        found = yield from self.search(turn, prompt, settings)
        return Draft(found, prompt, {} if uses_passage else NO_PASSAGE)

    def _uses_passage(self, turn: Turn, grounding: Grounding) -> bool:
        judge = self._aids.needs_knowledge
        return bool(judge and grounding.knowledge and judge.label([recent_text(turn)]) == ["yes"])

    def _prompt(self, turn: Turn, grounding: Grounding) -> Prompt:
        return self._frame(turn, grounding, self._uses_passage(turn, grounding))

    def _frame(self, turn: Turn, grounding: Grounding, uses_passage: bool) -> Prompt:
        fields = chat_fields(turn, grounding, uses_passage)
        if self._aids.replies:
            fields.append(Field("retrieved", retrieved_reply(self._aids.replies, turn, grounding)))
        return self._prompter.frame(turn, fields)
