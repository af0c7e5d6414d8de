"""NLTK's METEOR, matching words and their stems. It has no synonyms, which need a download."""

import re
from functools import lru_cache
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from nltk.translate.meteor_score import single_meteor_score

TOKEN = re.compile(r"\w+|[^\w\s]")
_STEMMER = SimpleNamespace(stem=lru_cache(65536)(PorterStemmer().stem))
_NO_WORDNET = SimpleNamespace(synsets=lambda word: [])


def meteor(reply: str, reference: str) -> float:
    theirs, ours = TOKEN.findall(reference), TOKEN.findall(reply)
    return float(single_meteor_score(theirs, ours, stemmer=_STEMMER, wordnet=_NO_WORDNET))
