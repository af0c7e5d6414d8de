"""The blocks of a PDF, found from the size and spacing of its lines."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from groundray.data.documents.blocks import CLOSED, MINOR, Block, Document, squeeze, tidy
from groundray.data.documents.plain import find_headings, run_blocks
from groundray.errors import GroundrayError

_HYPHEN = "\x02"  # pdfium's mark for a hyphen at the end of a line
_PAGE_NUMBER = re.compile(r"\bpage \d+( of \d+)?|^\W*\d{1,4}( ?(/|of) ?\d+)?\W*$", re.IGNORECASE)
_MARGIN = 0.08  # of the page's height
_LARGER = 1.15


class _Line(NamedTuple):
    text: str
    page: int
    baseline: float
    size: int
    in_margin: bool


def read_pdf(content: bytes) -> Document:
    try:
        with closing(pdfium.PdfDocument(content)) as pdf:
            pages = [list(_lines(page, number)) for number, page in enumerate(pdf, 1)]
    except pdfium.PdfiumError as error:
        if "password" in str(error):
            raise GroundrayError("the PDF is encrypted; save a copy with no password") from None
        raise GroundrayError(f"not a readable PDF: {error}") from None
    lines = list(_without_furniture([line for page in pages for line in page]))
    blank = [number for number, page in enumerate(pages, 1) if not page]
    return Document(list(find_headings(_blocks(lines))) if lines else [], blank_pages=blank)


def _lines(page: Any, number: int) -> Iterator[_Line]:
    with closing(page), closing(page.get_textpage()) as text:
        codes = [pdfium.raw.FPDFText_GetUnicode(text, i) for i in range(text.count_chars())]
        characters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
        _, foot, _, head = page.get_bbox()
        for line in re.finditer(f"\\S[^\r\n{_HYPHEN}]*{_HYPHEN}?", characters):
            inked = [i for i in range(*line.span()) if not characters[i].isspace()]
            # Several characters, since a bullet or a footnote's mark has a size of its own.
            boxes = [text.get_charbox(i, loose=True) for i in inked[:: len(inked) // 5 + 1]]
            baseline = median_low(box[1] for box in boxes)
            size = round(median_low(box[3] - box[1] for box in boxes))
            in_margin = not _MARGIN < (baseline - foot) / (head - foot) < 1 - _MARGIN
            whole = line[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if words := squeeze(tidy(whole)):
                yield _Line(words, number, baseline, size, in_margin)


def _without_furniture(lines: list[_Line]) -> Iterator[_Line]:
    """Page numbers go, and a running header or footer is kept only once."""
    seen = {""}
    for line in lines:
        if line.in_margin:
            words = _PAGE_NUMBER.sub("", line.text).strip()
            if words in seen:
                continue
            seen.add(words)
        yield line


def _blocks(lines: list[_Line]) -> Iterator[Block]:
    sizes = Counter(line.size for line in lines for _ in line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > _LARGER * body), reverse=True)
    compounds = set(re.findall(r"\w+-\w+", " ".join(line.text for line in lines).lower()))

    def mend(broken: re.Match[str]) -> str:
        compound = f"{broken[1]}-{broken[2]}"
        keep = compound.lower() in compounds or not broken[2].islower()
        return compound if keep else broken[1] + broken[2]

    for run in _runs(lines, body):
        size, page = run[0].size, run[0].page
        # Words are mended last, so that the lines keep the lengths that show how they wrapped.
        blocks = run_blocks([line.text for line in run])
        if size in larger and len(run) <= 3 and not run[-1].text.endswith("."):
            text = " ".join(line.text for line in run)
            blocks = [Block("heading", text, min(larger.index(size) + 1, MINOR - 1))]
        for block in blocks:
            text = re.sub(rf"(\w+){_HYPHEN}\s(\w+)", mend, block.text).replace(_HYPHEN, "-")
            yield replace(block, text=text, page=page)


def _runs(lines: list[_Line], body: int) -> Iterator[list[_Line]]:
    """Lines of one size with no gap between them. A sentence goes on over a page's end."""
    steps = [above.baseline - line.baseline for above, line in pairwise(lines)]
    spacings = sorted(step for step in steps if step > body / 2) or [body]
    spacing = min(spacings[len(spacings) // 4], 2.1 * body)
    run = lines[:1]
    for (above, line), step in zip(pairwise(lines), steps, strict=True):
        if line.page != above.page or step < -body:
            joined = line.text[0].islower() and not CLOSED.search(above.text)
        else:
            joined = step <= 1.25 * spacing * max(line.size / max(body, 1), 1)
        if not joined or max(line.size, above.size) > _LARGER * min(line.size, above.size):
            yield run
            run = []
        run.append(line)
    yield run
