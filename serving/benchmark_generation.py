"""Beam search beside CTranslate2 and generate(), with the same weights, prompts and settings.

pip install ".[benchmarks]"
python serving/benchmark_generation.py MODEL --data FILE
"""

import tempfile
from collections.abc import Callable
from operator import eq
from pathlib import Path
from statistics import mean
from typing import Annotated

import torch
import typer
from side_by_side import plan_batches, spread_sample, time_in_turn
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import groundray
from groundray.cli.tables import print_table
from groundray.config import DecodingConfig

Contender = Callable[[slice], list[str]]


def generate(
    folder: Path, prompts: list[str], decoding: DecodingConfig, device: str, dtype: torch.dtype
) -> Contender:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device)

    def run(span: slice) -> list[str]:
        tokens = network.generate(
            **tokenizer(prompts[span], padding=True, return_tensors="pt").to(device),
            num_beams=decoding.beam_size,
            min_new_tokens=decoding.min_length,
            max_new_tokens=decoding.max_length + 1,  # it counts BART's forced first token
            no_repeat_ngram_size=decoding.no_repeat_ngram_size,
            length_penalty=0.0,
            early_stopping=True,
        )
        return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]

    return run


def translate(folder: Path, prompts: list[str], decoding: DecodingConfig, device: str) -> Contender:
    import ctranslate2

    tokenizer = AutoTokenizer.from_pretrained(folder)
    precision = "int8" if device == "cpu" else "float16"
    with tempfile.TemporaryDirectory() as scratch:
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converter.convert(scratch, quantization=precision, force=True)
        threads = torch.get_num_threads()
        peer = ctranslate2.Translator(
            scratch, device, compute_type=precision, intra_threads=threads
        )

    def run(span: slice) -> list[str]:
        results = peer.translate_batch(
            [tokenizer.tokenize(prompt, add_special_tokens=True) for prompt in prompts[span]],
            beam_size=decoding.beam_size,
            min_decoding_length=decoding.min_length,
            max_decoding_length=decoding.max_length + 1,
            no_repeat_ngram_size=decoding.no_repeat_ngram_size,
            length_penalty=0.0,
        )
        ids = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return [text.strip() for text in tokenizer.batch_decode(ids, skip_special_tokens=True)]

    return run


def main(
    model: Path,
    data: Annotated[Path, typer.Option()],
    turns: int = 32,
    batch: Annotated[list[int] | None, typer.Option(help="Default: 1 and 16.")] = None,
    beam: int = 10,
    with_generate: bool = True,
    with_ctranslate2: bool = True,
    reply_tokens: Annotated[int | None, typer.Option(help="For seeded weights.")] = None,
) -> None:
    lengths = dict.fromkeys(("min_length", "max_length"), reply_tokens) if reply_tokens else {}
    usual = groundray.load(model).system.config.decoding.model_dump() | lengths
    # The peers lack the paper's length penalty. With none, all search for the same reply.
    same = {"strategy": "beam", "beam_size": beam, "alpha": 0} | lengths
    settings = {"checks": False, "decoding": same}
    bot = groundray.load(model, settings)
    plans, count = plan_batches(batch or [1, 16], turns)
    chosen = spread_sample(data, count)
    groundings = bot.ground(chosen)
    decoding, device = bot.system.config.decoding, bot.system.hardware().device.type
    given = model / "generator", bot.prompts(chosen, groundings), decoding, device

    def ours(changes: dict[str, object]) -> Contender:
        own = groundray.load(model, settings | changes)
        return lambda span: [one.reply for one in own.generate(chosen[span], groundings[span])]

    contenders = {
        "groundray": ours({}),
        "groundray, exact": ours({"exact": True}),
        "groundray, its own settings": ours({"decoding": usual}),
    }
    if with_ctranslate2:
        contenders["CTranslate2"] = translate(*given)
    dtypes = (torch.float32, torch.bfloat16) if device == "cpu" else (torch.float16,)
    for dtype in dtypes if with_generate else ():
        contenders[f"generate(), {str(dtype).removeprefix('torch.')}"] = generate(*given, dtype)
    rows = []
    for size, batches in plans.items():
        milliseconds, replies = time_in_turn(contenders, batches)
        for name, spent in milliseconds.items():
            agree = 100.0 * mean(map(eq, replies[name], replies["groundray, exact"]))
            rows.append([size, name, spent, spent / milliseconds["groundray"], agree])
    print(f"{device}, {torch.get_num_threads()} threads, beam {beam}")
    print_table(["Batch", "", "ms a turn", "Time / groundray's", "Same as exact, %"], rows)


if __name__ == "__main__":
    typer.run(main)
