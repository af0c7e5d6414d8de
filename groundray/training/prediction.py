"""Answering a file of turns, in this process or over a cluster. Dialogues stay whole."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from groundray.bot import Bot
from groundray.cluster.capacity import await_inference_room
from groundray.cluster.session import Cluster
from groundray.cluster.sharing import require_model
from groundray.data.dialogues import group_dialogues
from groundray.data.history import respond_in_order, without_replies
from groundray.dialogue import Grounding, Turn
from groundray.errors import GroundrayError, last_line
from groundray.progress import progress_bar
from groundray.systems.base import System

_SHARD_TURNS = 256


@dataclass
class Predictor:
    system: System[Any]
    retrieval_only: bool = False
    own_history: bool = False

    def __post_init__(self) -> None:
        self.system.prepare(replies=not self.retrieval_only)

    @cached_property
    def _bot(self) -> Bot:
        return Bot(self.system)

    def answer(self, turns: Sequence[Turn]) -> Sequence[Grounding]:
        if self.retrieval_only:
            return self._bot.ground(map(without_replies, turns) if self.own_history else turns)
        return respond_in_order(turns, self._bot.respond, self.own_history)


def predict_turns(
    predictor: Predictor, turns: Sequence[Turn], cluster: Cluster | None = None
) -> list[Grounding]:
    on_gpu = cluster is not None and cluster.uses_gpu(predictor.system.config.device)
    if cluster:
        cluster = await_inference_room(cluster, "prediction", on_gpu)
        require_model(cluster, predictor.system)
    workers = cluster.inference_workers(on_gpu) if cluster else 1
    positions = _shard(turns, min(_SHARD_TURNS, len(turns) // workers))
    shards = [[turns[position] for position in shard] for shard in positions]
    answered = (
        _over_cluster(predictor, shards, cluster, on_gpu)
        if cluster
        else enumerate(map(predictor.answer, shards))
    )
    predictions: dict[int, Grounding] = {}
    with progress_bar("predict", len(turns)) as bar:
        for index, answers in answered:
            predictions.update(zip(positions[index], answers, strict=True))
            bar.update(len(predictions))
    return [predictions[position] for position in range(len(turns))]


def _shard(turns: Sequence[Turn], size: int) -> list[list[int]]:
    shards: list[list[int]] = []
    for dialogue in group_dialogues(turns):
        if not shards or len(shards[-1]) >= size:
            shards.append([])
        shards[-1] += dialogue
    return shards


class _Worker:
    def __init__(self, predictor: Predictor, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        self._predictor = predictor

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        outcome: Sequence[Grounding] | str
        try:
            outcome = self._predictor.answer(pickle.loads(row["turns"]))
        except GroundrayError as error:  # Ray Data would bury it in a page of logs
            outcome = str(error)
        return {"index": row["index"], "outcome": pickle.dumps(outcome)}


def _over_cluster(
    predictor: Predictor, shards: list[list[Turn]], cluster: Cluster, on_gpu: bool
) -> Iterator[tuple[int, Sequence[Grounding]]]:
    import ray.data

    ray.data.DataContext.get_current().enable_progress_bars = False
    cpus = cluster.inference_cpus(on_gpu)
    rows = [{"index": index, "turns": pickle.dumps(shard)} for index, shard in enumerate(shards)]
    workers = min(cluster.inference_workers(on_gpu), len(rows))
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Worker,
        fn_constructor_args=(predictor, max(1, int(cpus))),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers),
        num_cpus=cpus,
        num_gpus=int(on_gpu),
    )
    try:
        for row in dataset.iter_rows():
            if isinstance(outcome := pickle.loads(row["outcome"]), str):
                raise GroundrayError(outcome)
            yield int(row["index"]), outcome
    except ray.exceptions.RayError as error:
        raise GroundrayError(f"prediction failed: {last_line(error)}") from error
