"""The rows of CSV, TSV, Excel and Parquet files, under the first row that is a known header."""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from groundray.data.files import File, Record, form, lines, opened
from groundray.errors import GroundrayError

TEXTS, WORKBOOKS = (".csv", ".tsv"), (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (*TEXTS, *WORKBOOKS, ".parquet")
IsHeader = Callable[[set[str]], bool]
_Cells = tuple[str, Sequence[Any]]
_TITLE_ROWS = 20
_BOOLEANS = dict.fromkeys(("1", "true", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "no", "n"), False
)

logger = logging.getLogger(__name__)
csv.field_size_limit(2**31 - 1)


def column_name(text: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(text).strip().lower())


def boolean(cell: Any, place: str) -> bool | None:
    if cell is None:
        return None
    if (value := _BOOLEANS.get(str(cell).strip().lower())) is None:
        raise GroundrayError(f"{place}: expected yes or no, not {cell!r}")
    return value


def table_rows(file: File, is_header: IsHeader, wanted: str) -> Iterator[Record]:
    """An empty cell is None. `wanted` describes the header, for the message if there is none."""
    if form(file) == ".parquet":
        tables = _parquet(file)
    else:
        tables = _sheets(file) if form(file) in WORKBOOKS else _delimited(file, is_header)
    found, skipped = False, []
    for name, rows in tables:
        if header := _header(rows, is_header):
            found = True
            yield from _records(header, rows)
        else:
            skipped.append(name)
    if not found:
        raise GroundrayError(f"none of the first {_TITLE_ROWS} rows is a header with {wanted}")
    for name in skipped:
        logger.warning("%s: %s is not read: it has no header with %s", file.name, name, wanted)


def _header(rows: Iterator[_Cells], is_header: IsHeader) -> list[str] | None:
    for place, cells in islice(rows, _TITLE_ROWS):
        if is_header(set(names := [*map(column_name, cells)])):
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise GroundrayError(f"{place}: two columns are named {twice[0]}")
            return names
    return None


def _records(header: list[str], rows: Iterable[_Cells]) -> Iterator[Record]:
    for place, cells in rows:
        values = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]
        # Joined files repeat their header.
        if all(value is None for value in values) or all(map(_names, header, cells)):
            continue
        if len(values) < len(header) and any(header[len(values) :]):
            raise GroundrayError(
                f"{place}: fewer cells than the header has; is a line break not quoted?"
            )
        if any(value is not None for value in values[len(header) :]):
            raise GroundrayError(
                f"{place}: more cells than the header has; is a separator not quoted?"
            )
        named = zip(header, values, strict=False)
        yield (
            place,
            {name or f"unnamed column {n}": v for n, (name, v) in enumerate(named, 1) if name or v},
        )


def _names(name: str, cell: Any) -> bool:
    return isinstance(cell, str) and column_name(cell[:100]) == name


def _delimited(file: File, is_header: IsHeader) -> Iterator[tuple[str, Iterator[_Cells]]]:
    opening = list(islice(lines(file), _TITLE_ROWS))
    for delimiter in ",;\t|":
        for start, line in enumerate(opening):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header({*map(column_name, cells)}):
                yield "the table", _csv_rows(islice(lines(file), start, None), delimiter, start)
                return


def _csv_rows(text: Iterable[str], delimiter: str, skipped: int) -> Iterator[_Cells]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield f"line {line}", [cell.replace("\r\n", "\n") for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise GroundrayError(f'line {line}: {error}; within quotes, write a quote as ""') from None


def _sheets(file: File) -> Iterator[tuple[str, Iterator[_Cells]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with opened(file) as stream:
            book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
            if own := [(f"sheet {name}, row {n}", [*map(_shown, row)]) for n, row in rows]:
                yield f"the sheet {name}", iter(own)
    except CalamineError as error:
        raise GroundrayError(f"not a workbook that can be read: {error}") from None


def _shown(cell: Any) -> str:
    """As it would be in a CSV file. A workbook holds whole numbers as fractions."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _parquet(file: File) -> Iterator[tuple[str, Iterator[_Cells]]]:
    from pyarrow import ArrowException, parquet

    def rows() -> Iterator[_Cells]:
        try:
            with opened(file) as stream:
                table = parquet.ParquetFile(stream)
                yield "the schema", table.schema_arrow.names
                every = (row for batch in table.iter_batches(1024) for row in batch.to_pylist())
                for number, row in enumerate(every, 1):
                    # A data frame marks a missing number with NaN.
                    yield f"row {number}", [None if cell != cell else cell for cell in row.values()]
        except ArrowException as error:
            raise GroundrayError(f"not a Parquet file that can be read: {error}") from None

    yield "the table", rows()
