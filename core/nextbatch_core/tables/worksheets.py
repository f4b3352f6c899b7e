"""What calamine does not tell about a worksheet, in each kind of workbook.

It reads an error such as #DIV/0! as a blank. And it lays a worksheet out in memory before its size
can be asked, which takes gigabytes if one cell of an .xlsx file is far from the rest.
"""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from io import StringIO
from typing import TypeAlias
from xml.etree import ElementTree
from zipfile import ZipFile

import xlrd

from nextbatch_core.tables.limits import MAX_WORKBOOK_CELLS, check_limit

Errors: TypeAlias = Mapping[int, Mapping[int, str]]
"""The text of each error, by its line from 1 and its column from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_CHUNK = 2**20
_OVERLAP = 2**14
_FILLED = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_ERROR = re.compile(
    rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>]* t="e"[^<>]*>(?:<f[^<]*(?:</f>)?)?<v>(#[!-;=-~]+)<'
)


def check_worksheet_size(rows: int, columns: int) -> None:
    check_limit(
        rows * columns,
        MAX_WORKBOOK_CELLS,
        "cells in a worksheet",
        "Clear any stray cell far from the table, or save it as CSV or Parquet.",
    )


def xls_errors(content: bytes, name: str) -> Errors:
    with xlrd.open_workbook(
        file_contents=content,
        logfile=StringIO(),
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    ) as book:
        sheet = book.sheet_by_name(name)
    return {
        row + 1: {
            column: xlrd.error_text_from_code[int(cell.value)]
            for column, cell in enumerate(sheet.row(row))
            if cell.ctype == xlrd.XL_CELL_ERROR
        }
        for row in range(sheet.nrows)
        if xlrd.XL_CELL_ERROR in sheet.row_types(row)
    }


def ods_errors(archive: ZipFile, name: str) -> Errors:
    """Equal rows or cells that follow each other are stored once, with their count."""
    errors: dict[int, dict[int, str]] = {}
    line = 1
    for row in _ods_rows(archive, name):
        found: dict[int, str] = {}
        column = 0
        for cell in row:
            count = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if cell.get(f"{_CALC}value-type") == "error":
                check_worksheet_size(line, column + count)
                found |= dict.fromkeys(range(column, column + count), cell.findtext("{*}p", "#"))
            column += count
        count = int(row.get(f"{_TABLE}number-rows-repeated", 1))
        if found:
            check_worksheet_size(line + count - 1, max(found) + 1)
            errors |= dict.fromkeys(range(line, line + count), found)
        line += count
    return errors


def _ods_rows(archive: ZipFile, name: str) -> Iterator[ElementTree.Element]:
    sheet = None
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                sheet = element.get(f"{_TABLE}name")
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                if sheet == name:
                    yield element
                element.clear()


def _xlsx_members(archive: ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {
        link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links
    }
    return {
        sheet.get("name", ""): members[link]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def xlsx_errors(archive: ZipFile, name: str) -> Errors:
    """Also refuses a worksheet that is too large."""
    errors: dict[int, dict[int, str]] = {}
    height = width = 0
    text = b""
    with archive.open(_xlsx_members(archive)[name]) as stream:
        while chunk := stream.read(_CHUNK):
            text = text[-_OVERLAP:] + chunk
            if cells := _FILLED.findall(text):
                height = max(height, int(cells[-1][1]))
                width = max(width, *map(_column_number, {letters for letters, _ in cells}))
                check_worksheet_size(height, width)
            for letters, line, error in _ERROR.findall(text) if b't="e"' in text else ():
                errors.setdefault(int(line), {})[_column_number(letters) - 1] = error.decode()
    return errors


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
