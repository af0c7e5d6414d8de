import random
from collections import Counter

import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from groundray.config import DecodingConfig
from groundray.decoding.bart_adapter import BartAdapter
from groundray.decoding.engine import Engine
from groundray.decoding.plain_adapter import PlainAdapter
from groundray.decoding.prompts import Prompt
from groundray.decoding.top_k import top_k
from groundray.hardware import detect
from groundray.networks.pretrained import load_seq2seq

EXACT = detect("cpu", exact=True)
START, END = [2, 0], 2
_random = random.Random(0)
SOURCES = [[0, *_random.choices(range(5, 900), k=size), 2] for size in (3, 17, 8, 30, 12)]


@pytest.fixture(scope="module")
def model(tiny_bart):
    return load_seq2seq(tiny_bart)


@pytest.fixture(scope="module", params=[BartAdapter, PlainAdapter])
def adapter(request, model):
    return request.param(model, START, EXACT)


def search(adapter, sources, settings, capacity=64):
    engine = Engine(adapter, capacity)
    tickets = [engine.add(Prompt(source), [settings]) for source in sources]
    found = {}
    while len(found) < len(tickets):
        found |= engine.step()
    return [[hypothesis.tokens for hypothesis in found[ticket][0]] for ticket in tickets]


@torch.no_grad()
def next_log_probs(model, source, replies):
    prefixes = torch.tensor([[*START, *reply] for reply in replies])
    logits = model(torch.tensor([source] * len(replies)), decoder_input_ids=prefixes).logits
    return logits[:, -1].log_softmax(-1)


def naive_search(model, source, settings):
    """No cache, no batch, and every extension looked at."""
    live, finished, size = [(0.0, ())], [], settings.no_repeat_ngram_size
    for length in range(1, settings.max_length + 1):
        rows = next_log_probs(model, source, [reply for _, reply in live]).tolist()
        options = []
        for (total, reply), row in zip(live, rows, strict=True):
            seen = {reply[i : i + size] for i in range(len(reply) - size + 1)} if size else set()
            for token, log_prob in enumerate(row):
                longer = (*reply, token)
                if longer[-size:] not in seen and (token != END or length >= settings.min_length):
                    options.append((total + log_prob, longer))
        options.sort(reverse=True)
        finished += [
            (total / ((5 + length) / 6) ** settings.alpha, reply)
            for total, reply in options[: settings.beam_size]
            if reply[-1] == END or length == settings.max_length
        ]
        live = [option for option in options if option[1][-1] != END][: settings.beam_size]
        if len(finished) >= settings.beam_size:
            break
    return [reply for _, reply in sorted(finished, reverse=True)[: settings.beam_size]]


@pytest.mark.parametrize(
    "settings",
    [
        DecodingConfig(beam_size=10, max_length=24),
        DecodingConfig(beam_size=3, min_length=9, max_length=30, alpha=2.5),
        DecodingConfig(beam_size=4, min_length=14, max_length=20, no_repeat_ngram_size=2),
        DecodingConfig(beam_size=2, min_length=6, max_length=9, no_repeat_ngram_size=1),
        DecodingConfig(beam_size=5, min_length=1, max_length=1),
    ],
)
def test_beam_search_matches_a_naive_search(model, adapter, settings):
    expected = [naive_search(model, source, settings) for source in SOURCES]
    assert search(adapter, SOURCES, settings) == expected


@pytest.mark.parametrize(("beams", "ngram"), [(1, 0), (4, 3), (10, 0)])
def test_beam_search_matches_generate(model, adapter, beams, ngram):
    strategy = "beam" if beams > 1 else "greedy"
    settings = DecodingConfig(
        strategy=strategy, beam_size=beams, max_length=25, alpha=0, no_repeat_ngram_size=ngram
    )
    options = {"early_stopping": True, "length_penalty": 0.0} if beams > 1 else {}
    for source, found in zip(SOURCES, search(adapter, SOURCES, settings), strict=True):
        expected = model.generate(
            torch.tensor([source]),
            num_beams=beams,
            min_new_tokens=5,
            max_new_tokens=26,
            no_repeat_ngram_size=ngram,
            forced_bos_token_id=0,
            forced_eos_token_id=None,
            **options,
        )
        assert [*START, *found[0]] == expected[0].tolist()


