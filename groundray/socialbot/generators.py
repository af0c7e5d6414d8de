"""The response generators that are not scripted."""

from collections.abc import Callable
from dataclasses import dataclass

from groundray.authoring.author import NO_PASSAGE, Author
from groundray.authoring.scripts import Script
from groundray.dialogue import Grounding, ScoredPassage
from groundray.english.intents import intent
from groundray.english.words import Words, all_stems, sentences, stems, was_told
from groundray.reranking.support import keeps_to_words
from groundray.socialbot import cues
from groundray.socialbot.bids import Bid, Priority, PromptPriority, Responder, Situation
from groundray.text import all_words

STARTER = "What have you been up to this week?"
FOLLOW_UP = "What do you make of that?"
OPEN_QUESTION = "So, what are you interested in?"
_CHAT_TURNS, _WIKI_TURNS, _LEAST_WORDS = 3, 3, 4
_TOLD, _KEPT = 0.6, 0.7  # shares of a fact's words: in an earlier reply, and in a paraphrase
_FACT_CHARACTERS, _SHARED = 500, 2


@dataclass(frozen=True)
class Network:
    author: Author
    seconds: float

    def sample(self, now: Situation, grounding: Grounding, **changes: float) -> Script[list[str]]:
        """Whole replies with no abuse in them, likeliest first."""
        prompt = self.author.prompt(now.turn, grounding)
        settings = now.settings.model_copy(update=changes)
        ask = self.author.ask(now.turn, prompt, settings)
        [found] = yield [ask._replace(seconds=self.seconds)]
        texts = dict.fromkeys(one.text for one in found if one.complete and one.text)
        return [text for text in texts if not cues.hostility(text) and not now.has_said(text)]

    def chat(self, now: Situation) -> Script[list[str]]:
        return self.sample(now, now.grounding.model_copy(update=NO_PASSAGE))


class Offensive(Responder):
    name = "offensive"

    def respond(self, now: Situation) -> Bid | None:
        texts = {
            "offensive": "I'd rather not talk like that.",
            "critical": "I'm sorry, I don't always get it right.",
        }
        kind = cues.hostility(now.turn.question)
        return Bid(texts[kind], Priority.FORCE_START, None, needs_prompt=True) if kind else None


@dataclass(frozen=True)
class Manners(Responder):
    """Greetings, partings, and leaving a topic."""

    phrase: Callable[[str], str]
    name = "manners"

    def respond(self, now: Situation) -> Bid | None:
        kind, way = intent(now.turn.question), cues.navigation(now.turn.question)
        if kind == "greeting":
            return Bid("Hello! How has your day been?", Priority.FORCE_START, None, node="chat")
        if kind in ("farewell", "handoff"):
            return Bid(self.phrase(kind), Priority.FORCE_START, None)
        if way.away and not way.toward:
            return Bid(
                "All right, let's leave that.", Priority.FORCE_START, None, needs_prompt=True
            )
        return None


@dataclass(frozen=True)
class NeuralChat(Responder):
    network: Network
    name = "chat"

    def respond(self, now: Situation) -> Script[Bid | None]:
        state, text = now.state, now.turn.question
        goes_on = state.node == "chat" and state.turns < _CHAT_TURNS
        personal = {"i", "my"} & set(all_words(text)) and len(text.split()) >= _LEAST_WORDS
        if state.is_new or not (goes_on or personal):
            return None
        texts = yield from self.network.chat(now)
        priority = Priority.STRONG_CONTINUE if goes_on else Priority.WEAK_CONTINUE
        if questions := [one for one in texts if one.endswith("?")]:
            return Bid(questions[0], priority, state.entity, node="chat")
        return Bid(texts[0], priority, state.entity, needs_prompt=True) if texts else None

    def prompt(self, now: Situation) -> Bid | None:
        bid = Bid(STARTER, PromptPriority.GENERIC, None, node="chat")
        return None if now.has_said(STARTER) else bid


