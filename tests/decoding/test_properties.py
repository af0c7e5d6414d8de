"""The search loop, on random models, settings and arrivals."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from groundray.config import DecodingConfig
from groundray.decoding.engine import Engine
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores

END, START, WORDS = 0, 1, 40
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
decodings = st.builds(
    DecodingConfig,
    strategy=st.sampled_from(["beam", "greedy", "sample", "consensus"]),
    beam_size=st.integers(1, 5),
    min_length=st.integers(1, 4),
    max_length=st.integers(4, 9),
    alpha=st.sampled_from([0, 1, 3]),
    no_repeat_ngram_size=st.integers(0, 3),
    samples=st.integers(1, 6),
    temperature=st.sampled_from([0.2, 1, 2]),
    top_k=st.sampled_from([0, 1, 5]),
    top_p=st.sampled_from([0.3, 1]),
    seed=st.integers(0, 3),
)
sources = st.integers(0, 999)


def log_probs(source, reply):
    chance = torch.Generator().manual_seed(hash((source, *reply)) % 2**32)
    logits = 3 * torch.randn(WORDS, generator=chance)
    logits[END] += 4
    return logits.log_softmax(0)


class RandomModel:
    """Reads each reply back from its path, so a place that is taken back too soon shows."""

    start_tokens, end_token = (START,), END

    def __init__(self):
        self.tokens = {}

    def start(self, prompts):
        return [prompt.ids[0] for prompt in prompts]

    def step(self, moves, places):
        for move in moves:
            assert max(move.places) < places
            self.tokens.update(zip(move.places, move.tokens.tolist(), strict=True))
        return list(map(self._scores, moves))

    def _scores(self, move):
        rows = zip(move.turns, move.paths, move.places, strict=True)
        replies = [(turn, [*map(self.tokens.get, (*path, own))][1:]) for turn, path, own in rows]
        return Scores(torch.stack([log_probs(move.state[turn], ids) for turn, ids in replies]))


def alone(prompt, decoding):
    engine = Engine(RandomModel(), 64)
    ticket = engine.add(prompt, [decoding])
    while not (found := engine.step()):
        pass
    return found[ticket][0]


@seeded
@given(sources, decodings)
def test_every_reply_obeys_its_settings_and_has_its_own_probability(source, decoding):
    found = alone(Prompt([source]), decoding)
    assert len(found) == sum(part.width for part in decoding.searches())
    for reply, log_prob, *_ in found:
        assert decoding.min_length <= len(reply) <= decoding.max_length
        assert END not in reply[:-1] and (reply[-1] == END or len(reply) == decoding.max_length)
        size = decoding.no_repeat_ngram_size or len(reply)
        grams = [reply[start : start + size] for start in range(len(reply) - size + 1)]
        assert len(set(grams)) == len(grams)
        steps = (log_probs(source, reply[:end])[token] for end, token in enumerate(reply))
        assert log_prob == pytest.approx(sum(steps).item(), abs=1e-3)


@seeded
@given(sources, st.lists(st.integers(1, WORDS - 1), max_size=6))
def test_a_forced_reply_is_scored_as_it_stands(source, words):
    reply = (*words, END)
    following = DecodingConfig(strategy="greedy", min_length=1, max_length=len(reply))
    [found] = alone(Prompt([source], forced=reply), following)
    steps = (log_probs(source, reply[:end])[token] for end, token in enumerate(reply))
    assert (found.tokens, found.log_prob) == (reply, pytest.approx(sum(steps).item(), abs=1e-3))


turns = st.tuples(sources, st.lists(decodings, min_size=1, max_size=3), st.integers(0, 4))


@seeded
@given(st.lists(turns, min_size=1, max_size=6), st.sampled_from([1, 8, 64]), st.booleans())
def test_company_changes_no_reply_and_what_is_settled_stays(arrivals, capacity, cancels):
    engine, asked, found, settled = Engine(RandomModel(), capacity), {}, {}, {}

    def step():
        found.update(engine.step())
        settled.update({ticket: start for ticket in asked if (start := engine.settled(ticket))})

    for source, own, pause in arrivals:
        asked[engine.add(Prompt([source]), own)] = source, own
        passing = engine.add(Prompt([source + 1]), own)
        for _ in range(pause):
            step()
        if cancels:
            engine.cancel(passing)
    while not found.keys() >= asked.keys():
        step()
    for ticket, (source, own) in asked.items():
        for decoding, together in zip(own, found[ticket], strict=True):
            replies, start = [one.tokens for one in together], settled.get(ticket, ())
            assert replies == [one.tokens for one in alone(Prompt([source]), decoding)]
            assert all(reply[: len(start)] == start for reply in replies)
