"""DialogBERT (Gu et al., 2020): one BERT reads each utterance, and another their vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundray.networks.bert import BertEncoder, Pair
from groundray.networks.packing import Packing, Parts, pieces
from groundray.networks.weights import Live


class DialogBertNetwork(nn.Module):
    def __init__(self, make: Callable[..., Any]) -> None:
        """`make` gives a BERT, with these changes to its config."""
        super().__init__()
        self.utterances, self.context = make(), make()
        self.decoder = make(is_decoder=True, add_cross_attention=True)
        for bert in (self.utterances, self.context, self.decoder):
            bert.pooler = None
        self.context.embeddings.word_embeddings = None  # it is given vectors
        self.decoder.embeddings.word_embeddings = words = self.utterances.embeddings.word_embeddings
        width = words.embedding_dim
        output = nn.Linear(width, words.num_embeddings)
        output.weight = words.weight
        self.head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), output)
        self.converter, self.order = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def vectors(self, utterances: Sequence[Sequence[int]]) -> Tensor:
        pairs = [Pair(list(ids), len(ids)) for ids in utterances]
        return BertEncoder(self.utterances, Live(self.training)).first_state(pairs)

    def in_context(self, vectors: Tensor, dialogues: Packing) -> Tensor:
        """[dialogues, utterances, width]"""
        given = {"inputs_embeds": dialogues.spread(vectors), "attention_mask": dialogues.present}
        states: Tensor = self.context(**given).last_hidden_state
        return states

    def read(self, sources: Sequence[Sequence[int]], parts: Parts) -> tuple[Tensor, Packing]:
        split = list(map(pieces, sources, parts))
        vectors = self.vectors([utterance for own in split for utterance in own])
        return vectors, Packing([[0] * len(own) for own in split], vectors.device)

    def encode(self, sources: Sequence[Sequence[int]], parts: Parts) -> tuple[Tensor, Tensor]:
        vectors, dialogues = self.read(sources, parts)
        return self.in_context(vectors, dialogues), dialogues.present

    def decode(self, ids: Tensor, memory: Tensor, present: Tensor) -> Tensor:
        given = {"encoder_hidden_states": memory, "encoder_attention_mask": present}
        states: Tensor = self.decoder(ids, use_cache=False, **given).last_hidden_state
        return states

    def masked_regression(self, vectors: Tensor, dialogues: Packing, mask: list[int]) -> Tensor:
        """One utterance of each dialogue is masked, swapped or kept, and is then recovered."""
        rows, counts = len(dialogues.starts), dialogues.present.sum(1)
        hidden = dialogues.starts + (torch.rand(rows, device=counts.device) * counts).long()
        draw = torch.rand(rows, 1, device=counts.device)
        other = vectors[torch.randint(len(vectors), (rows,))].where(draw < 0.9, vectors[hidden])
        shown = vectors.index_copy(0, hidden, self.vectors([mask]).where(draw < 0.8, other))
        guessed: Tensor = self.converter(dialogues.pack(self.in_context(shown, dialogues))[hidden])
        return (guessed - vectors[hidden].detach()).float().square().mean(1).sum()

    def order_ranking(self, vectors: Tensor, dialogues: Packing) -> Tensor:
        """The utterances are shuffled, and each one's score should rise with its true place."""
        present, counts = dialogues.present, dialogues.present.sum(1, keepdim=True)
        shuffle = (dialogues.rows + torch.rand_like(dialogues.rows, dtype=torch.double)).argsort()
        states = self.in_context(vectors[shuffle], dialogues)
        mean = (states * present[..., None]).sum(1, keepdim=True) / counts[..., None]
        scores = (self.order(states) * mean).float().sum(2) / states.shape[2] ** 0.5
        truth = (dialogues.spread(dialogues.positions[shuffle]) + 1) / counts
        ours, theirs = (s.masked_fill(~present, -1e4).log_softmax(1) for s in (scores, truth))
        return functional.kl_div(theirs, ours, log_target=True, reduction="sum")
