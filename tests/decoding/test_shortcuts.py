"""The real BART with 8-bit products and a shortlist, beside its exact self."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from groundray.config import DecodingConfig
from groundray.decoding.prompts import Prompt
from groundray.decoding.seq2seq import Seq2Seq
from groundray.decoding.shortlist import COMMON, Shortlist
from groundray.hardware import detect
from groundray.networks import int8
from groundray.networks.pretrained import locate

TEXTS = [
    "The lighthouse at Quillhaven was rebuilt in 1871 by the harbour trust.",
    "Tickets cost £14.50, and the Zyxworth ferry leaves from the eastern quay every half hour.",
]
FAST = detect("cpu", exact=False)
FAST_FP32 = replace(FAST, dtype=torch.float32)


def copies(hardware, texts):
    """Untuned, BART copies its input."""
    model = Seq2Seq(locate("facebook/bart-base"), hardware)
    settings, tokens, found = DecodingConfig(beam_size=3, max_length=40), model.tokens, {}
    tickets = [
        model.engine.add(Prompt(tokens.before + ids + tokens.after), [settings])
        for ids in tokens.encode(texts)
    ]
    while len(found) < len(tickets):
        found |= model.engine.step()
    return [model.candidates(found[ticket][0], settings)[0].text for ticket in tickets]


@pytest.mark.parametrize("hardware", [*dict.fromkeys([FAST, FAST_FP32])])
def test_shortcuts_keep_the_replies_rare_words_and_all(hardware):
    assert copies(hardware, TEXTS) == copies(detect("cpu", exact=True), TEXTS) == TEXTS


@pytest.mark.skipif(not FAST.has_int8, reason="needs AVX2")
def test_8_bit_products_do_not_overflow_on_the_greatest_inputs():
    product = int8.after_gelu(torch.ones(64, 768), torch.zeros(64), torch.float32)
    assert product(torch.full((4, 768), 9.0)).numpy() == pytest.approx(768 * 9, rel=0.01)


@pytest.mark.skipif(not FAST.has_int8, reason="needs AVX2")
@pytest.mark.parametrize("has_vnni", [False, True])
@pytest.mark.parametrize("gelu", [False, True])
def test_8_bit_products_follow_floating_point(monkeypatch, has_vnni, gelu):
    monkeypatch.setattr(int8, "_HAS_VNNI", has_vnni)
    torch.manual_seed(0)
    product, x = int8.Rehearsed(torch.randn(50, 96), torch.randn(50), gelu), torch.randn(3, 7, 96)
    expected = product(x)
    product.settle()
    assert (product(x) - expected).norm() < 0.03 * expected.norm()
    assert torch.allclose(product(x[1, 2:3]), product(x)[1, 2:3], atol=1e-4)


def test_an_unsure_row_finds_a_token_outside_its_shortlist():
    weight = torch.zeros(3 * COMMON, 2)
    weight[7, 0] = weight[COMMON + 5, 0] = weight[COMMON + 9, 1] = 20
    x, shortlist = torch.eye(2), Shortlist([[COMMON + 5]], weight)
    turns, common = torch.zeros(2, dtype=torch.int32), x @ weight[:COMMON].T
    scores = shortlist.scores(x, common, turns, lambda h: h @ weight[COMMON:].T)
    (_, gains), (sure, rescued) = scores.options(2)
    assert set(sure) == {7, COMMON + 5} and rescued[0] == COMMON + 9
    assert gains[0] > -0.01
    listed, common, left_out = scores.of(np.zeros(3, int), np.array([COMMON + 5, 7, COMMON + 6]))
    assert (listed, common, left_out) == pytest.approx([-0.693, -0.693, -20.693], abs=1e-3)
