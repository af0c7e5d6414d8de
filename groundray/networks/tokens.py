"""Users' text as token ids."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from groundray.networks.pretrained import load_tokenizer


class Tokens:
    """A tokenizer that takes `</s>` or `[SEP]` in a text as the characters they are."""

    def __init__(self, base: str | Path) -> None:
        tokenizer = load_tokenizer(base)
        self.pad: int = tokenizer.pad_token_id
        self.end: int = tokenizer.eos_token_id
        self.size = len(tokenizer)
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True
        self.before, self.after = self._frame("a")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens. A text that occurs twice is tokenised once."""
        distinct = list(dict.fromkeys(texts))
        encodings = self._backend.encode_batch_fast(distinct, add_special_tokens=False)
        ids = {text: encoding.ids for text, encoding in zip(distinct, encodings, strict=True)}
        return [ids[text] for text in texts]

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self._backend.decode_batch(sequences)]

    @cached_property
    def pair_frame(self) -> list[list[int]]:
        """The special tokens before, between and after the two texts of a pair."""
        return self._frame("a", "a")

    def _frame(self, *texts: str) -> list[list[int]]:
        encoding = self._backend.encode(*texts)
        gaps: list[list[int]] = [[] for _ in range(len(texts) + 1)]
        gap = 0
        for token, text_index in zip(encoding.ids, encoding.sequence_ids, strict=True):
            if text_index is None:
                gaps[gap].append(token)
            else:
                gap = text_index + 1
        return gaps


def fair_share(lengths: list[int], room: int) -> int:
    """The greatest cap under which the lengths fit into the room."""
    for taken, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - taken)
        if length > share:
            return share
        room -= length
    return max(lengths, default=0)
