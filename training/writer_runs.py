"""The runs of benchmark_writers.py: their data, settings for two cores, and ablations."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from groundray.data.dialogues import split_dialogues
from groundray.data.reading import read_turns
from groundray.dialogue import Turn

Changes = dict[str, Any]
SOURCES = {
    "focus": "focus/recovered_train.json",
    "topical": "topical-chat/conversations/valid_freq.json",
    "empathy": "empathetic-dialogues",
    "blended": "personachat/blended_skill_talk.csv",
    "daily": "dailydialog/validation",
}
TURNS, HELD_OUT = 2200, 200


class Run(NamedTuple):
    system: str
    source: str
    settings: Changes
    ablations: Mapping[str, Changes] = MappingProxyType({})  # that need no other training
    answered: int = 100
    scored: int = 48  # for perplexity


AUGMENTED = {"documents": 2, "history": 1, "personas": False}
AUGMENTED |= {"generator.max_tokens": 88, "retriever.max_tokens": 96}
PLANNED = {"generator.max_tokens": 64}
GPT2 = {"generator.base": "distilbert/distilgpt2", "generator.max_tokens": 32}
EVOLVED = GPT2 | {"network": "evolved", "evolved.vocabulary": 2000, "generator.epochs": 2}
NO_BLOCKING, NO_UNLIKELIHOOD = {"decoding.no_repeat_ngram_size": 0}, {"unlikelihood.weight": 0}
GREEDY = {"decoding.strategy": "greedy"}
SAMPLED = {"sampled": {"decoding": {"strategy": "sample", "samples": 8, "top_k": 20}}}
RUNS = {
    "rag": Run("rag", "focus", AUGMENTED, scored=100),
    "fid": Run("fid", "focus", AUGMENTED, scored=100),
    "no-retrieval": Run("fid", "focus", AUGMENTED | {"documents": 0}, scored=100),
    "blender": Run(
        "blender",
        "blended",
        {"generator.max_tokens": 80, "unlikelihood.turns": 640},
        {
            "blocking": NO_UNLIKELIHOOD,
            "unlikelihood": NO_BLOCKING,
            "neither": NO_BLOCKING | NO_UNLIKELIHOOD,
        },
        answered=48,
    ),
    "pd-nrg": Run(
        "pd-nrg",
        "topical",
        PLANNED | {"acts": "SETS/dailydialog/validation"},
        {"knowledge-independent": {"policy": "knowledge-independent"}},
    ),
    "chirpy": Run("chirpy", "topical", PLANNED, answered=16),  # also pd-nrg with no plan
    "dialogpt": Run(
        "dialogpt",
        "empathy",
        GPT2,
        {
            "no MMI": {"decoding.mmi_weight": 0, "decoding.per_token": True},
        },
        answered=48,
    ),
    "meena": Run("meena", "empathy", EVOLVED, {"one sample": {"decoding.samples": 1}}),
    "no-branches": Run("meena", "empathy", EVOLVED | {"evolved.branches": False}),
    "style": Run("style", "empathy", GPT2 | {"style_of": "user"}, {"greedy": GREEDY}, answered=192),
    "pplm": Run(
        "style",
        "empathy",
        GPT2
        | {
            "style_of": "user",
            "method": "pplm",
            "decoding": {"strategy": "sample", "top_k": 10, "max_length": 24},
        },
        {"no steering": {"pplm.iterations": 0}},
    ),
    "plato2": Run(
        "plato2",
        "empathy",
        GPT2,
        {"first stage": {"latent_acts": 0}},
        answered=40,
        scored=16,
    ),
    "dialogbert": Run("dialogbert", "daily", {}, SAMPLED),
    "no-auxiliary": Run(
        "dialogbert", "daily", {"regression_weight": 0, "order_weight": 0}, SAMPLED
    ),
    "wechat-dpm": Run(
        "wechat-dpm",
        "empathy",
        GPT2 | {"rerankers.coherence": "OUT/plato2/coherence"},
        {
            "no contradiction filter": {"decoding.consistent": False},
            "no cascade": {"decoding": {"coherent": 0, "consistent": False, "final_ranker": False}},
        },
        answered=48,
    ),
}


@cache
def data(sets: Path, source: str) -> tuple[list[Turn], list[Turn]]:
    """Dialogues to train on, and others to score on."""
    rest, test = split_dialogues(read_turns(sets / SOURCES[source]), 1, 0, HELD_OUT)
    return split_dialogues(rest, 1, 1, TURNS)[1], test


def placed(settings: Changes, sets: Path, out: Path) -> Changes:
    def place(value: str) -> str:
        return value.replace("SETS", str(sets.resolve())).replace("OUT", str(out.resolve()))

    return {
        key: place(value) if isinstance(value, str) else value for key, value in settings.items()
    }
