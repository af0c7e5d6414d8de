import shutil

import pytest
import torch
from transformers import (
    AutoTokenizer,
    ElectraConfig,
    ElectraForSequenceClassification,
    T5Config,
    T5ForConditionalGeneration,
)

from groundray.errors import GroundrayError
from groundray.hardware import detect
from groundray.networks.bart import Bart
from groundray.networks.bert import Pair, pair_network
from groundray.networks.pretrained import load_cross_encoder, load_seq2seq, load_tokenizer
from groundray.networks.t5 import FirstToken
from groundray.networks.tokens import Tokens
from groundray.networks.weights import Frozen, Live, dropout

WEIGHTS = pytest.mark.parametrize("weights", [Live(False), Frozen(detect("cpu", exact=True))])
PAIRS = [Pair([2, 7, 8, 3, 9, 3], 4), Pair([2, 11, 3, 12, 13, 14, 15, 3], 3)]


def one_by_one(model):
    logits = []
    for ids, boundary in PAIRS:
        segments = (torch.arange(len(ids)) >= boundary).long()
        logits.append(model(torch.tensor([ids]), token_type_ids=segments[None]).logits)
    return torch.cat(logits)


@WEIGHTS
def test_bert_matches_transformers(tiny_cross_encoder, weights):
    model = load_cross_encoder(tiny_cross_encoder)
    torch.testing.assert_close(pair_network(model, weights)(PAIRS), one_by_one(model))


@WEIGHTS
def test_another_cross_encoder_runs_through_transformers(weights):
    config = ElectraConfig(hidden_size=16, num_hidden_layers=1, intermediate_size=16, num_labels=1)
    model = ElectraForSequenceClassification(config).eval()
    torch.testing.assert_close(pair_network(model, weights)(PAIRS), one_by_one(model))


def test_bart_matches_transformers_in_logits_and_gradients(tiny_bart):
    model = load_seq2seq(tiny_bart)
    sources, prefixes = [[0, 9, 8, 2], [0, 5, 6, 7, 30, 2]], [[2, 0, 11, 12, 13], [2, 0, 14]]
    ours = model.lm_head(Bart(model, Live(False)).states(sources, prefixes))
    ours = ours + model.final_logits_bias
    theirs = torch.cat(
        [
            model(torch.tensor([source]), decoder_input_ids=torch.tensor([prefix])).logits[0]
            for source, prefix in zip(sources, prefixes, strict=True)
        ]
    )
    gradients = [torch.autograd.grad(x.square().mean(), model.parameters()) for x in (ours, theirs)]
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_dropout_keeps_the_mean_and_follows_the_seed():
    torch.manual_seed(0)
    first, second = (dropout(torch.ones(500, 501), 0.1) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.005)
    torch.manual_seed(0)
    assert dropout(torch.ones(500, 501), 0.1).equal(first) and not first.equal(second)


def test_special_tokens_in_text_stay_text(tiny_bart):
    tokens = Tokens(tiny_bart)
    (ids,) = tokens.encode(["a </s> b <pad>"])
    assert not set(ids) & set(AutoTokenizer.from_pretrained(tiny_bart).all_special_ids)
    assert tokens.decode([ids]) == ["a </s> b <pad>"]


def test_a_base_without_its_vocabulary_is_refused(tiny_cross_encoder, tmp_path):
    ignored = shutil.ignore_patterns("tokenizer.json", "vocab.txt")
    with pytest.raises(GroundrayError, match="vocabulary files are missing"):
        load_tokenizer(shutil.copytree(tiny_cross_encoder, tmp_path / "copy", ignore=ignored))


def test_t5s_first_token_is_that_of_transformers():
    torch.manual_seed(0)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
    config = T5Config(
        vocab_size=50, feed_forward_proj="gated-gelu", tie_word_embeddings=False, **sizes
    )
    config.decoder_start_token_id = 0
    model = T5ForConditionalGeneration(config).eval()
    prompts = [[5, 6, 7, 8, 9, 1], [4, 1]]
    with torch.no_grad():
        ours = FirstToken(model, [*range(50)], Frozen(detect("cpu", True)))(
            [Pair(ids, 0) for ids in prompts]
        )
        for ids, row in zip(prompts, ours, strict=True):
            output = model(torch.tensor([ids]), decoder_input_ids=torch.tensor([[0]]))
            torch.testing.assert_close(row, output.logits[0, 0], atol=1e-4, rtol=0)
