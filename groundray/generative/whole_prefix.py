"""Training and decoding the networks that transformers lacks. They keep no cache between steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from groundray.decoding.adapter import Move
from groundray.decoding.model import LanguageModel
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores
from groundray.hardware import Hardware
from groundray.networks.packing import Packing
from groundray.networks.pretrained import load_tokenizer
from groundray.networks.seq2seq import log_probs_of
from groundray.networks.tokens import Tokens

_WEIGHTS = "weights.safetensors"
_COST = 2


class Lesson(NamedTuple):
    prompt: Prompt
    reply: list[int]  # after the start token, with the end token


def reply_loss(
    network: Any, memory: Tensor, present: Tensor, start: int, lessons: Sequence[Lesson]
) -> Tensor:
    prefixes = Packing([[start, *one.reply[:-1]] for one in lessons], memory.device)
    states = prefixes.pack(network.decode(prefixes.spread(prefixes.ids), memory, present))
    return -log_probs_of(network.head(states), [one.reply for one in lessons]).sum()


def save_network(network: nn.Module, tokenizer: str | Path, folder: Path) -> None:
    load_tokenizer(tokenizer).save_pretrained(folder)
    save_model(network, str(folder / _WEIGHTS))


def load_language_model(
    network: nn.Module, folder: Path, ends: tuple[int, int], longest: int, hardware: Hardware
) -> LanguageModel:
    """`ends` are the start token and the end token."""
    load_model(network, folder / _WEIGHTS)
    adapter = WholePrefix(network.to(hardware.device, hardware.dtype).eval(), *ends)
    return LanguageModel(Tokens(folder), adapter, hardware, longest, _COST)


class WholePrefix:
    """Each step reads the whole reply so far again."""

    def __init__(self, network: Any, start_token: int, end_token: int) -> None:
        self._network, self.start_tokens, self.end_token = network, [start_token], end_token
        self._tokens: dict[int, int] = {}  # by their rows' places

    @torch.inference_mode()
    def start(self, prompts: Sequence[Prompt]) -> Any:
        return self._network.encode([one.ids for one in prompts], [one.parts for one in prompts])

    @torch.inference_mode()
    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        return list(map(self._scores, moves))

    def _scores(self, move: Move) -> Scores:
        self._tokens.update(zip(move.places.tolist(), move.tokens.tolist(), strict=True))
        memory, present = (values[move.turns] for values in move.state)
        paths = zip(move.paths.tolist(), move.tokens.tolist(), strict=True)
        ids = [[*map(self._tokens.__getitem__, path), token] for path, token in paths]
        states = self._network.decode(torch.tensor(ids, device=memory.device), memory, present)
        return Scores(self._network.head(states[:, -1]).log_softmax(1, torch.float32))
