"""Running many turns' scripts at once, so that all their searches share each step of an engine."""

import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from groundray.config import DecodingConfig
from groundray.decoding.model import LanguageModel
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Candidate


class Ask(NamedTuple):
    """With `seconds`, it is optional: past that share of the engine's time, or if the engine
    fails, it gets no candidates.
    """

    model: LanguageModel
    prompt: Prompt
    settings: DecodingConfig
    final: bool = False  # the reply will be one of its candidates, so it can be streamed
    seconds: float | None = None

    @classmethod
    def to_score(cls, model: LanguageModel, prompt: Prompt, reply: Sequence[int]) -> "Ask":
        following = DecodingConfig(strategy="greedy", min_length=1, max_length=len(reply))
        return cls(model, prompt._replace(forced=reply, blocked=()), following)


Answers = list[list[Candidate]]
# Yields what it wants searched, and is sent the candidates of each, best first.
type Script[Result] = Generator[list[Ask], Answers, Result]
_Key = tuple[LanguageModel, int]  # and its engine's ticket


@dataclass
class _Search:
    askers: list[tuple[int, int]]  # a script's ticket, and the position among its asks
    asks: list[Ask]
    seconds: float = 0.0


@dataclass
class _Waiting[Result]:
    script: Script[Result]
    searches: list[_Key]
    answers: dict[int, list[Candidate]]


class Scripts[Result]:
    def __init__(self) -> None:
        self._waiting: dict[int, _Waiting[Result]] = {}
        self._searches: dict[_Key, _Search] = {}
        self._finished: dict[int, Result] = {}

    def start(self, scripts: Mapping[int, Script[Result]]) -> None:
        """By their tickets. Those that ask with one prompt share a search."""
        self._advance({ticket: (script, None) for ticket, script in scripts.items()})

    def step(self) -> dict[int, Result]:
        for model in dict.fromkeys(model for model, _ in self._searches):
            self._step(model)
        ready = [t for t, one in self._waiting.items() if len(one.answers) == len(one.searches)]
        answered = {ticket: self._waiting.pop(ticket) for ticket in ready}
        self._advance(
            {
                ticket: (one.script, [one.answers[position] for position in sorted(one.answers)])
                for ticket, one in answered.items()
            }
        )
        finished, self._finished = self._finished, {}
        return finished

    def settled(self, ticket: int) -> str:
        keys = self._waiting[ticket].searches if ticket in self._waiting else []
        if len(keys) != 1 or not all(ask.final for ask in self._searches[keys[0]].asks):
            return ""
        model, search = keys[0]
        [text] = model.tokens.decode([model.engine.settled(search)])
        return text.rstrip("\ufffd")  # the first bytes of a character that the next token ends

    def cancel(self, ticket: int) -> None:
        self._finished.pop(ticket, None)
        waiting = self._waiting.pop(ticket, None)
        for key in waiting.searches if waiting else ():
            search = self._searches.get(key)
            if search and not any(asker in self._waiting for asker, _ in search.askers):
                self._end(key, [[] for _ in search.asks])

    def _advance(self, scripts: dict[int, tuple[Script[Result], Answers | None]]) -> None:
        asked: dict[int, list[Ask]] = {}
        finished: dict[int, Result] = {}
        for ticket, (script, answers) in scripts.items():
            try:
                asked[ticket] = next(script) if answers is None else script.send(answers)
            except StopIteration as end:
                finished[ticket] = end.value
        self._finished |= finished  # only now, so that a script that raises leaves nothing behind
        alike: dict[tuple[LanguageModel, str], _Search] = {}
        for ticket, asks in asked.items():
            self._waiting[ticket] = _Waiting(scripts[ticket][0], [], {})
            for position, ask in enumerate(asks):
                same = ask.model, repr((ask.prompt, ask.seconds))
                search = alike.setdefault(same, _Search([], []))
                search.askers.append((ticket, position))
                search.asks.append(ask)
        for (model, _), search in alike.items():
            key = model, model.engine.add(search.asks[0].prompt, [a.settings for a in search.asks])
            self._searches[key] = search
            for ticket, _ in search.askers:
                self._waiting[ticket].searches.append(key)

    def _step(self, model: LanguageModel) -> None:
        own = {key: search for key, search in self._searches.items() if key[0] is model}
        started = time.perf_counter()
        try:
            found = model.engine.step()
            share = (time.perf_counter() - started) / len(own)
        except Exception:
            if any(search.asks[0].seconds is None for search in own.values()):
                raise
            found, share = {}, float("inf")
        for key, search in own.items():
            search.seconds += share
            limit = search.asks[0].seconds
            if key[1] in found:
                settings = (ask.settings for ask in search.asks)
                self._end(key, list(map(model.candidates, found[key[1]], settings)))
            elif limit is not None and search.seconds > limit:
                self._end(key, [[] for _ in search.asks])

    def _end(self, key: _Key, answers: Answers) -> None:
        key[0].engine.cancel(key[1])
        for (ticket, position), own in zip(self._searches.pop(key).askers, answers, strict=True):
            if ticket in self._waiting:
                self._waiting[ticket].answers[position] = own


def run_all[Result](scripts: Sequence[Script[Result]]) -> list[Result]:
    """Their models must have no other search under way."""
    running, results = Scripts[Result](), dict[int, Result]()
    try:
        running.start(dict(enumerate(scripts)))
        while len(results) < len(scripts):
            results |= running.step()
    finally:
        for ticket in range(len(scripts)):
            running.cancel(ticket)
    return [results[ticket] for ticket in range(len(scripts))]


def ask_all(asks: list[Ask]) -> Answers:
    def script() -> Script[Answers]:
        return (yield asks)

    return run_all([script()])[0]
