"""Splitting a text into words."""

import re

_WORD = re.compile(r"[^\W_]+")
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]")


def all_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def words_and_marks(text: str) -> list[str]:
    return _WORD_OR_MARK.findall(text)
