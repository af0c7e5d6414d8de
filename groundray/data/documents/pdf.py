"""The blocks of a PDF, found from the size and spacing of its lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from groundray.data.documents.blocks import CLOSED, MINOR, Block, Document
from groundray.data.documents.pdf_lines import HYPHEN, Line, read_pages
from groundray.data.documents.plain import find_headings, run_blocks

_PAGE_NUMBER = re.compile(r"\bpage \d+( of \d+)?|^[-\u2013 ]*\d{1,4}( ?(/|of) ?\d+)?\W*$", re.I)
_LARGER = 1.15


def read_pdf(content: bytes) -> Document:
    pages = read_pages(content)
    lines, running = _part_furniture([line for page in pages for line in page])
    blocks = _blocks(lines) if lines else []
    if running:  # once, and out of the way of a sentence that runs over a page's end
        blocks += [Block("end"), *running]
    return Document(blocks, blank_pages=[n for n, page in enumerate(pages, 1) if not page])


def _part_furniture(lines: list[Line]) -> tuple[list[Line], list[Block]]:
    """The text, and the running headers and footers. Page numbers are in neither."""
    keys = [(_PAGE_NUMBER.sub("", line.text).strip(), line.size) for line in lines]
    places = {(key, line.page) for key, line in zip(keys, lines, strict=True) if line.in_margin}
    pages = Counter(key for key, _ in places)
    often = max(2, len({line.page for line in lines}) // 3)
    text, running = [], dict[str, Block]()
    for (words, size), line in zip(keys, lines, strict=True):
        if not line.in_margin or (words and pages[words, size] < often):
            text.append(line)
        elif words:
            running.setdefault(words, Block("paragraph", words, page=line.page))
    return text, list(running.values())


def _blocks(lines: list[Line]) -> list[Block]:
    sizes = Counter(line.size for line in lines for _ in line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > _LARGER * body), reverse=True)
    compounds = set(re.findall(r"\w+-\w+", " ".join(line.text for line in lines).lower()))

    def mend(broken: re.Match[str]) -> str:
        compound = f"{broken[1]}-{broken[2]}"
        keep = compound.lower() in compounds or not broken[2].islower()
        return compound if keep else broken[1] + broken[2]

    blocks = []
    for run in _runs(lines, body):
        first, texts = run[0], [line.text for line in run]
        short = len(run) <= 3 and not texts[-1].endswith(".")
        if short and first.size in larger:
            found = [
                Block("heading", " ".join(texts), min(larger.index(first.size) + 1, MINOR - 1))
            ]
        elif first.bold and len(run) == 1 and not CLOSED.search(first.text):
            found = [Block("heading", first.text, MINOR)]
        else:
            found = run_blocks(texts)
        # Words are mended last, so that the lines keep the lengths that show how they wrapped.
        for block in found:
            text = re.sub(rf"(\w+){HYPHEN}\s(\w+)", mend, block.text).replace(HYPHEN, "-")
            blocks.append(replace(block, text=text, page=first.page))
    # Where the type shows the headings, there is no need to guess at others.
    shown = any(block.kind == "heading" for block in blocks[1:])
    return blocks if shown else list(find_headings(blocks))


def _runs(lines: list[Line], body: int) -> Iterator[list[Line]]:
    """Lines of one size with no gap between them. A sentence goes on over a page's end."""
    steps = [above.baseline - line.baseline for above, line in pairwise(lines)]
    single = [step for step in steps if body <= step <= 1.5 * body]
    wide = [step for step in steps if body <= step <= 2.4 * body]
    spacing = median_low(single) if len(single) > len(wide) / 20 else median_low(wide or [body])
    run = lines[:1]
    for (above, line), step in zip(pairwise(lines), steps, strict=True):
        if line.page != above.page or step < -body:
            joined = line.text[0].islower() and not CLOSED.search(above.text)
        else:
            joined = step <= 1.25 * spacing * max(line.size / body, 1)
        heads = above.bold and not line.bold and len(run) == 1 and not line.text[0].islower()
        if heads or not joined or max(line.size, above.size) > _LARGER * min(line.size, above.size):
            yield run
            run = []
        run.append(line)
    yield run
