"""Model-written texts that a network reads as it loads, to find the range of its activations."""

from pathlib import Path

from groundray.settings import read_yaml


def read_rehearsal() -> list[tuple[str, str]]:
    """Pairs of a prompt and a reply."""
    pairs = read_yaml(Path(__file__).with_suffix(".yaml"))["pairs"]
    return [(prompt, reply) for prompt, reply in pairs]
