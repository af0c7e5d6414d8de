"""What the wording of an English question says about it."""

import re

from groundray.english.words import NEGATION, content_words, sentences

_AUXILIARY = (
    r"(?:(?:am|is|are|was|were|do|does|did|has|have|had|could|would|should|must)(?:n['\u2019]t)?"
    r"|can(?:not|['\u2019]t)?|will|won['\u2019]t|may|might|shall)"
)
_QUESTION_WORD = r"(?:what|when|where|which|who|whom|whose|why|how)"
_FILLER = re.compile(
    r"^(?:(?:hi|hello|hey|(?:hi|hello) there|good (?:morning|afternoon|evening)|thanks|thank you"
    r"|ok|okay|great|right|done|sorry|also|oh|ah|wow|well|cool|so|please|by the way"
    r"|(?:another|one more|different|quick|new) (?:thing|question))\s*[,.!:]+\s*)+(?=\w)",
    re.IGNORECASE,
)
_POLAR = re.compile(rf"(?:^(?:(?:and|but|so|then) )?|, ){_AUXILIARY}\b", re.IGNORECASE)
_OPEN = re.compile(
    rf"(?:^|, |\b(?:and|so|but|in|on|at|for|to|from|by|know|me) ){_QUESTION_WORD}\b"
    r"|\b(?:can|could|would|will) you (?:please )?(?:tell|explain|describe|give|list|say|show)\b"
    r"|\b(?:can|could) i (?:know|ask)\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:its?|they|them|their|that|those|these|this|ones?|he|she|him|his|her)\b", re.IGNORECASE
)
_POINTS_NOWHERE = re.compile(
    r"\bis it (?:\w+ ){0,2}(?:to|if|that)\b|\bit cost to\b"
    r"|\bthis (?:morning|afternoon|evening|week|weekend|month|year)\b",
    re.IGNORECASE,
)
_CONTINUES = re.compile(r"^(?:and |but )?(?:what about|how about|what if)\b", re.IGNORECASE)
_HAS_VERB = re.compile(rf"\b{_AUXILIARY}\b|['\u2019](?:s|m|re|ve|ll|d)\b", re.IGNORECASE)
_JOINS = re.compile(
    r"\w,? (?:and|plus|including|or|versus|vs)\b|\b(?:compar\w+|differen\w+|both|total)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|we|us|our)\b", re.IGNORECASE)
_WORDS_OF_A_FOLLOW_UP = 4


def plain(message: str) -> str:
    """Without the greeting or thanks that it opens with."""
    return _FILLER.sub("", message.strip())


def asked(message: str) -> str:
    """The sentence that holds the question."""
    parts = sentences(plain(message))
    return next((part for part in reversed(parts) if "?" in part), parts[-1])


def is_question(message: str) -> bool:
    return "?" in message or is_polar(message) or bool(_OPEN.match(asked(message)))


def is_polar(message: str) -> bool:
    """Whether it asks for a yes or a no."""
    question = asked(message)
    return bool(_POLAR.search(question)) and not _OPEN.search(question)


def takes_yes_or_no(message: str) -> bool:
    """Whether a bare yes or no would be understood: not so for two questions, or a negative one."""
    question = asked(message)
    single = message.count("?") <= 1 and not re.search(r"\b(?:or|and)\b", question[4:])
    return is_polar(message) and single and not NEGATION.search(" ".join(question.split()[:3]))


def leans_on_history(message: str) -> bool:
    """Whether it points back, or is a fragment. One that names its own subject does neither."""
    question = plain(message)
    if _CONTINUES.match(question):
        return True
    if len(content_words(question)) > _WORDS_OF_A_FOLLOW_UP:
        return False
    fragment = not _HAS_VERB.search(question) and len(question.split()) <= 6
    return fragment or bool(_POINTS_BACK.search(_POINTS_NOWHERE.sub("", question)))


def has_parts(message: str) -> bool:
    """Whether it may ask about two things at once."""
    return bool(_JOINS.search(asked(message)))


def is_personal(message: str) -> bool:
    return bool(_FIRST_PERSON.search(message))
