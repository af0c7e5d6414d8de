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
