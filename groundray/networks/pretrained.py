"""Finding, loading and saving transformers models. Nothing is unpickled and no code is run."""

import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from huggingface_hub.constants import HF_HUB_DISABLE_PROGRESS_BARS
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import enable_progress_bars

from groundray.errors import GroundrayError
from groundray.locations import location
from groundray.storage import fetch

_PINNED = {
    "cross-encoder/ms-marco-MiniLM-L12-v2": "7b0235231ca2674cb8ca8f022859a6eba2b1c968",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/flan-t5-large": "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    "facebook/bart-base": "aadd2ab0ae0c8268c7c9693540e9904811f36177",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}
Shape = Mapping[str, Any] | None  # changes to a config, for a model with random weights
_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
if not HF_HUB_DISABLE_PROGRESS_BARS:  # that also hid those of downloads, which take minutes
    enable_progress_bars()

logger = logging.getLogger(__name__)


def locate(base: str | Path) -> Path:
    """The folder of a model, downloaded first if `base` is a hub name not yet in the cache."""
    if (folder := fetch(location(base))).is_dir():
        return folder
    name, _, revision = str(base).partition("@")
    request: dict[str, Any] = {
        "revision": revision or _PINNED.get(name),
        "allow_patterns": _FILES,
        "ignore_patterns": ["*/*"],
    }
    try:
        try:
            cached = Path(snapshot_download(name, local_files_only=True, **request))
            if any(cached.glob("model*.safetensors")) and (cached / "tokenizer.json").exists():
                return cached
        except LocalEntryNotFoundError:
            pass
        logger.info("downloading %s", name)
        return Path(snapshot_download(name, **request))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise GroundrayError(f"{base} is no folder, and could not be downloaded: {cause}") from None


def load_tokenizer(base: str | Path) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(base))
    # With its vocabulary missing, transformers returns a tokenizer of special tokens alone.
    if len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
        raise GroundrayError(f"{base}: the tokenizer's vocabulary files are missing")
    return tokenizer


def load_cross_encoder(base: str | Path) -> Any:
    return _load(transformers.AutoModelForSequenceClassification, base, num_labels=1)


def load_classifier(base: str | Path, **options: Any) -> Any:
    return _load(transformers.AutoModelForSequenceClassification, base, **options)


def load_encoder(base: str | Path, shape: Shape = None, **options: Any) -> Any:
    return _load(transformers.AutoModel, base, shape, **options)


def load_seq2seq(base: str | Path, shape: Shape = None) -> Any:
    return _load(transformers.AutoModelForSeq2SeqLM, base, shape)


def load_gpt2(base: str | Path, shape: Shape = None, added_tokens: int = 0) -> Any:
    model = _load(transformers.AutoModelForCausalLM, base, shape)
    if model.config.model_type != "gpt2" or not model.config.tie_word_embeddings:
        raise GroundrayError(f"{base} is a {model.config.model_type}; give a GPT-2 or a DialoGPT")
    # Its logits lie near -100, where bf16 is coarse. This moves them to 0, and no probability.
    mean = model.transformer.wte.weight.data.mean(0)
    model.transformer.wte.weight.data -= mean
    model.transformer.wpe.weight.data += mean
    if added_tokens:
        model.resize_token_embeddings(model.config.vocab_size + added_tokens, mean_resizing=False)
    return model


def _load(auto_class: Any, base: str | Path, shape: Shape = None, **options: Any) -> Any:
    try:
        if shape:
            config = transformers.AutoConfig.from_pretrained(locate(base))
            if unknown := [key for key in shape if not hasattr(config, key)]:
                raise ValueError(f"shape.{unknown[0]} is not in its config.json")
            config.update({**shape, **options})
            return auto_class.from_config(config, dtype=torch.float32)
        return auto_class.from_pretrained(
            locate(base), use_safetensors=True, dtype=torch.float32, **options
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise GroundrayError(f"{base}: {str(error).strip().splitlines()[0]}") from None


def save(model: Any, base: str | Path, folder: Path) -> None:
    """Write `model`, and the tokenizer of its base, as transformers would."""
    with redirect_stdout(sys.stderr):  # it may import DeepSpeed, which logs to standard output
        model.save_pretrained(folder)
    load_tokenizer(base).save_pretrained(folder)


def copy(load: Callable[[str], Any], base: str, folder: Path) -> None:
    """Keep an untuned network with the model, which then needs no download."""
    save(load(base), base, folder)
