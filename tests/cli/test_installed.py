import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.commands import run, settings


def test_the_demo_runs_from_an_installed_copy(tmp_path, tiny_default):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree("groundray", source / "groundray")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(Path(name), source)
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source]
    subprocess.run([sys.executable, *install], check=True)
    shutil.rmtree(source)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = [sys.executable, "-c", "import groundray; print(groundray.__file__)"]
    assert subprocess.check_output(where, text=True, **options).startswith(str(site))

    output = run("demo", *settings(tiny_default | {"training.max_steps": 3}), **options).stdout
    assert "Gives the fact" in output and output.count("\nBot: ") == 6
    assert (tmp_path / "groundray-demo" / "sweep.json").exists()
