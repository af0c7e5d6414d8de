import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from groundray.dialogue import Passage
from groundray.errors import GroundrayError
from groundray.hardware import detect
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.index.building import build_index
from groundray.retrieval.index.layout import IndexConfig, new_data, read_index_manifest
from groundray.retrieval.index.search import PassageIndex
from tests.commands import call, run

CPU = detect("cpu", exact=True)
FACTS = {
    "billing/refunds.md": "Refunds take five days.",
    "billing/cards.md": "We accept every credit card.",
    "billing-old/cash.md": "We accept only cash.",
    "manual.pdf#page=3": "Charging the battery takes an hour.",
    "manual.pdf#page=4": "The café shuts at five.",
    "manual.pdf#page=4.md": "Notes on the manual.",
    "ru.txt": "Музей закрыт в среду.",
    "zh.txt": "博物馆周一闭馆。",
    "hi.txt": "संग्रहालय सोमवार को बंद है",
}
PASSAGES = [Passage(text=text, source=source) for source, text in FACTS.items()]


@pytest.fixture(scope="module")
def config(tiny_cross_encoder):
    return IndexConfig().override({"encoder.base": str(tiny_cross_encoder), "exact": True})


@pytest.fixture(scope="module")
def index(tmp_path_factory, config):
    """With more passages on one subject than either search proposes."""
    folder = tmp_path_factory.mktemp("index")
    crowd = [Passage(text=f"Dogs are not allowed in {n}.", source="dogs.md") for n in range(300)]
    build_index([*PASSAGES, *crowd], folder, config)
    return PassageIndex(folder, CPU)


@pytest.fixture
def folder(tmp_path, config):
    build_index(PASSAGES, tmp_path / "kb", config)
    return tmp_path / "kb"


def found(index, query, count=1, documents=None):
    return [hit.passage.source for hit in index.search([query], count, documents)[0]]


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


@pytest.mark.parametrize(
    "query, source",
    [
        ("Is it refunded?", "billing/refunds.md"),
        ("CAFE", "manual.pdf#page=4"),
        ("музей", "ru.txt"),
        ("周一开门吗", "zh.txt"),
        ("सोमवार", "hi.txt"),
    ],
)
def test_words_are_matched_by_stem_in_any_script(index, query, source):
    assert found(index, query) == [source]


def test_hits_are_ordered_and_carry_their_vectors(index, config):
    queries = ["credit cards", "qqq zzz", "", "credit cards"]
    results = index.search(queries, 5)
    embedder = Embedder(config.encoder.base, 256, CPU)
    assert [len(hits) for hits in results] == [5] * 4 and index.encoder == config.encoder.base
    assert results[0][0][:2] == results[3][0][:2] == (1, PASSAGES[1])
    for hits in results:
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        vectors = embedder.embed(hit.passage.content for hit in hits)
        assert all(np.allclose(h.vector, vectors[h.passage.content], atol=1e-3) for h in hits)


@pytest.mark.parametrize(
    "documents, sources",
    [
        (["billing/"], {"billing/refunds.md", "billing/cards.md"}),
        (["manual.pdf"], {"manual.pdf#page=3", "manual.pdf#page=4"}),
        (["manual.pdf#page=4", "ru.txt"], {"manual.pdf#page=4", "ru.txt"}),
        ([], set()),
    ],
)
def test_a_filter_gives_all_of_its_documents_and_no_other(index, documents, sources):
    assert set(found(index, "Are dogs allowed?", 10, documents)) == sources


@pytest.mark.parametrize("name", ["billing", "bill/", "refunds.md", "manual", "", "/"])
def test_a_filter_that_matches_nothing_is_an_error(index, name):
    with pytest.raises(GroundrayError, match="no document in the index matches"):
        index.search(["dogs"], 3, ["ru.txt", name])


@pytest.mark.parametrize("text", ["Dogs are welcome.", "It is."])
def test_an_index_of_one_passage(tmp_path, config, text):
    build_index([Passage(text=text, source="a.txt")], tmp_path, config)
    assert found(PassageIndex(tmp_path, CPU), "Is it for dogs?", 10) == ["a.txt"]


def test_indexing_again_embeds_what_changed_while_the_old_index_still_answers(folder, config):
    old = PassageIndex(folder, CPU)
    moved = PASSAGES[1].model_copy(update={"source": "cards.md"})
    changed = [Passage(text="Refunds take a week.", source="new.md"), moved]
    assert build_index(changed, folder, config) == (1, 1)
    new = PassageIndex(folder, CPU)
    assert found(old, "refund") == ["billing/refunds.md"]
    assert found(new, "refund", 10) == ["new.md", "cards.md"]
    before, after = (each.search(["credit"], 1)[0][0].vector for each in (old, new))
    assert np.array_equal(before, after) and len(list(folder.glob("data-*"))) == 1


