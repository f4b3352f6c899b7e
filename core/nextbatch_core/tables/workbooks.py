"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from nextbatch_core.tables.cells import (
    BLOCK_CELLS,
    Block,
    Cells,
    array_of,
    no_rows,
    spell,
    unreadable,
)
from nextbatch_core.tables.header import HEAD_ROWS, Line, find_header
from nextbatch_core.tables.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit
from nextbatch_core.tables.names import fold, listed
from nextbatch_core.tables.records import Layout
from nextbatch_strategies.errors import InvalidInputError, suggest

_FIX = "Save it as CSV or Parquet."


def read_workbook(source: BinaryIO, layout: Layout, expected: Collection[str]) -> Cells:
    try:
        _check_size(source)
        sheet, others = _choose_sheet(CalamineWorkbook.from_filelike(source), layout.sheet)
    except PasswordError as error:
        raise InvalidInputError(
            "unreadable_file", "The workbook has a password. Save it without one."
        ) from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise unreadable("workbook", error) from error
    check_limit(sheet.height * sheet.width, MAX_WORKBOOK_CELLS, "cells in a worksheet", _FIX)
    head = [
        Line(number, [spell(cell).strip() for cell in row], number)
        for number, row in enumerate(islice(sheet.iter_rows(), HEAD_ROWS), start=1)
    ]
    header = find_header(head, layout.header, expected)
    blocks = _blocks(sheet, header.start, layout.decimal or ".")
    cells = header.cells(blocks, replace(layout, sheet=sheet.name, separator=None))
    if others:
        cells.warnings.append(
            f"Only the sheet {sheet.name!r} was read. To read {listed(others)} instead, set sheet."
        )
    return cells


def _check_size(source: BinaryIO) -> None:
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InvalidInputError(
                "unknown_format", "The file is a zip archive. Unpack it and send the table alone."
            )
        size = sum(member.file_size for member in members)
        check_limit(size, MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook", _FIX)
    source.seek(0)


def _choose_sheet(book: CalamineWorkbook, stated: str | None) -> tuple[CalamineSheet, list[str]]:
    """The sheet to read, and the other filled ones if the user did not choose."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if stated is not None:
        names = [sheet.name for sheet in sheets]
        if (name := next((name for name in names if fold(name) == fold(stated)), None)) is None:
            raise InvalidInputError(
                "unknown_sheet", f"The workbook has no sheet {stated!r}. {suggest(stated, names)}"
            )
        return book.get_sheet_by_name(name), []
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = (sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height > 1)
    if (first := next(filled, None)) is None:
        raise no_rows()
    return first, [sheet.name for sheet in filled]


def _blocks(sheet: CalamineSheet, start: int, decimal: str) -> Iterator[Block]:
    rows = islice(sheet.iter_rows(), start - 1, None)
    while part := list(islice(rows, BLOCK_CELLS // sheet.width)):
        columns = [array_of(_uniform(cells, decimal)) for cells in zip(*part, strict=True)]
        yield Block(columns, start + np.arange(len(part)))
        start += len(part)


def _uniform(cells: Sequence[object], decimal: str) -> Sequence[object]:
    """A column of only numbers, or else of text in which they have the file's decimal mark."""
    if all(type(cell) is float or cell == "" for cell in cells):
        return [None if cell == "" else cell for cell in cells]
    return [spell(cell).replace(".", decimal) if type(cell) is float else cell for cell in cells]
