"""Writing a reply one planned sentence at a time, and learning to."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from groundray.authoring.author import NO_PASSAGE, Author, Draft
from groundray.authoring.scripts import Ask, Script
from groundray.config import DecodingConfig
from groundray.decoding.objective import Lesson, ReplyObjective
from groundray.decoding.prompts import Prompt, Prompter, chat_fields
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Candidate, Grounding, Likelihood, Turn
from groundray.english.words import sentences, stems, was_told
from groundray.hybrid.plans import Facts, Frame, Policy, plan, tag
from groundray.networks.classifier import Classifier

_SENTENCES = 3  # of a reply that are learnt from
_TOLD = 0.5  # the share of a fact's words in an earlier reply


def observed_frames(
    grounding: Grounding, said: Sequence[str], acts: Sequence[str], threshold: float
) -> list[Frame]:
    facts = Facts(grounding.knowledge)
    found = zip(acts, map(facts.closest, said), strict=True)
    return [Frame(act, fact.topic, fact.text, score >= threshold) for act, (fact, score) in found]


@dataclass(frozen=True, kw_only=True)
class SentenceObjective(ReplyObjective):
    tagger: Callable[[], Classifier] = field()
    threshold: float = field()

    def lessons(self, turns: Sequence[Turn]) -> Iterable[Lesson]:
        replies = [sentences(turn.reply or "")[:_SENTENCES] for turn in turns]
        acts = iter(tag(self.tagger(), [part for reply in replies for part in reply]))
        for turn, said in zip(turns, replies, strict=True):
            grounding = self.grounding(turn)
            frames = observed_frames(grounding, said, [next(acts) for _ in said], self.threshold)
            context = chat_fields(turn, grounding, passages=False)
            for place, frame in enumerate(frames):
                yield Lesson(turn, context + frame.fields(said[:place]), said[place])


class Realising(Author):
    def __init__(
        self,
        model: Seq2Seq,
        prompter: Prompter,
        tagger: Classifier,
        policy: Policy,
        threshold: float,
    ) -> None:
        super().__init__(model, lambda t, g: self._prompt(t, g, self.plan(t, g, 0)[0], []))
        self._prompter, self._tagger = prompter, tagger
        self._policy, self._threshold = policy, threshold

    def plan(self, turn: Turn, grounding: Grounding, seed: int) -> list[Frame]:
        [act] = tag(self._tagger, sentences(turn.question)[-1:])
        fact, score = Facts(grounding.knowledge).closest(turn.question)
        is_new = not was_told(stems(fact.text), turn, _TOLD)
        # "Where is this?" shares no word with its answer.
        fits = bool(fact.text) and (score >= self._threshold or act == "question")
        return plan(
            self._policy, act, fact, fits, is_new, random.Random(f"{seed} {turn.utterances}")
        )

    def propose(self, turn: Turn, grounding: Grounding, settings: DecodingConfig) -> Script[Draft]:
        frames, earlier = self.plan(turn, grounding, settings.seed), list[Candidate]()
        longest = max(1, settings.max_length // len(frames))
        each = settings.model_copy(
            update={"max_length": longest, "min_length": min(settings.min_length, longest)}
        )
        for frame in frames:
            prompt = self._prompt(turn, grounding, frame, [one.text for one in earlier])
            ask = self.ask(turn, prompt, each)
            blocked = [*ask.prompt.blocked, *(one.ids for one in earlier)]
            [found] = yield [ask._replace(prompt=prompt._replace(blocked=blocked))]
            earlier.append(found[0])
        changes = {"state": {"plan": [frame._asdict() for frame in frames]}}
        unused = {} if any(frame.use_knowledge for frame in frames) else NO_PASSAGE
        return Draft(
            [_joined([*earlier[:-1], last]) for last in found], prompt, {**changes, **unused}
        )

    def likelihood(self, turn: Turn, grounding: Grounding) -> Script[Likelihood]:
        """Given the plan that is read off the reply."""
        said = sentences(turn.reply or "")
        frames = observed_frames(grounding, said, tag(self._tagger, said), self._threshold)
        prompts = [self._prompt(turn, grounding, f, said[:i]) for i, f in enumerate(frames)]
        ids = map(self.model.reply_ids, said)
        found = yield [Ask.to_score(self.model, *pair) for pair in zip(prompts, ids, strict=True)]
        whole = _joined([own[0] for own in found])
        return Likelihood(log_prob=whole.log_prob, tokens=whole.tokens)

    def _prompt(self, turn: Turn, grounding: Grounding, frame: Frame, said: list[str]) -> Prompt:
        context = chat_fields(turn, grounding, passages=False)
        return self._prompter.frame(turn, context + frame.fields(said))


def _joined(parts: list[Candidate]) -> Candidate:
    return Candidate(
        text=" ".join(part.text for part in parts),
        score=sum(part.score for part in parts),
        log_prob=sum(part.log_prob for part in parts),
        tokens=sum(part.tokens for part in parts),
        complete=all(part.complete for part in parts),
    )
