"""Markdown, read as the page that it renders to."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from groundray.data.documents.blocks import Document, decode
from groundray.data.documents.html import parse_html

# It opens with a key, unlike text between two horizontal rules.
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=(?:#[^\n]*\n|[ \t]*\n)*[\w-]+ *[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_TITLE = re.compile(r"""^title *[:=] *(["']?)(\w.*?)\1[ \t]*$""", re.MULTILINE)


def read_markdown(content: bytes) -> Document:
    text, title = decode(content), None
    if front := _FRONT_MATTER.match(text):
        text, title = text[front.end() :], _TITLE.search(front[2])
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    markdown.add_render_rule("softbreak", _line_end)
    return Document(parse_html(markdown.render(text)).blocks, title[2] if title else None)


def _line_end(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """A line's end is a space, except around the question of an FAQ."""
    above = "".join(token.content for token in tokens[max(at - 3, 0) : at])
    below = "".join(token.content for token in tokens[at + 1 : at + 4])
    if below.startswith("Q:"):
        return "<br><br>"
    return "<br>" if above.endswith("?") else " "
