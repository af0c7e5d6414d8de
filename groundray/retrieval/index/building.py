"""Writing an index, with the vectors of the one that it replaces wherever they still hold."""

import logging
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundray.dialogue import Passage
from groundray.errors import GroundrayError, last_line
from groundray.hardware import detect
from groundray.locations import Location
from groundray.networks import pretrained
from groundray.progress import progress_bar
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.index import layout
from groundray.retrieval.index.encoder import check_encoder, revision
from groundray.retrieval.index.layout import IndexConfig, IndexManifest
from groundray.retrieval.index.lexical import write_lexical
from groundray.retrieval.index.passages import Passages, write_passages
from groundray.storage import list_files

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 512
_Stored = dict[str, NDArray[np.float16]]


class Counts(NamedTuple):
    embedded: int
    reused: int


def build_index(passages: Sequence[Passage], out: Location, config: IndexConfig) -> Counts:
    if not passages:
        raise GroundrayError("there are no passages to index")
    check_encoder(config.encoder)
    version = revision(config.encoder.base)
    texts = [passage.content for passage in passages]
    with layout.local_copy(out) as folder, layout.new_data(folder) as data:
        known = _reusable(folder, config, version)
        new = [text for text in texts if text not in known]
        known |= _embed(list(dict.fromkeys(new)), config)
        write_index(data, passages, np.stack([known[text] for text in texts]), config, version)
    return Counts(len(new), len(texts) - len(new))


def write_index(
    data: Path,
    passages: Sequence[Passage],
    vectors: NDArray[np.float16],
    config: IndexConfig,
    encoder_revision: str,
) -> None:
    """Fill a folder from `layout.new_data`, and make it the index."""
    write_passages(passages, data / layout.PASSAGES)
    np.save(data / layout.VECTORS, vectors, allow_pickle=False)
    write_lexical((passage.content for passage in passages), data / layout.WORDS)
    pretrained.copy(pretrained.load_encoder, config.encoder.base, data / layout.ENCODER)
    manifest = IndexManifest(
        config=config,
        encoder_revision=encoder_revision,
        passages=len(passages),
        data=data.name,
        files={f"{data.name}/{name}": size for name, size in list_files(data).items()},
    )
    layout.publish(data.parent, manifest)


def _reusable(folder: Path, config: IndexConfig, version: str) -> _Stored:
    if not (folder / layout.MANIFEST).exists():
        return {}
    try:
        old = layout.read_index_manifest(folder)
        made_with = old.encoder_revision, old.config.encoder.max_tokens, old.config.exact
        if made_with != (version, config.encoder.max_tokens, config.exact):
            logger.warning("the encoder or its settings changed, so no vector is reused")
            return {}
        texts = [passage.content for passage in Passages(folder / old.data / layout.PASSAGES).all()]
        vectors = np.load(folder / old.data / layout.VECTORS, allow_pickle=False)
        return dict(zip(texts, vectors, strict=True))
    except (GroundrayError, OSError, ValueError) as error:
        logger.warning("no vector is reused: %s", last_line(error))
        return {}


def _embed(texts: list[str], config: IndexConfig) -> _Stored:
    vectors: _Stored = {}
    if not texts:
        return vectors
    hardware = detect(config.device, config.exact)
    embedder = Embedder(config.encoder.base, config.encoder.max_tokens, hardware)
    with progress_bar("Embedding", len(texts)) as bar:
        for group in batched(texts, _TEXTS_AT_ONCE):
            batch = embedder.embed(group)
            vectors |= {text: vector.astype(np.float16) for text, vector in batch.items()}
            bar.update(len(vectors))
    return vectors
