"""A network behind its engine, as prompts in and candidates out."""

from groundray.config import DecodingConfig
from groundray.decoding.adapter import Adapter
from groundray.decoding.engine import Engine
from groundray.decoding.hypotheses import Hypothesis
from groundray.dialogue import Candidate
from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.tokens import Tokens

# Hypotheses in one step. Beyond these, a step takes longer in proportion.
_CPU_ROWS, _GPU_ROWS = 640, 1280


class LanguageModel:
    """`cost` is what a hypothesis takes, in rows of BART. `prefix` opens a reply in training."""

    def __init__(
        self,
        tokens: Tokens,
        adapter: Adapter,
        hardware: Hardware,
        longest_reply: int,
        cost: int = 1,
        memory: int = 0,
        prefix: str = "",
    ) -> None:
        self.tokens, self.longest_reply, self._prefix = tokens, longest_reply, prefix
        self._end_token = adapter.end_token
        self.engine = Engine(adapter, (_CPU_ROWS if hardware.is_cpu else _GPU_ROWS) // cost, memory)

    def check(self, settings: DecodingConfig) -> None:
        if settings.max_length > self.longest_reply:
            raise GroundrayError(
                f"decoding.max_length is {settings.max_length}, "
                f"and this generator writes at most {self.longest_reply} tokens"
            )

    def reply_ids(self, text: str) -> list[int]:
        [ids] = self.tokens.encode([self._prefix + text.strip()])
        return [*ids, self._end_token][: self.longest_reply]

    def candidates(self, found: list[Hypothesis], settings: DecodingConfig) -> list[Candidate]:
        texts = self.tokens.decode([hypothesis.tokens for hypothesis in found])
        return [
            Candidate(
                text=text,
                score=hypothesis.score(settings.alpha),
                tokens=len(hypothesis.tokens),
                complete=hypothesis.tokens[-1] == self._end_token,
                ids=hypothesis.tokens,
                log_prob=hypothesis.log_prob,
            )
            for text, hypothesis in zip(texts, found, strict=True)
        ]
