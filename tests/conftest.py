import os
import signal
from pathlib import Path

import pytest
import torch

# With no GPU, Triton interprets the kernels. It reads this when it is imported.
os.environ.setdefault("TRITON_INTERPRET", str(int(not torch.cuda.is_available())))

from groundray.data.reading import SAMPLE, read_turns
from groundray.locations import location
from tests import tiny
from tests.commands import run, settings
from tests.stores import BUCKET, s3_server

pytest_plugins = ["tests.models"]

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def public_data():
    if "GROUNDRAY_DATA" not in os.environ:
        pytest.skip("set GROUNDRAY_DATA to the folder of public data sets")
    return Path(os.environ["GROUNDRAY_DATA"])


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    """From here on, this process and those that it starts have an S3 of their own."""
    with s3_server() as variables, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROUNDRAY_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name, value in variables.items():
            patch.setenv(name, value)
        yield location(f"s3://{BUCKET}")


@pytest.fixture
def remote(bucket, tmp_path):
    """An empty folder in the bucket."""
    return bucket / tmp_path.name


@pytest.fixture(scope="session")
def turns():
    return read_turns(SAMPLE / "test.jsonl")


@pytest.fixture(scope="session")
def museum():
    return read_turns(Path(__file__).parents[1] / "training/support/museum.jsonl")


@pytest.fixture(scope="session")
def tiny_cross_encoder(tmp_path_factory):
    return tiny.make_cross_encoder(tmp_path_factory.mktemp("cross_encoder"))


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    return tiny.make_bart(tmp_path_factory.mktemp("bart"))


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return tiny.make_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="session")
def tiny_paper(tiny_cross_encoder, tiny_bart):
    """Settings under which `paper` trains in seconds."""
    return {
        "knowledge.base": str(tiny_cross_encoder),
        "persona.base": str(tiny_cross_encoder),
        "generator.base": str(tiny_bart),
        "persona.epochs": 1,
        "generator.epochs": 2,
        "generator.batch_size": 32,
        "generator.learning_rate": 0.003,
        "decoding.max_length": 16,
        "checks": False,
    }


@pytest.fixture(scope="session")
def tiny_default(tiny_paper, tiny_cross_encoder):
    shared = {key: value for key, value in tiny_paper.items() if not key.startswith("persona.")}
    bases = dict.fromkeys(("embedder.base", "general.base"), str(tiny_cross_encoder))
    return shared | bases | {"knowledge.batch_size": 16}


@pytest.fixture(scope="session")
def default_run(tmp_path_factory, tiny_default):
    """Trained with no system named, on chat logs that have no labels."""
    folder = tmp_path_factory.mktemp("default")
    logs = [
        turn.model_dump_json(exclude={"knowledge_index", "persona_indices"})
        for turn in read_turns(SAMPLE / "train.jsonl")
    ]
    (folder / "logs.jsonl").write_text("\n".join(logs), encoding="utf-8")
    data = ["--train", folder / "logs.jsonl"]
    return run("train", *data, "--out", folder / "model", *settings(tiny_default))


@pytest.fixture(scope="session")
def default_model(default_run):
    return Path(default_run.stdout.strip())


@pytest.fixture(scope="session")
def paper_model(tmp_path_factory, tiny_paper):
    """Trained by the real command. Tests that change it must copy it first."""
    out = tmp_path_factory.mktemp("models") / "paper"
    data = ["--train", SAMPLE / "train.jsonl", "--valid", SAMPLE / "valid.jsonl"]
    run("train", "paper", *data, "--out", out, *settings(tiny_paper))
    return out
