from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, BartConfig, BertConfig, GPT2Config

from groundray.networks import pretrained
from groundray.systems import new_system

RECIPES = Path(__file__).parents[2] / "training/recipes"
LARGE = {"encoder_layers": 12, "decoder_layers": 12, "d_model": 1024}
SHAPES = {  # of the checkpoints on the hub, which are too large to download here
    "facebook/bart-large": lambda: BartConfig(**LARGE),
    "google-bert/bert-base-uncased": BertConfig,
    "openai-community/gpt2": GPT2Config,
    "openai-community/gpt2-medium": lambda: GPT2Config(n_embd=1024, n_layer=24, n_head=16),
    "openai-community/gpt2-large": lambda: GPT2Config(n_embd=1280, n_layer=36, n_head=20),
}
MILLIONS = {
    **{"blender": 2700, "rag": 626, "fid": 626, "pd-nrg": 117, "chirpy": 345, "dialogpt": 345},
    **{"meena": 2600, "style": 2700, "plato2": 1600, "dialogbert": 338, "wechat-dpm": 774},
}


@pytest.mark.parametrize("name", MILLIONS)
def test_a_recipe_builds_at_the_published_size(name, logs, monkeypatch):
    def without_weights(auto_class, base, shape=None, **options):
        config = SHAPES[str(base)]() if str(base) in SHAPES else AutoConfig.from_pretrained(base)
        config.update({**(shape or {}), **options})
        return auto_class.from_config(config)

    monkeypatch.setattr(pretrained, "_load", without_weights)
    monkeypatch.setattr(pretrained, "locate", Path)
    steps = new_system(str(RECIPES / f"{name}.yaml"), {}).steps(logs, [])
    with torch.device("meta"):
        network = next(step for step in steps if step.name == "generator").objective.build()
    room = 0.2 if name in ("pd-nrg", "chirpy") else 0.1  # their networks are of another kind
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(
        MILLIONS[name] * 1e6, rel=room
    )
