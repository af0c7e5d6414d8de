"""What `check` counts. It keeps digests, and no texts."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from groundray.data.dialogues import opening
from groundray.dialogue import Turn

_EXAMPLES = 3
# At four characters a token, since `check` loads no tokenizer. These are `default`'s limits.
_PROMPT, _QUESTION, _REPLY = 4 * 440, 4 * 440, 4 * 510


class Audit:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}  # ids of turns, for each kind of finding
        self._dialogues: set[str | bytes] = set()
        self._openings: set[bytes] = set()
        self._ids: set[str | None] = set()
        self._contents: set[bytes] = set()

    def add(self, turn: Turn) -> None:
        start = opening(turn, self.counts["turns"])
        said = turn.model_dump_json(include={"messages", "persona", "knowledge", "reply"})
        content = hashlib.blake2b(said.encode(), digest_size=12).digest()
        longest = max((len(passage.content) for passage in turn.knowledge), default=0)
        has = {
            "turns": True,
            "with_knowledge": turn.knowledge,
            "with_persona": turn.persona,
            "with_reply": turn.reply,
            "with_knowledge_index": turn.knowledge_index is not None,
            "with_persona_indices": turn.persona_indices is not None,
        }
        findings = {
            "duplicates": content in self._contents,
            "repeated_ids": turn.id in self._ids,
            "likely_truncated": longest + len(turn.question) > _PROMPT
            or len(turn.reply or "") > _REPLY,
            "question_likely_too_long": len(turn.question) > _QUESTION,
        }
        self.counts.update({name: int(bool(holds)) for name, holds in (has | findings).items()})
        for name in filter(findings.get, findings):
            self._note(name, turn)
        self._dialogues.add(turn.dialogue_id or start)
        self._openings.add(start)
        self._ids.add(turn.id)
        self._contents.add(content)

    def summary(self, valid: Iterable[Turn] | None) -> dict[str, int]:
        """Dialogues are compared by their words, since two files may both number theirs from 1."""
        counts = {"turns": 0, "dialogues": len(self._dialogues), **self.counts}
        if valid is None:
            return counts
        shared = {start: t for t in valid if (start := opening(t, -1)) in self._openings}
        for turn in shared.values():
            self._note("shared_dialogues", turn)
        return counts | {"shared_dialogues": len(shared)}

    def _note(self, finding: str, turn: Turn) -> None:
        own = self.examples.setdefault(finding, [])
        own += [str(turn.id)] * (len(own) < _EXAMPLES)
