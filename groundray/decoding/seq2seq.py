"""A trained encoder-decoder, behind the fastest adapter that it has."""

from pathlib import Path
from typing import Any

from groundray.decoding.adapter import Adapter
from groundray.decoding.bart_adapter import BartAdapter
from groundray.decoding.mixture import Mixture
from groundray.decoding.model import LanguageModel
from groundray.decoding.plain_adapter import PlainAdapter
from groundray.decoding.prompts import Layout, Prompter
from groundray.hardware import Hardware
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.tokens import Tokens

_MEMORY = 8  # hypotheses that have agreed for this long are copying the same text


class Seq2Seq(LanguageModel):
    """With `mixed`, it decodes a mixture over a prompt's parts, which are at most so many."""

    def __init__(self, folder: Path, hardware: Hardware, prefix: str = "", mixed: int = 0) -> None:
        model, tokens = load_seq2seq(folder), Tokens(folder)
        start_tokens = [model.config.decoder_start_token_id, *tokens.before]
        self._positions = positions = getattr(model.config, "max_position_embeddings", 1024)
        adapter: Adapter | None = _graphed(model, start_tokens, hardware)
        memory = 0
        if adapter is None and model.config.model_type == "bart":
            memory = 0 if hardware.exact else _MEMORY
            texts = [] if hardware.exact else read_rehearsal()
            pairs = [tokens.encode([source, reply]) for source, reply in texts]
            before, after = tokens.before, tokens.after
            rehearsal = [((before + s + after)[:positions], r[: positions // 2]) for s, r in pairs]
            adapter = BartAdapter(model, start_tokens, hardware, rehearsal, shortlist=not mixed)
        adapter = adapter or PlainAdapter(model, start_tokens, hardware)
        adapter = Mixture(adapter, mixed) if mixed else adapter
        longest = positions - len(start_tokens)
        super().__init__(tokens, adapter, hardware, longest, mixed or 1, memory, prefix)

    def prompter(self, layout: Layout, max_tokens: int, lenient: bool = False) -> Prompter:
        return Prompter(self.tokens, layout, min(max_tokens, self._positions), lenient)


def _graphed(model: Any, start_tokens: list[int], hardware: Hardware) -> Adapter | None:
    if not hardware.has_kernels or model.config.model_type != "bart":
        return None
    from groundray.decoding.graphed_bart import GraphedBart, suits  # only now is Triton sure

    return GraphedBart(model, start_tokens, hardware) if suits(model.config) else None
