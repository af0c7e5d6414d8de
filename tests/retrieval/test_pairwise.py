import numpy as np
import pytest
from sentence_transformers import CrossEncoder

import groundray
from groundray.data.reading import read_turns
from groundray.dialogue import Turn
from groundray.errors import GroundrayError
from groundray.networks.pretrained import locate
from groundray.networks.tokens import Tokens
from groundray.retrieval.cross_encoder import CrossEncoder as Network
from groundray.retrieval.cross_encoder import PairEncoder, Query


def ask(question, **fields):
    return Turn(messages=[{"role": "user", "content": question}], **fields)


def reference_choice(encoder, turn):
    pairs = [(f"{p} {turn.question}", k.text) for p in turn.persona for k in turn.knowledge]
    return int(np.argmax(encoder.predict(pairs, batch_size=10))) % len(turn.knowledge)


def test_untuned_selector_chooses_as_sentence_transformers_does(public_data):
    turns = read_turns(public_data / "focus" / "gold_sample.json")
    bot = groundray.load("paper")
    encoder = CrossEncoder(str(locate(bot.system.config.knowledge.base)))
    chosen = [grounding.knowledge_index for grounding in bot.ground(turns)]
    assert chosen == [reference_choice(encoder, turn) for turn in turns]
    assert sum(c == turn.knowledge_index for c, turn in zip(chosen, turns, strict=True)) == 57


def test_exported_scorers_give_sentence_transformers_the_same_choices(paper_model, turns):
    bot = groundray.load(paper_model, {"exact": True, "persona.threshold": 0})
    knowledge, persona = (CrossEncoder(str(paper_model / n)) for n in ("knowledge", "persona"))
    for turn, grounding in zip(turns[:8], bot.ground(turns[:8]), strict=True):
        assert grounding.knowledge_index == reference_choice(knowledge, turn)
        passage = grounding.knowledge[0].text
        scores = persona.predict([(f"{p} {turn.question}", passage) for p in turn.persona])
        assert grounding.persona_indices == [scores.argmax()]
        assert grounding.persona[0].score == pytest.approx(scores.max(), abs=1e-4)


def test_a_persona_must_pass_the_threshold(paper_model, turns):
    strict = groundray.load(paper_model, {"persona.threshold": 1})
    assert not any(grounding.persona_indices for grounding in strict.ground(turns))


def test_persona_and_knowledge_may_be_absent(paper_model):
    turns = [ask("Where?"), ask("Where?", knowledge=["Here."]), ask("Where?", persona=["I ski."])]
    replies = groundray.load(paper_model).respond(turns)
    assert [reply.knowledge_index for reply in replies] == [None, 0, None]


def test_truncation_spares_the_question(tiny_cross_encoder):
    encoder, turn = PairEncoder(tiny_cross_encoder, 64), ask("Where is the garden?")
    (pair,), (truncated,) = encoder.encode([(Query(turn, before="I ski. " * 99), "long " * 99)])
    (question,) = Tokens(tiny_cross_encoder).encode([turn.question])
    assert truncated and len(pair.ids) == 64
    assert pair.ids[: pair.query_length - 1][-len(question) :] == question
    with pytest.raises(GroundrayError, match=r"the question has \d+ tokens"):
        encoder.encode([(Query(ask("why " * 99)), "Short.")])


def test_the_shortcut_finds_the_same_passages_from_fewer_pairs(public_data, monkeypatch):
    turns, scored = read_turns(public_data / "focus" / "recovered_train.json")[:6], []
    exact = groundray.load("paper", {"exact": True}).ground(turns)
    logits = Network.logits
    monkeypatch.setattr(Network, "logits", lambda *a: scored.append(len(a[1])) or logits(*a))
    fast = groundray.load("paper").ground(turns)
    assert [one.knowledge_index for one in fast] == [one.knowledge_index for one in exact]
    assert sum(scored) < 0.7 * 55 * len(turns)
