import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from groundray.data.reading import read_turns
from groundray.errors import GroundrayError
from tests.commands import call


def focus(question):
    utterance = {"dialogue1": [question, "A."], "knowledge_candidates": ["K."]}
    return json.dumps({"data": [{"dialogID": "D", "utterance": [utterance]}]})


@pytest.fixture
def archive(tmp_path):
    path = tmp_path / "site" / "FoCus.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("FoCus/train_focus.json", focus("Train?"))
        packed.writestr("../../valid_focus.json", focus("Valid?"))
        packed.writestr("__MACOSX/._train_focus.json", "junk")
    return path


@pytest.fixture
def site(archive):
    handler = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetch_unpacks_into_its_folder_alone(site, tmp_path):
    out = tmp_path / "deep" / "focus"
    command = ["fetch", "focus", "--url", f"{site}/FoCus.zip", "--out", out]
    assert call(*command) == 0
    assert sorted(tmp_path.rglob("*.json")) == [out / "train_focus.json", out / "valid_focus.json"]
    assert read_turns(out / "train_focus.json")[0].question == "Train?"
    assert "already exists" in call(*command)


@pytest.mark.parametrize("page", ["missing.zip", ""])
def test_a_failed_download_leaves_nothing(site, tmp_path, page):
    error = call("fetch", "focus", "--url", f"{site}/{page}", "--out", tmp_path / "focus")
    assert "could not fetch" in error and [path.name for path in tmp_path.iterdir()] == ["site"]


def test_the_zip_itself_is_read(archive):
    assert read_turns(archive, "train")[0].question == "Train?"
    assert read_turns(archive)[0].question == "Valid?"
    assert read_turns(archive / "train_focus.json")[0].question == "Train?"
    with pytest.raises(GroundrayError, match=r"among train_focus\.json, valid_focus\.json"):
        read_turns(archive / "test.json")
