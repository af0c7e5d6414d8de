"""Whether an index can use an encoder, and which version of it this is."""

import hashlib
import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

from groundray.config import BaseConfig
from groundray.errors import GroundrayError
from groundray.networks.pretrained import locate
from groundray.retrieval.index.layout import DEFAULT_ENCODER


def revision(base: str) -> str:
    folder = locate(base)
    if not Path(base).is_dir():
        return folder.name
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".json", ".txt"):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def check_encoder(encoder: BaseConfig) -> None:
    """`Embedder` takes the mean of the token states. Any other kind would give poor vectors."""
    base = encoder.base
    longest = _settings(base, "config.json").get("max_position_embeddings", encoder.max_tokens)
    if encoder.max_tokens > longest:
        raise GroundrayError(f"{base} reads {longest} tokens at most; lower encoder.max_tokens")
    # With no list of modules, sentence-transformers takes the mean as well.
    if base == DEFAULT_ENCODER or not (locate(base) / "modules.json").exists():
        return
    for module in _settings(base, "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            modes = _modes(_settings(base, f"{module['path']}/config.json"))
            if modes not in (["mean"], ["mean_tokens"], []):
                raise GroundrayError(
                    f"{base} pools by {' and '.join(modes)}; the encoder must use mean pooling"
                )
        elif kind not in ("Transformer", "Normalize"):
            raise GroundrayError(f"{base} has a {kind} module; the encoder must use mean pooling")


def _modes(pooling: dict[str, Any]) -> list[str]:
    if mode := pooling.get("pooling_mode"):
        return [mode] if isinstance(mode, str) else list(mode)
    prefix = "pooling_mode_"
    return [key.removeprefix(prefix) for key, on in pooling.items() if on and prefix in key]


def _settings(base: str, name: str) -> Any:
    path = locate(base) / name
    try:
        if not path.exists() and not Path(base).is_dir():  # `locate` fetches no subfolder
            path = Path(hf_hub_download(base.partition("@")[0], name, revision=revision(base)))
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise GroundrayError(f"{base}: cannot read {name}: {cause}") from None
