"""Replies that no generator writes: set phrases, and quotations."""

from groundray.config import RepliesConfig
from groundray.dialogue import Grounding, Reading, Reply, ScoredPassage, Status, Usage


def make_reply(
    grounding: Grounding, text: str, status: Status, usage: Usage | None = None
) -> Reply:
    cited = grounding.knowledge if status in ("answered", "quoted", "clarify") else []
    sources = dict.fromkeys(filter(None, (passage.source or passage.title for passage in cited)))
    read = sum(len(passage.quotation.split()) for passage in grounding.knowledge)
    usage = usage or Usage(prompt_tokens=read, reply_tokens=len(text.split()))
    fields = {"reply": text, "status": status, "sources": list(sources), "usage": usage}
    return Reply.model_validate(dict(grounding) | fields)


def set_reply(grounding: Grounding, wording: RepliesConfig) -> Reply | None:
    """The reply to a message that gets no answer from a passage, if this is one."""
    reading = grounding.reading
    if reading is None or reading.answerable:
        return None
    if reading.intent == "question":
        return make_reply(grounding, wording.refusal, "refused")
    status: Status = "handoff" if reading.intent == "handoff" else "chat"
    return make_reply(grounding, getattr(wording, reading.intent), status)


def quotation(grounding: Grounding, wording: RepliesConfig) -> Reply:
    """The passages word for word, after a verified yes or no, or before a question back."""
    quoted = "\n\n".join(map(_quote, grounding.knowledge)).strip()
    if not quoted:
        return make_reply(grounding, wording.refusal, "refused")
    reading = grounding.reading or Reading()
    if wording.quote_only:
        return make_reply(grounding, quoted, "quoted")
    if reading.missing_fact:
        named = f"{wording.condition} \u201c{reading.condition}\u201d?"
        question = named if reading.condition else wording.clarification
        return make_reply(grounding, f"{quoted}\n\n{question}", "clarify")
    opening = {"yes": [wording.affirmation], "no": [wording.denial], None: []}[reading.verdict]
    # In the user's own words, so that a negation cannot turn into its opposite.
    mentions = [
        f"{wording.mention} \u201c{persona.text}\u201d"
        for persona in grounding.persona[:1]
        if wording.mention_persona
    ]
    status: Status = "answered" if reading.verdict else "quoted"
    return make_reply(grounding, " ".join([*opening, *mentions, quoted]), status)


def _quote(passage: ScoredPassage) -> str:
    """The "No." of an FAQ answers its own heading, which may not be what the user asked."""
    heading = (passage.title or "").rpartition(" > ")[2]
    return f"{heading} {passage.quotation}" if heading.endswith("?") else passage.quotation
