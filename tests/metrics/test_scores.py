import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from groundray.dialogue import Prediction, Turn
from groundray.metrics.scores import score, summarise

REFERENCES = ["The house stands in Jericho, Vermont.", "It opened in 2006 and is running daily."]
REPLIES = ["The house stands in Vermont.", "It runs daily"]
TURNS = [
    Turn(
        messages=[{"role": "user", "content": "Well?"}],
        persona=list("abcde"),
        knowledge=REFERENCES,
        reply=reference,
        knowledge_index=index,
        persona_indices=personas,
        must_contain=["vermont"],
    )
    for index, (reference, personas) in enumerate(zip(REFERENCES, [[0, 1], []], strict=True))
]
PREDICTIONS = [
    Prediction(reply=REPLIES[0], knowledge_index=0, persona_indices=[0]),
    Prediction(reply=REPLIES[1], knowledge_index=0, persona_indices=[4]),
]


def test_grounding_scores():
    scores = score(TURNS, PREDICTIONS)
    assert scores["knowledge_accuracy"] == 50 and scores["facts"] == 50
    assert (scores["persona_accuracy"], scores["persona_f1"]) == (80, 50)


def test_reply_scores_are_the_libraries():
    pairs = list(zip(REPLIES, REFERENCES, strict=True))
    rouge = RougeScorer(["rougeL"], use_stemmer=True)
    chrf = sacrebleu.CHRF(word_order=2, eps_smoothing=True)
    expected = {
        "bleu": sum(sacrebleu.corpus_bleu([h], [[r]]).score for h, r in pairs) / 2,
        "corpus_bleu": sacrebleu.corpus_bleu(REPLIES, [REFERENCES]).score,
        "chrf": sum(chrf.sentence_score(h, [r]).score for h, r in pairs) / 2,
        "rouge_l": sum(rouge.score(r, h)["rougeL"].fmeasure for h, r in pairs) * 50,
    }
    scores = score(TURNS, PREDICTIONS)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_baselines_use_no_persona_and_copy_the_chosen_passage():
    baselines = summarise(TURNS, [[0], [1]], PREDICTIONS)["baselines"]
    assert baselines["no_persona"] == {"persona_accuracy": 80, "persona_f1": 0}
    assert 50 <= baselines["copy_passage"]["bleu"] < 60


def test_a_metric_without_its_labels_is_left_out():
    assert list(score(TURNS, [Prediction(knowledge_index=1)] * 2)) == ["knowledge_accuracy"]
    unlabelled = [Turn(messages=turn.messages, knowledge=REFERENCES) for turn in TURNS]
    assert not {"bleu", "knowledge_accuracy", "persona_f1"} & set(score(unlabelled, PREDICTIONS))


def test_word_scores():
    replies = ["The house stands in Jericho", "It is open, it is open"]
    scores = score(TURNS, [Prediction(reply=r, knowledge_index=i) for i, r in enumerate(replies)])
    assert scores["unigram_f1"] == scores["knowledge_f1"] == pytest.approx(50 * (8 / 9 + 4 / 14))
    assert scores["distinct_1"] == pytest.approx(100 * 8 / 11)
    assert scores["distinct_2"] == pytest.approx(100 * 7 / 9)
    assert scores["copy_rate"] == 50


def test_rare_f1_gives_nothing_for_common_words():
    turns = [TURNS[0].model_copy(update={"reply": f"it is {word} stone"}) for word in "xyz"]
    common, rare = (score(turns, [Prediction(reply=r)] * 3) for r in ("it is", "x"))
    assert common["unigram_f1"] > rare["unigram_f1"] and rare["rare_f1"] > common["rare_f1"] == 0


def choices(right):
    return [Prediction(knowledge_index=0 if is_right else 1) for is_right in right]


def test_intervals_resample_dialogues_not_turns():
    turns, predictions = [TURNS[0]] * 100, choices([True] * 50 + [False] * 50)
    by_turn = summarise(turns, [[i] for i in range(100)], predictions)
    by_tens = summarise(turns, [range(i, i + 10) for i in range(0, 100, 10)], predictions)
    assert by_turn["intervals"]["knowledge_accuracy"] == pytest.approx([40, 60], abs=1.5)
    assert by_tens["intervals"]["knowledge_accuracy"] == pytest.approx([20, 80], abs=1.5)


def test_a_paired_test_sees_a_steady_lead_that_the_intervals_hide():
    turns, dialogues = [TURNS[0]] * 100, [[i] for i in range(100)]
    ours, theirs = (choices([i < count for i in range(100)]) for count in (58, 50))
    summary = summarise(turns, dialogues, ours, theirs)
    lead = summary["differences"]["against"]["knowledge_accuracy"]
    assert summary["intervals"]["knowledge_accuracy"][0] < 50
    assert lead["difference"] == 8 and lead["low"] > 0 and lead["p"] < 0.01
    tie = summarise(turns, dialogues, ours, ours)["differences"]["against"]["knowledge_accuracy"]
    assert tie == {"difference": 0, "low": 0, "high": 0, "p": 1}
