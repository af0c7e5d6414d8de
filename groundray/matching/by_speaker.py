"""PHMN's input: the context, the speaker's other utterances, and how typical each phrase is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from groundray.data.sessions import Session
from groundray.matching.by_words import ByWords, Features
from groundray.matching.context import Context
from groundray.matching.grams import count_grams, grid, hash_grams
from groundray.matching.rescoring import Featurizer
from groundray.networks.phmn import Phmn, PhmnShape
from groundray.networks.tokens import Tokens

_RARITY = "rarity.safetensors"


@dataclass(frozen=True)
class BySpeaker(ByWords):
    shape: PhmnShape

    def network(self, vocabulary: int) -> Phmn:
        return Phmn(vocabulary, self.shape)

    def featurizer(self, source: str | Path) -> Featurizer:
        tokens, shape = Tokens(source), self.shape
        rarity = load_file(Path(source, _RARITY))["idf"] if self.rarity is None else self.rarity

        def features(context: Context, sessions: Sequence[Session]) -> Features:
            replies = grid(tokens, [one.reply for one in sessions], len(sessions), shape.words)
            grams, used = (
                hash_grams(replies),
                count_grams(tokens, context.speaker_history, shape.words),
            )
            counts = np.array([used[gram] for gram in grams.ravel().tolist()]).reshape(grams.shape)
            return (
                grid(tokens, context.utterances[::-1], shape.turns, shape.words),
                grid(tokens, context.speaker_history[::-1], shape.history, shape.words),
                replies,
                # Above 1, or a word that the speaker has not used yet could match nothing.
                (1 + np.log1p(counts) * rarity[grams]).astype(np.float32),
            )

        return features

    def export(self, network: Any, folder: Path) -> None:
        super().export(network, folder)
        if self.rarity is not None:
            save_file({"idf": self.rarity}, folder / _RARITY)
