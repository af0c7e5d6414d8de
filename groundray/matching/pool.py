"""The replies that a model may give, with their vectors."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from groundray.data.sessions import Session
from groundray.hardware import Hardware
from groundray.matching.encoder import Encoder

_SESSIONS, _VECTORS = "replies.json", "vectors.safetensors"
_CHUNK = 8192  # replies whose tokens are held at once


@dataclass(frozen=True)
class Pool:
    sessions: list[Session]
    vectors: Tensor

    @classmethod
    def encode(cls, sessions: Iterable[Session], encoder: Encoder) -> Self:
        distinct = {session.reply: session for session in sessions}
        chunks = map(encoder.candidates, batched(distinct, _CHUNK))
        return cls(list(distinct.values()), torch.cat(list(chunks)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        sessions = [Session(*fields) for fields in json.loads((folder / _SESSIONS).read_bytes())]
        return cls(sessions, load_file(folder / _VECTORS)["vectors"])

    def save(self, folder: Path) -> None:
        (folder / _SESSIONS).write_text(json.dumps(self.sessions), encoding="utf-8")
        save_file({"vectors": self.vectors.half().cpu()}, folder / _VECTORS)

    def on(self, hardware: Hardware) -> Self:
        return type(self)(self.sessions, self.vectors.to(hardware.device, hardware.dtype))

    @cached_property
    def words(self) -> Tensor:
        return torch.tensor([len(session.reply.split()) for session in self.sessions])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {session.reply: position for position, session in enumerate(self.sessions)}

    def lend_sessions(self, texts: list[str], vectors: Tensor) -> list[Session]:
        """A text that comes alone gets the history and future of the reply most like it."""
        nearest = (vectors.to(self.vectors.dtype) @ self.vectors.T).argmax(1).tolist()
        return [self.sessions[i]._replace(reply=t) for t, i in zip(texts, nearest, strict=True)]
