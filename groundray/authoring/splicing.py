"""One more candidate for consensus, which opens as one reply does and ends as another."""

from collections.abc import Iterator, Sequence

from groundray.authoring.scripts import Ask, Script
from groundray.config import DecodingConfig
from groundray.decoding.hypotheses import shared_start
from groundray.decoding.model import LanguageModel
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Candidate, Grounding
from groundray.reranking.consensus import Consensus

Ids = tuple[int, ...]

# In log-probability. Splices that fall further behind the reply they replace are mostly broken.
_MARGIN = 1.0
_MOST = 1024  # replies that repeat themselves meet in countless places


def better_splice(
    model: LanguageModel,
    prompt: Prompt,
    grounding: Grounding,
    found: Sequence[Candidate],
    settings: DecodingConfig,
) -> Script[list[Candidate]]:
    """The splice that beats every candidate, if the generator might have written it."""
    # A splice could repeat an n-gram that each of its parts has once.
    blocks = settings.no_repeat_ngram_size
    if settings.strategy != "consensus" or not settings.splice_tokens or blocks:
        return []
    consensus = Consensus(settings.passage_weight)
    ranked = consensus.rerank(grounding, found)
    joined = splices(ranked, settings)
    texts = model.tokens.decode(joined)
    further = [Candidate(text=t, score=0, ids=ids) for t, ids in zip(texts, joined, strict=True)]
    winner = consensus.rerank(grounding, ranked, further)[0]
    if winner not in further:
        return []
    [[scored]] = yield [Ask.to_score(model, prompt, winner.ids)]
    return [scored] if scored.log_prob >= ranked[0].log_prob - _MARGIN else []


def splices(ranked: Sequence[Candidate], settings: DecodingConfig) -> list[Ids]:
    """Of the best candidate with each other, wherever they share `splice_tokens` in a row."""
    distinct = {one.ids: one for one in ranked}
    streamed = shared_start(distinct)  # may have been sent already
    best, *others = distinct.values()
    joined = (
        ids
        for other in others
        for opening, ending in ((best, other), (other, best))
        if ending.complete
        for ids in _joins(opening.ids, ending.ids, settings.splice_tokens)
        if settings.min_length <= len(ids) <= settings.max_length
        and ids[: len(streamed)] == streamed
        and ids not in distinct
    )
    kept: dict[Ids, None] = {}
    for ids in joined:
        kept[ids] = None
        if len(kept) == _MOST:
            break
    return list(kept)


def _joins(opening: Ids, ending: Ids, overlap: int) -> Iterator[Ids]:
    starts: dict[Ids, list[int]] = {}
    for start in range(len(ending) - overlap + 1):
        starts.setdefault(ending[start : start + overlap], []).append(start)
    for cut in range(len(opening) - overlap + 1):
        for start in starts.get(opening[cut : cut + overlap], ()):
            # Every place within one shared run gives the same splice.
            if not (cut and start and opening[cut - 1] == ending[start - 1]):
                yield opening[:cut] + ending[start:]
