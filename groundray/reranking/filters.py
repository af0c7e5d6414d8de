"""Reasons to drop a candidate: it is abusive, it says nothing new, or it contradicts the bot."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from groundray.config import RerankersConfig
from groundray.data.reading import read_lines
from groundray.dialogue import Turn
from groundray.english.abuse import Abuse
from groundray.english.words import stems
from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.locations import location
from groundray.networks.classifier import Classifier
from groundray.reranking.entailment import Entailment
from groundray.text import all_words

_HARMFUL = {"toxic", "toxicity", "offensive", "hate", "unsafe"}
_CONTRADICTS, _OWN_REPLIES, _TOKENS = 0.5, 3, 256


def repeats(said: Sequence[str], words: int, reply: str) -> bool:
    """It shares a run of so many words with an earlier message, or is one over again."""
    own = all_words(reply)
    return any(
        own == other
        or SequenceMatcher(None, own, other, autojunk=False).find_longest_match().size >= words
        for other in map(all_words, said)
    )


def contradicts(entailment: Entailment, turn: Turn, reply: str) -> bool:
    """Only texts that share a word are compared: the model calls unrelated ones contradictory."""
    own = [message.content for message in turn.messages if message.role == "assistant"]
    related = (text for text in own[-_OWN_REPLIES:] if stems(text) & stems(reply))
    return any(entailment(text, reply, "contradiction") > _CONTRADICTS for text in related)


class Safety:
    def __init__(self, config: RerankersConfig, hardware: Hardware) -> None:
        self._abuse = Abuse(read_lines(location(config.words)) if config.words else [])
        self._classifier, self._harmful = None, list[int]()
        if config.toxicity:
            self._classifier = Classifier(config.toxicity, _TOKENS, hardware)
            labels = self._classifier.labels
            self._harmful = [i for i, name in enumerate(labels) if name.lower() in _HARMFUL]
            if not self._harmful:
                raise GroundrayError(f"rerankers.toxicity has no label among {sorted(_HARMFUL)}")

    def refused(self, texts: Sequence[str]) -> set[str]:
        found = set(filter(self._abuse.is_in, texts))
        if self._classifier:
            harm = self._classifier.logits(texts)[:, self._harmful].amax(1).tolist()
            found |= {text for text, logit in zip(texts, harm, strict=True) if logit > 0}
        return found
