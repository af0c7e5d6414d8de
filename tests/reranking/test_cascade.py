"""Each reranker and filter, attached by a setting to a system that it did not come with."""

import pytest

from groundray.bot import Bot
from groundray.dialogue import Candidate, Grounding, Turn
from groundray.errors import GroundrayError
from groundray.systems import new_system, open_model
from groundray.training.space import Space, sharing_groups

SAID = [("assistant", "I have two dogs and a very old cat."), ("user", "what now")]
TURN = Turn(messages=[{"role": role, "content": text} for role, text in SAID])


def ranked(settings, *texts, lengths=None):
    system = new_system("paper", settings)
    found = [
        Candidate(text=text, score=-n, log_prob=-n, tokens=lengths[n - 1] if lengths else 1)
        for n, text in enumerate(texts, 1)
    ]
    chosen = system.cascade().rerank(TURN, Grounding.labelled(TURN), found, system.config.decoding)
    return [one.text for one in chosen]


def test_sample_and_rank_goes_by_the_mean_over_tokens():
    assert ranked({"decoding.per_token": True}, "a", "b", lengths=[1, 9]) == ["b", "a"]


def test_a_repeat_of_an_earlier_turn_is_dropped_unless_all_are():
    repeat, settings = "Well, I have two dogs and a fish.", {"decoding.repeat_words": 5}
    assert ranked(settings, repeat, "What now?", "I have two.") == ["I have two."]
    assert ranked(settings, repeat) == [repeat]


def test_the_safety_filter_drops_abuse_and_the_users_own_words(tmp_path):
    (tmp_path / "words.txt").write_text("c++ (beta)\n")
    settings = {"decoding.safety": True, "rerankers.words": str(tmp_path / "words.txt")}
    assert ranked(settings, "You IDIOT.", "Use C++ (beta).", "Scunthorpe.") == ["Scunthorpe."]


@pytest.mark.parametrize("name", ["meena", "poly-encoder"])
def test_no_reply_is_sent_if_all_are_unsafe(model_of, tmp_path, name):
    turns = [TURN.model_copy(update={"reply": "the museum"})]
    folder = model_of(
        name, {"decoding": {"strategy": "greedy", "min_length": 1}}, turns, updates=40
    )
    (tmp_path / "words.txt").write_text(Bot(open_model(folder, {})).respond(turns)[0].reply)
    settings = {"decoding.safety": True, "rerankers.words": tmp_path / "words.txt"}
    assert Bot(open_model(folder, settings)).respond(turns)[0].status == "refused"


@pytest.mark.parametrize("metric", ["meteor", "bertscore"])
def test_the_ensemble_takes_the_candidate_most_like_the_others(metric):
    texts = (
        "Buy cheap socks now.",
        "The old mill opened.",
        "The old mill opened in May.",
        "It opened in May.",
    )
    assert ranked({"decoding.ensemble": metric}, *texts)[0] == texts[2]


def test_a_contradiction_of_the_bots_own_words_is_dropped():
    assert ranked({"decoding.consistent": True}, "I have no dogs.", "Tea?") == ["Tea?"]


def test_the_final_ranker_prefers_an_answer():
    texts = "Socks are made of wool.", "Here is what to do now."
    assert ranked({"decoding.final_ranker": True}, *texts)[0] == texts[1]


@pytest.mark.parametrize(
    ("name", "part", "setting"),
    [("dialogpt", "backward", "mmi_weight"), ("wechat-dpm", "coherence", "coherent")],
)
def test_a_trained_reranker_prefers_the_reply_that_belongs_to_the_message(
    model_of, name, part, setting
):
    other = Turn(messages=[{"role": "user", "content": "when was it built"}], reply="a bridge")
    folder = model_of(
        name, None, [TURN.model_copy(update={"reply": "the museum"}), other], updates=150
    )
    settings = {f"decoding.{setting}": 1, f"rerankers.{part}": str(folder / part)}
    assert ranked(settings, "a bridge", "the museum")[0] == "the museum"
    with pytest.raises(GroundrayError, match=f"needs rerankers.{part}"):
        ranked({f"decoding.{setting}": 1}, "a")


def test_a_sweep_of_rerankers_needs_one_search():
    space = Space(
        grids=[{"safety": [False, True], "ensemble": ["none", "meteor"], "repeat_words": [0, 4]}]
    )
    [group] = sharing_groups(space.settings(new_system("default", {}).config.decoding))
    assert len(group) == 8 and len({tuple(one.searches()) for one in group}) == 1
