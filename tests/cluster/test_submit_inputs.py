"""What a job is sent, and what is refused before anything is."""

import random
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from groundray.cli.options import parse_overrides
from groundray.cli.shipping import Shipment
from groundray.data.documents.reading import read_documents
from groundray.data.reading import SAMPLE, read_turns
from groundray.errors import GroundrayError
from tests.cluster.parsing import parse, root_context


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    files = ["turns.jsonl", "-x.jsonl", "a\\b.jsonl", ".env", "notes.txt", "paper/draft.txt"]
    files += ["model/manifest.json", "model/.git/config", "bart/config.json", "kb/index.json"]
    files += ["a/docs/faq.md", "a/docs/key.pem", "a/docs/.drafts/faq.md", "b/docs/faq.md"]
    for name in files:
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text(f"This is {name}.")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def ship(line, shared=()):
    """The job's parameters, and the files that went with it. Moves into the job's folder."""
    shipment = Shipment(root_context(), line.split(), shared)
    shipment.bundle.write(Path("../job.zip"))
    with ZipFile("../job.zip") as archive:
        archive.extractall("../job")
        inputs = [name for name in archive.namelist() if not name.startswith("groundray/")]
    return parse(shipment.words), {name.split("/work/")[-1] for name in inputs}


def in_job(path):
    return Path("../job", path)


def test_only_the_named_inputs_go_and_every_option_arrives():
    line = (
        "evaluate model --data=-x.jsonl --index kb --against pretrained --json --history own "
        "--report s3://bucket/r.html --fail-under bleu=1 --fail-under chrf=2 --set exact=true"
    )
    job, files = ship(line)
    assert files == {"model/manifest.json", "-x.jsonl", "kb/index.json"}
    assert in_job(job["data"]).read_text() == "This is -x.jsonl."
    assert in_job("groundray/data/sample/test.jsonl").exists()
    moved = {name: job[name] for name in ("model", "data", "index")}
    assert job == parse(line.split()) | moved | {"address": "auto"}


def test_a_recipe_takes_its_local_networks_along():
    Path("recipe.yaml").write_text("generator: {base: bart}\nknowledge: {base: kb}")
    job, files = ship(
        "train recipe.yaml --train turns.jsonl --out gs://bucket/m --set knowledge.base=org/name"
    )
    assert files == {"recipe.yaml", "turns.jsonl", "bart/config.json"}
    overrides = parse_overrides(job["overrides"])
    assert overrides["knowledge.base"] == "org/name"
    assert (in_job(overrides["generator.base"]) / "config.json").exists()


def test_a_file_in_an_archive_takes_the_archive():
    with ZipFile("focus.zip", "w") as archive:
        archive.write(SAMPLE / "test.jsonl", "test.jsonl")
    job, files = ship("evaluate pretrained --data focus.zip/test.jsonl")
    assert files == {"focus.zip"}
    assert read_turns(in_job(job["data"])) == read_turns(SAMPLE / "test.jsonl")


def test_a_system_is_not_mistaken_for_a_folder_of_its_name():
    job, files = ship("train paper --train s3://bucket/turns.jsonl --out /shared/model")
    assert (job["system"], files) == ("paper", set())


def test_documents_keep_their_sources_and_leave_other_files_behind():
    job, files = ship("index a/docs b/docs --out s3://bucket/kb")
    assert files == {"a/docs/faq.md", "b/docs/faq.md"}
    here = read_documents([Path("a/docs"), Path("b/docs")])
    assert read_documents([in_job(path) for path in job["paths"]]) == here


def test_what_the_cluster_has_is_not_sent(folder):
    job, files = ship("predict model --data /on/the/cluster.jsonl --out /on/out", [Path("model")])
    assert (job["model"], job["data"]) == (str(folder / "model"), Path("/on/the/cluster.jsonl"))
    assert not files


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("train --train turns.jsonl --out model", "writes to model would be lost"),
        ("sweep model --data turns.jsonl", "writes to model would be lost"),
        ("predict model --data turns.jsonl --out ../out.jsonl", "would be lost"),
        ("evaluate model --data turns.jsonl --report r.html", "would be lost"),
        ("index a --out kb", "would be lost"),
        ("evaluate model --data trns.jsonl", "trns.jsonl: no such file"),
        ("evaluate model --data turns.jsonl --set exact", "--set takes KEY=VALUE"),
        ("evaluate model --data turns.jsonl --address local", "put --address before --"),
        ("evaluate model --data a\\b.jsonl", "cannot unpack this name"),
        ("serve model", "not 'serve'"),
    ],
)
def test_refusals(line, error):
    with pytest.raises(GroundrayError, match=error):
        ship(line)


def test_a_job_larger_than_ray_takes_is_refused(monkeypatch):
    monkeypatch.setattr("groundray.cluster.bundle._MOST_BYTES", 3 * 2**20)
    Path("model/weights").write_bytes(random.randbytes(3 * 2**20))
    with pytest.raises(GroundrayError, match=r"with model/weights, .* 3 MiB .* --shared"):
        ship("evaluate model --data turns.jsonl")


def test_the_real_command_line_checks_a_job_without_loading_ray_or_torch():
    command = [sys.executable, "-X", "importtime", "-m", "groundray", "submit", "--"]
    done = subprocess.run([*command, "train", "--tarin", "x"], capture_output=True, text=True)
    assert done.returncode == 2 and "No such option" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"ray", "torch"}
