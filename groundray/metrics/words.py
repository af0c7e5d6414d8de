"""Word-level scores: overlap as in Shuster et al. (2021), variety, and copying."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial

from groundray.dialogue import Prediction, Turn
from groundray.metrics.metric import Counts, Metric, Rows, each_turn
from groundray.metrics.replies import against_reference
from groundray.text import all_words

_ARTICLES = {"a", "an", "the"}
# A reply merely copies when one unbroken run from its passage makes up this much of it.
_COPIED_SHARE = 0.9


def _f1(reply: str, reference: str, ignored: set[str] = _ARTICLES) -> Counts:
    ours, theirs = (
        Counter(w for w in all_words(t) if w not in ignored) for t in (reply, reference)
    )
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total() or 1), 1


def _knowledge_f1(turn: Turn, prediction: Prediction) -> Counts | None:
    if turn.knowledge_index is None or prediction.reply is None:
        return None
    return _f1(prediction.reply, turn.knowledge[turn.knowledge_index].text)


def _rare_f1(turns: Sequence[Turn], predictions: Sequence[Prediction]) -> Rows:
    """F1 without the commonest words, which together make up half of the references."""
    counts = Counter(word for turn in turns for word in all_words(turn.reply or ""))
    common, room = set(_ARTICLES), counts.total() / 2
    for word, count in counts.most_common():
        room -= count
        if room < 0:
            break
        common.add(word)
    return against_reference(partial(_f1, ignored=common))(turns, predictions)


def _distinct(size: int, turns: Sequence[Turn], predictions: Sequence[Prediction]) -> Rows:
    seen: set[tuple[str, ...]] = set()
    rows: Rows = []
    for prediction in predictions:
        words = all_words(prediction.reply or "")
        grams = [tuple(words[i : i + size]) for i in range(len(words) - size + 1)]
        rows.append(None if prediction.reply is None else (len(set(grams) - seen), len(grams)))
        seen.update(grams)
    return rows


def _copies(turn: Turn, prediction: Prediction) -> Counts | None:
    if (chosen := prediction.passage(turn)) is None or prediction.reply is None:
        return None
    reply, passage = all_words(prediction.reply), all_words(chosen)
    run = SequenceMatcher(None, reply, passage, autojunk=False).find_longest_match().size
    return bool(reply) and run >= _COPIED_SHARE * len(reply), 1


WORD_METRICS = {
    "unigram_f1": Metric("Unigram F1", against_reference(_f1)),
    "knowledge_f1": Metric("Knowledge F1", each_turn(_knowledge_f1)),
    "rare_f1": Metric("Rare F1", _rare_f1),
    "distinct_1": Metric("Distinct-1", partial(_distinct, 1), resamples=False),
    "distinct_2": Metric("Distinct-2", partial(_distinct, 2), resamples=False),
    "copy_rate": Metric("Merely copies", each_turn(_copies)),
}
