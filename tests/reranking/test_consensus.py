from groundray.dialogue import Candidate, Grounding, Turn
from groundray.reranking.consensus import Consensus

CENTRAL = "The old mill opened in May 2006."
OTHERS = [
    "The old mill opened in May.",
    "The mill opened in May 2006.",
    "An old mill opened in 2006.",
]
TURN = Turn(messages=[{"role": "user", "content": "When?"}], knowledge=[OTHERS[2]])


def best(passage_weight, cut=None):
    candidates = [
        Candidate(text=text, score=-rank, complete=text != cut)
        for rank, text in enumerate(["Hello.", *OTHERS, CENTRAL, ""])
    ]
    return Consensus(passage_weight).rerank(Grounding.given(TURN, 0, []), candidates)[0].text


def test_the_candidate_that_the_others_agree_with_wins():
    assert best(0) == CENTRAL


def test_the_passage_has_a_vote():
    assert best(0.5) == OTHERS[2]


def test_a_reply_that_was_cut_gives_way_to_a_whole_one():
    assert best(0, cut=CENTRAL) in OTHERS
