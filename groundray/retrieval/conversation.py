"""What a turn's text says about the conversation so far. Labels play no part."""

from collections.abc import Iterator

from groundray.dialogue import Turn
from groundray.english.words import names
from groundray.retrieval.cross_encoder import Query

_EARLIER_MESSAGES = 24
_WORDS_OF_LAST_REPLY, _EARLIER_NAMES, _WORDS_OF_PERSONA = 24, 8, 64


class Conversation:
    def __init__(self, turn: Turn) -> None:
        earlier = [message for message in turn.messages[:-1] if message.role != "system"]
        earlier = earlier[-_EARLIER_MESSAGES:]
        self.turn = turn
        self.question, self.personas = turn.question, turn.persona
        self.history = [message.content for message in earlier]
        self.asked = [message.content for message in earlier if message.role == "user"]
        self.replies = [message.content for message in earlier if message.role == "assistant"]

    def embedded_texts(self) -> Iterator[str]:
        yield from (self.question, *self.personas, *self.replies)

    def query(self) -> Query:
        """The question, then the last reply, names from before it, and the personas."""
        last = " ".join((self.replies or self.asked or [""])[-1].split()[:_WORDS_OF_LAST_REPLY])
        named = dict.fromkeys(
            word.strip(",.;:!?")
            for text, known in zip(self.history, map(names, self.history), strict=True)
            for word in (text.split() if known else ())
            if word[:1].isupper() and names(f"of {word}") & known
        )
        unsaid = [word for word in named if word not in last][:_EARLIER_NAMES]
        persona = " ".join(self.personas).split()[:_WORDS_OF_PERSONA]
        return Query(self.turn, after=f"| {last} | {' '.join(unsaid)} | {' '.join(persona)}")
