"""The GPU's paths in bf16, beside fp32 on the CPU."""

import random

import pytest
import torch

from groundray.config import DecodingConfig
from groundray.decoding.prompts import Prompt
from groundray.decoding.seq2seq import Seq2Seq
from groundray.hardware import detect
from groundray.networks.bert import Pair
from groundray.networks.pretrained import load_cross_encoder, load_seq2seq, save
from groundray.networks.scoring import PairScorer
from groundray.networks.seq2seq import token_log_probs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def sequences(count, longest):
    chance = random.Random(longest)
    return [
        [0, *chance.choices(range(5, 900), k=chance.randint(1, longest)), 2] for _ in range(count)
    ]


@pytest.fixture(scope="module")
def bart(tiny_bart, tmp_path_factory):
    """With heads of the real width, and an odd vocabulary."""
    torch.manual_seed(0)
    shape = {"d_model": 128, "vocab_size": 5001, "init_std": 0.08}
    folder = tmp_path_factory.mktemp("wide")
    save(load_seq2seq(tiny_bart, shape), tiny_bart, folder)
    return folder


@pytest.mark.parametrize("turns", [6, 300], ids=["eager", "compiled"])
def test_training_has_the_loss_and_gradients_of_fp32(bart, turns):
    sources, targets, found = sequences(turns, 150), sequences(turns, 30), []
    for model in (load_seq2seq(bart), load_seq2seq(bart).to("cuda", torch.bfloat16)):
        loss = -token_log_probs(model, sources, targets).mean()
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        found.append((loss.item(), torch.cat([one.flatten() for one in gradients]).float().cpu()))
    (loss, gradient), (gpu_loss, gpu_gradient) = found
    assert gpu_loss == pytest.approx(loss, rel=2e-3)
    assert (gpu_gradient - gradient).norm() < 0.05 * gradient.norm()


@pytest.mark.parametrize("exact", [False, True])
def test_every_search_reports_true_probabilities(bart, exact):
    engine, model = Seq2Seq(bart, detect("cuda", exact)).engine, load_seq2seq(bart)
    assert (type(engine._adapter).__name__ == "GraphedBart") != exact
    kinds = [
        DecodingConfig(beam_size=20, max_length=40),
        DecodingConfig(strategy="consensus", beam_size=4, samples=48, top_k=20, max_length=12),
        DecodingConfig(strategy="sample", max_length=6),
        DecodingConfig(beam_size=3, no_repeat_ngram_size=2, max_length=9),
    ]
    asked, found = {}, {}
    for number, source in enumerate(sequences(60, 200)):
        forced = (7, 8, 9, 2) if number % 7 == 0 else ()
        asked[engine.add(Prompt(source, forced=forced), [kinds[number % 4]])] = source
        found |= engine.step() if number % 9 == 0 else {}
    while len(found) < len(asked):
        found |= engine.step()
    for ticket, source in asked.items():
        for tokens, log_prob in found[ticket][0][-1:]:
            expected = token_log_probs(model, [source], [[0, *tokens]])[1:].sum().item()
            assert log_prob == pytest.approx(expected, abs=(1e-3 if exact else 0.05) * len(tokens))


def test_a_cross_encoder_scores_as_on_the_cpu(tiny_cross_encoder):
    model, pairs = load_cross_encoder(tiny_cross_encoder), [Pair(s, 2) for s in sequences(40, 90)]
    cpu, gpu = (PairScorer(model, h)(pairs) for h in (detect("cpu", True), detect("cuda", False)))
    assert (gpu.cpu() - cpu).norm() < 0.05 * cpu.norm()
