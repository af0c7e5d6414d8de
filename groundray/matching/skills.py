"""Mixing turns that show different skills (Smith et al., 2020)."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import cycle, islice

from groundray.data.spool import Subset
from groundray.dialogue import Turn


def skill_of(turn: Turn, known: Collection[str]) -> str:
    if turn.kind is not None and turn.kind in known:
        return turn.kind
    return "knowledge" if turn.knowledge else "persona" if turn.persona else "empathy"


def by_skill(turns: Sequence[Turn], weights: Mapping[str, float]) -> dict[str, list[int]]:
    """Positions of the turns with a reply, for each skill that has some and a weight."""
    positions = defaultdict(list)
    for position, turn in enumerate(turns):
        if turn.reply and weights[skill := skill_of(turn, weights)]:
            positions[skill].append(position)
    return dict(sorted(positions.items()))


def mixed(turns: Sequence[Turn], weights: Mapping[str, float]) -> Sequence[Turn]:
    """Each skill in the share of its weight. Turns are repeated for that, and none is left out."""
    skills = by_skill(turns, weights)
    unit = max((len(own) / weights[skill] for skill, own in skills.items()), default=0)
    repeated = (islice(cycle(own), round(unit * weights[skill])) for skill, own in skills.items())
    return Subset(turns, (position for own in repeated for position in own))


def debiased(turns: Sequence[Turn], seed: int) -> Iterator[Turn]:
    """A turn without a persona or a passage gets another's, so that having one is no clue."""
    chance = random.Random(seed)
    with_persona = [i for i, turn in enumerate(turns) if turn.persona]
    with_passage = [i for i, turn in enumerate(turns) if turn.knowledge_index is not None]
    for turn in turns:
        if with_persona and not turn.persona:
            turn = turn.model_copy(update={"persona": turns[chance.choice(with_persona)].persona})
        if with_passage and turn.knowledge_index is None:
            donor = turns[chance.choice(with_passage)]
            passage = donor.knowledge[donor.knowledge_index or 0]
            topic = {"text": passage.title, "title": None} if passage.title else {}
            lent = {"knowledge": [passage.model_copy(update=topic)], "knowledge_index": 0}
            turn = turn.model_copy(update=lent)
        yield turn
