"""A step of sampling, with temperature, top-k and nucleus."""

import numpy as np

from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import Choice, Facts, scrambled
from groundray.decoding.scores import Floats


def choose_samples(settings: DecodingConfig, facts: Facts, gains: Floats) -> Choice:
    """Samples share a hypothesis for as long as they agree."""
    odds = np.exp((gains - gains.max(1, keepdims=True)) / settings.temperature, dtype=np.float64)
    if settings.top_k:
        odds[(gains > -np.inf).cumsum(1) > settings.top_k] = 0
    running = odds.cumsum(1)
    edges = (running < settings.top_p * running[:, -1:]).sum(1)
    shares = running / running[np.arange(len(running)), edges][:, None]
    # Evenly spaced draws cover the distribution better than independent ones.
    reach = np.minimum(shares, 1) * facts["samples"][:, None] - _chance(facts)[:, None]
    drawn = np.diff(np.floor(reach), axis=1, prepend=-1)
    parents, columns = drawn.nonzero()
    return Choice(parents, columns, drawn[parents, columns].astype(np.int64))


def _chance(facts: Facts) -> Floats:
    """Between 0 and 1, and fixed by the seed, the source and the reply so far.

    So neither the batch nor what another sample drew can change a draw.
    """
    bits = scrambled(scrambled(facts["digest"] ^ facts["seed"])) >> np.uint64(32)
    return (bits + 0.5) / 2**32
