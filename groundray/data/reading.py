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
from groundray.data.sessions import Session, sessions
from groundray.data.sets import blended, daily, empathetic, irc
from groundray.data.sets.exchanges import columns
from groundray.data.sets.personachat import personachat_turns
from groundray.data.sets.topical import topical_turns
from groundray.dialogue import Prediction, Turn
from groundray.errors import GroundrayError, first_cause
from groundray.locations import Location, StoreError

SAMPLE = Path(__file__).with_name("sample")

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".txt")
_TABLES = {blended.COLUMNS: blended.blended_turns, empathetic.COLUMNS: empathetic.empathetic_turns}

logger = logging.getLogger(__name__)
_File = Location | zipfile.Path
Model = TypeVar("Model", bound=BaseModel)


def read_turns(path: Location, split: str = "valid") -> list[Turn]:
    """From a zip archive, the file of `split`, or the one named as ARCHIVE.zip/FILE."""
    return list(stream_turns(path, split))


def stream_turns(path: Location, split: str = "valid") -> Iterator[Turn]:
    with _naming(path):
        if path.is_dir():
            yield from _folder_turns(path)
            return
        within = path.parent.suffix.lower() == ".zip" and path.parent.is_file()
        if not within and path.suffix.lower() != ".zip":
            yield from _file_turns(path)
            return
        packed = path.parent if within else path
        with packed.open("rb") as file, zipfile.ZipFile(file) as archive:
            member = find_member(archive, path.name if within else split)
            logger.info("%s: reading %s", packed, member.name)
            yield from _file_turns(member)


def _folder_turns(folder: Location) -> Iterator[Turn]:
    found = (file for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES)
    if not (names := sorted(file.name for file in found if not _holds_labels(file.name))):
        raise GroundrayError(f"the folder has no {', '.join(_SUFFIXES)} file of its own")
    for name in names:
        with _naming(Path(name)):
            yield from _turns_by_format(folder / name)


def _holds_labels(name: str) -> bool:
    return name.endswith(irc.LINKS) or name.startswith(daily.LABELS)


def _file_turns(path: _File) -> Iterator[Turn]:
    turns = _turns_by_format(path)
    if (first := next(turns, None)) is None:
        raise GroundrayError("the file holds no turns")
    yield first
    yield from turns


def _turns_by_format(path: _File) -> Iterator[Turn]:
    suffix, name = path.suffix.lower(), path.name
    folder: Any = path.parent
    if not path.exists():
        raise GroundrayError("No such file")
    if suffix in (".jsonl", ".ndjson"):
        return _jsonl_turns(path)
    if suffix == ".json" and folder.name == "conversations":
        files = path, folder.parent / "reading_sets" / name, folder.parent / "wiki.json"
        if files[1].exists():
            return topical_turns(*(_parse(file.read_bytes()) for file in files))
    if suffix == ".json":
        return focus_turns(_parse(path.read_bytes()))
    if (stem := name.removesuffix(irc.LOG)) != name:
        if not (links := folder / f"{stem}{irc.LINKS}").exists():
            raise GroundrayError(f"{links.name} must lie beside it")
        return irc.irc_turns(_text(path.read_bytes()), _text(links.read_bytes()), stem)
    stem = name.rpartition(".")[0]
    if suffix == ".txt" and (acts := daily.acts_file(name)) and (folder / acts).exists():
        texts = (_text(file.read_bytes()) for file in (path, folder / acts))
        return daily.daily_turns(*texts, name=f"{folder.name}-{stem}")
    if suffix == ".txt":
        return personachat_turns(_text(path.read_bytes()), stem)
    if suffix == ".csv":
        text = _text(path.read_bytes())
        for needed, reader in _TABLES.items():
            if needed.issubset(columns(text)):
                return reader(text, stem)
    raise GroundrayError(
        "expected turns in a .jsonl file, a FoCus .json or .zip file, or a public set's own file"
    )


def read_lines(path: Location) -> list[str]:
    """Those that are not blank."""
    with _naming(path):
        return list(filter(None, map(str.strip, _text(path.read_bytes()).split("\n"))))


def read_replies(path: Location) -> list[Session]:
    """The lines of a .txt file, or the replies of any other file of turns."""
    if path.suffix.lower() == ".txt":
        found = list(map(Session, read_lines(path)))
    else:
        found = [session for *_, session in sessions(read_turns(path, "train"))]
    if not found:
        raise GroundrayError(f"{path}: the file holds no replies")
    return found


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
            if not set(prediction.ranking or []) <= set(range(len(turns[position].candidates))):
                raise GroundrayError(f"line {line}: ranking names a candidate that the turn lacks")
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
    shared = {
        key: value for key, value in fields.items() if key not in (*labels, "future", "state")
    }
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


def _text(content: bytes, first_line: int = 1) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise GroundrayError(f"line {line}: not UTF-8; save the file as UTF-8") from None


def _parse(content: bytes, first_line: int = 1) -> Any:
    try:
        return json.loads(_text(content, first_line))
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
