"""Makes the files that the tests read."""

import io

import numpy as np
import pytest
import xlsxwriter

from nextbatch_core.tables.pools import read_pool
from nextbatch_core.tables.records import Layout, Roles
from nextbatch_strategies.errors import InvalidInputError


def stream(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, **options):
    layout = {key: options.pop(key) for key in Layout.__annotations__ if key in options}
    return read_pool(stream(content), Layout(**layout), Roles(**options))


def refusal(action, *arguments, **options):
    with pytest.raises(InvalidInputError) as caught:
        action(*arguments, **options)
    return caught.value


def cells(table):
    """Each column's cells by name, with None for a blank number."""
    return {
        column.name: [None if np.isnan(cell) else cell for cell in table.number_column(column.name)]
        if column.role.is_numeric
        else table.texts[column.name]
        for column in table.columns
    }


def roles(table):
    return {column.name: column.role for column in table.columns}


def workbook(top=0, left=0, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows, start=top):
                for place, cell in enumerate(row, start=left):
                    if isinstance(cell, str) and cell.startswith("#"):
                        sheet.write_formula(line, place, "=1/0", None, cell)
                    else:
                        sheet.write(line, place, cell)
    return file.getvalue()
