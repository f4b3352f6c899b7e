"""What calamine does not tell about an .xlsx file, found by scanning the worksheets' XML.

It lays a worksheet out in memory before its size can be asked, which takes gigabytes if one cell
is far from the rest. And it reads an error such as #DIV/0! as a blank.
"""

import re
from collections.abc import Mapping
from functools import reduce
from xml.etree import ElementTree
from zipfile import ZipFile

from nextbatch_core.tables.limits import MAX_WORKBOOK_CELLS, check_limit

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


def find_worksheets(archive: ZipFile) -> dict[str, str]:
    """The archive's member for each sheet's name. Other kinds of workbook have none."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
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


def scan_worksheet(archive: ZipFile, member: str) -> Mapping[int, Mapping[int, str]]:
    """Refuse a worksheet that is too large, and give its errors by line and 0-based column."""
    errors: dict[int, dict[int, str]] = {}
    height = width = 0
    text = b""
    with archive.open(member) as stream:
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
