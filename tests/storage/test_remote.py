import json
import shutil
import zipfile

import pytest

import groundray
from groundray import storage
from groundray.data.reading import SAMPLE, read_turns
from groundray.errors import GroundrayError
from groundray.locations import Remote
from groundray.retrieval.index.layout import read_index_manifest
from groundray.training.checkpoints import Claim, Series
from tests.commands import call, chat, printed


def toy_model(folder, text, *extra):
    for name in ("generator/weights", "generator/config", *extra):
        storage.write_lines(folder / name, [text])
    manifest = storage.Manifest(system="paper", config={}, files=storage.list_files(folder))
    storage.write_manifest(folder, manifest)
    return folder


def texts(model):
    return {file.read_text().strip() for file in storage.fetch_part(model, "generator").iterdir()}


def test_commands_read_and_write_a_store(default_model, turns, remote, tmp_path, capsys):
    data, model = remote / "turns.jsonl", remote / "model"
    storage.write_lines(data, (turn.model_dump_json() for turn in turns[:4]))
    storage.publish_model(default_model, model)
    assert storage.list_files(model) == storage.list_files(default_model)
    assert json.loads(printed(capsys, "check", data, "--json"))["turns"] == 4

    for source, out in ((model, remote / "p.jsonl"), (default_model, tmp_path / "p.jsonl")):
        assert printed(capsys, "predict", source, "--data", data, "--out", out) == f"{out}\n"
    assert (remote / "p.jsonl").read_bytes() == (tmp_path / "p.jsonl").read_bytes()
    scored = json.loads(printed(capsys, "score", remote / "p.jsonl", "--data", data, "--json"))
    options = ["--data", data, "--json", "--report", remote / "report.html"]
    assert json.loads(printed(capsys, "evaluate", model, *options))["bleu"] == scored["bleu"]
    assert b"turns.jsonl" in (remote / "report.html").read_bytes()


def test_an_index_in_a_store_is_updated(default_model, tiny_cross_encoder, remote, capsys):
    documents, index = remote / "documents", remote / "documents/index"
    command = ["index", documents, "--out", index, "--set", f"encoder.base={tiny_cross_encoder}"]
    for text in ("The trail opened in 2006.", "The trail opened in 2007."):
        storage.write_lines(documents / "parks/a trail.txt", [text])
        printed(capsys, *command)
        [grounding] = groundray.load(default_model, index=str(index)).ground([chat("When?")])
        assert [(p.text, p.source) for p in grounding.knowledge] == [(text, "parks/a trail.txt")]
    assert {entry.name for entry in index.iterdir()} == {
        "index.json",
        read_index_manifest(index).data,
    }
    assert "is not an index" in call("index", documents, "--out", documents / "parks")


def test_an_archive_is_read_in_place(remote, turns, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(SAMPLE / "test.jsonl", "test.jsonl")
    storage.upload(tmp_path / "data.zip", remote / "data.zip")
    assert read_turns(remote / "data.zip/test.jsonl") == turns


def test_a_model_opens_whole_at_every_moment_of_its_replacement(remote, tmp_path, monkeypatch):
    storage.publish_model(toy_model(tmp_path / "old", "old", "generator/extra"), remote)
    storage.write_lines(remote / "notes.txt", ["not ours"])
    upload, seen = Remote.upload, []

    def upload_and_look(self, path):
        upload(self, path)
        seen.append(texts(remote))

    monkeypatch.setattr(Remote, "upload", upload_and_look)
    new = toy_model(tmp_path / "new", "new")  # of the same sizes
    storage.publish_model(new, remote)
    assert seen == [{"old"}] * 3 + [{"new"}] * 4
    assert storage.list_files(remote).keys() == {"notes.txt", *storage.list_files(new)}


def test_a_first_upload_that_was_cut_short_is_no_model_and_no_obstacle(remote, tmp_path):
    storage.write_lines(remote / ".staged-0123456789abcdef/generator/weights", ["half"])
    with pytest.raises(GroundrayError, match="is not a model"):
        storage.read_manifest(remote)
    storage.check_destination(remote, overwrite=False)
    storage.publish_model(toy_model(tmp_path, "new"), remote)
    assert storage.list_files(remote) == storage.list_files(tmp_path)
    (remote / "generator/config").remove()
    with pytest.raises(GroundrayError, match="generator/config is missing"):
        groundray.load(str(remote))


def test_the_cache_downloads_once_and_keeps_two_versions(remote):
    copies = []
    for text in "abc":
        storage.write_lines(remote / "file", [text])
        copies.append(storage.fetch(remote / "file"))
        assert copies[-1].read_text() == f"{text}\n"
    inode = copies[-1].stat().st_ino
    assert storage.fetch(remote / "file").stat().st_ino == inode
    assert [copy.exists() for copy in copies] == [False, True, True]


@pytest.mark.parametrize("in_store", [False, True])
def test_checkpoints_are_whole_and_pruned_and_have_one_writer(in_store, remote, tmp_path):
    folder = remote if in_store else tmp_path
    series, claim = Series(folder / "resume", keep=2), Claim.take(folder)
    for step in (1, 2, 3):
        with series.adding(step, claim) as draft:
            (draft / "weights").write_text("good")
    with pytest.raises(OSError, match="No space"), series.adding(4, claim) as draft:
        shutil.copyfile(__file__, "/dev/full")
    half_written = "9-step-9" if in_store else ".9-step-9.1.draft"
    storage.write_lines(series.folder / half_written / "weights", ["half"])
    assert series.step() == 3
    with series.adding(4, claim) as draft:
        (draft / "weights").write_text("good")
    kept = {name for name in storage.list_files(series.folder) if name.endswith("weights")}
    assert kept == {"3-step-3/weights", "4-step-4/weights"}
    Claim.take(folder)
    with pytest.raises(GroundrayError, match="another run has taken over"), series.adding(5, claim):
        pass


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("s3://bucket/absent.jsonl", "s3://bucket/absent.jsonl: No such file"),
        ("s3://key:secret@bucket/a.jsonl", "come from the environment"),
        ("s3://", "expected s3://BUCKET/PATH"),
        ("ftp://127.0.0.1/a.jsonl", "cannot use ftp://"),
    ],
)
def test_a_bad_url_is_refused(bucket, url, cause):
    error = call("check", url)
    assert cause in error and "secret" not in error
