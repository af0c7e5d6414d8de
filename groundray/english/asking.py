"""What a turn asks, once the conversation is taken into account."""

import re
from dataclasses import dataclass
from typing import Self

from groundray.dialogue import Turn
from groundray.english.intents import intent
from groundray.english.questions import asked, is_question, leans_on_history, plain

_OFFERS_HELP = re.compile(r"\b(anything else|help|like to know)\b", re.IGNORECASE)
_WORDS_OF_A_MESSAGE, _EARLIER_QUESTIONS = 40, 3


@dataclass(frozen=True)
class Asking:
    question: str
    earlier: str = ""  # for a follow-up, the questions that it continues
    answer: str = ""  # and the last reply to them
    told: tuple[str, ...] = ()  # what the user said when asked back

    @classmethod
    def of(cls, turn: Turn) -> Self:
        exchanges = _exchanges(turn)
        told: list[str] = []
        position = len(exchanges) - 1
        while position and _answers_back(*exchanges[position]):
            reply, message = exchanges[position]
            told.insert(0, f"{asked(reply)} {message}" if len(message.split()) < 3 else message)
            position -= 1
        if not is_question(exchanges[position][1]) or intent(exchanges[position][1]) != "question":
            told, position = [], len(exchanges) - 1
        answer, question = exchanges[position]
        earlier: list[str] = []
        while position and leans_on_history(exchanges[position][1]):
            position -= 1
            if intent(exchanges[position][1]) == "question":
                earlier.insert(0, _opening(plain(exchanges[position][1])))
        context = " ".join(earlier[-_EARLIER_QUESTIONS:])
        return cls(plain(question), context, _opening(answer) if context else "", tuple(told))

    @property
    def in_context(self) -> str:
        return " ".join(filter(None, (self.earlier, self.answer, self.question)))


def _exchanges(turn: Turn) -> list[tuple[str, str]]:
    """Each of the user's messages, after the reply that came before it."""
    exchanges, reply = [], ""
    for message in turn.messages:
        if message.role == "assistant":
            reply = message.content.strip()
        elif message.role == "user" and message.content.strip():
            exchanges.append((reply, message.content))
            reply = ""
    return exchanges


def _answers_back(reply: str, message: str) -> bool:
    asks_back = reply.endswith("?") and not _OFFERS_HELP.search(asked(reply))
    return asks_back and not is_question(message)


def _opening(text: str) -> str:
    return " ".join(text.split()[:_WORDS_OF_A_MESSAGE])
