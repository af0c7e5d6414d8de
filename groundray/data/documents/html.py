"""The blocks of an HTML page."""

import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby

import webencodings
from bs4 import BeautifulSoup, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString, PageElement, Tag

from groundray.data.documents.blocks import CLOSED, MINOR, QUESTION, Block, Document, squeeze, tidy
from groundray.data.documents.tables import is_bold, is_layout, table_rows
from groundray.errors import GroundrayError

# What is struck out, such as an old price, must not be quoted.
_DROPPED = {"script", "style", "nav", "footer", "title", "template", "noscript", "svg", "iframe"}
_DROPPED |= {"select", "del", "s", "strike"}
_DROPPED_ROLES = {"navigation", "contentinfo", "search"}
_HEADINGS = {f"h{n}": n for n in range(1, 7)} | {"summary": QUESTION, "dt": QUESTION}
_BLOCK = re.compile(
    r"^(html|body|main|article|section|aside|header|div|p|blockquote|address|center|figure|"
    r"figcaption|form|fieldset|details|summary|d[ltd]|[uo]l|li|pre|table|t[rdh]|caption|h[1-6r])$"
)
_BREAK = "\0"  # stands for <br>: no text holds it
_LONGEST_HEADING = 100


def read_html(content: bytes) -> Document:
    charset = EncodingDetector.find_declared_encoding(content, is_html=True) or "utf-8"
    if webencodings.lookup(charset) is None:
        raise GroundrayError(f"it declares an unknown charset, {charset}")
    return parse_html(tidy(webencodings.decode(content, charset, errors="strict")[0]))


def parse_html(markup: str) -> Document:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(markup, "lxml")
    title = squeeze(page.head.title.get_text()) if page.head and page.head.title else None
    for tag in page.find_all(_is_furniture):
        tag.extract()
    return Document(list(_blocks(page)), title)


def _is_furniture(tag: Tag) -> bool:
    permalink = tag.name == "a" and tag.get_text().strip() in ("¶", "#")
    return permalink or tag.name in _DROPPED or tag.get("role") in _DROPPED_ROLES


def _blocks(parent: Tag) -> Iterator[Block]:
    for is_block, nodes in groupby(parent.children, _is_block):
        if not is_block:
            yield from _paragraphs(list(nodes))
            continue
        for node in nodes:
            assert isinstance(node, Tag)
            yield from _element(node)


def _is_block(node: PageElement) -> bool:
    return isinstance(node, Tag) and bool(_BLOCK.match(node.name) or node.find(_BLOCK))


def _element(tag: Tag) -> Iterator[Block]:
    if tag.name in _HEADINGS:
        if text := _flat(tag):
            yield Block("heading", text, _HEADINGS[tag.name])
    elif tag.name == "pre":
        code = _inline(tag.children).replace(_BREAK, "\n")
        yield Block("code", textwrap.dedent(code).strip("\n").rstrip())
    elif tag.name in ("ul", "ol") and not tag.find(list(_HEADINGS)):
        yield from _items(tag)
    elif tag.name == "table" and not is_layout(tag):
        yield from (Block("row", row) for row in table_rows(tag, _flat))
    else:
        yield from _blocks(tag)
    if tag.name in ("details", "dl", "table", "ul", "ol"):
        yield Block("end", level=QUESTION if tag.name in ("details", "dl") else QUESTION + 1)


def _paragraphs(nodes: list[PageElement]) -> Iterator[Block]:
    shown = [node for node in nodes if _inline([node]).strip()]
    if shown and is_bold(shown[0]) and (len(shown) == 1 or _inline(shown[1:2]) == _BREAK):
        text = squeeze(_inline(shown[:1]).replace(_BREAK, " "))
        if len(text) <= _LONGEST_HEADING and not CLOSED.search(text) and not text.endswith(":"):
            yield Block("heading", text, MINOR)
            nodes = nodes[nodes.index(shown[0]) + 1 :]
    for paragraph in re.split(rf"{_BREAK}\s*{_BREAK}", _inline(nodes)):
        if lines := [line for line in map(squeeze, paragraph.split(_BREAK)) if line]:
            yield Block("paragraph", "\n".join(lines))


def _items(tag: Tag) -> Iterator[Block]:
    start = str(tag.get("start", ""))
    number = int(start) if start.isdecimal() else 1
    for child in tag.children:
        if isinstance(child, Tag) and child.name == "li":
            marker = f"{number}." if tag.name == "ol" else "-"
            number += 1
            if text := "\n".join(block.text for block in _blocks(child) if block.text):
                yield Block("item", f"{marker} " + text.replace("\n", "\n  "))
        elif isinstance(child, Tag) and _is_block(child):
            yield from (Block("item", f"  {b.text}") for b in _element(child) if b.text)
        else:
            yield from _paragraphs([child])


def _flat(tag: Tag) -> str:
    return squeeze(" ".join(block.text for block in _blocks(tag)))


def _inline(nodes: Iterable[PageElement]) -> str:
    parts = []
    for node in nodes:
        if type(node) is NavigableString:  # comments and declarations are its subclasses
            parts.append(str(node))
        elif isinstance(node, Tag) and node.name == "br":
            parts.append(_BREAK)
        elif isinstance(node, Tag):
            text = _inline(node.children)
            # A footnote's mark or a power must not become one more digit.
            parts.append(f"^{text}" if node.name == "sup" and text[:1].isdigit() else text)
    return "".join(parts)
