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
    GPT2Config,
    GPT2LMHeadModel,
    GPT2Tokenizer,
)

from groundray.config import BaseConfig
from groundray.data.reading import SAMPLE, read_turns
from groundray.systems import new_system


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


def make_gpt2(folder):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        sample_texts(), vocab_size=600, special_tokens=["<|endoftext|>"], show_progress=False
    )
    folder.mkdir(parents=True, exist_ok=True)
    trained.save_model(str(folder))
    torch.manual_seed(0)
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.1}
    config = GPT2Config(
        vocab_size=trained.get_vocab_size(), bos_token_id=0, eos_token_id=0, **shape
    )
    GPT2LMHeadModel(config).save_pretrained(folder)
    GPT2Tokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


def settings_for(system, encoder, bart, gpt2):
    """Every network of one of the survey's systems becomes a tiny one."""
    config = new_system(system, {}).config
    tiny = {"facebook/bart-base": bart, "openai-community/gpt2": gpt2}
    bases = {
        f"{name}.base": str(tiny.get(part.base, encoder))
        for name, part in config
        if isinstance(part, BaseConfig) and name not in ("reader", "support")
    }
    shape = {"shape.width": 16, "shape.words": 9} if system in ("df-qsm", "phmn") else {}
    writing = {"decoding.max_length": 12, "decoding.min_length": 3, "decoding.consistent": False}
    writing |= {"rerankers.ranker": str(encoder), "rerankers.encoder": str(encoder)}
    return bases | shape | (writing if hasattr(config, "generator") else {})
