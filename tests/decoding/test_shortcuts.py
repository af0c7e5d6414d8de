"""The real BART with 8-bit products and a shortlist, beside its exact self."""

import pytest
import torch

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Move
from groundray.decoding.cache import BeamCache
from groundray.decoding.seq2seq import Seq2Seq
from groundray.decoding.shortlist import COMMON, Shortlist
from groundray.hardware import Hardware, detect
from groundray.networks.pretrained import locate

TEXTS = [
    "The lighthouse at Quillhaven was rebuilt in 1871 by the harbour trust.",
    "Tickets cost £14.50, and the Zyxworth ferry leaves from the eastern quay every half hour.",
]
VNNI = torch.cpu._is_vnni_supported()


def copies(hardware, texts):
    """Untuned, BART copies its input."""
    model = Seq2Seq(locate("facebook/bart-base"), lambda *_: [], 512, hardware)
    settings, tokens, found = DecodingConfig(beam_size=3, max_length=40), model.tokens, {}
    tickets = [
        model.engine.add(tokens.before + ids + tokens.after, [settings])
        for ids in tokens.encode(texts)
    ]
    while len(found) < len(tickets):
        found |= model.engine.step()
    return [model.candidates(found[ticket][0], settings)[0].text for ticket in tickets]


@pytest.mark.parametrize(
    "hardware", [detect("cpu", exact=False), Hardware(torch.device("cpu"), torch.float32, VNNI)]
)
def test_shortcuts_keep_the_replies_rare_words_and_all(hardware):
    assert copies(hardware, TEXTS) == copies(detect("cpu", exact=True), TEXTS) == TEXTS


def test_an_unsure_row_finds_a_token_outside_its_shortlist():
    weight = torch.zeros(3 * COMMON, 2)
    weight[7, 0] = weight[COMMON + 5, 0] = weight[COMMON + 9, 1] = 20
    cache = BeamCache([torch.zeros(2, 1, 1, 1, 2)], torch.zeros(1, 1, 1, 1))
    cache.advance(Move(cache, [0], [[0, 0]], [[0, 0]]))
    x, shortlist = torch.eye(2), Shortlist([[COMMON + 5]], weight)
    scores = shortlist.scores(x, x @ weight[:COMMON].T, cache, lambda h: h @ weight[COMMON:].T)
    values, tokens = scores.best(2)
    assert set(tokens[0].tolist()) == {7, COMMON + 5} and tokens[1, 0] == COMMON + 9
    assert values[1, 0].exp() > 0.99
