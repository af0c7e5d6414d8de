"""What a generator is shown of the earlier replies."""

from collections.abc import Callable

from groundray.decoding.prompts import Field

_WORDS_OF_A_START, _WORDS_OF_FIRST, _WORDS_OF_RECENT = 32, 20, 36
_RECENT, _MEASURED = 2, 5


def starts(replies: list[str]) -> list[Field]:
    words = (reply.split()[:_WORDS_OF_A_START] for reply in replies[-_RECENT:])
    return [Field("previous", " ".join(own)) for own in words]


def outline(replies: list[str]) -> list[Field]:
    """The first reply names the topic. A speaker's manner shows in how replies open and close."""
    return [
        *(Field("first", _ends(reply, _WORDS_OF_FIRST)) for reply in replies[:-_RECENT][:1]),
        *(Field("previous", _ends(reply, _WORDS_OF_RECENT)) for reply in replies[-_RECENT:]),
        Field("lengths", " ".join(str(len(reply.split())) for reply in replies[-_MEASURED:])),
    ]


def _ends(text: str, most: int) -> str:
    words, half = text.split(), most // 2
    return " ".join(words if len(words) <= most else [*words[:half], "...", *words[-half:]])


VIEWS: dict[str, Callable[[list[str]], list[Field]]] = {"starts": starts, "outline": outline}
