"""Turns from records that each hold a turn, a log, a question with its reply, or a message."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile
from typing import Any

from groundray.data.fields import from_cells, message, names, renamed, tidied
from groundray.data.tables import column_name
from groundray.dialogue import Turn
from groundray.errors import OnFault, blaming

HEADER = "`messages`, or `question`, or `dialogue_id`, `role` and `content`"
Fields = dict[str, Any]
_LABELS = ("reply", "knowledge_index", "persona_indices", "must_contain", "must_not_contain")
_MESSAGE = {"role", "content"}

logger = logging.getLogger(__name__)


def is_header(columns: set[str]) -> bool:
    own = names(columns)
    # One word alone, such as "Customer", may be a title.
    return (
        "messages" in own
        or own >= _MESSAGE
        or "question" in (own if len(columns - {""}) > 1 else columns)
    )


class Records:
    def __init__(self, source: str, on_fault: OnFault = None, cells: bool = False) -> None:
        self._source, self._on_fault, self._cells = source, on_fault, cells
        self._unused: set[str] = set()
        self._earlier: dict[Any, list[Fields]] = {}  # of questions and replies, by dialogue
        self._logs: dict[Any, tuple[str, list[Fields]]] = {}  # of messages, with the first's place

    def turns(self, records: Iterable[tuple[str, Any]]) -> Iterator[Turn]:
        for number, (place, record) in enumerate(records, 1):
            with blaming(place, self._on_fault):
                yield from map(self._validated, self._read(place, number, record))
        for dialogue, (place, rows) in self._logs.items():
            with blaming(f"the conversation from {place}", self._on_fault):
                yield from map(self._validated, self._conversation(dialogue, rows))
        if self._unused:
            logger.warning("%s: fields not used: %s", self._source, ", ".join(sorted(self._unused)))

    def _validated(self, fields: Fields) -> Turn:
        self._unused |= fields.keys() - Turn.model_fields.keys()
        return Turn.model_validate(fields)

    def _read(self, place: str, number: int, record: Any) -> list[Fields]:
        if isinstance(record, list) and record and all(isinstance(one, dict) for one in record):
            record = {"messages": record}
        if not isinstance(record, dict):
            raise ValueError("expected a JSON object")
        fields = renamed(record)
        is_message = "messages" not in fields and fields.keys() >= _MESSAGE
        if is_message and self._cells and fields.get("dialogue_id") is None:
            raise ValueError(
                "a row for each message needs a dialogue_id, to tell conversations apart"
            )
        is_exchange = "messages" not in fields and "question" in fields
        if is_exchange and "content" in fields and "question" not in map(column_name, record):
            raise ValueError("two fields could each hold the user's words; name one `question`")
        fields = tidied(from_cells(fields) if self._cells else fields)
        if is_message:
            said = message({key: fields.pop(key, "") for key in _MESSAGE})
            self._logs.setdefault(fields.get("dialogue_id"), (place, []))[1].append(fields | said)
            return []
        fields.setdefault("id", number)
        if is_exchange:
            return [self._exchange(fields)]
        return _log_turns(fields) or [fields]

    def _exchange(self, fields: Fields) -> Fields:
        """Its history is the earlier rows of its dialogue."""
        dialogue = fields.get("dialogue_id")
        earlier = [] if dialogue is None else self._earlier.setdefault(str(dialogue), [])
        earlier.append({"role": "user", "content": fields.pop("question", "")})
        fields["messages"] = list(earlier)
        if fields.get("reply"):
            earlier.append({"role": "assistant", "content": fields["reply"]})
        return fields

    def _conversation(self, dialogue: Any, rows: list[Fields]) -> Iterator[Fields]:
        """A persona holds until another is given. The other fields belong to their own turn."""
        name, said, given, count = dialogue or "1", list[Fields](), Fields(), 0
        spoken = (row for row in rows if row["role"] != "system")
        runs = [list(run) for _, run in groupby(spoken, key=lambda row: row["role"])]
        for run in runs:
            role, text = run[0]["role"], "\n".join(str(row["content"]) for row in run).strip()
            given |= {
                k: v
                for row in run
                for k, v in row.items()
                if k not in _MESSAGE and v not in (None, [])
            }
            answers = bool(said) and role == "assistant"
            said.append({"role": role, "content": text})
            if answers or (role == "user" and run is runs[-1]):  # the last question may be open
                count += 1
                own = {"messages": said[:-1], "reply": text} if answers else {"messages": said}
                yield given | own | {"id": f"{name}/{count}", "dialogue_id": name}
                given = {key: given[key] for key in given.keys() & {"persona"}}
        if not count:
            logger.warning("%s: the user says nothing in conversation %s", self._source, name)


def _log_turns(fields: Fields) -> list[Fields]:
    """A chat log ends with the assistant, and each of its answers to the user is a turn."""
    messages = fields.get("messages")
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        return []
    roles = [one["role"] for one in messages]
    if roles[-1:] != ["assistant"] or any(fields.get(key) not in (None, []) for key in _LABELS):
        return []
    answers = [i for i in range(1, len(roles)) if roles[i - 1 : i + 1] == ["user", "assistant"]]
    shared = {k: v for k, v in fields.items() if k not in (*_LABELS, "future", "state")}

    def reply(position: int) -> str:
        run = takewhile(lambda one: one["role"] == "assistant", messages[position:])
        return "\n".join(str(one["content"] or "") for one in run)

    return [
        shared
        | {
            "id": f"{fields['id']}/{number}",
            "dialogue_id": fields.get("dialogue_id") or fields["id"],
            "messages": messages[:position],
            "reply": reply(position),
        }
        for number, position in enumerate(answers, 1)
    ]
