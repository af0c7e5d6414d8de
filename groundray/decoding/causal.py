"""A trained decoder-only model, which reads the dialogue as one long text."""

from pathlib import Path
from typing import Any, Self

from groundray.decoding.adapter import Adapter
from groundray.decoding.gpt2_adapter import Gpt2Adapter
from groundray.decoding.model import LanguageModel
from groundray.hardware import Hardware
from groundray.networks.pretrained import load_gpt2
from groundray.networks.tokens import Tokens

_COST = 2  # it scores the whole vocabulary
_SPARE = 4  # positions for the start token, a latent act and their like


class Causal(LanguageModel):
    def __init__(
        self,
        model: Any,
        tokens: Tokens,
        adapter: Adapter,
        hardware: Hardware,
        prompt_tokens: int,
        cost: int = _COST,
    ) -> None:
        self.vocabulary: int = model.config.vocab_size
        longest = model.config.n_positions - prompt_tokens - _SPARE
        super().__init__(tokens, adapter, hardware, max(longest, 0), cost)

    @classmethod
    def load(
        cls, folder: Path, hardware: Hardware, prompt_tokens: int, open_prompt: bool = False
    ) -> Self:
        model, tokens = load_gpt2(folder), Tokens(folder)
        adapter = Gpt2Adapter(model, tokens.end, hardware, open_prompt)
        return cls(model, tokens, adapter, hardware, prompt_tokens)
