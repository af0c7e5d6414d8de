"""Topical-Chat. A turn that drew on its speaker's reading has that reading's Wikipedia leads."""

from collections.abc import Iterator
from typing import Any

from groundray.data.sets.exchanges import turn_of
from groundray.dialogue import Turn
from groundray.errors import GroundrayError

_SECTIONS = ("FS1", "FS2", "FS3")


def topical_turns(conversations: Any, readings: Any, wiki: Any) -> Iterator[Turn]:
    try:
        leads = {(form, key): text for form, texts in wiki.items() for text, key in texts.items()}
        for dialogue, conversation in conversations.items():
            said: list[str] = []
            for utterance in conversation["content"]:
                fields = _knowledge(utterance, readings[dialogue], leads) | {"kind": "knowledge"}
                if said:
                    yield from turn_of(dialogue, said, utterance["message"], **fields)
                said.append(utterance["message"])
    except (AttributeError, KeyError, TypeError) as error:
        raise GroundrayError(f"not Topical-Chat's layout: {error!r}") from None


def _knowledge(utterance: Any, reading: Any, leads: dict[tuple[str, int], str]) -> dict[str, Any]:
    used = [place for place, name in enumerate(_SECTIONS) if name in utterance["knowledge_source"]]
    if not used:
        return {}
    sections = (reading[utterance["agent"]][name] for name in _SECTIONS)
    passages = [
        {"title": section["entity"], "text": leads[form, key]}
        for section in sections
        for form, key in section.items()
        if form.endswith("_wiki_lead_section")
    ]
    return {"knowledge": passages, "knowledge_index": used[0]}
