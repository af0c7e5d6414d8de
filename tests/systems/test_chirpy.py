import random
from collections import Counter

import pytest

from groundray.authoring.scripts import run_all
from groundray.bot import Bot
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.socialbot.bids import Bid, PromptPriority, Responder
from groundray.socialbot.entities import Linker, track
from groundray.socialbot.manager import Manager, sample_prompt
from groundray.socialbot.state import State
from groundray.systems import open_model
from tests.commands import chat

FACTS = """
movies:
  - {name: Harbour Lights, fact: It was shot in nine days., actor: the lead}
  - {name: Paper Moons, actor: the lead}
music: [{name: The Tin Kettles, fact: They met at sea., song: Rust}]
opinions: [{name: cats, like: they purr}, {name: tea, like: it is warm}]
"""


@pytest.fixture(scope="module")
def system(model_of, logs, small_index, tmp_path_factory):
    (facts := tmp_path_factory.mktemp("facts") / "facts.yaml").write_text(FACTS)
    folder = model_of("chirpy", {"facts": str(facts), "decoding.samples": 2}, logs[:2])
    facts.unlink()
    return open_model(folder, {"index": small_index})


def converse(system, lines, keep_state=True):
    bot, messages, replies = Bot(system), [], []
    for line in lines:
        messages.append({"role": "user", "content": line})
        state = replies[-1].state if replies and keep_state else None
        replies += bot.respond([{"messages": messages, "state": state}])
        messages.append({"role": "assistant", "content": replies[-1].reply})
    return replies


@pytest.mark.parametrize("keep_state", [True, False])
@pytest.mark.parametrize(
    "script",
    [
        {
            "Let's talk about movies": "Which one have you seen",
            "Harbour Lights": "Did you like it?",
            "Yes, a lot": "shot in nine days",
            "Fine": "also in Paper Moons",
            "I have": "Ah, Paper Moons",
        },
        {"I like music": "Who do you like", "tin kettles": "the song Rust?", "yes": "memorable"},
        {"Cats": "do you like cats?", "No": "puts you off", "The fur": "because they purr"},
        {"Can we talk about travel?": "Where would you love", "Quillhaven": "has a lighthouse"},
        {
            "Tell me about otters": "Otters swim well",
            "Sure": "They eat crabs",
            "You are an idiot": "rather not",
            "Let's talk about Quillhaven": "more about Quillhaven?",
            "I don't want to talk about that": "leave that",
        },
        {
            "Tell me about Quillhaven": "has a lighthouse",
            "Yes": "holds a market",
            "Sure": "all I know about Quillhaven",
        },
    ],
    ids=["movies", "music", "opinion", "categories", "wiki", "no more facts"],
)
def test_a_conversation_follows_its_treelets_with_or_without_state(system, script, keep_state):
    for wanted, reply in zip(script.values(), converse(system, script, keep_state), strict=True):
        assert wanted in reply.reply


def test_a_fact_is_cited_and_a_filter_hides_other_entities(system):
    [reply] = converse(system, ["Tell me about otters"])
    assert (reply.status, reply.sources) == ("answered", ["otter.md"])
    turn = {"messages": [{"role": "user", "content": "Tell me about otters"}]}
    [hidden] = Bot(system).respond([turn | {"documents": ["town.md"]}])
    assert "Otter" not in hidden.model_dump_json()
    with pytest.raises(GroundrayError, match="state: turns"):
        Bot(system).respond([turn | {"state": {"turns": "many"}}])


def test_the_tracker_takes_a_part_of_a_name_only_when_it_is_wanted():
    linkers = [Linker({"Red Sea": 3, "Red Deer": 1, "Sea": 9})]

    def entity(text, **state):
        return track(State(**state), text, linkers, {}).entity

    assert entity("I saw the Red Sea") == "Red Sea"
    assert entity("My car is red", entity="Sea") == "Sea"
    assert entity("Let's talk about red") == entity("red", expects="any") == "Red Sea"
    assert entity("Enough about the sea, what about deer?", entity="Sea") == "Red Deer"


class Broken(Responder):
    name = "broken"

    def respond(self, now):
        raise RuntimeError

    prompt = respond


def test_no_failing_or_slow_generator_fails_the_turn(system, monkeypatch):
    turn = Turn.model_validate({"messages": [{"role": "user", "content": "I lost my keys today"}]})
    [grounding] = Bot(system).ground([turn])

    def said(manager):
        return (
            run_all([manager.propose(turn, grounding, system.config.decoding)])[0]
            .candidates[0]
            .text
        )

    manager = system.manager()
    assert said(Manager(manager, [Broken()], 5)).endswith("what are you interested in?")
    assert said(system.override({"seconds": 1e-9}).manager()).startswith("Sorry")
    monkeypatch.setattr(manager.model.engine, "step", lambda: 1 / 0)
    assert said(manager).startswith("Sorry")


def test_prompts_are_sampled_in_favour_of_the_present_topic():
    prompts = {level.name: Bid("", level, None) for level in PromptPriority}
    assert sample_prompt(prompts, random.Random(0))[0] == "FORCE_START"
    del prompts["FORCE_START"]
    drawn = Counter(sample_prompt(prompts, random.Random(seed))[0] for seed in range(2000))
    assert drawn["CURRENT_TOPIC"] > 10 * drawn["CONTEXTUAL"] > 10 * drawn["GENERIC"] > 0


def test_a_changed_grounding_counts_and_keeps_its_state(system):
    bot, turn = Bot(system), chat("Tell me about otters", knowledge=["Otters swim.", "Trams run."])
    [grounding] = bot.ground([turn])
    other = 1 - grounding.knowledge_index
    changed = grounding.model_copy(update={"knowledge_index": other})
    assert turn.knowledge[other].text in bot.prompts([turn], [changed])[0]
    rejecting = changed.model_copy(update={"state": grounding.state | {"rejected": ["Trams"]}})
    assert bot.generate([turn], [rejecting])[0].state["rejected"] == ["Trams"]
