"""Training PLATO-2's evaluator of coherence (Bao et al., 2020)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.config import WriterConfig
from groundray.data.sessions import Rivals, sessions
from groundray.dialogue import Turn
from groundray.networks import pretrained
from groundray.networks.gpt2 import Gpt2, last_states
from groundray.networks.seq2seq import log_probs_of
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Live
from groundray.reranking.coherence import evaluator, exchanges
from groundray.stages import Example

_MASKED = 0.15


@dataclass(frozen=True)
class CoherenceObjective:
    """Tell the true reply from another dialogue's, and recover the masked tokens of both."""

    config: WriterConfig
    seed: int
    start: Callable[[], Path] | None = None

    def examples(self, turns: Sequence[Turn]) -> list[Example]:
        tokens, found = Tokens(self.config.base), list(sessions(turns))
        replies = [session.reply for *_, session in found]
        rivals = Rivals(replies, [dialogue for dialogue, *_ in found], self.seed)
        pairs = (
            exchanges(tokens, turn, [replies[place], replies[wrong]])
            for place, (_, turn, _) in enumerate(found)
            for wrong in rivals.draw(place, 1)
        )
        return [Example(pair, len(pair[0]), 1) for pair in pairs]

    def build(self) -> nn.Module:
        base, shape = (self.start(), None) if self.start else (self.config.base, self.config.shape)
        return evaluator(pretrained.load_gpt2(base, shape, added_tokens=1))

    def loss(self, network: Any, inputs: Sequence[list[list[int]]]) -> Tensor:
        lm, sequences = network.lm, list(chain(*inputs))
        hidden = [[*(torch.rand(len(ids) - 1) < _MASKED).tolist(), False] for ids in sequences]
        marked = [
            list(zip(ids, own, strict=True)) for ids, own in zip(sequences, hidden, strict=True)
        ]
        shown = [[lm.config.vocab_size - 1 if hide else i for i, hide in own] for own in marked]
        x, packing = Gpt2(lm.transformer, Live(network.training)).states(shown, [*map(len, shown)])
        verdicts = network.heads["judge"](last_states(x, packing, [1] * len(shown)))[:, 0].float()
        truths = verdicts.new_tensor([1, 0] * len(inputs))
        coherence = functional.binary_cross_entropy_with_logits(verdicts, truths, reduction="sum")
        logits = lm.lm_head(x[torch.tensor(list(chain(*hidden)), device=x.device)])
        recovered = log_probs_of(logits, [[i for i, hide in own if hide] for own in marked])
        return coherence - recovered.sum() * len(inputs) / max(len(recovered), 1)

    def export(self, network: Any, folder: Path) -> None:
        network.save(self.config.base, folder)
