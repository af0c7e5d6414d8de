from collections import Counter

import pytest
from safetensors.torch import load_file
from torch.testing import assert_close

from groundray.errors import GroundrayError
from groundray.matching.skills import skill_of
from tests.commands import chat

PASSAGE = {"knowledge": [{"title": "Mills", "text": "A mill."}], "knowledge_index": 0}
TURNS = [
    *(chat(f"I like {n}.", reply=f"Me too {n}.", persona=["I ski."]) for n in range(6)),
    *(chat(f"Where is {n}?", reply=f"In town {n}.", **PASSAGE) for n in range(3)),
    *(chat(f"It was so bad {n}!", reply=f"Sorry {n}.") for n in range(2)),
]


def learnt(system):
    return next(step for step in system.steps(TURNS, []) if step.name == "matcher").train


def test_skills_are_mixed_by_their_weights(system_of):
    weights = {"weights.knowledge": 2, "weights.empathy": 0, "debias": False}
    mix = learnt(system_of("blended-skills", weights))
    assert Counter(skill_of(turn, []) for turn in mix) == {"persona": 6, "knowledge": 12}


def test_debiasing_gives_every_turn_a_persona_and_a_topic(system_of):
    mix = learnt(system_of("blended-skills"))
    assert all(turn.persona == ["I ski."] and turn.knowledge_index == 0 for turn in mix)
    assert {turn.knowledge[0].content for turn in mix} == {"Mills", "Mills: A mill."}


def test_two_stages_answer_from_the_skill_that_the_classifier_picks(bot_of, system_of):
    bot = bot_of("blended-skills", {"blend": "two-stage"}, TURNS, updates=40)
    replies = bot.respond([chat(text) for text in ("Where is 7?", "I like 7.", "It was so bad 7!")])
    assert [reply.reply.split()[0] for reply in replies] == ["In", "Me", "Sorry"]
    with pytest.raises(GroundrayError, match="needs two skills"):
        system_of("blended-skills", {"blend": "two-stage"}).steps(TURNS[:6], [])


def test_further_tuning_starts_from_the_whole_trained_matcher(model_of):
    first = model_of("blended-skills", turns=TURNS, updates=2) / "matcher"
    second = model_of("blended-skills", {"matcher.base": str(first)}, TURNS) / "matcher"
    for name in ("model", "candidate/model", "codes"):
        assert_close(*(load_file(folder / f"{name}.safetensors") for folder in (first, second)))