def test_real_bart_matches_generate():
    model = load_seq2seq("facebook/bart-base")
    source = [0, 133, 790, 3311, 11, 50264, 6, 8520, 4, 2]
    settings = DecodingConfig(max_length=20, alpha=0, no_repeat_ngram_size=3)
    ((best, *_),) = search(BartAdapter(model, START, EXACT), [source], settings)
    expected = model.generate(
        torch.tensor([source]),
        num_beams=10,
        min_new_tokens=5,
        max_new_tokens=21,
        length_penalty=0.0,
    )
    assert [*START, *best] == expected[0].tolist()


def test_another_architecture_decodes_through_the_plain_adapter():
    torch.manual_seed(0)
    config = T5Config(vocab_size=1000, d_model=16, d_ff=16, num_layers=1, decoder_start_token_id=0)
    model = T5ForConditionalGeneration(config).eval()
    settings = DecodingConfig(beam_size=3, min_length=1, max_length=8, alpha=0)
    found = search(PlainAdapter(model, [0], EXACT), SOURCES, settings)
    for source, (best, *_) in zip(SOURCES, found, strict=True):
        expected = model.generate(
            torch.tensor([source]), num_beams=3, max_new_tokens=8, length_penalty=0.0
        )
        assert [0, *best] == expected[0].tolist()


def test_turns_that_join_and_leave_get_what_they_would_alone(adapter):
    mixed = [
        DecodingConfig(beam_size=4, max_length=30),
        DecodingConfig(strategy="sample", samples=3, max_length=20),
        DecodingConfig(strategy="greedy", max_length=12),
    ]
    engine, requests, found = Engine(adapter, capacity=12), {}, {}
    for source in SOURCES:
        for settings in mixed:
            requests[engine.add(Prompt(source), [settings])] = source, settings
        abandoned = engine.add(Prompt(SOURCES[0]), mixed[:1])
        found |= engine.step()
        engine.cancel(abandoned)
    while len(found) < len(requests):
        found |= engine.step()
    assert found.keys() == requests.keys() and engine.step() == {}
    for ticket, (source, settings) in requests.items():
        assert [h.tokens for h in found[ticket][0]] == search(adapter, [source], settings)[0]


def test_sampling_follows_the_seed_and_not_the_batch(adapter):
    settings = DecodingConfig(strategy="sample", temperature=1.5, max_length=12)
    together = search(adapter, SOURCES, settings)
    assert together == [search(adapter, [source], settings)[0] for source in SOURCES]
    assert together != search(adapter, SOURCES, settings.override({"seed": 1}))


@pytest.mark.parametrize(("top_k", "top_p"), [(4, 1.0), (0, 0.5), (0, 1.0)])
def test_samples_follow_the_truncated_distribution(model, top_k, top_p):
    settings = DecodingConfig(
        strategy="sample", samples=250, min_length=1, max_length=1, top_k=top_k, top_p=top_p
    )
    probs, tokens = (next_log_probs(model, SOURCES[0], [()])[0] / 0.7).softmax(0).sort(0, True)
    kept = top_k or int((probs.cumsum(0) < top_p).sum()) + 1
    adapter, drawn = BartAdapter(model, START, EXACT), Counter()
    for seed in range(8):
        (samples,) = search(adapter, SOURCES[:1], settings.override({"seed": seed}))
        drawn.update(token for (token,) in samples)
    assert set(drawn) <= set(tokens[:kept].tolist())
    for token, share in zip(tokens[:2].tolist(), probs[:kept] / probs[:kept].sum(), strict=False):
        assert drawn[token] / 2000 == pytest.approx(float(share), abs=0.04)


