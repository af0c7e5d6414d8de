"""Putting questions about a passage to an instruction-tuned T5."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.networks.batching import batch_tokens, run_batched
from groundray.networks.bert import Pair
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.rehearsal import read_rehearsal
from groundray.networks.t5 import FirstToken
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen

_YES_OR_NO = "\n\nOPTIONS:\n- yes\n- no"
_OPTIONS = ("yes", "Yes", "no", "No", "it's", "It's")


class Answer(NamedTuple):
    """Log-probabilities, among these three."""

    yes: float
    no: float
    unknown: float

    @property
    def odds(self) -> float:
        return self.yes - self.no


# Yields prompts and is sent their answers, so that many turns' inquiries share each batch.
type Inquiry[Result] = Generator[list[str], list[Answer], Result]


class Reader:
    def __init__(self, base: str | Path, max_tokens: int, hardware: Hardware) -> None:
        model = load_seq2seq(base)
        if model.config.model_type != "t5" or not model.config.is_gated_act:
            raise GroundrayError(f"reader.base must be a Flan-T5, and {base} is not")
        self._tokens = Tokens(base)
        options = [ids[0] for ids in self._tokens.encode(_OPTIONS)]
        weights = Frozen(hardware, int8=True)
        self._network = FirstToken(model, options, weights)
        self._room = max_tokens - len(self._tokens.after)
        self._batch_tokens = batch_tokens(hardware) // 4  # its layers are that much wider
        if hardware.has_int8:
            self._answer([answers(*pair) for pair in read_rehearsal()[:2]])
            weights.settle()

    def run[Result](self, inquiries: Sequence[Inquiry[Result]]) -> list[Result]:
        results: dict[int, Result] = {}
        waiting: dict[int, list[Answer] | None] = dict.fromkeys(range(len(inquiries)))
        while waiting:
            asked: dict[int, list[str]] = {}
            for position, answers in waiting.items():
                inquiry = inquiries[position]
                try:
                    asked[position] = next(inquiry) if answers is None else inquiry.send(answers)
                except StopIteration as finished:
                    results[position] = finished.value
            found = iter(self._answer([prompt for own in asked.values() for prompt in own]))
            waiting = {position: [next(found) for _ in own] for position, own in asked.items()}
        return [results[position] for position in range(len(inquiries))]

    @torch.inference_mode()
    def _answer(self, prompts: Sequence[str]) -> list[Answer]:
        def options(batch: Sequence[Pair]) -> torch.Tensor:
            return self._network(batch).view(-1, 3, 2).logsumexp(2).log_softmax(1)

        # The question comes last, so it is the passage that loses its start.
        kept = [ids[-self._room :] + self._tokens.after for ids in self._tokens.encode(prompts)]
        rows = run_batched(options, [Pair(ids, 0) for ids in kept], self._batch_tokens)
        return [Answer(*row) for row in rows.tolist()]


def answers(passage: str, question: str) -> str:
    return f'Does "{passage}" answer the question "{question}"?{_YES_OR_NO}'


def has_detail(passage: str, question: str) -> str:
    return (
        f"Question: {question}\n\nText: {passage}\n\n"
        f"Does the text contain the information needed to answer the question?{_YES_OR_NO}"
    )


def mentions(passage: str, question: str) -> str:
    """Asked whether a passage answers, the model says no wherever the answer itself is no."""
    return (
        f'{passage}\n\nA customer asks: "{question}"\n\n'
        f"Does the text above mention what the customer is asking about?{_YES_OR_NO}"
    )


def suits(passage: str, facts: str, question: str) -> str:
    return (
        f'{passage}\n\nA customer says: "{facts} {question}"\n\n'
        f"Is the option above the right one for this customer?{_YES_OR_NO}"
    )


def decides(passage: str, facts: str, question: str) -> str:
    text = f"{passage}\n\nAbout me: {facts}" if passage and facts else passage or facts
    return (
        f"{text}\n\nBased on the paragraph above: {question}\n\n"
        "OPTIONS:\n- Yes\n- It's impossible to say\n- No"
    )
