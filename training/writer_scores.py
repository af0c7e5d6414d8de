"""What benchmark_writers.py measures on held-out dialogues."""

import math
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from writer_runs import SOURCES, Run, data

from groundray.bot import Bot
from groundray.data.reading import read_turns
from groundray.dialogue import Reply, Turn
from groundray.english.words import sentences
from groundray.hybrid.plans import tag
from groundray.metrics.scores import METRICS, score
from groundray.reranking.entailment import Entailment
from groundray.reranking.filters import contradicts
from groundray.systems import open_model
from groundray.systems.base import Derive, System
from groundray.text import all_words

SHOWN = 3
SHARED = ["unigram_f1", "knowledge_f1", "distinct_2", "knowledge_accuracy"]
Figures = dict[str, float]


def report(name: str, run: Run, sets: Path, out: Path) -> None:
    system, (train, test) = open_model(out / name, {}), data(sets, run.source)
    first = random.Random(0).sample(test, 100)
    turns = [*first, *(turn for turn in test if turn not in first)][: run.answered]
    bot, scored = Bot(system), turns[: run.scored]
    ours, unigram = perplexities(system, scored, train)
    with tempfile.TemporaryDirectory() as scratch:
        start = perplexities(untrained(system, train, Path(scratch)), scored, [])[0]
    print(f"{name}: perplexity {ours:.1f}; untrained {start:.1f}; unigram model {unigram:.1f}")
    if system.name == "style":
        styles = sorted({turn.style or "" for turn in train})
        turns = [
            t.model_copy(update={"style": styles[i % len(styles)]}) for i, t in enumerate(turns)
        ]
    groundings, special = bot.ground(turns), SPECIAL.get(system.name, lambda *_: {})
    variants = {"as trained": system} | {k: system.override(v) for k, v in run.ablations.items()}
    if name == "pd-nrg":
        variants["no plan"] = type(system)(
            system.config.override({"policy": "none"}), out / "chirpy"
        )
    for label, own in variants.items():
        replies = Bot(own).generate(turns, groundings)
        figures = score(turns, replies, {key: METRICS[key] for key in SHARED})
        figures |= special(system, turns, replies, sets, out)
        print(f"  {label}: " + ", ".join(f"{key} {value:.1f}" for key, value in figures.items()))
    bot.respond(turns[-1:])
    started, shown = time.process_time(), [bot.respond([turn])[0] for turn in turns[:SHOWN]]
    print(f"  {1000 * (time.process_time() - started) / SHOWN:.0f} ms of a core for a turn alone")
    for turn, reply in zip(turns, shown, strict=False):
        print(f"  [{turn.style}] {turn.question} -> {reply.reply}", flush=True)


def perplexities(system: System[Any], turns: list[Turn], train: list[Turn]) -> tuple[float, float]:
    """The system's, and that of its tokens' frequencies in the training replies."""
    bot = Bot(system.override({"exact": system.config.generator.base.endswith("bart-base")}))
    plain = [turn.model_copy(update={"style": None}) for turn in turns]
    found = bot.likelihoods(plain, bot.ground(plain))
    model = bot._generator._author.model
    counts = Counter(token for turn in train for token in model.reply_ids(turn.reply or ""))
    tokens = [token for turn in turns for token in model.reply_ids(turn.reply or "")]
    total = counts.total() + 0.1 * model.tokens.size
    unigram = math.exp(-fmean(math.log((counts[token] + 0.1) / total) for token in tokens))
    return math.exp(-sum(one.log_prob for one in found) / sum(one.tokens for one in found)), unigram


def untrained(trained: System[Any], train: list[Turn], folder: Path) -> System[Any]:
    system = type(trained)(trained.config, folder)
    for step in system.steps(train, []):
        (folder / step.name).mkdir()
        if isinstance(step, Derive):
            step.write(folder / step.name)
        else:
            step.objective.export(step.objective.build(), folder / step.name)
    return system


def repetition(system: Any, turns: list[Turn], replies: list[Reply], *_: Path) -> Figures:
    """The shares of 3-grams of words that come earlier in the reply, and in the conversation."""

    def grams(text: str) -> list[tuple[str, ...]]:
        words = all_words(text)
        return list(zip(words, words[1:], words[2:], strict=False))

    own = [grams(reply.reply) for reply in replies]
    said = [{gram for text in turn.utterances for gram in grams(text)} for turn in turns]
    total = sum(map(len, own)) / 100
    return {
        "repeats itself": sum(len(one) - len(set(one)) for one in own) / total,
        "repeats the context": sum(g in s for one, s in zip(own, said, strict=True) for g in one)
        / total,
    }


def realised(
    system: Any, turns: list[Turn], replies: list[Reply], sets: Path, out: Path
) -> Figures:
    """A generator with no plan is held to the plans that `pd-nrg` made for the same turns."""
    planner: Any = open_model(out / "pd-nrg", {})
    tagger = planner.classifier("tagger", planner.config.tagger)
    planned = replies if replies[0].state else Bot(planner).respond(turns)
    hits: dict[str, list[bool]] = {}
    for plan, reply in zip(planned, replies, strict=True):
        acts = tag(tagger, sentences(reply.reply))
        for place, frame in enumerate(plan.state["plan"]):
            hit = acts[min(place, len(acts) - 1)] == frame["act"]
            for key in ("all", frame["act"]):
                hits.setdefault(key, []).append(hit)
    return {f"{act} acts realised ({len(own)})": 100 * fmean(own) for act, own in hits.items()}


def styled(system: Any, turns: list[Turn], replies: list[Reply], sets: Path, out: Path) -> Figures:
    """By the model's own classifier, and by one of words, trained on all the other dialogues."""
    used = {turn.dialogue_id for part in data(sets, "empathy") for turn in part}
    others = [t for t in read_turns(sets / SOURCES["empathy"]) if t.dialogue_id not in used]
    judge = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(C=0.3))
    judge.fit([turn.question for turn in others], [turn.style for turn in others])
    texts, own = (
        [one.reply for one in replies],
        system.classifier("classifier", system.config.classifier),
    )
    verdicts = {
        "style, by its own classifier": own.label(texts),
        "by another": judge.predict(texts),
    }
    return {
        name: 100 * fmean(label == turn.style for label, turn in zip(labels, turns, strict=True))
        for name, labels in verdicts.items()
    }


def contradictions(system: Any, turns: list[Turn], replies: list[Reply], *_: Path) -> Figures:
    """By the filter's own model, of the turns in which the bot has spoken before."""
    model = Entailment(system.config.support.base, 256, system.hardware())
    later = [pair for pair in zip(turns, replies, strict=True) if len(pair[0].messages) > 1]
    rate = 100 * fmean(contradicts(model, turn, reply.reply) for turn, reply in later)
    return {f"contradicts ({len(later)})": rate}


SPECIAL: dict[str, Callable[..., Figures]] = {
    "blender": repetition,
    "pd-nrg": realised,
    "style": styled,
    "wechat-dpm": contradictions,
}