def test_an_index_has_its_own_encoder_and_notices_another(tmp_path, config):
    encoder = shutil.copytree(config.encoder.base, tmp_path / "encoder")
    config = config.override({"encoder.base": str(encoder)})
    build_index(PASSAGES, tmp_path / "kb", config)
    weights = encoder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes([0, 0, 128, 63]))
    assert build_index(PASSAGES, tmp_path / "kb", config).reused == 0
    shutil.rmtree(encoder)
    moved = (tmp_path / "kb").rename(tmp_path / "moved")
    assert found(PassageIndex(moved, CPU), "cash") == ["billing-old/cash.md"]
    assert {path.suffix for path in contents(moved)} == {".json", ".arrow", ".npy", ".safetensors"}


def test_a_run_that_fails_or_overlaps_leaves_the_index_as_it_was(folder, config):
    before = contents(folder)
    with pytest.raises(GroundrayError, match="another run"), new_data(folder) as data:
        (data / "half").write_text("written")
        build_index(PASSAGES[:1], folder, config)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "kind, pooling, cause",
    [
        ("Pooling", {"pooling_mode_cls_token": True}, "pools by cls_token"),
        ("Pooling", {"pooling_mode": ["mean", "max"]}, "pools by mean and max"),
        ("Dense", {}, "has a Dense module"),
    ],
)
def test_other_pooling_is_refused(tmp_path, config, kind, pooling, cause):
    encoder = shutil.copytree(config.encoder.base, tmp_path / "encoder")
    (encoder / "1").mkdir()
    (encoder / "1/config.json").write_text(json.dumps(pooling))
    (encoder / "modules.json").write_text(json.dumps([{"path": "1", "type": f"models.{kind}"}]))
    with pytest.raises(GroundrayError, match=cause):
        build_index(PASSAGES, tmp_path / "kb", config.override({"encoder.base": str(encoder)}))


@pytest.mark.parametrize("name", ["vectors.npy", "passages.arrow", "vocab*", "model.safetensors"])
@pytest.mark.parametrize("lost", [0, 1])
def test_a_damaged_index_is_refused_and_can_be_rebuilt(folder, config, name, lost):
    path = next(folder.rglob(name))
    path.write_bytes(b"x" * (path.stat().st_size - lost))
    with pytest.raises(GroundrayError, match="is damaged"):
        PassageIndex(folder, CPU)
    build_index(PASSAGES, folder, config)
    assert len(PassageIndex(folder, CPU)) == len(PASSAGES)


def test_a_newer_format_is_neither_read_nor_replaced(folder, config):
    (folder / "index.json").write_text('{"kind": "groundray-index", "format_version": 2}')
    with pytest.raises(GroundrayError, match="upgrade groundray"):
        read_index_manifest(folder)
    with pytest.raises(GroundrayError, match="upgrade groundray"):
        build_index(PASSAGES, folder, config)


@pytest.mark.parametrize("name", ["notes.txt", "index.json"])
def test_another_folder_is_neither_read_nor_replaced(tmp_path, name):
    (tmp_path / name).write_text('{"format_version": 1}')
    with pytest.raises(GroundrayError, match="not an index"):
        read_index_manifest(tmp_path)
    assert "not an index" in call("index", tmp_path, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_bad_document_stops_the_command_before_torch_is_loaded(folder, tmp_path):
    before, bad = contents(folder), tmp_path / "bad.pdf"
    bad.write_text("not a PDF")
    command = ["-X", "importtime", "-m", "groundray", "index", bad, "--out", folder]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    *imports, error = done.stderr.splitlines()
    assert done.returncode == 1 and error.startswith(f"error: {bad}: not a readable PDF")
    assert "torch" not in {line.split()[-1] for line in imports} and contents(folder) == before


def test_the_command_with_the_real_encoder_finds_a_paraphrase(tmp_path):
    (tmp_path / "rules.txt").write_text("Dogs are not allowed.\nTickets cost £12.\n", "utf-8")
    (tmp_path / "logo.png").touch()
    first = run("index", ".", "--out", "kb", cwd=tmp_path)
    assert first.stdout == "kb\n" and "skipped logo.png" in first.stderr
    (tmp_path / "shop.md").write_text("The shop shuts at five.")
    assert (
        "3 passages: 1 embedded, 2 reused" in run("index", ".", "--out", "kb", cwd=tmp_path).stderr
    )
    index = PassageIndex(tmp_path / "kb", CPU)
    assert index.search(["May my puppy come?"], 1)[0][0].passage.text == "Dogs are not allowed."
    assert len(index.manifest.encoder_revision) == 40
