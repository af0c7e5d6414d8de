"""The README's commands as they stand, but on tiny networks and a free port."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from groundray.data.reading import SAMPLE
from tests.commands import run, running, settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    lines = re.split(r"^(?=\w)", "".join(blocks), flags=re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if line]


def test_make_has_the_targets_that_it_shows():
    """The demo itself runs in test_installed.py."""
    targets = [words[1] for words in readme_commands() if words[0] == "make"]
    plan = subprocess.check_output(["make", "--dry-run", *targets], cwd=ROOT, text=True)
    assert "groundray demo" in plan and "pytest" in plan


def test_its_commands_run_in_their_order(tmp_path, tiny_default, tiny_cross_encoder):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for name, source in {"turns": "train", "valid": "valid", "test": "test"}.items():
        lines = (SAMPLE / f"{source}.jsonl").read_text().splitlines(keepends=True)
        (tmp_path / f"{name}.jsonl").write_text("".join(lines[: 48 if name == "turns" else 6]))
    untrained = {key: tiny_default[key] for key in ("general.base", "embedder.base", "checks")}
    tiny = {
        "index": settings({"encoder.base": tiny_cross_encoder}),
        "train": settings(tiny_default | {"training.max_steps": 2}),
        "pretrained": settings(untrained),
    }
    answers = []
    with ExitStack() as server:
        for program, *words in readme_commands():
            words += [option for word in words[:2] for option in tiny.get(word, [])]
            if program != "curl":
                server.close()
            if program == "groundray" and words[0] == "serve":
                process = server.enter_context(running(*words, "--port", 0, cwd=tmp_path))
                url = process.stdout.readline().strip()
                assert url.startswith("http://127.0.0.1:")
            elif program == "groundray":
                run(*words, cwd=tmp_path)
            elif program == "curl":
                words = [word.replace("localhost:8000", url) for word in words]
                curl = ["curl", "--silent", "--fail", "--noproxy", "*", *words]
                answers.append(json.loads(subprocess.check_output(curl)))
            else:
                assert program == "make"
    assert [answer["status"] for answer in answers] == ["answered"]
    assert "Knowledge accuracy" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
