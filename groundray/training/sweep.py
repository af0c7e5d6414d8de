"""Choosing a model's decoding settings, and writing them into it."""

import json
from collections.abc import Sequence
from typing import Any

from groundray import storage
from groundray.bot import Bot
from groundray.cluster.session import Connect
from groundray.cluster.sharing import require_model
from groundray.dialogue import Prediction, Turn
from groundray.errors import GroundrayError
from groundray.metrics.replies import REPLY_METRICS
from groundray.metrics.scores import baselines, score
from groundray.systems.base import System
from groundray.training.scoreboard import Scoreboard
from groundray.training.space import Space, relevant, sharing_groups


def sweep_model(
    system: System[Any], turns: Sequence[Turn], space: Space, connect: Connect
) -> dict[str, Any]:
    """Returns the table of trials, best first, which the model also keeps."""
    if not system.needs_training:
        raise GroundrayError(f"{system.name} has no decoding to sweep; see `groundray calibrate`")
    folder = system.trained_folder(storage.SWEEP_TABLE)
    system.prepare()
    settings = space.settings(system.config.decoding)
    if space.metric not in score(turns, [Prediction(reply="")] * len(turns)):
        raise GroundrayError(f"no turn of the data has the label that {space.metric} needs")
    done = Scoreboard(folder / storage.SWEEP_PROGRESS, system, turns)
    groundings = Bot(system).ground(turns)
    if groups := [group for group in sharing_groups(settings) if not all(map(done.get, group))]:
        with connect() as cluster:
            from groundray.training.trials import run_trials

            require_model(cluster, system)
            run_trials(system, turns, groundings, groups, cluster, done.add)
    scored = ((one, done.get(one)) for one in settings)
    ranked = sorted(scored, key=lambda trial: -trial[1][space.metric])
    winner = Bot(system.override({"decoding": ranked[0][0].model_dump()}))
    served = score(turns, winner.generate(turns, groundings), REPLY_METRICS)
    tried = [relevant(one) for one in settings]
    keys = dict.fromkeys(key for one in tried for key in one)
    copied = baselines(turns, groundings)["copy_passage"]
    result = {
        "metric": space.metric,
        "turns": len(turns),
        "trials": [{"decoding": relevant(one), **scores} for one, scores in ranked],
        "served": served,
        "varied": [key for key in keys if len({one[key] for one in tried if key in one}) > 1],
        "baselines": {"copy_passage": score(turns, copied, REPLY_METRICS)},
    }
    storage.write_lines(folder / storage.SWEEP_TABLE, [json.dumps(result, indent=2)])
    storage.update_config(folder, "decoding", ranked[0][0].model_dump())
    storage.remove(folder / storage.SWEEP_PROGRESS)
    return result
