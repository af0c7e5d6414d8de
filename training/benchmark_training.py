"""BART's training through Ray Train and DeepSpeed, beside transformers' Seq2SeqTrainer.

pip install ".[benchmarks]"
python training/benchmark_training.py --data FILE

Both train the same weights on the same number of turns a step, in bf16, grouped by length, and go
through the same turns once. The time is that of every step after the warm-up.
"""

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import transformers
import typer

from groundray.cli.options import Overrides, parse_overrides
from groundray.cli.tables import print_table
from groundray.cluster.session import ray_session
from groundray.data.reading import read_turns
from groundray.networks.pretrained import load_tokenizer
from groundray.stages import Example
from groundray.systems import new_system
from groundray.systems.base import System, Train
from groundray.training.examples import Examples


class Clock(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *arguments: Any, **options: Any) -> None:
        self.times.append(time.time())


def stock(step: Train, examples: list[Example], folder: Path) -> list[float]:
    model, clock = step.objective.build(), Clock()
    on_gpu = transformers.utils.is_torch_cuda_available()
    arguments = transformers.Seq2SeqTrainingArguments(
        str(folder),
        per_device_train_batch_size=step.config.batch_size,
        num_train_epochs=1,
        learning_rate=step.config.learning_rate,
        bf16=True,
        use_cpu=not on_gpu,
        dataloader_num_workers=2 * on_gpu,
        train_sampling_strategy="group_by_length",
        save_strategy="no",
        disable_tqdm=True,
    )
    transformers.Seq2SeqTrainer(
        model,
        arguments,
        transformers.DataCollatorForSeq2Seq(load_tokenizer(step.config.base), model),
        [dict(zip(("input_ids", "labels"), one.inputs, strict=True)) for one in examples],
        callbacks=[clock],
    ).train()
    return clock.times


def ours(system: System[Any], step: Train, examples: list[Example], folder: Path) -> list[float]:
    with ray_session() as cluster:
        from groundray.training.fit import fit

        train, valid = (Examples.write([one], folder / "examples") for one in (examples, []))
        job = fit(step, (train, valid), system.config, folder, cluster)
    return [record["time"] for record in job.history.news()]


def main(
    data: Annotated[Path, typer.Option()],
    system: str = "default",
    batch: int = 8,
    steps: int = 30,
    warm_up: Annotated[int, typer.Option(min=1, help="Steps, in which kernels compile.")] = 1,
    with_peer: bool = True,
    overrides: Overrides = None,
) -> None:
    settings = {"generator.batch_size": batch, "generator.epochs": 1}
    untrained = new_system(system, settings | parse_overrides(overrides))
    every = read_turns(data)
    turns = every[:: max(1, len(every) // (batch * steps))][: batch * steps]
    [step] = [one for one in untrained.steps(turns, []) if one.name == "generator"]
    assert isinstance(step, Train)
    examples = list(islice(cycle(step.objective.examples(turns)), batch * steps))
    with tempfile.TemporaryDirectory() as scratch:
        times = {"groundray": ours(untrained, step, examples, Path(scratch, "ours"))}
        if with_peer:
            times["Seq2SeqTrainer"] = stock(step, examples, Path(scratch, "stock"))
    rates = {
        name: batch * (len(own) - warm_up) / (own[-1] - own[warm_up - 1])
        for name, own in times.items()
    }
    rows = [[name, rate, rates["groundray"] / rate] for name, rate in rates.items()]
    print_table([f"{batch} turns a step", "Turns a second", "groundray's / this"], rows)


if __name__ == "__main__":
    typer.run(main)
