"""Reading turns and predictions. A fault is reported with its file, place and cause."""

import logging
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from groundray.data import files
from groundray.data.archive import find_member
from groundray.data.files import File, naming, read_text
from groundray.data.focus import focus_turns, is_focus
from groundray.data.records import HEADER, Records, is_header
from groundray.data.sessions import Session, sessions
from groundray.data.sets import blended, daily, empathetic, irc
from groundray.data.sets.personachat import personachat_turns
from groundray.data.sets.topical import topical_turns
from groundray.data.tables import TABLES, table_rows
from groundray.dialogue import Prediction, Turn
from groundray.errors import GroundrayError, OnFault, blaming
from groundray.locations import Location

SAMPLE = Path(__file__).with_name("sample")

_FORMS = (".jsonl", ".ndjson", ".json", *TABLES, ".txt")
_SET_TABLES = {
    blended.COLUMNS: blended.blended_turns,
    empathetic.COLUMNS: empathetic.empathetic_turns,
}

logger = logging.getLogger(__name__)


def read_turns(path: Location, split: str = "valid") -> list[Turn]:
    """From a zip archive, the file of `split`, or the one named as ARCHIVE.zip/FILE."""
    return list(stream_turns(path, split))


def stream_turns(path: Location, split: str = "valid", on_fault: OnFault = None) -> Iterator[Turn]:
    with naming(path):
        turns = (
            _folder_turns(path, on_fault) if path.is_dir() else _file_turns(path, split, on_fault)
        )
        if first := next(turns, None):
            yield from chain([first], turns)
        elif not on_fault:
            raise GroundrayError("the file holds no turns")


def _file_turns(path: Location, split: str, on_fault: OnFault) -> Iterator[Turn]:
    within = path.parent.suffix.lower() == ".zip" and path.parent.is_file()
    if not within and path.suffix.lower() != ".zip":
        yield from _turns_by_format(path, on_fault)
        return
    packed = path.parent if within else path
    with packed.open("rb") as file, zipfile.ZipFile(file) as archive:
        member = find_member(archive, path.name if within else split)
        logger.info("%s: reading %s", packed, member.name)
        yield from _turns_by_format(member, on_fault)


def _folder_turns(folder: Location, on_fault: OnFault) -> Iterator[Turn]:
    found = (file for file in folder.iterdir() if files.form(file) in _FORMS)
    if not (names := sorted(file.name for file in found if not _is_aside(file.name))):
        raise GroundrayError(f"the folder has no {', '.join(_FORMS)} file of its own")
    for name in names:
        with naming(name):
            own = partial(_fault_in, name, on_fault) if on_fault else None
            yield from _turns_by_format(folder / name, own)


def _fault_in(name: str, on_fault: Callable[[str], None], fault: str) -> None:
    on_fault(f"{name}: {fault}")


def _is_aside(name: str) -> bool:
    """It holds another file's labels, or is hidden, or is Excel's lock."""
    return name.endswith(irc.LINKS) or name.startswith((*daily.LABELS, ".", "~$"))


def _turns_by_format(path: File, on_fault: OnFault) -> Iterator[Turn]:
    if not path.exists():
        raise GroundrayError("No such file")
    form = files.form(path)
    if form in (".jsonl", ".ndjson"):
        return Records(path.name, on_fault).turns(files.json_lines(path))
    if form == ".json":
        return _json_turns(path, on_fault)
    if form in TABLES:
        return _table_turns(path, on_fault)
    if form == ".txt":
        return _text_turns(path)
    raise GroundrayError(f"expected a file of turns: {', '.join(_FORMS)} or .zip")


def _json_turns(path: File, on_fault: OnFault) -> Iterator[Turn]:
    folder: Any = path.parent
    if folder.name == "conversations":
        parts = path, folder.parent / "reading_sets" / path.name, folder.parent / "wiki.json"
        if parts[1].exists():
            return topical_turns(*(files.parse(read_text(part)) for part in parts))
    rest = files.json_items(path)
    items = chain([first], rest) if (first := next(rest, None)) else rest
    if first and is_focus(first[1]):
        return focus_turns((item for _, item in items), on_fault)
    return Records(path.name, on_fault).turns(items)


def _table_turns(path: File, on_fault: OnFault) -> Iterator[Turn]:
    rest = table_rows(
        path, lambda own: is_header(own) or any(map(own.issuperset, _SET_TABLES)), HEADER
    )
    rows = chain([first], rest) if (first := next(rest, None)) else rest
    for columns, reader in _SET_TABLES.items():
        if first and columns <= first[1].keys():
            texts = ({name: str(cell or "") for name, cell in row.items()} for _, row in rows)
            return reader(texts, files.plain_name(path).stem)
    return Records(path.name, on_fault, cells=True).turns(rows)


def _text_turns(path: File) -> Iterator[Turn]:
    folder: Any = path.parent
    name = files.plain_name(path)
    if (acts := daily.acts_file(name.name)) and (folder / acts).exists():
        return daily.daily_turns(
            read_text(path), read_text(folder / acts), f"{folder.name}-{name.stem}"
        )
    if (stem := name.name.removesuffix(irc.LOG)) != name.name:
        if not (links := folder / f"{stem}{irc.LINKS}").exists():
            raise GroundrayError(f"{links.name} must lie beside it")
        return irc.irc_turns(read_text(path), read_text(links), stem)
    return personachat_turns(read_text(path), name.stem)


def read_lines(path: Location) -> list[str]:
    """Those that are not blank."""
    with naming(path):
        return list(filter(None, map(str.strip, files.lines(path))))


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
    with naming(path):
        for place, fields in files.json_lines(path):
            with blaming(place):
                prediction = Prediction.model_validate(fields)
                if not waiting.get(prediction.id):
                    cause = "occurs too often" if prediction.id in waiting else "is not in the data"
                    raise ValueError(f"id {prediction.id} {cause}")
                position = waiting[prediction.id].popleft()
                _check_fit(prediction, turns[position])
                matched[position] = prediction
        if missing := [turn for position, turn in enumerate(turns) if position not in matched]:
            raise GroundrayError(
                f"{len(missing)} of {len(turns)} turns have no prediction, {missing[0].name} first"
            )
    return [matched[position] for position in range(len(turns))]


def _check_fit(prediction: Prediction, turn: Turn) -> None:
    from_index = prediction.knowledge and not turn.knowledge
    turn.check_indices(
        None if from_index else prediction.knowledge_index, prediction.persona_indices or []
    )
    if not set(prediction.ranking or []) <= set(range(len(turn.candidates))):
        raise ValueError("ranking names a candidate that the turn lacks")
