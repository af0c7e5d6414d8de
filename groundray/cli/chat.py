"""A conversation in the terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundray.cli.options import Index, Model, Overrides, open_system
from groundray.dialogue import Reply
from groundray.errors import GroundrayError
from groundray.progress import console

if TYPE_CHECKING:
    from groundray.bot import Bot

_HELP = """\
/persona TEXT   add a fact about you; alone, forget them all
/passage TEXT   add a passage, to use instead of the index; alone, forget them all
/show           list both
/style NAME     ask a `style` model for this style; alone, for none
/reset          start a new conversation
/quit"""
_FIELDS = {"/persona": "persona", "/passage": "knowledge"}
# Escape codes and their like, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def chat(
    model: Model,
    index: Index = None,
    persona: Annotated[list[str] | None, typer.Option(help="A fact about you.")] = None,
    passage: Annotated[list[str] | None, typer.Option(help="A passage to answer from.")] = None,
    self_chat: Annotated[
        int, typer.Option("--self", min=0, metavar="N", help="Let it talk to itself for N replies.")
    ] = 0,
    opening: Annotated[str, typer.Option(help="The first message of --self.")] = "Hi!",
    overrides: Overrides = None,
) -> None:
    """Talk to a model, and see the passage and the personas behind each reply."""
    system = open_system(model, index, overrides)
    system.prepare()

    from groundray.bot import Bot

    bot = Bot(system)
    turn: dict[str, Any] = {"messages": [], "persona": persona or [], "knowledge": passage or []}
    if self_chat:
        for position, text in enumerate(_self_chat(bot, turn, opening, self_chat)):
            print(_plain(f"{'AB'[position % 2]}: {text}"), flush=True)
        return
    console.print(_HELP)
    for line in _lines():
        if line == "/quit":
            return
        if line.startswith("/"):
            _obey(line, turn)
            continue
        messages = [*turn["messages"], {"role": "user", "content": line}]
        try:
            [reply] = bot.respond([turn | {"messages": messages}])
        except GroundrayError as error:
            console.print(_plain(f"error: {error}"))
        else:
            turn["messages"] = [*messages, {"role": "assistant", "content": reply.reply}]
            turn["state"] = reply.state
            print(_plain("\n".join(_describe(reply))), end="\n\n", flush=True)


def _self_chat(bot: "Bot", turn: dict[str, Any], opening: str, replies: int) -> Iterator[str]:
    """Each side hears the other as the user, and keeps a state of its own."""
    said, states = [opening], list[Any]([None, None])
    yield opening
    for number in range(replies):
        roles = (["assistant", "user"] * len(said))[-len(said) :]
        messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]
        [reply] = bot.respond([turn | {"messages": messages, "state": states[number % 2]}])
        said.append(reply.reply.strip() or "...")
        states[number % 2] = reply.state
        yield said[-1]


def _lines() -> Iterator[str]:
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (gives input() its line editing)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if line := input("You: " if sys.stdin.isatty() else "").strip():
                yield line


def _obey(line: str, turn: dict[str, Any]) -> None:
    command, _, text = line.partition(" ")
    if field := _FIELDS.get(command):
        turn[field] = [*turn[field], text.strip()] if text else []
    elif command == "/reset":
        turn["messages"], turn["state"] = [], None
    elif command == "/style":
        turn["style"] = text.strip() or None
    elif command == "/show":
        for name, field in _FIELDS.items():
            for text in turn[field]:
                print(_plain(f"{name} {text}"))
    else:
        console.print(_HELP)


def _describe(reply: Reply) -> Iterator[str]:
    yield f"Bot: {reply.reply}"
    yield f"     ({reply.status}{'; some of the input was cut' if reply.truncated else ''})"
    for passage in reply.knowledge:
        yield f"     (passage, {passage.score:.2f}) {passage.quotation}"
    for persona in reply.persona:
        yield f"     (persona, {persona.score:.2f}) {persona.text}"
    for source in reply.sources:
        yield f"     (source) {source}"


def _plain(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))
