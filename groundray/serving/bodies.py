"""The bodies of requests, and the decoding settings that they ask for."""

import secrets
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from groundray.config import DecodingConfig, LimitsConfig, SystemConfig
from groundray.dialogue import Passage, Text, Turn
from groundray.serving.limits import enforce

_COLDEST, _NARROWEST_NUCLEUS = 0.01, 0.001
Seed = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Stop = Annotated[str, Field(min_length=1, max_length=200)]


class Decoding(BaseModel):
    """The only settings that a request can change. Those left out are the model's."""

    model_config = ConfigDict(extra="forbid")

    strategy: Literal["beam", "greedy", "sample", "consensus"] | None = None
    beam_size: int | None = Field(None, ge=1)
    samples: int | None = Field(None, ge=1)
    min_length: int | None = Field(None, ge=1)
    max_length: int | None = Field(None, ge=1)
    alpha: float | None = Field(None, ge=0, le=10)
    temperature: float | None = Field(None, ge=_COLDEST, le=2)
    top_p: float | None = Field(None, ge=_NARROWEST_NUCLEUS, le=1)
    seed: Seed | None = None

    def over(self, usual: DecodingConfig, limits: LimitsConfig) -> DecodingConfig:
        changes = self.model_dump(exclude_none=True)
        if not changes:
            return usual
        enforce(limits, "beam_size", "decoding.beam_size", self.beam_size)
        enforce(limits, "beam_size", "decoding.samples", self.samples)
        enforce(limits, "max_length", "decoding.max_length", self.max_length)
        shortest = min(usual.min_length, self.max_length or usual.max_length)
        return usual.override({"min_length": shortest} | changes)


class TurnRequest(Turn):
    decoding: Decoding = Decoding()

    def turn(self) -> Turn:
        return Turn.model_construct(**{name: getattr(self, name) for name in Turn.model_fields})


class TextPart(BaseModel):
    type: Literal["text"]
    text: Text


class ChatMessage(BaseModel):
    role: Literal["user", "assistant", "system", "developer"]
    content: list[TextPart] | Text | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content)
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """OpenAI's request, with `persona`, `knowledge`, `documents` and `decoding` added."""

    model_config = ConfigDict(extra="allow")

    model: str | None = Field(None, description="Ignored: a server has one model.")
    messages: list[ChatMessage] = Field(min_length=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: Seed | None = None
    n: int | None = Field(None, ge=1)
    stop: Annotated[list[Stop], Field(max_length=16)] | Stop | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    persona: list[Text] = []
    knowledge: list[Text | Passage] = []
    documents: list[Text] | None = None
    decoding: Decoding = Decoding()

    @property
    def most_tokens(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def stops(self) -> list[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop or []

    def turn(self) -> Turn:
        """Instructions are dropped: the networks would take them for words of the user's."""
        said = [m for m in self.messages if m.role in ("user", "assistant")]
        given = self.model_fields_set & {"persona", "knowledge", "documents"}
        fields = {name: getattr(self, name) for name in given}
        messages = [{"role": message.role, "content": message.text} for message in said]
        # With the other fields, so that a misspelt `persona` is refused.
        return Turn.model_validate((self.model_extra or {}) | fields | {"messages": messages})

    def choices(self, config: SystemConfig) -> list[DecodingConfig]:
        limits = config.serving.limits
        enforce(limits, "choices", "n", self.n)
        enforce(limits, "max_tokens", "max_tokens", self.most_tokens)
        usual = self.decoding.over(config.decoding, limits)
        if self.most_tokens:
            longest = min(usual.max_length, self.most_tokens)
            # `min_length` stays, so that a reply is cut there instead of ending early.
            usual = usual.model_copy(update={"max_length": longest})
        if self.temperature == 0:
            greedy = usual.model_copy(update={"strategy": "greedy"})
            return [greedy if usual.strategy == "sample" else usual] * (self.n or 1)
        seed = secrets.randbits(32) if self.seed is None else self.seed
        sampled = [self._sampled(usual, seed + i, config.checks) for i in range(self.n or 1)]
        return [usual, *sampled[1:]] if self.temperature is self.top_p is None else sampled

    def _sampled(self, usual: DecodingConfig, seed: int, checked: bool) -> DecodingConfig:
        changes: dict[str, Any] = {
            "strategy": "sample",
            "samples": usual.samples if checked else 1,  # a check needs some to choose from
            "temperature": max(_COLDEST, self.temperature or usual.temperature),
            "top_p": usual.top_p if self.top_p is None else max(_NARROWEST_NUCLEUS, self.top_p),
            "seed": seed,
        }
        return usual.model_copy(update=changes)