@dataclass(frozen=True)
class Wiki(Responder):
    network: Network
    name = "wiki"

    def respond(self, now: Situation) -> Script[Bid | None]:
        state, text = now.state, now.turn.question
        active = state.generator == self.name and state.node and not state.is_new
        asked = bool(cues.navigation(text).toward) or "?" in text
        if active and cues.answer(text) == "no" and not asked:
            return Bid("That's fine.", Priority.STRONG_CONTINUE, None, needs_prompt=True)
        facts = _facts(now) if active or asked or state.is_new else []
        if not facts:
            spent = f"That is all I know about {state.entity}."
            return (
                Bid(spent, Priority.WEAK_CONTINUE, None, True) if active and state.entity else None
            )
        passage = facts[0]
        told = yield from self._paraphrase(now, passage)
        priority = Priority.STRONG_CONTINUE if active or asked else Priority.CAN_START
        if not state.entity or (active and state.turns >= _WIKI_TURNS - 1):
            return Bid(told, priority, None, needs_prompt=True, passages=[passage])
        more = FOLLOW_UP if active or len(facts) == 1 else offer(state.entity)
        return Bid(f"{told} {more}", priority, state.entity, node="more", passages=[passage])

    def _paraphrase(self, now: Situation, passage: ScoredPassage) -> Script[str]:
        """The fact itself, unless a paraphrase keeps to it."""
        fact = passage.quotation
        narrow = passage.model_copy(update={"text": fact})
        grounding = now.grounding.model_copy(update={"knowledge": [narrow], "persona": []})
        texts = yield from self.network.sample(now, grounding, top_p=0.75, temperature=0.9)
        overlap = {
            text: len(stems(text) & stems(fact))
            for text in texts
            if keeps_to_words(text, narrow.content, "", "")
        }
        best = max(overlap, key=overlap.__getitem__, default=fact)
        return best if overlap.get(best, 0) >= _KEPT * len(stems(fact)) else fact

    def prompt(self, now: Situation) -> Bid | None:
        entity = now.state.entity
        if not entity or now.has_said(offer(entity)) or not _facts(now):
            return None
        return Bid(offer(entity), PromptPriority.CURRENT_TOPIC, entity, node="more")


def offer(entity: str) -> str:
    return f"Would you like to hear more about {entity}?"


def _facts(now: Situation) -> list[ScoredPassage]:
    """Sentences to tell, by the words that they share with the message, and then in their order.

    One that was told, or that is not about the entity under discussion, must share a few.
    """
    entity = now.state.entity
    asked = stems(now.turn.question) - all_stems([entity or ""])
    enough = min(_SHARED, len(asked)) or _SHARED

    def fits(words: Words) -> bool:
        if was_told(words, now.turn, _TOLD):
            return "?" in now.turn.question and len(asked & words) >= _SHARED
        return bool(entity) or len(asked & words) >= enough

    facts = [
        passage.model_copy(update={"excerpt": part})
        for passage in now.grounding.knowledge + now.grounding.runners_up
        for part in sentences(passage.quotation)
        if len(part) <= _FACT_CHARACTERS and stems(part) and fits(stems(part))
    ]
    return sorted(facts, key=lambda one: -len(asked & stems(one.quotation)))


@dataclass(frozen=True)
class NeuralFallback(Responder):
    """An acknowledgement, with no question and no advice. Another generator then moves on."""

    network: Network
    name = "neural-fallback"

    def respond(self, now: Situation) -> Script[Bid | None]:
        if "?" in now.turn.question or cues.navigation(now.turn.question).toward:
            return None  # it would make an answer up
        texts = yield from self.network.chat(now)
        plain = (text for text in texts if "?" not in text and "should" not in all_words(text))
        bids = (Bid(text, Priority.UNIVERSAL_FALLBACK, now.state.entity, True) for text in plain)
        return next(bids, None)


class Fallback(Responder):
    name = "fallback"

    def respond(self, now: Situation) -> Bid:
        text = "Sorry, I'm not sure what to say to that."
        return Bid(text, Priority.UNIVERSAL_FALLBACK, now.state.entity, needs_prompt=True)

    def prompt(self, now: Situation) -> Bid:
        """It is used only if there is no other."""
        return Bid(OPEN_QUESTION, 0, None, expects="any")
