"""Tiny networks of the real architectures, with tokenizers trained on the bundled sample."""

import torch
from tokenizers import ByteLevelBPETokenizer
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    BartTokenizer,
    BertConfig,
    BertForSequenceClassification,
    BertTokenizer,
)

from groundray.data.reading import SAMPLE, read_turns


def sample_texts():
    for turn in read_turns(SAMPLE / "train.jsonl"):
        yield from (turn.question, turn.reply, *turn.persona)
        yield turn.knowledge[turn.knowledge_index].text


def make_cross_encoder(folder):
    trained = BertWordPieceTokenizer()
    trained.train_from_iterator(sample_texts(), vocab_size=1500, show_progress=False)
    tokenizer = BertTokenizer(vocab=trained.get_vocab())
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        num_labels=1,
        initializer_range=0.2,
    )
    BertForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def make_bart(folder):
    trained = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trained.train_from_iterator(
        sample_texts(), vocab_size=1000, special_tokens=special, show_progress=False
    )
    folder.mkdir(parents=True, exist_ok=True)
    trained.save_model(str(folder))
    torch.manual_seed(0)
    config = BartConfig(
        vocab_size=trained.get_vocab_size(),
        d_model=32,
        encoder_layers=2,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        attention_dropout=0.1,
        init_std=0.3,
    )
    model = BartForConditionalGeneration(config)
    model.final_logits_bias[0, config.eos_token_id] = 4  # so that replies end, at varied lengths
    model.save_pretrained(folder)
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


def pool_settings(system, encoder):
    """For a system that chooses from a pool."""
    parts = ["general", "matcher"]
    parts += ["classifier"] * (system == "blended-skills")
    parts += ["embedder"] * (system in ("cross-encoder", "df-qsm", "phmn"))
    shape = {"shape.width": 16, "shape.words": 9} if system in ("df-qsm", "phmn") else {}
    return {f"{part}.base": str(encoder) for part in parts} | shape
