import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from groundray.config import SupportConfig
from groundray.dialogue import Candidate, Grounding, Reading
from groundray.hardware import detect
from groundray.networks.pretrained import locate
from groundray.reranking.calibration import best_threshold
from groundray.reranking.entailment import Entailment
from groundray.reranking.support import Support
from tests.commands import chat

DOGS = "Dogs are not allowed inside the museum, except for assistance dogs."
TICKETS = "Adult tickets cost £14. Visitors over 65 pay £9. The shop sells maps."


@pytest.fixture(scope="module")
def entailment():
    return Entailment(SupportConfig().base, 512, detect("cpu", exact=True))


def sent(entailment, question, passage, *texts, persona=(), verdict=None):
    turn = chat(question, knowledge=[passage], persona=list(persona))
    grounding = Grounding.given(turn, 0, list(range(len(persona))))
    grounding = grounding.model_copy(update={"reading": Reading(answerable=True, verdict=verdict)})
    candidates = [Candidate(text=text, score=0) for text in texts]
    best = Support(entailment, SupportConfig().threshold).first_sound(turn, grounding, candidates)
    return best and best.text


@pytest.mark.parametrize(
    ("question", "passage", "reply"),
    [
        ("Can I bring my dog?", DOGS, f"Yes. {DOGS}"),
        ("Can I bring my dog?", DOGS, f"No. {DOGS}"),
        ("Can I bring my dog?", DOGS, "You can bring your dog inside the museum."),
        ("What about dogs?", DOGS, "Dogs are allowed inside the museum."),
        ("What about dogs?", DOGS, "Dogs are not allowed inside the museum."),
        ("How much is an adult ticket?", TICKETS, "Adult tickets cost £12."),
        ("How much is an adult ticket?", TICKETS, "The shop sells maps."),
        ("How much is a ticket for me?", TICKETS, "Adult tickets cost £14."),
        ("What does the shop sell?", TICKETS, "The shop sells maps of Paris."),
        ("What does the shop sell?", TICKETS, "The shop sells maps and hot food."),
    ],
)
def test_an_unverified_unsupported_or_partial_reply_fails(entailment, question, passage, reply):
    assert sent(entailment, question, passage, reply) is None


def test_a_reply_that_fails_gives_way_to_the_next(entailment):
    texts = ("An adult ticket costs £9.", "An adult ticket costs £14.")
    assert sent(entailment, "How much is an adult ticket?", TICKETS, *texts) == texts[1]
    texts = (f"Yes, {DOGS}", f"No. {DOGS}")
    assert sent(entailment, "Can I bring my dog?", DOGS, *texts, verdict="no") == texts[1]


def test_a_negated_persona_is_not_turned_round(entailment):
    grill, reply = "The grill serves steak.", "The grill serves steak, and you eat meat."
    assert sent(entailment, "Where to lunch?", grill, reply, persona=["I don't eat meat."]) is None


def test_entailment_is_that_of_transformers(entailment):
    folder, pair = locate(SupportConfig().base), (TICKETS, "Maps are on sale.")
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        logits = model(**AutoTokenizer.from_pretrained(folder)(*pair, return_tensors="pt")).logits
    theirs = logits.softmax(1)[0, model.config.label2id["entailment"]].item()
    assert entailment(*pair) == pytest.approx(theirs, abs=1e-4)


def test_the_fitted_threshold_lies_in_the_gap():
    assert best_threshold([0.9, 0.7, 0.5], [0.1, 0.3]) == pytest.approx(0.4, abs=0.011)
