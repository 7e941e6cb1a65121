"""The sheets of an Excel workbook, each as CSV."""

import csv
import io
import re
import zipfile
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl

from apx.parsers.limits import LimitError, check_text_length

MAX_UNPACKED_BYTES = 64 * 2**20


def parse(content: bytes) -> str:
    # zipfile never yields more of a member than the size that it declares.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LimitError(f"It unpacks to too much: the limit is {MAX_UNPACKED_BYTES // 2**20} MiB.")
        is_uncalculated = _asks_for_calculation(archive)
    # A workbook that a program wrote has formulas with no values, and those must not look like empty cells or zeros.
    values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for value_sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        text.write(f"[Sheet {value_sheet.title}]\n")
        for value_row, formula_row in zip(_rows(value_sheet), _rows(formula_sheet), strict=True):
            cells = [_format_cell(*cell, is_uncalculated) for cell in zip(value_row, formula_row, strict=True)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                writer.writerow(cells)
                check_text_length(text.tell())
    return text.getvalue().rstrip()


def _asks_for_calculation(archive: zipfile.ZipFile) -> bool:
    # openpyxl reports this flag as set when it is absent.
    name = "xl/workbook.xml"
    return name in archive.namelist() and bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name)))


def _rows(sheet: Any) -> Any:
    # Many programs declare a sheet's size wrongly.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _format_cell(cell: Any, source: Any, is_uncalculated: bool) -> str:
    value = cell.value
    if source.data_type == "f" and (value is None or (is_uncalculated and value == 0)):
        # An array formula is an object.
        return str(getattr(source.value, "text", source.value))
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if isinstance(value, timedelta):
        return f"{value / timedelta(hours=1):.6g} h"
    if cell.data_type == "n":
        return _format_number(value, cell.number_format)
    return str(value)


def _format_number(number: float, number_format: str) -> str:
    """Keep what a format adds to a number's meaning: a percent sign, or a code's leading zeros. Never round it."""
    if re.search("[0#] ?%", number_format):
        return f"{number * 100:.15g}%"
    text = str(number) if isinstance(number, int) else f"{number:.15g}"
    if re.fullmatch("0+", number_format):
        return text.zfill(len(number_format))
    return text
