"""A trained encoder-decoder, as text in and candidates out."""

from pathlib import Path

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter
from groundray.decoding.bart_adapter import BartAdapter
from groundray.decoding.engine import Engine
from groundray.decoding.hypotheses import Hypothesis
from groundray.decoding.plain_adapter import PlainAdapter
from groundray.decoding.prompts import Layout, Prompter
from groundray.dialogue import Candidate
from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.tokens import Tokens

# Hypotheses in one step. Beyond these, a step takes longer in proportion.
_CPU_ROWS, _GPU_ROWS = 640, 1280
_MEMORY = 8  # hypotheses that have agreed for this long are copying the same text


class Seq2Seq:
    def __init__(self, folder: Path, layout: Layout, max_tokens: int, hardware: Hardware) -> None:
        model = load_seq2seq(folder)
        self.tokens = Tokens(folder)
        start_tokens = [model.config.decoder_start_token_id, *self.tokens.before]
        positions = getattr(model.config, "max_position_embeddings", 1024)
        self._end_token = model.config.eos_token_id
        self._longest_reply = positions - len(start_tokens)
        self.prompter = Prompter(self.tokens, layout, min(max_tokens, positions))
        adapter: Adapter
        memory = 0
        if model.config.model_type == "bart":
            memory = 0 if hardware.exact else _MEMORY
            texts = [] if hardware.exact else read_rehearsal()
            pairs = [self.tokens.encode([source, reply]) for source, reply in texts]
            before, after = self.tokens.before, self.tokens.after
            rehearsal = [((before + s + after)[:positions], r[: positions // 2]) for s, r in pairs]
            adapter = BartAdapter(model, start_tokens, hardware, rehearsal)
        else:
            adapter = PlainAdapter(model, start_tokens, hardware)
        rows = _CPU_ROWS if hardware.is_cpu else _GPU_ROWS
        self.engine = Engine(adapter, rows, memory)

    def check(self, settings: DecodingConfig) -> None:
        if settings.max_length > self._longest_reply:
            raise GroundrayError(
                f"decoding.max_length is {settings.max_length}, "
                f"and this generator writes at most {self._longest_reply} tokens"
            )

    def candidates(self, found: list[Hypothesis], settings: DecodingConfig) -> list[Candidate]:
        texts = self.tokens.decode([hypothesis.tokens for hypothesis in found])
        return [
            Candidate(
                text=text,
                score=hypothesis.score(settings.alpha),
                tokens=len(hypothesis.tokens),
                complete=hypothesis.tokens[-1] == self._end_token,
            )
            for text, hypothesis in zip(texts, found, strict=True)
        ]
