"""Passages that are already split, one a line."""

import logging

from pydantic import ValidationError

from groundray.data.documents.blocks import tidy
from groundray.data.files import parse
from groundray.dialogue import Passage
from groundray.errors import GroundrayError, first_cause

logger = logging.getLogger(__name__)


def read_jsonl(content: bytes, source: str) -> list[Passage]:
    passages, empty = [], []
    unknown: set[str] = set()
    for number, line in enumerate(content.decode("utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = parse(line, number)
            fields = {"text": value} if isinstance(value, str) else value
            if not isinstance(fields, dict):
                raise GroundrayError(f'line {number}: expected a string, or an object with "text"')
            passage = Passage.model_validate(fields | {"source": fields.get("source") or source})
        except ValidationError as error:
            raise GroundrayError(f"line {number}: {first_cause(error)}") from None
        unknown |= fields.keys() - Passage.model_fields.keys()
        if text := tidy(passage.text).replace("\xa0", " ").strip():
            passages.append(passage.model_copy(update={"text": text}))
        else:
            empty.append(str(number))
    if unknown:
        logger.warning("%s: fields not used: %s", source, ", ".join(sorted(unknown)))
    if empty:
        logger.warning("%s: lines with no text: %s", source, ", ".join(empty))
    return passages
