import pytest

from groundray.data.sessions import with_candidates
from groundray.dialogue import Prediction
from groundray.metrics.ranks import RANK_METRICS
from groundray.metrics.scores import score
from tests.commands import chat


def test_recall_and_mrr_count_the_rank_of_the_true_reply():
    turns = [chat("Why?", reply="c", candidates=["a", "b", "c"])] * 4
    rankings = [[2, 0, 1], [0, 2, 1], [0, 1, 2], [0]]
    assert score(turns, [Prediction(ranking=one) for one in rankings], RANK_METRICS) == {
        "recall_at_1": 25,
        "recall_at_2": 50,
        "recall_at_5": 75,
        "mrr": pytest.approx(100 * (1 + 1 / 2 + 1 / 3) / 4),
    }


def test_drawn_candidates_are_distinct_replies_of_other_dialogues():
    turns = [chat("Why?", reply=f"{n // 2} {n}", dialogue_id=n // 2) for n in range(12)]
    turns += [chat("Why?", reply="Given.", candidates=["Other."]), chat("Why?")]
    *drawn, given, unlabelled = with_candidates(turns, 8)
    for turn in drawn:
        assert len(set(turn.candidates)) == 8
        assert [text for text in turn.candidates if text[0] == turn.dialogue_id] == [turn.reply]
    assert (given.candidates, unlabelled.candidates) == (["Other.", "Given."], [])
