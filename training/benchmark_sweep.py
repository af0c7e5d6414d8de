"""A sweep's shared searches, beside one search a setting, in one process.

python training/benchmark_sweep.py MODEL --data FILE
"""

import time
from pathlib import Path
from typing import Annotated

import torch
import typer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import groundray
from groundray.cli.tables import print_table
from groundray.config import DecodingConfig
from groundray.data.reading import read_turns
from groundray.training.space import read_space
from groundray.training.trials import score_settings

LENGTHS = Path(__file__).with_name("sweeps") / "lengths.yaml"


def generate_seconds(
    folder: Path,
    prompts: list[str],
    settings: list[DecodingConfig],
    dtype: torch.dtype,
    device: str,
) -> float:
    """One run for each greatest length, times the number of settings that have it."""
    network = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device)
    inputs = AutoTokenizer.from_pretrained(folder)(prompts, padding=True, return_tensors="pt")
    seconds = {}
    for longest, one in {one.max_length: one for one in settings}.items():
        started = time.perf_counter()
        options = {"min_new_tokens": one.min_length, "max_new_tokens": longest + 1}
        network.generate(
            **inputs.to(device), num_beams=one.beam_size, early_stopping=True, **options
        )
        seconds[longest] = time.perf_counter() - started
    return sum(seconds[one.max_length] for one in settings)


def main(
    model: Path, data: Annotated[Path, typer.Option()], space: Path = LENGTHS, turns: int = 16
) -> None:
    bot = groundray.load(
        model, {"checks": False, "decoding": {"strategy": "beam", "beam_size": 10}}
    )
    every = read_turns(data)
    chosen = every[:: max(1, len(every) // turns)][:turns]
    groundings, generator = bot.ground(chosen), bot.system.generator()
    first = bot.system.config.decoding.override({"max_length": 80})
    settings = read_space(space).settings(first)
    score_settings(generator, chosen[:1], groundings[:1], [first])  # warm-up
    seconds, scores = {}, {}
    for name, groups in {"shared": [settings], "alone": [[one] for one in settings]}.items():
        started = time.perf_counter()
        scores[name] = [s for g in groups for s in score_settings(generator, chosen, groundings, g)]
        seconds[name] = time.perf_counter() - started
    hardware, prompts = bot.system.hardware(), bot.prompts(chosen, groundings)
    seconds["generate(), estimated"] = generate_seconds(
        model / "generator", prompts, settings, hardware.dtype, hardware.device.type
    )
    rows = [[name, spent, spent / seconds["shared"]] for name, spent in seconds.items()]
    print_table(
        [f"{len(settings)} settings, {len(chosen)} turns", "Seconds", "Time / shared"], rows
    )
    same = sum(one == other for one, other in zip(*scores.values(), strict=True))
    print(f"{same} settings score the same both ways")


if __name__ == "__main__":
    typer.run(main)
