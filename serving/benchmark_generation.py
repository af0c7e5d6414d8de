"""Beam search beside transformers' generate(), with the same weights, prompts and settings.

python serving/benchmark_generation.py MODEL --data FILE
"""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import groundray
from groundray.cli.tables import print_table
from groundray.data.reading import read_turns


def main(
    model: Path,
    data: Annotated[Path, typer.Option()],
    turns: int = 16,
    batch: Annotated[list[int] | None, typer.Option(help="Default: 1 and 8.")] = None,
    beam: int = 10,
) -> None:
    # generate() lacks the paper's length penalty. With none, both search for the same reply.
    settings = {"decoding": {"strategy": "beam", "beam_size": beam, "alpha": 0}}
    bot = groundray.load(model, settings)
    exact = groundray.load(model, settings | {"exact": True})
    every = read_turns(data)
    chosen = every[:: max(1, len(every) // turns)][:turns]
    groundings = bot.ground(chosen)
    prompts = bot.prompts(chosen, groundings)
    decoding, device = bot.system.config.decoding, bot.system.hardware().device
    tokenizer = AutoTokenizer.from_pretrained(model / "generator")

    def ours(which: "groundray.bot.Bot", span: slice) -> list[str]:
        return [reply.reply for reply in which.generate(chosen[span], groundings[span])]

    def theirs(network: torch.nn.Module, span: slice) -> list[str]:
        tokens = network.generate(
            **tokenizer(prompts[span], padding=True, return_tensors="pt").to(device),
            num_beams=beam,
            min_new_tokens=decoding.min_length,
            max_new_tokens=decoding.max_length + 1,  # it counts BART's forced first token
            no_repeat_ngram_size=decoding.no_repeat_ngram_size,
            length_penalty=0.0,
            early_stopping=True,
        )
        return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    def load(dtype: torch.dtype) -> torch.nn.Module:
        return AutoModelForSeq2SeqLM.from_pretrained(model / "generator", dtype=dtype).to(device)

    contenders = {
        "generate() fp32": partial(theirs, load(torch.float32)),
        "generate() bf16": partial(theirs, load(torch.bfloat16)),
        "groundray exact": partial(ours, exact),
        "groundray": partial(ours, bot),
    }
    rows = []
    for size in batch or [1, 8]:
        seconds = dict.fromkeys(contenders, 0.0)
        replies: dict[str, list[str]] = {name: [] for name in contenders}
        for run in contenders.values():
            run(slice(0, 1))  # warm-up
        for start in range(0, len(chosen), size):  # in turn, so that noise hits all alike
            for name, run in contenders.items():
                started = time.perf_counter()
                replies[name] += run(slice(start, start + size))
                seconds[name] += time.perf_counter() - started
        for name in contenders:
            same = sum(map(str.__eq__, replies[name], replies["generate() fp32"]))
            milliseconds = round(1000 * seconds[name] / len(chosen))
            slower = seconds[name] / seconds["groundray"]
            rows.append([size, name, milliseconds, slower, f"{same}/{len(chosen)}"])
    print(f"{device}, {torch.get_num_threads()} threads, beam {beam}")
    print_table(["Batch", "", "ms a turn", "Time / groundray's", "Same as fp32"], rows)


if __name__ == "__main__":
    typer.run(main)
