"""Grounding labels for chat logs that have none, read off the replies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from groundray.data.spool import Spool
from groundray.dialogue import Turn
from groundray.english.words import ADDRESSES_USER, Rarity, sentences, stems

# A reply that takes less of its content than this from any passage was not written from one.
_LEAST_COVER = 0.2
# A persona was used when this much of it is in a part of the reply that speaks to the user.
_PERSONA_COVER = 0.5


@dataclass
class Labelled:
    turns: Spool = field(default_factory=Spool)
    derived_knowledge: int = 0
    derived_persona: int = 0
    without_reply: int = 0
    without_passage: int = 0

    def report(self) -> str | None:
        counts = (self.derived_knowledge, self.derived_persona)
        if not any((*counts, self.without_reply, self.without_passage)):
            return None
        return (
            f"kept {len(self.turns)} turns; derived {counts[0]} knowledge labels and {counts[1]} "
            f"persona labels from replies; dropped {self.without_reply} turns with no reply and "
            f"{self.without_passage} whose reply matches no passage"
        )


def complete_labels(turns: Sequence[Turn]) -> Labelled:
    """Labels that are given are never changed."""
    unlabelled = (turn for turn in turns if _lacks_knowledge(turn) or _lacks_persona(turn))
    rarity = Rarity.fit(
        text
        for turn in unlabelled
        for text in (turn.reply or "", *(p.text for p in turn.knowledge))
    )
    result = Labelled()
    for turn in turns:
        if not turn.reply and (_lacks_knowledge(turn) or turn.knowledge_index is None):
            result.without_reply += 1
            continue
        if _lacks_knowledge(turn):
            if (index := _source_passage(turn, rarity)) is None:
                result.without_passage += 1
                continue
            turn = turn.model_copy(update={"knowledge_index": index})
            result.derived_knowledge += 1
        if turn.reply and _lacks_persona(turn):
            turn = turn.model_copy(update={"persona_indices": _used_personas(turn, rarity)})
            result.derived_persona += 1
        result.turns.append(turn)
    return result


def _lacks_knowledge(turn: Turn) -> bool:
    """In a turn that is otherwise labelled, an explicit null says that no passage answers."""
    says_none = "knowledge_index" in turn.model_fields_set and turn.persona_indices is not None
    return bool(turn.knowledge) and turn.knowledge_index is None and not says_none


def _lacks_persona(turn: Turn) -> bool:
    return bool(turn.persona) and turn.persona_indices is None


def _source_passage(turn: Turn, rarity: Rarity) -> int | None:
    reply = stems(turn.reply or "")
    passages = [stems(passage.content) for passage in turn.knowledge]
    # Of two that cover it equally, the shorter says less that the reply left out.
    cover, _, index = max(
        (rarity.cover(reply, words), -len(words), index) for index, words in enumerate(passages)
    )
    return index if cover >= _LEAST_COVER else None


def _used_personas(turn: Turn, rarity: Rarity) -> list[int]:
    addressed = " ".join(s for s in sentences(turn.reply or "") if ADDRESSES_USER.search(s))
    return [
        index
        for index, persona in enumerate(turn.persona)
        if rarity.cover(stems(persona), stems(addressed)) >= _PERSONA_COVER
    ]
