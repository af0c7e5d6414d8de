"""Leaving parts of a pre-trained network as they are, which saves most of their training time."""

from torch import nn


def freeze_lowest(stack: nn.Module, share: float) -> None:
    """That share of its layers, and all of it that is no layer. No gradient then reaches them."""
    lists = (module for module in stack.modules() if isinstance(module, nn.ModuleList))
    layers = next(lists, nn.ModuleList())
    if count := int(share * len(layers)):
        stack.requires_grad_(False)
        layers[count:].requires_grad_(True)


def freeze_feed_forward(network: nn.Module) -> None:
    """BART's matrices that widen and narrow, which hold most of a layer's weights."""
    for name, parameter in network.named_parameters():
        if name.endswith((".fc1.weight", ".fc2.weight")):
            parameter.requires_grad_(False)
