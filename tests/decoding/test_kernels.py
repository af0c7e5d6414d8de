"""The GPU's kernels beside plain torch: on a GPU if there is one, else in Triton's interpreter."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from groundray.config import DecodingConfig
from groundray.decoding.engine import Engine
from groundray.decoding.prompts import Prompt
from groundray.hardware import Hardware
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.seq2seq import token_log_probs

pytest.importorskip("triton")

from groundray.decoding.graphed_bart import GraphedBart
from groundray.decoding.logit_kernels import Logits, LogitScores
from groundray.networks.norm_kernel import add_norm

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda", 0) if ON_GPU else torch.device("cpu")


def test_a_sum_is_normalised_as_torch_does():
    torch.manual_seed(0)
    update, residual, (weight, bias, _) = torch.randn(3, 3, 48, device=DEVICE)
    expected = functional.layer_norm(update + residual, [48], weight, bias, 1e-5)
    torch.testing.assert_close(add_norm(update, residual, weight, bias, 1e-5), expected)


@pytest.mark.parametrize("vocabulary", [70, 50265])
def test_the_best_tokens_are_exact_ties_and_all(vocabulary):
    torch.manual_seed(0)
    values = torch.randn(3, vocabulary, device=DEVICE).bfloat16()
    values[1] -= 20
    values[2, -9:] = 7
    logits = Logits(4, vocabulary, values)
    logits.values.fill_(-torch.inf)[:3, :vocabulary] = values
    logits.summarise(3)
    scores, expected = LogitScores(logits, 3), values.float().log_softmax(1).cpu()
    best, order = expected.sort(dim=1, descending=True, stable=True)
    gains, tokens = scores.options(12)
    assert tokens.tolist() == order[:, :12].tolist()
    np.testing.assert_allclose(gains, best[:, :12], atol=1e-4)
    rows, asked = np.array([2, 0]), np.array([5, 69])
    np.testing.assert_allclose(scores.of(rows, asked), expected[rows, asked], atol=1e-4)


def test_turns_that_join_a_graphed_search_get_their_true_probabilities(tiny_bart):
    model = load_seq2seq(tiny_bart)
    # The interpreter cannot multiply bf16, and fp32 shows smaller mistakes.
    hardware = Hardware(DEVICE, torch.float32, has_kernels=True)
    engine, found, sources = Engine(GraphedBart(model, [2, 0], hardware), 64), {}, {}
    asked = [
        (70, DecodingConfig(strategy="greedy", min_length=36, max_length=36)),
        (5, DecodingConfig(beam_size=18, min_length=1, max_length=3)),
        (9, DecodingConfig(strategy="consensus", beam_size=2, samples=3, top_k=4, max_length=5)),
    ]
    for length, settings in asked:
        source = [0, *range(10, 10 + length), 2]
        sources[engine.add(Prompt(source), [settings])] = source
        found |= engine.step()
    while len(found) < len(asked):
        found |= engine.step()
    for ticket, source in sources.items():
        for tokens, log_prob in found[ticket][0]:
            expected = token_log_probs(model, [source], [[0, *tokens]])[1:].sum().item()
            assert log_prob == pytest.approx(expected, abs=0.04 * len(tokens))
