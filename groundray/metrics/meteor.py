"""NLTK's METEOR, matching words and their stems. It has no synonyms, which need a download."""

from functools import lru_cache
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import single_meteor_score

from groundray.text import words_and_marks

STEMMER = SimpleNamespace(stem=lru_cache(65536)(PorterStemmer().stem))
_NO_WORDNET = SimpleNamespace(synsets=lambda word: [])


def meteor(reply: str, reference: str) -> float:
    theirs, ours = words_and_marks(reference), words_and_marks(reply)
    return float(single_meteor_score(theirs, ours, stemmer=STEMMER, wordnet=_NO_WORDNET))
