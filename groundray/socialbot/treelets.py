"""The scripted generators: graphs of treelets, each of which takes one answer from the user."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from groundray.settings import Settings, read_yaml
from groundray.socialbot import cues
from groundray.socialbot.bids import Bid, Priority, PromptPriority, Responder, Situation
from groundray.socialbot.state import State
from groundray.text import all_words

Known = Mapping[str, Mapping[str, str]]  # facts, by the name of their entity


class Node(Settings):
    say: str
    next: dict[str, str] = {}
    otherwise: str | None = None
    expects: str | None = None
    keywords: list[str] = []
    moves: bool = False  # on to the related entity


class Graph(Settings):
    nodes: dict[str, Node]
    keywords: list[str] = []
    start: str | None = None
    about: str | None = None
    prompts: list[str] = []


def read_graphs() -> dict[str, Graph]:
    graphs = read_yaml(Path(__file__).with_name("scripts.yaml"))
    return {name: Graph.model_validate(graph) for name, graph in graphs.items()}


def speaker_of(graphs: Mapping[str, Graph], reply: str) -> State | None:
    """The state after a reply that ends with a treelet's question, from its words alone."""
    for name, graph in graphs.items():
        for key, node in graph.nodes.items():
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.{1,400})", re.escape(node.say))
            if (node.next or node.expects) and (found := re.search(f"{pattern}$", reply[-600:])):
                entity = found.groupdict().get("related")
                return State(generator=name, node=key, expects=node.expects, entity=entity)
    return None


class Scripted(Responder):
    def __init__(self, name: str, graph: Graph, known: Known) -> None:
        self.name, self._graph, self._known = name, graph, known

    def respond(self, now: Situation) -> Bid | None:
        state, graph, way = now.state, self._graph, cues.navigation(now.turn.question)
        named = state.is_new and state.entity in self._known
        node = graph.nodes.get(state.node or "") if state.generator == self.name else None
        if node and node.next and not (way.away or way.toward):
            kind = "entity" if named else cues.answer(now.turn.question)
            if kind in node.next or not named:
                key = node.next.get(kind, node.next["other"])
                asks = kind == "other" and "?" in now.turn.question  # another may know the answer
                return self._bid(
                    key, now, Priority.WEAK_CONTINUE if asks else Priority.STRONG_CONTINUE
                )
        priority = Priority.FORCE_START if way.toward else Priority.CAN_START
        if named and graph.about:
            return self._bid(graph.about, now, priority)
        words = set(all_words(way.toward or way.rest))
        starts = {key: node.keywords for key, node in graph.nodes.items()}
        starts |= {graph.start: graph.keywords} if graph.start and self._known else {}
        keys = (key for key, own in starts.items() if words.intersection(own) and not state.is_new)
        bids = (self._bid(key, now, priority) for key in keys)
        return next((bid for bid in bids if way.toward or not now.has_said(bid.text)), None)

    def prompt(self, now: Situation) -> Bid | None:
        graph = self._graph
        if graph.about and now.state.entity in self._known:
            keys, priority = [graph.about], PromptPriority.CURRENT_TOPIC
        else:
            keys = (
                graph.prompts + [graph.start] * bool(self._known) if graph.start else graph.prompts
            )
            priority = PromptPriority.GENERIC
        said = set(all_words(" ".join([*now.turn.persona, now.turn.question])))
        if near := [k for k in keys if said.intersection(graph.nodes[k].keywords + graph.keywords)]:
            keys, priority = near, max(priority, PromptPriority.CONTEXTUAL)
        bids = [
            bid for key in keys if not now.has_said((bid := self._bid(key, now, priority)).text)
        ]
        return now.chance.choice(bids) if bids else None

    def _bid(self, key: str, now: Situation, priority: int) -> Bid:
        node, entity = self._graph.nodes[key], now.state.entity
        slots = dict(self._known.get(entity or "", {}))
        related = (
            name
            for name, other in self._known.items()
            if name != entity
            and other.get("actor") == slots.get("actor")
            and not now.has_said(name)
        )
        with suppress(StopIteration):
            slots["related"] = next(related)
        try:
            text = node.say.format_map(slots)
        except KeyError:
            return self._bid(node.otherwise or "end", now, priority)
        goes_on = bool(node.next or node.expects)
        entity = slots["related"] if node.moves else None if node.expects else entity
        return Bid(text, priority, entity, not goes_on, key if goes_on else None, node.expects)
