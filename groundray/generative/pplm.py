"""Plug and play (Dathathri et al., 2020): a classifier's gradient shifts the keys and values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from pydantic import Field
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from groundray.decoding.adapter import Move
from groundray.decoding.plain_adapter import parent_rows
from groundray.decoding.prompts import Prompt
from groundray.decoding.scores import Scores
from groundray.hardware import Hardware
from groundray.networks.attention import split_heads
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair
from groundray.networks.gpt2 import Gpt2
from groundray.networks.packing import attention_bias
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen, Live
from groundray.settings import Settings

Head = dict[str, Tensor]  # a weight and a bias
_TEXT_TOKENS = 48


class PplmConfig(Settings):
    iterations: int = Field(2, ge=0)
    step_size: float = Field(1.0, ge=0)
    kl_weight: float = Field(0.01, ge=0)
    fusion: float = Field(0.95, ge=0, le=1)


@torch.inference_mode()
def mean_states(model: Any, tokens: Tokens, texts: Sequence[str], hardware: Hardware) -> Tensor:
    gpt2 = Gpt2(model.transformer, Frozen(hardware))

    def means(pairs: Sequence[Pair]) -> Tensor:
        x, packing = gpt2.states([pair.ids for pair in pairs])
        later = x * (packing.positions > 0)[:, None]  # GPT-2's first state is unlike any other
        return packing.sums(later) / (packing.present.sum(1, keepdim=True) - 1)

    pairs = [Pair([tokens.end, tokens.end, *ids[:_TEXT_TOKENS]], 0) for ids in tokens.encode(texts)]
    return run_batched(means, pairs, batch_tokens(hardware)).cpu()


def fit_head(means: Tensor, labels: Sequence[int], count: int) -> Head:
    """Over the mean states of some texts. A label that none has gets no probability."""
    centre, spread = means.mean(0), means.std(0).clamp(min=1e-3)
    fitted = LogisticRegression(alpha=100, max_iter=300).fit((means - centre) / spread, labels)
    rows, weight = fitted.classes_[-len(fitted.coef_) :].tolist(), torch.zeros(count, len(centre))
    bias = torch.full((count,), -30.0).index_fill_(0, torch.tensor(fitted.classes_), 0)
    weight[rows] = torch.tensor(fitted.coef_).float() / spread
    bias[rows] = torch.tensor(fitted.intercept_).float() - weight[rows] @ centre
    return {"weight": weight, "bias": bias}


@dataclass
class _State:
    past: Tensor  # [rows, layers, 2, heads, positions, head width]
    seen: Tensor  # [rows, positions]
    total: Tensor  # of the reply's states so far
    toward: Tensor  # a label, or -1
    rows: dict[int, int] = field(default_factory=dict)


class PplmAdapter:
    def __init__(
        self, model: Any, end: int, head: Head, config: PplmConfig, hardware: Hardware
    ) -> None:
        self.start_tokens, self.end_token, self._config = [end], end, config
        self._model = model.requires_grad_(False).to(hardware.device, hardware.dtype)
        self._gpt2 = Gpt2(self._model.transformer, Live(dropout=False))
        self._head = {name: values.to(hardware.device) for name, values in head.items()}

    def start(self, prompts: Sequence[Prompt]) -> _State:
        kept: list[Tensor] = []
        x, packing = self._gpt2.states([one.ids for one in prompts], kept=kept)
        toward = packing.starts.new_tensor([-1 if p.toward is None else p.toward for p in prompts])
        past = torch.stack(kept).permute(2, 0, 1, 3, 4, 5)
        return _State(past, packing.present, torch.zeros_like(x[packing.starts]).float(), toward)

    def step(self, moves: Sequence[Move], places: int) -> list[Scores]:
        return [Scores(self._advance(move)) for move in moves]

    def _advance(self, move: Move) -> Tensor:
        state, config = move.state, self._config
        rows = parent_rows(move, state.rows)
        past, seen, total = state.past[rows], state.seen[rows], state.total[rows]
        toward, words = state.toward[rows], self._gpt2.words(state.toward.new_tensor(move.tokens))
        x, _, seen_next = self._decode(words, past, seen)
        plain, shift = self._log_probs(x), torch.zeros_like(past)
        for _ in range(config.iterations * bool((toward >= 0).any())):
            with torch.enable_grad():
                shift.requires_grad_()
                own, ahead, _ = self._decode(words, past + shift, seen)
                log_probs = self._log_probs(own)
                # The next token is not yet drawn, so the classifier reads the expected one.
                expected = log_probs.exp().to(own.dtype) @ self._gpt2.words.weight
                following = self._decode(expected, ahead, seen_next)[0]
                mean = (total + own + following) / (len(move.paths[0]) + 2)
                logits = functional.linear(mean, self._head["weight"], self._head["bias"])
                loss = functional.cross_entropy(logits, toward, ignore_index=-1, reduction="none")
                drift = (log_probs.exp() * (log_probs - plain)).sum(1)
                [slope] = torch.autograd.grad((loss + config.kl_weight * drift).sum(), shift)
            slope = functional.normalize(slope.flatten(2).float(), dim=2).view_as(shift)
            steered = (toward >= 0).view(-1, 1, 1, 1, 1, 1)
            shift = shift.detach() - (config.step_size * slope * steered).to(shift.dtype)
        shifted, longer, _ = self._decode(words, past + shift, seen)
        state.past, state.seen, state.total, state.toward = longer, seen_next, total + x, toward
        return plain.lerp(self._log_probs(shifted), config.fusion).log_softmax(1)

    def _decode(self, words: Tensor, past: Tensor, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, longer = words + self._gpt2.positions(seen.sum(1)), list[Tensor]()
        seen = functional.pad(seen, (0, 1), value=True)
        bias = attention_bias(seen[:, None, None], x.dtype)

        def mix(own: Tensor, projected: Tensor) -> Tensor:
            parts = split_heads(projected[:, None], 3, self._gpt2.heads)
            longer.append(torch.cat([own, parts[1:].transpose(0, 1)], 3))
            keys, values = longer[-1].unbind(1)
            return functional.scaled_dot_product_attention(parts[0], keys, values, bias).flatten(1)

        for block, own in zip(self._gpt2.blocks, past.unbind(1), strict=True):
            x = block(x, partial(mix, own))
        return self._gpt2.norm(x), torch.stack(longer, 1), seen

    def _log_probs(self, x: Tensor) -> Tensor:
        logits: Tensor = self._model.lm_head(x)
        return logits.log_softmax(1, torch.float32)
