import pytest
import torch

from groundray.data.sessions import Session, sessions
from groundray.dialogue import Grounding
from groundray.matching.context import Context
from tests.commands import chat

CONTEXT = Context("", "", ["Hello.", "Where is the museum?"], ["It is open in the summer."])
SESSION = Session("It is in the town.", ["Where is it?", "The museum."], ["When is it open?"])


@pytest.fixture(scope="module")
def built(system_of, tiny_cross_encoder, logs):
    def build(name, **shape):
        torch.manual_seed(0)
        objective = system_of(name, {"shape": shape}).design(logs)
        network, features = objective.build(), objective.featurizer(tiny_cross_encoder)

        def logits(context=CONTEXT, session=SESSION):
            return objective.forward(network, [features(context, [session])])[0, 0]

        return network, logits

    return build


@pytest.mark.parametrize("part", ["history", "future"])
@pytest.mark.parametrize("used", [True, False])
def test_df_qsm_reads_a_sessions_history_and_future(built, part, used):
    _, logits = built("df-qsm", **{part: used})
    other = SESSION._replace(**{part: ["I like to walk."]})
    assert (logits()[0] != logits(session=other)[0]) == used


def test_only_the_global_flow_carries_the_history_over_to_the_future(built):
    network, logits = built("df-qsm")
    changed = logits() != logits(session=SESSION._replace(history=["I like to walk."]))
    heads = dict(zip(network.interactions, changed[1:].tolist(), strict=True))
    assert len(heads) == 6 and heads["global-future"] and heads["local-history"]
    assert not heads["local-future"] and not heads["utterance-future"]
    assert network.vote_weights() == [1, 0.25, 0.25, 0.125, 0.125, 0.125, 0.125]


def test_a_flow_remembers_nearer_utterances_and_not_further_ones(built):
    flow, spoken = built("df-qsm")[0].flows["local"], torch.randn(3, 9, 16, requires_grad=True)
    flow(spoken[0], spoken, torch.ones(3, 9, dtype=torch.bool))[1].sum().backward()
    assert spoken.grad.flatten(1).any(1).tolist() == [True, True, False]


def test_a_session_has_the_later_turns_as_its_future():
    first, second = chat("A?", reply="a", dialogue_id=1), chat("A?", "a", "B?", dialogue_id=1)
    found = [session for *_, session in sessions([first, second.model_copy(update={"reply": "b"})])]
    assert found == [("a", ["A?"], ["B?", "b"]), ("b", ["A?", "a", "B?"], [])]


def test_df_qsm_never_trains_on_a_history_that_is_its_query(system_of):
    turns = [chat(f"Where is {n}?", reply=f"In {n}.") for n in ("the town", "it", "the museum")]
    examples = system_of("df-qsm").design().examples(turns)
    for (query, grids), _ in (example.inputs for example in examples):
        assert grids[0, 1].any() and (grids[0, 1] != query).any()
    assert len(examples) == 3


@pytest.mark.parametrize("wording", [True, False])
@pytest.mark.parametrize("attention", [True, False])
def test_phmn_reads_the_speakers_history_in_two_ways(built, wording, attention):
    _, logits = built("phmn", wording=wording, attention=attention)
    changed = logits() != logits(CONTEXT._replace(speaker_history=["I like to walk."]))
    assert changed.tolist() == ([True, attention, True] if wording else [attention])


@pytest.mark.parametrize(
    ("without", "parts"),
    [
        ({"channels": ["word", "dependency"]}, "views.phrase"),
        ({"channels": ["word", "phrase"]}, "views.dependency"),
        ({"gate": False}, "gate"),
        ({"auxiliary": False}, "heads.2"),
    ],
)
def test_each_part_of_phmn_is_trained_unless_it_is_removed(built, system_of, without, parts):
    network, logits = built("phmn")
    system_of("phmn").design().criterion(network, logits().expand(1, 2, -1)).backward()
    assert all(weight.grad.any() for weight in network.get_submodule(parts).parameters())
    assert parts not in dict(built("phmn", **without)[0].named_modules())


@pytest.mark.parametrize(
    ("name", "updates"), [("cross-encoder", 150), ("df-qsm", 90), ("phmn", 60)]
)
def test_a_rescorer_learns_without_the_first_stage(bot_of, logs, name, updates):
    turns = logs[:48:6]
    bot = bot_of(name, {"matcher.first_stage_weight": 0, "matcher.negatives": 7}, turns, updates)
    replies = [turn.reply for turn in turns]
    contested = [turn.model_copy(update={"candidates": replies}) for turn in turns]
    made = bot.generate(contested, map(Grounding.labelled, turns))
    assert sum(one.reply == reply for one, reply in zip(made, replies, strict=True)) >= 5
