"""Sampling candidates from a GPT-2, beside generate() with the same prompts and settings.

python serving/benchmark_sampling.py openai-community/gpt2 --data FILE
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import torch
import typer
from side_by_side import plan_batches, spread_sample, time_in_turn
from transformers import AutoModelForCausalLM

from groundray.authoring.scripts import Ask, ask_all
from groundray.cli.tables import print_table
from groundray.decoding.causal import Causal
from groundray.dialogue import Grounding
from groundray.generative.causal import Joiner
from groundray.hardware import detect, settle_memory
from groundray.networks.pretrained import locate
from groundray.systems.dialogpt import SAMPLING

PROMPT_TOKENS = 128


def main(
    base: Annotated[str, typer.Argument(help="A GPT-2, such as a model's generator folder.")],
    data: Annotated[Path, typer.Option()],
    turns: int = 6,
    tokens: Annotated[int, typer.Option(help="Of every reply, so that all do equal work.")] = 20,
) -> None:
    hardware, folder = detect("auto", exact=False), locate(base)
    model = Causal.load(folder, hardware, PROMPT_TOKENS)
    joiner, end = Joiner(model.tokens, PROMPT_TOKENS), model.tokens.end
    plans, count = plan_batches([1], turns)
    prompts = [joiner(turn, Grounding.labelled(turn)) for turn in spread_sample(data, count)]
    settings = SAMPLING.override({"min_length": tokens, "max_length": tokens})

    def ours(span: slice) -> list[str]:
        return [one[0].text for one in ask_all([Ask(model, p, settings) for p in prompts[span]])]

    def generate(dtype: torch.dtype) -> Callable[[slice], list[str]]:
        network = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(hardware.device)

        def run(span: slice) -> list[str]:
            [prompt] = prompts[span]
            made = network.generate(
                torch.tensor([[*prompt.ids, end]], device=hardware.device),
                do_sample=True,
                num_return_sequences=settings.samples,
                top_k=settings.top_k,
                temperature=settings.temperature,
                min_new_tokens=tokens,
                max_new_tokens=tokens,
            )
            return model.tokens.decode(made[:1].tolist())

        return run

    contenders = {"groundray": ours}
    contenders |= {f"generate(), {one}": generate(one) for one in (torch.float32, torch.bfloat16)}
    settle_memory()
    milliseconds, _ = time_in_turn(contenders, plans[1])
    length = sum(len(prompt.ids) for prompt in prompts) // len(prompts)
    print(f"{hardware}, {torch.get_num_threads()} threads, {length} tokens a prompt")
    rows = [
        [name, round(spent), spent / milliseconds["groundray"]]
        for name, spent in milliseconds.items()
    ]
    print_table([f"{settings.samples} samples", "ms a turn", "Time / groundray's"], rows)


if __name__ == "__main__":
    typer.run(main)
