"""Sharing rows between hypotheses, on a model whose next token depends on its last alone."""

import pytest
import torch

from groundray.config import DecodingConfig
from groundray.decoding.engine import Engine
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores

END, START, DETOUR, FIRST, LAST = 0, 1, 2, 3, 32


class Chain:
    """Recites FIRST to LAST, at once or after a detour. After LAST comes `then`."""

    start_tokens, end_token = (START,), END

    def __init__(self, then=END):
        self.logits = torch.full((LAST + 1, LAST + 1), -30.0) - torch.arange(LAST + 1)
        self.logits[START, [DETOUR, FIRST]] = 0
        self.logits[range(DETOUR, LAST + 1), [*range(FIRST, LAST + 1), then]] = 0
        self.rows = []

    def start(self, sources):
        return None

    def step(self, moves, places):
        for move in moves:
            self.rows += zip(move.tokens.tolist(), move.paths.tolist(), strict=True)
        return [Scores(self.logits[move.tokens].log_softmax(1)) for move in moves]


def replies(model, memory, **settings):
    engine = Engine(model, 64, memory)
    ticket = engine.add(
        Prompt([5]), [DecodingConfig(strategy="sample", samples=2, top_k=2, **settings)]
    )
    while not (found := engine.step()):
        pass
    return sorted(hypothesis.tokens for hypothesis in found[ticket][0])


def test_a_hypothesis_that_trails_another_takes_its_rows():
    apart, sharing, recital = Chain(), Chain(), (*range(FIRST, LAST + 1), END)
    assert replies(apart, 0) == replies(sharing, 4) == [(DETOUR, *recital), recital]
    assert len(sharing.rows) < 0.65 * len(apart.rows)


def test_each_hypothesis_decides_to_end_with_its_own_whole_path():
    model = Chain()
    replies(model, 4)
    assert sorted(len(path) for token, path in model.rows if token == LAST) == [30, 31]


@pytest.mark.parametrize("memory", [2, 8])
def test_a_hypothesis_never_takes_a_row_of_its_own(memory):
    model = Chain(then=FIRST)
    replies(model, memory, max_length=80)
    assert all(len(set(path)) == len(path) for _, path in model.rows)
    assert max(len(path) for _, path in model.rows) == 79


def test_blocking_shares_only_within_a_step():
    apart, blocked = Chain(), Chain()
    assert replies(blocked, 4, no_repeat_ngram_size=2) == replies(apart, 0)
    assert len(blocked.rows) == len(apart.rows)
