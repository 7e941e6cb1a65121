"""The sheets of an Excel workbook, each as CSV."""

import csv
import io
import zipfile
from datetime import datetime, time
from typing import Any

import openpyxl

from apx.parsers.limits import LimitError, check_text_length

MAX_UNPACKED_BYTES = 64 * 2**20


def parse(content: bytes) -> str:
    # zipfile never yields more of a member than the size that it declares.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LimitError(f"It unpacks to too much: the limit is {MAX_UNPACKED_BYTES // 2**20} MiB.")
    # A workbook that a program wrote has formulas with no values, and those must not look like empty cells.
    values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for value_sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        text.write(f"[Sheet {value_sheet.title}]\n")
        for value_row, formula_row in zip(_rows(value_sheet), _rows(formula_sheet), strict=True):
            cells = [_format_cell(*cell) for cell in zip(value_row, formula_row, strict=True)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                writer.writerow(cells)
                check_text_length(text.tell())
    return text.getvalue().rstrip()


def _rows(sheet: Any) -> Any:
    # Many programs declare a sheet's size wrongly.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _format_cell(value: object, formula: object) -> str:
    if value is None:
        return formula if isinstance(formula, str) else ""
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value)
