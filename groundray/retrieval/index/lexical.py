"""BM25. Its terms are part of the stored format: a change to them needs a new version."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

import bm25s
import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

_STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_ACCENT = regex.compile("[\u0300-\u036f]")
_NO_TERM = "-"  # bm25s cannot index a corpus that has no terms, and no query holds this one


def _terms(text: str, stemmer: Stemmer.Stemmer) -> list[str]:
    """Stems, or pairs of characters in the scripts that put no space between words."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    terms = []
    for run, word in _WORD.findall(unicodedata.normalize("NFC", plain)):
        if run:
            terms += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
        elif word not in _STOP_WORDS:
            terms.append(stemmer.stemWord(word))
    return terms


def _index(texts: Iterable[str]) -> bm25s.BM25:
    stemmer = Stemmer.Stemmer("english")
    vocabulary: dict[str, int] = {}
    ids = [
        [vocabulary.setdefault(term, len(vocabulary)) for term in terms or [_NO_TERM]]
        for terms in (_terms(text, stemmer) for text in texts)
    ]
    bm25 = bm25s.BM25()
    bm25.index((ids, vocabulary), show_progress=False)
    return bm25


def write_lexical(texts: Iterable[str], folder: Path) -> None:
    _index(texts).save(folder, allow_pickle=False, show_progress=False)


class Lexical:
    def __init__(self, source: Path | Iterable[str]) -> None:
        """From the folder that `write_lexical` wrote, or from a few texts."""
        if isinstance(source, Path):
            self._bm25 = bm25s.BM25.load(source, allow_pickle=False, show_progress=False)
        else:
            self._bm25 = _index(source)

    def scores(self, query: str) -> NDArray[np.float32]:
        """One for every passage."""
        terms = _terms(query, Stemmer.Stemmer("english"))  # threads must not share a stemmer
        ids = self._bm25.get_tokens_ids(list(dict.fromkeys(terms)))
        scores: NDArray[np.float32] = self._bm25.get_scores_from_ids(ids)
        return scores
