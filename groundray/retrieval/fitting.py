"""Fitting the selector's small models, and its persona threshold."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from groundray.data.dialogues import group_dialogues, split_dialogues
from groundray.dialogue import Turn
from groundray.english.words import Rarity
from groundray.retrieval.contests import Contest, contests, labelled_window
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.domain import Domain
from groundray.retrieval.embedder import Embedder, Vectors
from groundray.retrieval.passage_features import Features, cohesion, passage_features
from groundray.retrieval.persona_features import persona_features
from groundray.retrieval.scorers import Array, Dense, PassageScorer, PersonaScorer, Scorers, matrix

_MOST_TURNS = 8000  # models this small gain nothing from more
_FOLDS = 5
_NETWORKS, _WIDTH = 4, 16
# Under these, most personas that pass would be wrong. Over them, likely ones would be left out.
_THRESHOLDS = 0.25, 0.5

Labels = NDArray[np.bool_]

logger = logging.getLogger(__name__)


def fit_selector(turns: Sequence[Turn], embedder: Embedder, seed: int) -> tuple[Scorers, Domain]:
    if len(turns) > _MOST_TURNS:
        turns = split_dialogues(turns, 1, seed, _MOST_TURNS)[1]
    rarity = Rarity.fit(
        text
        for turn in turns
        for text in (turn.question, turn.reply or "", labelled_window(turn), *turn.persona)
    )
    held = list(contests(turns, seed))
    vectors = embedder.embed(
        chain(
            *(Conversation(turn).embedded_texts() for turn in turns),
            *([c.answer, *c.given, *c.same_document] for c in held),
        )
    )
    persona, threshold = _fit_personas(turns, rarity, vectors, seed)
    passage = _fit_passages(held, rarity, vectors)
    scorers = Scorers(rarity=rarity, passage=passage, persona=persona, threshold=threshold)
    return scorers, Domain.fit(turns, vectors, embedder)


def _fit_passages(held: Sequence[Contest], rarity: Rarity, vectors: Vectors) -> PassageScorer:
    given = [(c.turn, [c.answer, *c.given]) for c in held if c.given]
    document = [(c.turn, [c.answer, *c.same_document]) for c in held if c.same_document]
    rankers, cohesions = [], []
    for task in (given or document, document or given):
        rows = [passage_features(Conversation(t), texts, rarity, vectors) for t, texts in task]
        names = list(rows[0][0])
        rankers.append(_fit_ranker([matrix(contest, names) for contest in rows]))
        cohesions.append([cohesion(texts, vectors) for _, texts in task])
    gate = _fit_gate(*cohesions)
    return PassageScorer(features=names, mixed=rankers[0], document=rankers[1], gate=gate)


def _fit_ranker(contests: Sequence[Array]) -> Dense:
    """A linear score under which the first passage of each contest wins."""
    scale = torch.from_numpy(np.concatenate(contests).std(0) + 0.05)
    inputs = pad_sequence([torch.from_numpy(contest) / scale for contest in contests], True)
    absent = torch.arange(inputs.shape[1]) >= torch.tensor([len(c) for c in contests])[:, None]
    weight = inputs.new_zeros(inputs.shape[2], requires_grad=True)
    for _ in _descend([weight], rate=0.1, decay=0.003 + 3 / len(contests)):
        logits = (inputs @ weight).masked_fill(absent, -torch.inf)
        (-logits.log_softmax(1)[:, 0].mean()).backward()
    return Dense(weight=(weight / scale)[:, None].tolist(), bias=[0.0])


def _fit_gate(mixed: Sequence[float], document: Sequence[float]) -> Dense:
    """Logistic regression, with both kinds of contest weighing the same."""
    slope, bias = torch.zeros((), requires_grad=True), torch.zeros((), requires_grad=True)
    for _ in _descend([slope, bias], rate=0.3, decay=0):
        loss = functional.softplus(slope * torch.tensor(mixed) + bias).mean()
        (loss + functional.softplus(-slope * torch.tensor(document) - bias).mean()).backward()
    return Dense(weight=[[slope.item()]], bias=[bias.item()])


def _descend(parameters: list[Tensor], rate: float, decay: float) -> Iterator[None]:
    """The body of the loop computes the gradients."""
    optimizer = torch.optim.Adam(parameters, rate, weight_decay=decay)
    for _ in range(200):
        optimizer.zero_grad()
        yield
        optimizer.step()


def _fit_personas(
    turns: Sequence[Turn], rarity: Rarity, vectors: Vectors, seed: int
) -> tuple[PersonaScorer | None, float]:
    """The threshold is fitted to scores for dialogues that the scoring model was not trained on."""
    dialogues = group_dialogues(turns)
    random.Random(seed).shuffle(dialogues)
    rows: list[Features] = []
    used, folds = [], []
    for number, dialogue in enumerate(dialogues):
        for turn in (turns[position] for position in dialogue):
            if turn.persona_indices is not None:
                rows += persona_features(Conversation(turn), labelled_window(turn), rarity, vectors)
                used += [index in turn.persona_indices for index in range(len(turn.persona))]
                folds += [number % _FOLDS] * len(turn.persona)
    if not rows:
        return None, 0.5
    labels, fold_of = np.array(used), np.array(folds)

    def fit(chosen: Sequence[int]) -> PersonaScorer:
        return _fit_classifier([rows[index] for index in chosen], labels[list(chosen)], seed)

    if len(set(folds)) < 2:
        return fit(range(len(rows))), 0.5
    scores = np.zeros(len(rows))
    for fold in set(folds):
        inside, outside = (np.flatnonzero(m).tolist() for m in (fold_of == fold, fold_of != fold))
        scores[inside] = fit(outside)([rows[index] for index in inside])
    return fit(range(len(rows))), break_even(scores, labels)


def _fit_classifier(rows: Sequence[Features], labels: Labels, seed: int) -> PersonaScorer:
    """Several small networks, trained apart. Side by side, they are one that gives their mean."""
    names = list(rows[0])
    raw = torch.from_numpy(matrix(rows, names)).float()
    mean, scale = raw.mean(0), raw.std(0, correction=0) + 0.02
    inputs, targets = (raw - mean) / scale, torch.from_numpy(labels).float()
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        hidden, outputs = nn.Linear(len(names), _NETWORKS * _WIDTH), nn.Linear(_WIDTH, _NETWORKS)
    parameters: list[Tensor] = [*hidden.parameters(), *outputs.parameters()]
    for _ in _descend(parameters, rate=0.02, decay=0.001 + 10 / len(rows)):
        each = hidden(inputs).relu().view(-1, _NETWORKS, _WIDTH)
        logits = ((each * outputs.weight).sum(2) + outputs.bias).T
        loss = functional.binary_cross_entropy_with_logits(logits, targets.expand_as(logits))
        (loss * _NETWORKS).backward()
    weight = hidden.weight / scale  # the standardisation folds into the first layer
    mixture = outputs.weight.view(-1, 1) / _NETWORKS
    return PersonaScorer(
        features=names,
        hidden=Dense(weight=weight.T.tolist(), bias=(hidden.bias - weight @ mean).tolist()),
        output=Dense(weight=mixture.tolist(), bias=[outputs.bias.mean().item()]),
    )


def break_even(scores: Array, labels: Labels) -> float:
    """The threshold that as many personas pass as were used, so that precision equals recall.

    Accuracy and F1 are all but flat near it, so a search for their peak would follow the noise.
    """
    threshold = float(np.clip(np.quantile(scores, 1 - labels.mean()), *_THRESHOLDS))
    chosen = scores > threshold
    logger.info(
        "persona threshold %.2f: accuracy %.1f and F1 %.1f on held-out dialogues",
        threshold,
        100 * (chosen == labels).mean(),
        200 * (chosen & labels).sum() / max(int(chosen.sum() + labels.sum()), 1),
    )
    return threshold
