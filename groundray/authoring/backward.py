"""DialoGPT's backward model: how well a reply foretells the message that it answers."""

from collections.abc import Sequence

from groundray.authoring.scripts import Ask, ask_all
from groundray.decoding.causal import Causal
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Turn
from groundray.hardware import Hardware
from groundray.networks.pretrained import locate
from groundray.networks.tokens import Tokens

BACKWARD_TOKENS = 64


def backward_prompt(tokens: Tokens, reply: str) -> Prompt:
    return Prompt([tokens.end, *tokens.encode([reply.strip()])[0][:BACKWARD_TOKENS]])


class Backward:
    def __init__(self, folder: str, hardware: Hardware) -> None:
        self._model = Causal.load(locate(folder), hardware, BACKWARD_TOKENS + 1)

    def __call__(self, turn: Turn, replies: Sequence[str]) -> list[float]:
        """The question's mean log-probability a token, after each reply."""
        model = self._model
        question = model.reply_ids(turn.question)[:BACKWARD_TOKENS]
        asks = [Ask.to_score(model, backward_prompt(model.tokens, t), question) for t in replies]
        return [found.log_prob / found.tokens for [found] in ask_all(asks)]
