"""Every variant of the systems that write learns, answers and has a perplexity, in this process."""

import math

import pytest

EVOLVED = {"network": "evolved", "evolved.width": 16, "evolved.heads": 2, "evolved.vocabulary": 400}
SCHEMES = ["sequence", "turn-doc-then-turn", "turn-doc-only", "turn-token", "turn-sequence"]
RETRIEVERS = ["bm25", "dpr-poly", "joint-dpr-poly", "polyfaiss", "colbert", "generator"]
VARIANTS = [
    ("blender", {"refine": "replies", "length": "predicted"}),
    ("blender", {"refine": "knowledge", "unlikelihood.weight": 0}),
    *(("rag", {"scheme": scheme, "documents": 2}) for scheme in SCHEMES),
    *(("rag", {"retriever.kind": kind, "documents": 2}) for kind in RETRIEVERS),
    *(("rag", {"second_round": kind, "documents": 2}) for kind in ("same", "separate")),
    ("fid", {"documents": 0}),
    ("fid", {"documents": 2}),
    *(("pd-nrg", {"policy": policy}) for policy in ("none", "knowledge-independent")),
    ("chirpy", {}),
    ("dialogpt", {}),
    ("meena", EVOLVED),
    ("meena", EVOLVED | {"evolved.branches": False, "decoding.ensemble": "bertscore"}),
    *(("style", {"method": method}) for method in ("retrieve-and-transfer", "pplm")),
    ("plato2", {"latent_acts": 3}),
    ("plato2", {"latent_acts": 0}),
    ("dialogbert", {}),
    ("wechat-dpm", {"decoding.ensemble": "meteor"}),
    ("wechat-dpm", {"planning": False}),
]


@pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=str)
def test_a_turn_is_answered_alone_as_in_a_batch(bot_of, logs, name, settings):
    bot = bot_of(name, settings, logs[:6], updates=1)
    bare = logs[3].model_copy(update={"knowledge": [], "knowledge_index": None})
    turns = [*logs[:3], bare]
    replies = bot.respond(turns)
    assert [bot.respond([turn])[0].reply for turn in turns[2:]] == [r.reply for r in replies[2:]]
    assert all(bot.prompts(turns, bot.ground(turns)))
    for likelihood in bot.likelihoods(turns, bot.ground(turns)):
        assert -math.inf < likelihood.log_prob < 0 < likelihood.tokens
