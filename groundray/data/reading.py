"""Reading turns and predictions. A fault is reported with its file, place and cause."""

import codecs
import json
import logging
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from groundray.data.archive import find_member
from groundray.data.focus import focus_turns
from groundray.dialogue import Prediction, Turn
from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location, StoreError

SAMPLE = Path(__file__).with_name("sample")

logger = logging.getLogger(__name__)
_File = Location | zipfile.Path
Model = TypeVar("Model", bound=BaseModel)


def read_turns(path: Location, split: str = "valid") -> list[Turn]:
    """From a zip archive, the file of `split`, or the one named as ARCHIVE.zip/FILE."""
    return list(stream_turns(path, split))


def stream_turns(path: Location, split: str = "valid") -> Iterator[Turn]:
    with _naming(path):
        within = path.parent.suffix.lower() == ".zip" and path.parent.is_file()
        if not within and path.suffix.lower() != ".zip":
            yield from _file_turns(path)
            return
        packed = path.parent if within else path
        with packed.open("rb") as file, zipfile.ZipFile(file) as archive:
            member = find_member(archive, path.name if within else split)
            logger.info("%s: reading %s", packed, member.name)
            yield from _file_turns(member)


def _file_turns(path: _File) -> Iterator[Turn]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        turns = focus_turns(_parse(path.read_bytes()))
    elif suffix in (".jsonl", ".ndjson"):
        turns = _jsonl_turns(path)
    elif path.exists():
        raise GroundrayError("expected turns in a .jsonl file, or a FoCus .json or .zip file")
    else:
        raise GroundrayError("No such file")
    if (first := next(turns, None)) is None:
        raise GroundrayError("the file holds no turns")
    yield first
    yield from turns


def read_predictions(path: Location, turns: Sequence[Turn]) -> list[Prediction]:
    """One prediction for each turn, in the turns' order. They are matched by id."""
    waiting: dict[str | None, deque[int]] = {}
    for position, turn in enumerate(turns):
        waiting.setdefault(turn.id, deque()).append(position)
    matched: dict[int, Prediction] = {}
    with _naming(path):
        for line, fields in _objects(path):
            prediction = _validate(Prediction, fields, line)
            if not waiting.get(prediction.id):
                cause = "occurs too often" if prediction.id in waiting else "is not in the data"
                raise GroundrayError(f"line {line}: id {prediction.id} {cause}")
            position = waiting[prediction.id].popleft()
            from_index = prediction.knowledge and not turns[position].knowledge
            try:
                turns[position].check_indices(
                    None if from_index else prediction.knowledge_index,
                    prediction.persona_indices or [],
                )
            except ValueError as error:
                raise GroundrayError(f"line {line}: {error}") from None
            matched[position] = prediction
        if missing := [turn for position, turn in enumerate(turns) if position not in matched]:
            raise GroundrayError(
                f"{len(missing)} of {len(turns)} turns have no prediction, {missing[0].name} first"
            )
    return [matched[position] for position in range(len(turns))]


def _jsonl_turns(path: _File) -> Iterator[Turn]:
    unknown: set[str] = set()
    for number, (line, fields) in enumerate(_objects(path), 1):
        unknown |= fields.keys() - Turn.model_fields.keys()
        if fields.get("id") is None:
            fields["id"] = number
        yield from (_validate(Turn, turn, line) for turn in _log_turns(fields) or [fields])
    if unknown:
        logger.warning("%s: fields not used: %s", path, ", ".join(sorted(unknown)))


def _log_turns(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """A chat log ends with the assistant, and each of its answers to the user is a turn."""
    messages = fields.get("messages")
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        return []
    roles = [message.get("role") for message in messages]
    labels = ("reply", "knowledge_index", "persona_indices", "must_contain", "must_not_contain")
    if roles[-2:] != ["user", "assistant"] or any(fields.get(k) not in (None, []) for k in labels):
        return []
    answers = [i for i in range(1, len(roles)) if roles[i - 1 : i + 1] == ["user", "assistant"]]
    shared = {key: value for key, value in fields.items() if key not in labels}
    return [
        shared
        | {
            "id": f"{fields['id']}/{number}",
            "dialogue_id": fields.get("dialogue_id") or fields["id"],
            "messages": messages[:position],
            "reply": messages[position].get("content"),
        }
        for number, position in enumerate(answers, 1)
    ]


def _objects(path: _File) -> Iterator[tuple[int, dict[str, Any]]]:
    with path.open("rb") as file:
        for line, text in enumerate(file, 1):
            if text.removeprefix(codecs.BOM_UTF8).strip():
                fields = _parse(text.rstrip(), line)
                if not isinstance(fields, dict):
                    raise GroundrayError(f"line {line}: expected a JSON object")
                yield line, fields


def _parse(content: bytes, first_line: int = 1) -> Any:
    try:
        return json.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise GroundrayError(f"line {line}: not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise GroundrayError(f"{place}: not valid JSON: {error.msg}") from None


def _validate(model: type[Model], fields: dict[str, Any], line: int) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise GroundrayError(f"line {line}: {first_cause(error)}") from None


@contextmanager
def _naming(path: Location) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except GroundrayError as error:
        raise GroundrayError(f"{path}: {error}") from None
    except zipfile.BadZipFile as error:
        raise GroundrayError(f"{path}: {error}") from None
    except OSError as error:
        raise GroundrayError(f"{path}: {error.strerror}") from None
