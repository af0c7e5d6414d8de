"""Beam search beside CTranslate2 and generate(), with the same weights, prompts and settings.

pip install ".[benchmarks]"
python serving/benchmark_generation.py MODEL --data FILE
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import ctranslate2
import torch
import typer
from side_by_side import spread_sample, time_in_turn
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
) -> None:
    # The peers lack the paper's length penalty. With none, all search for the same reply.
    settings = {"checks": False, "decoding": {"strategy": "beam", "beam_size": beam, "alpha": 0}}
    bot = groundray.load(model, settings)
    usual = groundray.load(model).system.config.decoding
    chosen = spread_sample(data, turns)
    groundings = bot.ground(chosen)
    decoding, device = bot.system.config.decoding, bot.system.hardware().device.type
    given = model / "generator", bot.prompts(chosen, groundings), decoding, device

    def ours(changes: dict[str, object]) -> Contender:
        own = groundray.load(model, settings | changes)
        return lambda span: [one.reply for one in own.generate(chosen[span], groundings[span])]

    half = torch.bfloat16 if device == "cpu" else torch.float16
    contenders = {
        "groundray": ours({}),
        "groundray, exact": ours({"exact": True}),
        "groundray, its own settings": ours({"decoding": usual.model_dump()}),
        "CTranslate2": translate(*given),
    }
    for dtype in (torch.float32, half) if with_generate else ():
        contenders[f"generate(), {str(dtype).removeprefix('torch.')}"] = generate(*given, dtype)
    rows = []
    for size in batch or [1, 16]:
        milliseconds, replies = time_in_turn(contenders, len(chosen), size)
        for name, spent in milliseconds.items():
            same = sum(map(str.__eq__, replies[name], replies["groundray, exact"]))
            rows.append([size, name, round(spent), spent / milliseconds["groundray"], same])
    print(f"{device}, {torch.get_num_threads()} threads, beam {beam}, {len(chosen)} turns")
    print_table(["Batch", "", "ms a turn", "Time / groundray's", "Same as exact"], rows)


if __name__ == "__main__":
    typer.run(main)
