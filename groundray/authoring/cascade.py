"""The rerankers and filters that any generator's candidates can pass through, in their order."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, partial

from groundray.authoring.backward import Backward
from groundray.config import DecodingConfig, RerankersConfig, SupportConfig, SystemConfig
from groundray.dialogue import Candidate, Grounding, Turn
from groundray.errors import GroundrayError
from groundray.hardware import Hardware
from groundray.reranking.coherence import Coherence
from groundray.reranking.consensus import Consensus
from groundray.reranking.ensemble import BertScore, mean_agreement, meteor_matrix
from groundray.reranking.entailment import Entailment
from groundray.reranking.filters import Safety, contradicts, repeats
from groundray.reranking.ranker import Ranker

# The setting that turns each on, and the system whose model has such a folder.
_TRAINED = {"backward": ("mmi_weight", "dialogpt"), "coherence": ("coherent", "plato2")}


def needed_bases(config: SystemConfig, own: Collection[str]) -> list[str]:
    """The networks that the settings turn on, besides the model's `own`."""
    decoding, given = config.decoding, config.rerankers
    on = [name for name, (setting, _) in _TRAINED.items() if getattr(decoding, setting)]
    wanted = [
        (decoding.ensemble == "bertscore", given.encoder),
        (decoding.safety, given.toxicity),
        (decoding.consistent, config.support.base),
        (decoding.final_ranker, given.ranker),
    ]
    trained = [_trained(given, name) for name in on if name not in own]
    return trained + [base for used, base in wanted if used and base]


def _trained(config: RerankersConfig, name: str) -> str:
    if folder := getattr(config, name):
        return str(folder)
    setting, system = _TRAINED[name]
    raise GroundrayError(
        f"decoding.{setting} needs rerankers.{name}: the folder `{name}` of a {system} model"
    )


class Cascade:
    """Each network is loaded when a setting first calls for it."""

    def __init__(self, config: RerankersConfig, support: SupportConfig, hardware: Hardware) -> None:
        self._config, self._support, self._hardware = config, support, hardware

    def rerank(
        self, turn: Turn, grounding: Grounding, found: Sequence[Candidate], settings: DecodingConfig
    ) -> list[Candidate]:
        """Best first. Only the safety filter may leave none."""
        ranked = self._ordered(turn, grounding, list(found), settings)
        if settings.safety:
            unsafe = self._safety.refused(_texts(ranked))
            ranked = [one for one in ranked if one.text not in unsafe]
        if words := settings.repeat_words:
            ranked = _without(ranked, partial(repeats, turn.utterances, words))
        if settings.coherent:
            ranked = _by(ranked, partial(self._coherence, turn))[: settings.coherent]
        if settings.consistent:
            ranked = _without(ranked, partial(contradicts, self._entailment, turn))
        if settings.final_ranker:
            ranked = _by(ranked, partial(self._ranker, turn))
        return ranked

    def _ordered(
        self, turn: Turn, grounding: Grounding, ranked: list[Candidate], settings: DecodingConfig
    ) -> list[Candidate]:
        if settings.per_token:
            ranked = _sorted(ranked, map(_per_token, ranked))
        if weight := settings.mmi_weight:
            backward = dict(zip(_texts(ranked), self._backward(turn, _texts(ranked)), strict=True))
            mixed = (weight * backward[one.text] + (1 - weight) * _per_token(one) for one in ranked)
            ranked = _sorted(ranked, mixed)
        if settings.strategy == "consensus":
            ranked = Consensus(settings.passage_weight).rerank(grounding, ranked)
        if settings.ensemble != "none":
            metric = meteor_matrix if settings.ensemble == "meteor" else self._bertscore
            ranked = _sorted(ranked, mean_agreement(metric([one.text for one in ranked])))
        return ranked

    @cached_property
    def _backward(self) -> Backward:
        return Backward(_trained(self._config, "backward"), self._hardware)

    @cached_property
    def _coherence(self) -> Coherence:
        return Coherence(_trained(self._config, "coherence"), self._hardware)

    @cached_property
    def _bertscore(self) -> BertScore:
        return BertScore(self._config.encoder, self._hardware)

    @cached_property
    def _safety(self) -> Safety:
        return Safety(self._config, self._hardware)

    @cached_property
    def _entailment(self) -> Entailment:
        return Entailment(self._support.base, self._support.max_tokens, self._hardware)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._config.ranker, self._hardware)


def _texts(candidates: list[Candidate]) -> list[str]:
    return list(dict.fromkeys(one.text for one in candidates))


def _per_token(candidate: Candidate) -> float:
    """A reply from a pool has only its matcher's score."""
    return candidate.log_prob / candidate.tokens if candidate.tokens else candidate.score


def _sorted(candidates: list[Candidate], scores: Iterable[float]) -> list[Candidate]:
    """One that stops in mid-sentence wins only if all do."""
    scored = sorted(zip(candidates, scores, strict=True), key=lambda p: (not p[0].complete, -p[1]))
    return [candidate for candidate, _ in scored]


def _by(candidates: list[Candidate], score: Callable[[list[str]], list[float]]) -> list[Candidate]:
    distinct = {one.text: one for one in candidates}
    return _sorted(list(distinct.values()), score(list(distinct))) if distinct else []


def _without(candidates: list[Candidate], is_faulty: Callable[[str], bool]) -> list[Candidate]:
    faulty = set(filter(is_faulty, _texts(candidates)))
    return [one for one in candidates if one.text not in faulty] or candidates
