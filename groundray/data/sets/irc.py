"""Ubuntu IRC logs with reply links. A turn is a line that answers another speaker's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from groundray.dialogue import Turn
from groundray.errors import GroundrayError

LOG, LINKS = ".ascii.txt", ".annotation.txt"
_MESSAGE = re.compile(r"\[\d\d:\d\d\] <([^>]+)> +(.*)")
_NICK = re.compile(r"[\w\[\]{}^`|\\-]+")
_CONTEXT, _FUTURE, _SPEAKER_HISTORY = 10, 5, 100


class _Line(NamedTuple):
    speaker: str
    text: str


def irc_turns(log: str, links: str, name: str) -> Iterator[Turn]:
    lines = _messages(log)
    parents = {child: p for child, p in _links(links) if p < child and {p, child} <= lines.keys()}
    children = {parent: child for child, parent in sorted(parents.items(), reverse=True)}
    spoken = defaultdict(list)
    for number, line in lines.items():
        spoken[line.speaker].append(number)
    for number in sorted(parents):
        speaker, thread = lines[number].speaker, _follow(parents, number)
        if lines[thread[0]].speaker == speaker:
            continue
        root = thread[-1]
        messages = [
            {"role": "assistant" if line.speaker == speaker else "user", "content": line.text}
            for line in map(lines.__getitem__, reversed(thread[:_CONTEXT]))
        ]
        # From before the thread began, so that none of it is in there.
        earlier = [lines[other].text for other in spoken[speaker] if other < root]
        yield Turn.model_validate(
            {
                "id": f"{name}:{number}",
                "dialogue_id": f"{name}:{root}",
                "messages": messages,
                "reply": lines[number].text,
                "future": [lines[later].text for later in _follow(children, number)[:_FUTURE]],
                "speaker_history": earlier[-_SPEAKER_HISTORY:],
            }
        )


def _messages(log: str) -> dict[int, _Line]:
    """By line, from 0. The name that a message is addressed to would give its thread away."""
    found = {n: m for n, line in enumerate(log.split("\n")) if (m := _MESSAGE.match(line))}
    nicks = {message[1].lower() for message in found.values()}
    lines = {}
    for number, message in found.items():
        text = message[2]
        if (opening := _NICK.match(text)) and opening[0].lower() in nicks:
            text = text[opening.end() :].lstrip(":,; ")
        if text.strip():
            lines[number] = _Line(message[1], text.strip())
    return lines


def _links(links: str) -> Iterator[tuple[int, int]]:
    for number, line in enumerate(links.splitlines(), 1):
        if found := re.match(r"\s*(\d+) (\d+)", line):
            yield max(map(int, found.groups())), min(map(int, found.groups()))
        elif line.strip():
            raise GroundrayError(f"line {number} of its {LINKS} file: expected two line numbers")


def _follow(links: dict[int, int], start: int) -> list[int]:
    chain = []
    while start in links:
        chain.append(start := links[start])
    return chain
