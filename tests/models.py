"""Fixtures that make any of the survey's systems in this process."""

import itertools

import pytest
import torch

from groundray import storage
from groundray.bot import Bot
from groundray.data.reading import SAMPLE, read_turns
from groundray.systems import new_system, open_model
from groundray.systems.base import Derive
from tests.commands import call
from tests.tiny import settings_for


@pytest.fixture(scope="session")
def tiny_settings(tiny_cross_encoder, tiny_bart, tiny_gpt2):
    return lambda name: settings_for(name, tiny_cross_encoder, tiny_bart, tiny_gpt2)


@pytest.fixture(scope="session")
def logs():
    return read_turns(SAMPLE / "train.jsonl")[:48]


@pytest.fixture(scope="session")
def system_of(tiny_settings):
    def make(name, settings=None):
        own = tiny_settings(name) | {"exact": True} | (settings or {})
        return new_system(name, own)

    return make


@pytest.fixture(scope="session")
def model_of(system_of, logs, tmp_path_factory):
    """A model folder from a few plain updates. The contract test has the real training loop."""

    def make(name, settings=None, turns=logs, updates=0):
        folder, untrained = tmp_path_factory.mktemp(name), system_of(name, settings)
        system = type(untrained)(untrained.config, folder)
        torch.manual_seed(0)
        for step in system.steps(turns, turns):
            (folder / step.name).mkdir()
            if isinstance(step, Derive):
                step.write(folder / step.name)
                continue
            network = step.objective.build().eval()
            optimizer = torch.optim.Adam(network.parameters(), 0.003)
            inputs = [one.inputs for one in step.objective.examples(step.train)] if updates else []
            for batch in itertools.repeat(inputs, updates):
                step.objective.loss(network, batch).backward()
                optimizer.step()
                optimizer.zero_grad()
            step.objective.export(network, folder / step.name)
        config, files = system.stored_config().model_dump(mode="json"), storage.list_files(folder)
        storage.write_manifest(folder, storage.Manifest(system=name, config=config, files=files))
        return folder

    return make


@pytest.fixture(scope="session")
def bot_of(model_of):
    return lambda *given, **options: Bot(open_model(model_of(*given, **options), {}))


@pytest.fixture(scope="session")
def small_index(tiny_cross_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    (folder / "otter.md").write_text(
        "# Otter\n\nOtters swim well. They eat crabs. They sleep afloat."
    )
    (folder / "town.md").write_text("# Quillhaven\n\nThe town has a lighthouse. It holds a market.")
    for number, text in enumerate(
        ("The bridge opened in May.", "A museum of clocks.", "Trams run.")
    ):
        (folder / f"{number}.txt").write_text(text)
    out = tmp_path_factory.mktemp("index") / "kb"
    assert call("index", folder, "--out", out, "--set", f"encoder.base={tiny_cross_encoder}") == 0
    return out
