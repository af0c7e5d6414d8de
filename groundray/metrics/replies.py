"""Scores for a reply against the reference, with the settings of the FoCus leaderboard."""

from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace

from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenize import tokenize
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.chrf import CHRF

from groundray.dialogue import Prediction, Turn
from groundray.metrics.expectations import FACTS
from groundray.metrics.meteor import STEMMER
from groundray.metrics.metric import Counter, Counts, Metric, each_turn

_BLEU = BLEU()
_CHRF = CHRF(word_order=2, eps_smoothing=True)
# As `use_stemmer=True`, which would stem each word again at every occurrence.
_ROUGE = RougeScorer(
    ["rougeL"], tokenizer=SimpleNamespace(tokenize=partial(tokenize, stemmer=STEMMER))
)
_remembered = lru_cache(maxsize=65536)  # the settings of a sweep mostly give the same replies


def against_reference(count: Callable[[str, str], Counts]) -> Counter:
    def counted(turn: Turn, prediction: Prediction) -> Counts | None:
        if not turn.reply or prediction.reply is None:
            return None
        return count(prediction.reply, turn.reply)

    return each_turn(counted)


@_remembered
def _bleu(reply: str, reference: str) -> BLEUScore:
    score: BLEUScore = _BLEU.corpus_score([reply], [[reference]])
    return score


def _turn_bleu(reply: str, reference: str) -> Counts:
    return _bleu(reply, reference).score / 100, 1


def _bleu_counts(reply: str, reference: str) -> Counts:
    score = _bleu(reply, reference)
    return *score.counts, *score.totals, score.sys_len, score.ref_len


def _corpus_bleu(sums: Counts) -> float:
    whole = [int(count) for count in sums]
    return BLEU.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], smooth_method="exp").score


@_remembered
def _chrf(reply: str, reference: str) -> Counts:
    return _CHRF.corpus_score([reply], [[reference]]).score / 100, 1


@_remembered
def _rouge_l(reply: str, reference: str) -> Counts:
    return _ROUGE.score(reference, reply)["rougeL"].fmeasure, 1


REPLY_METRICS = {
    "bleu": Metric("BLEU", against_reference(_turn_bleu)),
    "corpus_bleu": Metric("Corpus BLEU", against_reference(_bleu_counts), _corpus_bleu),
    "chrf": Metric("chrF++", against_reference(_chrf)),
    "rouge_l": Metric("ROUGE-L", against_reference(_rouge_l)),
    "facts": FACTS,
}
