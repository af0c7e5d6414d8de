"""Trains each system that chooses from a pool, and its ablations, and scores held-out dialogues.

python training/benchmark_pools.py SETS --out FOLDER [--only NAME]...

SETS holds personachat/, topical-chat/, empathetic-dialogues/ and ubuntu-irc/. Models that are
already in FOLDER are not trained again.
"""

import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from groundray.bot import Bot
from groundray.cli.options import Overrides, parse_overrides
from groundray.cluster.session import ray_session
from groundray.data.dialogues import group_dialogues, split_dialogues
from groundray.data.reading import read_turns
from groundray.data.sessions import with_candidates
from groundray.dialogue import Grounding, Turn
from groundray.metrics.bootstrap import Bootstrap
from groundray.metrics.ranks import RANK_METRICS, rank_by_tfidf
from groundray.metrics.scores import count
from groundray.storage import MANIFEST
from groundray.systems import new_system, open_model

SOURCES = {
    "persona": "personachat/valid_self_original_no_cands.txt",
    "knowledge": "topical-chat/conversations/valid_freq.json",
    "empathy": "empathetic-dialogues",
    "blended": "personachat/blended_skill_talk.csv",
    "irc": "ubuntu-irc/train",
}
SKILLS = ["persona", "knowledge", "empathy"]
ALL_FOUR = [*SKILLS, "blended"]
UNTRAINED = {"training.max_steps": 1, "matcher.learning_rate": 1e-12}
NO_SESSION = {"shape.history": False, "shape.future": False}
NO_SPEAKER = {"shape.wording": False, "shape.attention": False}
# The system, its settings, what it trains on, and what it is scored on.
RUNS: dict[str, tuple[str, dict[str, Any], list[str], list[str]]] = {
    "bi": ("bi-encoder", {}, ["persona"], ["persona"]),
    "poly": ("poly-encoder", {}, ["persona"], ALL_FOUR),
    "cross": ("cross-encoder", {}, ["persona"], ["persona"]),
    "knowledge": ("poly-encoder", {}, ["knowledge"], ALL_FOUR),
    "empathy": ("poly-encoder", {}, ["empathy"], ALL_FOUR),
    "multi-task": ("blended-skills", {}, SKILLS, ALL_FOUR),
    "tuned": ("blended-skills", {"matcher.base": "multi-task/matcher"}, ["blended"], ALL_FOUR),
    "two-stage": ("blended-skills", {"blend": "two-stage"}, SKILLS, ALL_FOUR),
    "df-qsm": ("df-qsm", {}, ["irc"], ["irc"]),
    "df-qsm-reply-only": ("df-qsm", NO_SESSION, ["irc"], ["irc"]),
    "phmn": ("phmn", {}, ["irc"], ["irc"]),
    "phmn-no-speaker": ("phmn", NO_SPEAKER, ["irc"], ["irc"]),
    "bi-untrained": ("bi-encoder", UNTRAINED, ["persona"], ["persona"]),
    "poly-untrained": ("poly-encoder", UNTRAINED, ["persona"], ALL_FOUR),
    "cross-untrained": ("cross-encoder", UNTRAINED, ["persona"], ["persona"]),
    "df-qsm-untrained": ("df-qsm", UNTRAINED, ["irc"], ["irc"]),
    "phmn-untrained": ("phmn", UNTRAINED, ["irc"], ["irc"]),
}
CANDIDATES, SHOWN = 20, 8


def main(
    sets: Path,
    out: Annotated[Path, typer.Option()],
    only: Annotated[list[str] | None, typer.Option(help=", ".join(RUNS))] = None,
    turns: Annotated[int, typer.Option(help="To train on, of each set.")] = 2200,
    held_out: Annotated[int, typer.Option(help="To score on, of each set.")] = 400,
    overrides: Overrides = None,
) -> None:
    @cache
    def split(name: str) -> tuple[list[Turn], list[Turn]]:
        """A speaker's history spans threads, so IRC is scored on other logs."""
        every = read_turns(sets / SOURCES[name])
        if name == "irc":  # its networks start from nothing, and need more
            return split_dialogues(every, 1, 1, 4 * turns)[1], read_turns(sets / "ubuntu-irc/dev")
        rest, test = split_dialogues(every, 1, 0, held_out)
        return split_dialogues(rest, 1, 1, turns)[1], test

    runs = {name: RUNS[name] for name in only or RUNS}
    if missing := [name for name in runs if not (out / name / MANIFEST).exists()]:
        with ray_session() as cluster:
            from groundray.training.run import train_system

            for name in missing:
                system, settings, sources, _ = runs[name]
                if base := settings.get("matcher.base"):
                    settings = settings | {"matcher.base": str(out / base)}
                data = [turn for source in sources for turn in split(source)[0]]
                data = data[:500] if settings is UNTRAINED else data
                untrained = new_system(system, settings | parse_overrides(overrides))
                train_system(untrained, data, [], out / name, lambda: nullcontext(cluster))
    for name, (*_, scored) in runs.items():
        bot = Bot(open_model(out / name, {}))
        for source in scored:
            print(f"{name} on {source}: {ranks(bot, split(source)[1])}", flush=True)
        show_replies(bot, split(scored[0])[1])


def ranks(bot: Bot, turns: list[Turn]) -> str:
    """With the labelled passage, so that only the choice of reply is scored."""
    contested, labelled = with_candidates(turns, CANDIDATES), list(map(Grounding.labelled, turns))
    passages = [" ".join(p.content for p in one.knowledge) for one in labelled]
    ours = count(contested, bot.generate(contested, labelled), RANK_METRICS)
    tfidf = count(contested, rank_by_tfidf(contested, passages), RANK_METRICS)["recall_at_1"]
    recall, mrr = RANK_METRICS["recall_at_1"], RANK_METRICS["mrr"]
    lead = Bootstrap(group_dialogues(turns)).compare(recall, ours["recall_at_1"], tfidf)
    return (
        f"Recall@1 {recall.value(ours['recall_at_1']):.1f}, MRR {mrr.value(ours['mrr']):.1f}; "
        f"TF-IDF {recall.value(tfidf):.1f}, lead [{lead['low']:.1f}, {lead['high']:.1f}]"
    )


def show_replies(bot: Bot, turns: list[Turn]) -> None:
    chosen, started = turns[:: len(turns) // SHOWN][:SHOWN], time.perf_counter()
    replies = [bot.respond([turn])[0] for turn in chosen]
    print(f"  {1000 * (time.perf_counter() - started) / SHOWN:.0f} ms a turn, from the pool")
    for turn, reply in list(zip(chosen, replies, strict=True))[:3]:
        print(f"  {turn.question} -> {reply.reply}")


if __name__ == "__main__":
    typer.run(main)
