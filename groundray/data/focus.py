"""FoCus files, in the labelled shape and in that of the public test set."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from groundray.dialogue import Index, Turn
from groundray.errors import OnFault, blaming

_EXCHANGE_KEY = re.compile(r"dialogue(\d+)")
_TEXTS = TypeAdapter(list[str])


class _Dialogue(BaseModel):
    id: str | int = Field(alias="dialogID")
    persona: list[str] = []
    utterance: list[dict[str, Any]]


class _Utterance(BaseModel):
    persona: list[str] | None = Field(
        None, validation_alias=AliasChoices("persona_candidate", "persona_candidates")
    )
    knowledge: list[str] = Field(
        validation_alias=AliasChoices("knowledge_candidates", "knowledge_candidate")
    )
    persona_grounding: list[bool] | None = None
    knowledge_answer_index: Index | None = None


def is_focus(item: Any) -> bool:
    return isinstance(item, dict) and not item.keys().isdisjoint({"dialogID", "utterance"})


def focus_turns(dialogues: Iterable[Any], on_fault: OnFault = None) -> Iterator[Turn]:
    for position, fields in enumerate(dialogues, 1):
        with blaming(f"dialogue {position}", on_fault):
            dialogue = _Dialogue.model_validate(fields)
            history: list[dict[str, str]] = []
            for number, utterance in enumerate(dialogue.utterance, 1):
                with blaming(f"dialogue {dialogue.id}, turn {number}", on_fault):
                    turn = _turn(dialogue, number, utterance, history)
                    history = [message.model_dump() for message in turn.messages]
                    yield turn


def _turn(
    dialogue: _Dialogue, number: int, fields: dict[str, Any], history: list[dict[str, str]]
) -> Turn:
    utterance = _Utterance.model_validate(fields)
    keys = [key for key in fields if _EXCHANGE_KEY.fullmatch(key)]
    if len(keys) != 1:
        raise ValueError(f"expected one key like 'dialogue{number}', found {len(keys)}")
    said = fields[keys[0]]
    texts = _TEXTS.validate_python([said] if isinstance(said, str) else said)
    reply = texts.pop() if texts and len(texts) % 2 == 0 else None
    messages = [
        {"role": ("user", "assistant")[index % 2], "content": text}
        for index, text in enumerate(texts)
    ]
    if reply is None and len(messages) == 1:  # the test set: earlier questions, but no replies
        messages = history + messages
    persona = dialogue.persona if utterance.persona is None else utterance.persona
    marks = utterance.persona_grounding
    if marks is not None and len(marks) != len(persona):
        raise ValueError(f"persona_grounding has {len(marks)} marks for {len(persona)} personas")
    return Turn.model_validate(
        {
            "id": f"{dialogue.id}/{number}",
            "dialogue_id": dialogue.id,
            "messages": messages,
            "persona": persona,
            "knowledge": utterance.knowledge,
            "reply": reply,
            "knowledge_index": utterance.knowledge_answer_index,
            "persona_indices": None if marks is None else [i for i, on in enumerate(marks) if on],
        }
    )
