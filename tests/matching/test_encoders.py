from pathlib import Path

import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

import groundray
from groundray.data.sessions import Session
from groundray.errors import GroundrayError
from groundray.matching.context import Context, Framer
from groundray.networks.bert import Pair
from groundray.networks.dual import SCALE, Codes, DualEncoder, Towers, match
from groundray.networks.weights import Live
from groundray.systems import new_system

RECIPES = Path(__file__).parents[2] / "training/recipes"
PAIRS = [Pair(ids, len(ids)) for ids in ([2, 40, 41, 42, 43, 44, 3], [2, 50, 3])]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("mean", lambda h, codes: h.mean(0, keepdim=True)),
        ("learnt", lambda h, codes: (codes.weight @ h.T).softmax(1) @ h),
        ("first", lambda h, codes: h[[0, 1, 2, min(3, len(h) - 1)]]),
        ("last", lambda h, codes: h[[-1, -2, -3, max(-4, -len(h))]]),
        ("last-and-first", lambda h, codes: h[[-1, -2, -3, max(-4, -len(h)), 0]]),
    ],
)
def test_each_kind_of_code_is_as_published(tiny_cross_encoder, kind, expected):
    network = DualEncoder.load(tiny_cross_encoder, Codes(kind, 4))
    for pair, vectors in zip(PAIRS, Towers(network, Live(False)).contexts(PAIRS), strict=True):
        states = network.context(torch.tensor([pair.ids])).last_hidden_state[0]
        assert_close(vectors, normalize(expected(states, network.learnt)), atol=1e-5, rtol=0)


def test_a_candidate_attends_to_the_code_that_suits_it():
    codes, candidates = torch.eye(3)[None, :2], torch.eye(3)
    assert match(codes, candidates)[0].tolist() == pytest.approx([SCALE, SCALE, 0], abs=1e-3)


def test_the_batch_gives_the_negatives_and_an_equal_reply_is_none(system_of, logs):
    [step] = [s for s in system_of("bi-encoder").steps(logs, []) if s.name == "matcher"]
    turns = [logs[0], logs[1], logs[2].model_copy(update={"reply": logs[0].reply})]
    inputs = [example.inputs for example in step.objective.examples(turns)]
    network = step.objective.build()
    towers = Towers(network, Live(False))
    contexts = towers.contexts([one.context for one in inputs])[:, 0]
    logits = SCALE * contexts @ towers.candidates([one.answer for one in inputs[:2]]).T
    loss = step.objective.loss(network, inputs)
    assert_close(loss, cross_entropy(logits, torch.tensor([0, 1, 0]), reduction="sum"))
    assert network.context is not network.candidate


def test_the_cross_encoder_reads_both_texts_as_transformers_would(system_of, tiny_cross_encoder):
    design = system_of("cross-encoder").design()
    context = Context("I ski.", "", ["Hello.", "Where is it?"], [])
    [pair] = design.featurizer(tiny_cross_encoder)(context, [Session("In town.")])
    tokens = Framer(tiny_cross_encoder, 64).tokens
    assert tokens.decode([pair.ids[pair.query_length :]]) == ["in town."]
    network = design.build()
    segments = (torch.arange(len(pair.ids)) >= pair.query_length).long()
    expected = network(torch.tensor([pair.ids]), token_type_ids=segments[None]).logits
    assert_close(design.forward(network, [[pair]])[0], expected, atol=1e-5, rtol=0)


def test_a_long_context_keeps_some_of_each_part_and_its_last_words(tiny_cross_encoder):
    framer = Framer(tiny_cross_encoder, 32)
    context = Context("like " * 50, "open " * 50, ["is " * 50, "where"], [])
    [text] = framer.tokens.decode([ids := framer.context(context).ids])
    assert len(ids) == 32 and text.endswith("is where") and {"like", "open"} < set(text.split())
    assert framer.is_cut(context) and not framer.is_cut(context._replace(persona="", passage=""))


def test_a_poly_encoder_is_a_first_stage_for_knowledge(model_of, tiny_cross_encoder, logs):
    first = model_of("poly-encoder", {"target": "knowledge"}, logs[:12], updates=100)
    bases = dict.fromkeys(("general.base", "embedder.base"), str(tiny_cross_encoder))

    def right(**first_stage):
        bot = groundray.load("pretrained", bases | {"checks": False, "first_stage": first_stage})
        chosen = [grounding.knowledge[0] for grounding in bot.ground(logs[:12])]
        assert all(t.knowledge[p.index].text == p.text for t, p in zip(logs, chosen, strict=False))
        return sum(t.knowledge_index == p.index for t, p in zip(logs, chosen, strict=False))

    assert right(model=first, passages=1) >= 9 > right()
    with pytest.raises(GroundrayError, match="is a cross-encoder; give a poly-encoder"):
        right(model=model_of("cross-encoder"))


@pytest.mark.parametrize(
    ("name", "millions"),
    [
        ("bi-encoder", 220),
        ("poly-encoder", 220),
        ("cross-encoder", 110),
        ("blended-skills", 256),
        ("df-qsm", 7),  # none is published: these are its embeddings, and a little
        ("phmn", 7.6),
    ],
)
def test_a_recipe_has_the_published_size(name, millions):
    system = new_system(str(RECIPES / f"{name}.yaml"), {})
    base = AutoConfig.from_pretrained(system.config.matcher.base, num_labels=1)
    with torch.device("meta"):
        if hasattr(system.config, "shape"):
            network = system.design().network(base.vocab_size)
        elif name == "cross-encoder":
            network = AutoModelForSequenceClassification.from_config(base)
        else:
            towers = AutoModel.from_config(base), AutoModel.from_config(base)
            network = DualEncoder(*towers, system.config.context_codes())
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(millions * 1e6, rel=0.1)
