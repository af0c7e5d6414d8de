"""The lines of a PDF, with where each stands and how it is set."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from statistics import median_low
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from groundray.data.documents.blocks import squeeze, tidy
from groundray.errors import GroundrayError

HYPHEN = "\x02"  # pdfium's mark for a hyphen at the end of a line
_MARGIN = 0.1  # of the page's height


class Line(NamedTuple):
    text: str
    page: int
    baseline: float
    size: int
    bold: bool
    in_margin: bool


def read_pages(content: bytes) -> list[list[Line]]:
    try:
        with closing(pdfium.PdfDocument(content)) as pdf:
            return [list(_lines(page, number)) for number, page in enumerate(pdf, 1)]
    except pdfium.PdfiumError as error:
        if "password" in str(error):
            raise GroundrayError("the PDF is encrypted; save a copy with no password") from None
        raise GroundrayError(f"not a readable PDF: {error}") from None


def _lines(page: Any, number: int) -> Iterator[Line]:
    with closing(page), closing(page.get_textpage()) as text:
        codes = [pdfium.raw.FPDFText_GetUnicode(text, i) for i in range(text.count_chars())]
        characters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
        _, foot, _, head = page.get_bbox()
        for line in re.finditer(f"\\S[^\r\n{HYPHEN}]*{HYPHEN}?", characters):
            inked = [i for i in range(*line.span()) if not characters[i].isspace()]
            # Several characters, since a bullet or a footnote's mark is set apart from the rest.
            sample = [_setting(text, i) for i in inked[:: len(inked) // 5 + 1]]
            baseline, size, bold = map(median_low, zip(*sample, strict=True))
            in_margin = min(baseline - foot, head - baseline) < _MARGIN * (head - foot)
            whole = line[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if words := squeeze(tidy(whole)):
                yield Line(words, number, baseline, max(round(size), 1), bold, in_margin)


def _setting(text: Any, index: int) -> tuple[float, float, bool]:
    """A character's baseline and size, and whether it is bold."""
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), pdfium.raw.FS_MATRIX()
    font = ctypes.create_string_buffer(128)
    pdfium.raw.FPDFText_GetCharOrigin(text, index, x, y)
    pdfium.raw.FPDFText_GetMatrix(text, index, matrix)
    pdfium.raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
    size = pdfium.raw.FPDFText_GetFontSize(text, index) * math.hypot(matrix.c, matrix.d)
    return y.value, size, b"bold" in font.value.lower()