@pytest.mark.parametrize("vocabulary", [50, 2048, 5003])
def test_two_stage_top_k_is_exact(vocabulary):
    torch.manual_seed(0)
    log_probs = torch.randn(3, vocabulary)
    log_probs[1, -1] = 9
    torch.testing.assert_close(tuple(top_k(log_probs, 8)), tuple(log_probs.topk(8)))


def test_settings_that_share_a_turn_get_what_they_would_alone(adapter):
    settings = [
        DecodingConfig(strategy=strategy, beam_size=4, samples=3, **lengths)
        for strategy in ("beam", "consensus")
        for lengths in (
            {"min_length": 2, "max_length": 7},
            {"min_length": 9, "max_length": 24, "alpha": 0.2},
            {"min_length": 9, "max_length": 24, "alpha": 3},
        )
    ]
    engine, found = Engine(adapter, capacity=64), {}
    tickets = [engine.add(Prompt(source), settings) for source in SOURCES]
    while len(found) < len(tickets):
        found |= engine.step()
    for place, one in enumerate(settings):
        shared = [[h.tokens for h in found[ticket][place]] for ticket in tickets]
        assert shared == search(adapter, SOURCES, one)


def test_what_has_settled_starts_every_final_reply(adapter):
    engine, starts = Engine(adapter, capacity=64), []
    ticket = engine.add(
        Prompt(SOURCES[1]), [DecodingConfig(beam_size=2, min_length=20, max_length=30)]
    )
    while not (found := engine.step()):
        starts.append(engine.settled(ticket))
    assert any(starts)
    assert all(h.tokens[: len(start)] == start for start in starts for h in found[ticket][0])


def test_places_are_used_again(model):
    adapter, sizes = BartAdapter(model, START, EXACT), []
    step = adapter.step
    adapter.step = lambda moves, places: sizes.append(places) or step(moves, places)
    settings = DecodingConfig(beam_size=10, min_length=30, max_length=30)
    expected = [naive_search(model, source, settings) for source in SOURCES[:2]]
    assert search(adapter, SOURCES[:2] * 6, settings, capacity=20) == expected * 6
    assert max(sizes) < 12 * 10 * 30 / 3


def test_samples_are_spread_evenly_over_their_distribution(model):
    settings = DecodingConfig(
        strategy="sample", samples=40, min_length=1, max_length=1, top_k=4, top_p=1
    )
    probs, tokens = (next_log_probs(model, SOURCES[0], [()])[0] / 0.7).softmax(0).topk(4)
    (samples,) = search(BartAdapter(model, START, EXACT), SOURCES[:1], settings)
    for token, share in zip(tokens.tolist(), (probs / probs.sum()).tolist(), strict=True):
        assert abs(samples.count((token,)) - 40 * share) <= 1


@pytest.mark.parametrize("alphas", [[0], [1], [0, 0.6]])
def test_a_search_for_the_best_alone_finds_it_in_fewer_steps(tiny_bart, alphas):
    model = load_seq2seq(tiny_bart)
    model.final_logits_bias[0, END] += 2  # so that replies end at many lengths
    settings = [DecodingConfig(min_length=2, max_length=30, alpha=alpha) for alpha in alphas]

    def best_and_steps(source, best_only):
        engine, steps = Engine(BartAdapter(model, START, EXACT), 64), 1
        ticket = engine.add(Prompt(source, best_only=best_only), settings)
        while not (found := engine.step()):
            steps += 1
        return [replies[0].tokens for replies in found[ticket]], steps

    (whole, all_steps), (early, steps) = (
        zip(*(best_and_steps(source, best_only) for source in SOURCES), strict=True)
        for best_only in (False, True)
    )
    assert early == whole
    assert sum(steps) < sum(all_steps) or max(alphas) > 0
