"""English messages that ask for no fact: greetings, thanks, goodbyes and requests for a person."""

import re

from groundray.dialogue import Intent


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{' '.join(text.split()).replace('| ', '|')})\b")


# In order of precedence: "Thanks, bye" is a goodbye.
_SOCIAL: dict[Intent, re.Pattern[str]] = {
    "farewell": _pattern(
        r"""(?:good ?)?bye(?: for now)?| see (?:you|ya)(?: \w+){0,3}| good ?night| take care|
        have an? \w+ (?:day|one|evening|weekend)| (?:talk|speak) (?:to you )?(?:soon|later)"""
    ),
    "thanks": _pattern(
        r"""thanks?(?: you)?(?: for(?: \w+){1,5})?| thx| ty| ta| cheers| appreciated?| grateful|
        helpful| helps| helped| worked| works| did (?:it|the trick)| fixed| sorted| solved|
        needed| got it| understood| makes sense| good to know| never ?mind| great| perfect|
        brilliant| lovely| awesome| excellent| wonderful| fantastic| super| cool| okay| ok"""
    ),
    "greeting": _pattern(
        r"""hi+| hello+| hey+| hiya| howdy| greetings| yo| (?:good )?(?:morning|afternoon|evening)|
        good day| how are (?:you|things)(?: doing)?| hows (?:it going|your day|everything)|
        whats up| hope (?:youre|you are|all is) \w+| nice to meet you|
        (?:is )?any(?:one|body) there|
        (?:can|could) you help(?: me)?| i (?:need|could use) (?:some )?help| i have a question"""
    ),
}
_PADDING = frozenset(
    """a again all and answer answers anyway been everyone everything folks for friend going good
    guys has help i im is it its just know lot loads many me million much my need nice no now oh
    please question questions really right so star team that thats then there this to today very
    wanted was well what yes you youre youve your""".split()  # noqa: SIM905
)
_SOMEONE = (
    r"(?:human|person|people|someone|somebody|anyone|agent|advis[eo]r|operator|representative|rep"
    r"|manager|supervisor|staff|colleague|team|customer (?:service|support|care)|support"
    r"|reception(?:ist)?)"
)
_HANDOFF = _pattern(
    rf"""(?:speak|talk|chat|discuss|take|raise)(?:ing)? (?:\w+ ){{0,3}}(?:to|with)
    (?:\w+ ){{0,3}}{_SOMEONE}|
     (?:want|like|need|can i|could i|let me|rather) (?:to )?(?:speak|talk) (?:to|with)|
    (?:put|patch|pass) me (?:through|on|over)| (?:connect|transfer|escalate|hand) me|
    escalate (?:this|it)| (?:get|give|find) me (?:an?|the|your) (?:\w+ )?{_SOMEONE}|
    (?:real|live|actual) (?:human|person|agent|advis[eo]r|operator)| human (?:being|agent)|
    (?:want|need|prefer|like|get|reach|there) an? human| not (?:an?|the) (?:chat|ro)?bot|
    (?:can|could|have|please|like|want)(?: an?| one of your)? (?:\w+ ){{0,2}}{_SOMEONE}
    (?:\w+ ){{0,2}}(?:call|ring|phone|contact) me| ^(?:an? )?{_SOMEONE}(?: please| now)?$"""
)
# "When can I talk to an adviser?" asks for a fact.
_ASKS_FACT = _pattern(
    r"^(?:when|what|where|which|how (?:much|long|many)|(?:do|will|would) i (?:have|need))"
)


def intent(message: str) -> Intent:
    """A message is social only if nothing else is left in it."""
    words = " ".join(re.findall(r"\w+", re.sub("['\u2019]", "", message.lower())))
    if _HANDOFF.search(words) and not _ASKS_FACT.match(words):
        return "handoff"
    found = [name for name, pattern in _SOCIAL.items() if pattern.search(words)]
    for pattern in _SOCIAL.values():
        words = pattern.sub(" ", words)
    only_social = found and _PADDING.issuperset(words.split())
    # "Is it fixed?" is a question, and "How are you?" is not.
    return found[0] if only_social and ("?" not in message or "greeting" in found) else "question"
