"""The table of systems, and opening one by name, by recipe or from a model folder."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from groundray.config import PLACES
from groundray.errors import GroundrayError
from groundray.locations import Location, Remote, location
from groundray.settings import flatten, read_yaml
from groundray.storage import read_manifest

if TYPE_CHECKING:
    from groundray.systems.base import System


class Entry(NamedTuple):
    target: str  # imported on demand, so that listing the systems loads no torch
    summary: str


DEFAULT_SYSTEM = "default"
SYSTEMS = {
    "default": Entry(
        "groundray.systems.default:Default",
        "Reads the history, takes any number of personas, and sends BART's consensus reply",
    ),
    "pretrained": Entry(
        "groundray.systems.pretrained:Pretrained",
        "Needs no training: finds the passage, checks that it answers, and quotes it",
    ),
    "paper": Entry(
        "groundray.systems.paper:Paper",
        "The published method: every persona against every passage, one persona at most, BART",
    ),
    "bi-encoder": Entry(
        "groundray.systems.encoders:BiEncoder",
        "Chooses a reply from a pool by one product of two vectors",
    ),
    "poly-encoder": Entry(
        "groundray.systems.encoders:PolyEncoder",
        "Chooses from a pool, each reply attending to several vectors of the conversation",
    ),
    "cross-encoder": Entry(
        "groundray.systems.rescorers:CrossEncoder",
        "Chooses from a pool by reading the conversation together with each shortlisted reply",
    ),
    "blended-skills": Entry(
        "groundray.systems.blended:BlendedSkills",
        "Poly-encoders that blend talk about personas, knowledge and feelings",
    ),
    "df-qsm": Entry(
        "groundray.systems.rescorers:DfQsm",
        "Chooses from a pool by what was said before and after each reply",
    ),
    "phmn": Entry(
        "groundray.systems.rescorers:Phmn",
        "Chooses from a pool by the conversation and by the speaker's own wording",
    ),
    "blender": Entry(
        "groundray.systems.blender:Blender",
        "BART with long, blocked replies and unlikelihood; can refine a retrieved reply or passage",
    ),
    "rag": Entry(
        "groundray.systems.rag:Rag",
        "Writes from several passages as a mixture, and learns to retrieve them from the replies",
    ),
    "fid": Entry(
        "groundray.systems.rag:Fid",
        "Reads several passages apart, and fuses them in the decoder",
    ),
    "pd-nrg": Entry(
        "groundray.systems.planned:PdNrg",
        "Plans a dialogue act and a fact for each sentence, then writes it",
    ),
    "chirpy": Entry(
        "groundray.systems.chirpy:Chirpy",
        "A social bot: tracks the topic, and chooses among scripted and neural generators",
    ),
    "dialogpt": Entry(
        "groundray.systems.dialogpt:DialoGpt",
        "GPT-2 over the joined dialogue, reranked by a backward model",
    ),
    "meena": Entry(
        "groundray.systems.meena:Meena",
        "Samples 20 replies and ranks them, without repeats or abuse; can train from scratch",
    ),
    "style": Entry(
        "groundray.systems.styled:Style",
        "Replies in the style that the request names",
    ),
    "plato2": Entry(
        "groundray.systems.plato:Plato2",
        "Writes a reply for each latent act, and sends the most coherent",
    ),
    "dialogbert": Entry(
        "groundray.systems.hierarchical:DialogBert",
        "Encodes each utterance, then their sequence",
    ),
    "wechat-dpm": Entry(
        "groundray.systems.wechat:WechatDpm",
        "Plans the next utterance as a vector, and passes samples through a cascade of filters",
    ),
}


def new_system(name_or_recipe: str, overrides: Mapping[str, Any]) -> System[Any]:
    """An untrained system."""
    if not name_or_recipe.endswith((".yaml", ".yml")):
        return _build(name_or_recipe, None, overrides)
    recipe = read_yaml(location(name_or_recipe))
    try:
        system = _build(str(recipe.pop("system", DEFAULT_SYSTEM)), None, recipe)
    except GroundrayError as error:
        raise GroundrayError(f"{name_or_recipe}: {error}") from None
    return system.override(overrides)


def open_model(model: str | PathLike[str] | Remote, overrides: Mapping[str, Any]) -> System[Any]:
    """A model folder or, where there is no such folder, a system's untrained networks."""
    folder = location(model)
    overrides = dict(flatten(overrides))
    for key in filter(overrides.get, PLACES):  # workers run in another directory
        overrides[key] = str(location(overrides[key]).resolve())
    if str(model) in SYSTEMS and not folder.exists():
        return new_system(str(model), overrides)
    manifest = read_manifest(folder)
    return _build(manifest.system, folder.resolve(), manifest.config).override(overrides)


def _build(name: str, folder: Location | None, settings: Mapping[str, Any]) -> System[Any]:
    if name not in SYSTEMS:
        raise GroundrayError(f"unknown system {name!r}; choose from {', '.join(SYSTEMS)}")
    system_class: type[System[Any]] = resolve_name(SYSTEMS[name].target)
    defaults = system_class.defaults.override(system_class.implied if folder else {})
    return system_class(defaults.override(settings), folder)
