"""An HTML table as one line a row, in which every cell is named by its column."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from bs4.element import PageElement, Tag

_WIDEST_SPAN = 1000


def is_bold(node: PageElement) -> bool:
    return isinstance(node, Tag) and node.name in ("b", "strong")


def is_layout(table: Tag) -> bool:
    """Whether it only arranges the page."""
    holds_sections = table.find(["table", "h1", "h2", "h3"]) is not None
    one_column = all(len(_cells(row)) < 2 for row in table.find_all("tr"))
    return table.get("role") == "presentation" or holds_sections or (one_column and not table.th)


def table_rows(table: Tag, read: Callable[[Tag], str]) -> Iterator[str]:
    grid = _grid(table)
    head = list(takewhile(lambda row: all(map(_is_header, row.values())), grid))
    if len(head) == len(grid):
        head = head[: len(grid) > 1]
    elif not head and len(grid) > 1 and len(grid[0]) > 2:
        # Unmarked, a first row is taken for the header unless it holds a figure.
        head = [] if any(c.isdigit() for cell in grid[0].values() for c in read(cell)) else grid[:1]
    names: dict[int, dict[str, None]] = {}
    for row in head:
        for column, cell in row.items():
            names.setdefault(column, {})[read(cell)] = None
    caption, group = read(table.caption) if table.caption else "", ""
    for row, below in zip(grid[len(head) :], [*grid[len(head) + 1 :], None], strict=False):
        cells = list({id(cell): cell for cell in row.values()}.values())
        if below and len(cells) == 1 < len(row) and _is_header(cells[0]):
            group = read(cells[0])  # spans the table, and heads the rows below
            continue
        if head:
            named = [(" ".join(names.get(c, ())).strip(), read(row[c])) for c in sorted(row)]
            parts = [f"{name}: {text}" if name else text for name, text in named if text]
        else:
            parts = [text for text in map(read, cells) if text]
        if len(parts) == 2 and not head:
            parts = [f"{parts[0].removesuffix(':')}: {parts[1]}"]
        if parts:
            yield ": ".join(filter(None, [caption, group, "; ".join(dict.fromkeys(parts))]))


def _grid(table: Tag) -> list[dict[int, Tag]]:
    """Each row's cells by column. A merged cell is in every place that it covers."""
    rows = table.find_all("tr")
    grid: list[dict[int, Tag]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in _cells(row):
            while column in grid[number]:
                column += 1
            for covered in grid[number : number + _span(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), cell))
    return [dict(sorted(row.items())) for row in grid if row]


def _cells(row: Tag) -> list[Tag]:
    return list(row.find_all(["td", "th"]))


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, "")).strip()
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def _is_header(cell: Tag) -> bool:
    if cell.name == "th" or cell.find_parent("thead"):
        return True
    texts = [text for text in cell.find_all(string=True) if text.strip()]
    return all(any(map(is_bold, text.parents)) for text in texts)
