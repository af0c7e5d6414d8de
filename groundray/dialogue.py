"""What flows through the product: a Turn gets a Grounding, then a Reply."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

# The constraint makes pydantic decode the text, so a lone surrogate is refused here and never
# reaches a tokenizer.
Text = Annotated[str, Field(min_length=0)]


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):  # [true, false] would pass for the indices [1, 0]
        raise ValueError("expected a position, counted from 0, not true or false")
    return value


Index = Annotated[int, BeforeValidator(_refuse_boolean)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Message(Record):
    role: Literal["user", "assistant", "system"]
    content: Text


class Passage(Record):
    text: Text
    title: Text | None = None
    source: Text | None = None

    @property
    def content(self) -> str:
        """What the networks read."""
        return self.titled(self.text)

    def titled(self, excerpt: str) -> str:
        return f"{self.title}: {excerpt}" if self.title else excerpt


class Turn(Record):
    """A conversation up to the user's question, what the reply may draw on, and any labels."""

    id: Text | None = None
    dialogue_id: Text | None = None
    messages: list[Message] = Field(min_length=1)
    persona: list[Text] = []
    knowledge: list[Passage] = []
    documents: list[Text] | None = None  # limits the search of an index to these sources
    candidates: list[Text] = []  # replies to choose among, in place of a model's pool
    speaker_history: list[Text] = []  # what the answering speaker has said elsewhere
    style: Text | None = None  # that the reply is to have or, in training data, has
    state: dict[str, JsonValue] | None = None  # as it came with the last reply
    reply: Text | None = None
    future: list[Text] = []  # what was said after the reply
    knowledge_index: Index | None = None
    persona_indices: list[Index] | None = None
    must_contain: list[Text] = []
    must_not_contain: list[Text] = []
    kind: Text | None = None

    @property
    def question(self) -> str:
        return self.messages[-1].content

    @property
    def utterances(self) -> list[str]:
        return [message.content for message in self.messages if message.role != "system"]

    @property
    def name(self) -> str:
        """How an error message refers to this turn."""
        return "the turn" if self.id is None else f"turn {self.id}"

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelt_fields(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping):
            for key in fields.keys() - cls.model_fields.keys():
                meant = _closest_field(str(key))
                if meant and meant not in fields:
                    raise ValueError(f"unknown field {key!r}; did you mean {meant!r}?")
        return fields

    @field_validator("id", "dialogue_id", mode="before")
    @classmethod
    def _number_as_id(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @field_validator("knowledge", mode="before", json_schema_input_type=list[str | Passage])
    @classmethod
    def _strings_as_passages(cls, passages: Any) -> Any:
        if not isinstance(passages, list | tuple):
            return passages
        return [{"text": item} if isinstance(item, str) else item for item in passages]

    @model_validator(mode="after")
    def _check_question_and_labels(self) -> Self:
        if self.messages[-1].role != "user":
            raise ValueError(f"the last message must be the user's, not {self.messages[-1].role}")
        if not self.question.strip():
            raise ValueError("the user's last message is empty")
        self.check_indices(self.knowledge_index, self.persona_indices or [])
        return self

    def check_indices(self, knowledge_index: int | None, persona_indices: list[int]) -> None:
        if knowledge_index is not None and not 0 <= knowledge_index < len(self.knowledge):
            raise ValueError(
                f"knowledge_index {knowledge_index} is out of range for "
                f"{len(self.knowledge)} passages"
            )
        for index in persona_indices:
            if not 0 <= index < len(self.persona):
                raise ValueError(
                    f"persona index {index} is out of range for {len(self.persona)} personas"
                )


@lru_cache(maxsize=256)
def _closest_field(key: str) -> str | None:
    return next(iter(get_close_matches(key.strip().lower(), Turn.model_fields, 1, 0.85)), None)


class ScoredPassage(Passage):
    index: int  # among the turn's passages or, where it brought none, in the index
    score: float
    excerpt: str | None = None  # of a long text, the part that bears on the question
    # Under RAG-Turn, its probability for each turn of the conversation.
    shares: list[float] | None = Field(None, exclude_if=lambda shares: shares is None)

    @property
    def quotation(self) -> str:
        return self.excerpt or self.text


class ScoredPersona(Record):
    index: int
    text: str
    score: float


Intent = Literal["question", "greeting", "thanks", "farewell", "handoff"]
Status = Literal["answered", "quoted", "clarify", "refused", "chat", "handoff"]


class Reading(Record):
    """What the checks made of the message and the chosen passages, before any reply."""

    intent: Intent = "question"
    score: float = 0.0  # the probability that the passages answer the question
    answerable: bool = False
    verdict: Literal["yes", "no"] | None = None  # given only when it is verified
    missing_fact: bool = False  # the answer depends on something unknown about the user
    condition: str | None = None  # that thing, where the passage names it


class Grounding(Record):
    """The passages and the personas chosen for a turn, best first. Scores lie between 0 and 1."""

    id: str | None = None
    knowledge_index: int | None
    persona_indices: list[int]
    knowledge: list[ScoredPassage] = []
    persona: list[ScoredPersona] = []
    runners_up: list[ScoredPassage] = []
    persona_below_threshold: list[ScoredPersona] = []
    familiar: bool = True  # False if the model had no training on passages like these
    reading: Reading | None = None  # None with the checks off
    truncated: bool = False
    state: dict[str, JsonValue] | None = None  # to send with the next turn

    @classmethod
    def of(
        cls,
        turn: Turn,
        knowledge: Mapping[int, float],
        persona: Mapping[int, float],
        threshold: float = 0.0,
        truncated: bool = False,
        excerpts: Mapping[int, str] | None = None,
    ) -> Self:
        """From scores by index, best first. Uses the first passage, and personas that pass."""
        passages = [
            ScoredPassage(
                index=index,
                score=score,
                excerpt=(excerpts or {}).get(index),
                **turn.knowledge[index].model_dump(),
            )
            for index, score in knowledge.items()
        ]
        scored = [ScoredPersona(index=i, text=turn.persona[i], score=s) for i, s in persona.items()]
        used = [persona for persona in scored if persona.score > threshold]
        return cls(
            id=turn.id,
            knowledge_index=next(iter(knowledge), None),
            persona_indices=[persona.index for persona in used],
            knowledge=passages[:1],
            runners_up=passages[1:],
            persona=used,
            persona_below_threshold=scored[len(used) :],
            truncated=truncated,
        )

    @classmethod
    def given(cls, turn: Turn, knowledge_index: int | None, persona_indices: list[int]) -> Self:
        """A choice that was made elsewhere, such as a label."""
        turn.check_indices(knowledge_index, persona_indices)
        knowledge = {} if knowledge_index is None else {knowledge_index: 1.0}
        return cls.of(turn, knowledge, dict.fromkeys(persona_indices, 1.0))

    @classmethod
    def labelled(cls, turn: Turn) -> Self:
        return cls.given(turn, turn.knowledge_index, turn.persona_indices or [])


class Usage(Record):
    """In the generator's tokens; in words, for a reply that it did not write."""

    prompt_tokens: int = 0
    reply_tokens: int = 0
    complete: bool = True  # False when the reply was cut at the greatest length


class Likelihood(Record):
    """Of a turn's own reply, under a generator."""

    log_prob: float
    tokens: int


class Reply(Grounding):
    reply: str
    status: Status = "answered"
    sources: list[str] = []  # of the passages that the reply rests on
    usage: Usage = Usage()
    ranking: list[int] | None = None  # of the turn's candidates, best first
    likelihood: Likelihood | None = Field(None, exclude_if=lambda found: found is None)


class Candidate(Record):
    """One of the replies that a search proposes."""

    text: str
    score: float
    tokens: int = 0
    complete: bool = True  # False when it was cut at the greatest length
    ids: tuple[int, ...] = ()
    log_prob: float = 0.0


class Prediction(Record):
    """The parts of a reply that are scored. A part that is left out gets no score."""

    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)

    id: str | None = None
    reply: Text | None = None
    status: Status | None = None
    knowledge_index: Index | None = None
    persona_indices: list[Index] | None = None
    knowledge: list[Passage] = []
    ranking: list[Index] | None = None
    likelihood: Likelihood | None = None

    def passage(self, turn: Turn) -> str | None:
        """The chosen text. One from an index is known only through the prediction."""
        if turn.knowledge and self.knowledge_index is not None:
            return turn.knowledge[self.knowledge_index].text
        return self.knowledge[0].text if self.knowledge else None
