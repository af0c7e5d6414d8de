"""Where a ranking puts the true reply among a turn's candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from groundray.dialogue import Prediction, Turn
from groundray.metrics.metric import Counts, Metric, each_turn


def _of_rank(title: str, credit: Callable[[int], float]) -> Metric:
    def count(turn: Turn, prediction: Prediction) -> Counts | None:
        if prediction.ranking is None or turn.reply not in turn.candidates:
            return None
        ranks = (r for r, i in enumerate(prediction.ranking, 1) if turn.candidates[i] == turn.reply)
        return next(map(credit, ranks), 0), 1

    return Metric(title, each_turn(count))


RANK_METRICS = {
    "recall_at_1": _of_rank("Recall@1", lambda rank: rank == 1),
    "recall_at_2": _of_rank("Recall@2", lambda rank: rank <= 2),
    "recall_at_5": _of_rank("Recall@5", lambda rank: rank <= 5),
    "mrr": _of_rank("MRR", lambda rank: 1 / rank),
}


def rank_by_tfidf(turns: Sequence[Turn], passages: Sequence[str]) -> list[Prediction]:
    """By the cosine with the persona, the passage and the conversation."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    contexts = [
        " ".join([*turn.persona, passage, *turn.utterances])
        for turn, passage in zip(turns, passages, strict=True)
    ]
    rows = {text: row for row, text in enumerate({c: 0 for t in turns for c in t.candidates})}
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    vectors = words.fit_transform([*rows, *contexts])
    cosines = (
        (vectors[[rows[text] for text in turn.candidates]] @ vectors[row].T).toarray()[:, 0]
        for row, turn in enumerate(turns, len(rows))
    )
    return [Prediction(ranking=np.argsort(-own, kind="stable").tolist()) for own in cosines]
