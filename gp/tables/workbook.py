"""From the bytes of a workbook (xlsx, xlsm, xlsb, xls, ods) to the CSV text of one sheet.

Calamine reads the cells. Spelling them as CSV, with numbers in full, sends a sheet down the same
path as a text file, so that the two give one result.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from gp.tables.layout import is_value
from gp.tables.messages import TableError, listed, quoted
from gp.tables.numerals import decimal_shown_by
from gp.tables.text import MAX_BYTES, Text
from gp.tables.typed import cell_of

MAX_PACKING = 500  # a zip bomb unpacks to 1,000 times its size, and a sheet to about 10

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column

_ZIP, _OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LOCKED = "the workbook is encrypted; save a copy without a password"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OFFICE))


def read_sheet(
    source: str, data: bytes, wanted: str | int | None, decimal: str | None
) -> tuple[Text, str | None]:
    """The sheet as CSV, and the decimal mark of its numbers if those kept as text show one."""
    with _refusing_damage(source):
        is_ods = data.startswith(_ZIP) and "content.xml" in _checked_parts(source, data)
        if data.startswith(_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
            raise TableError(f"{source}: {_LOCKED}")
        book = calamine.load_workbook(io.BytesIO(data))
        name = _only_table(source, book) if wanted is None else _named(source, book, wanted)
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if sheet.start is None:
            raise TableError(f"{source}: the sheet {quoted(name)} is empty")
        merges = _ods_merges(data, name) if is_ods else sheet.merged_cell_ranges
        texts = (cell for row in sheet.iter_rows() for cell in row if type(cell) is str)
        decimal = decimal or decimal_shown_by(texts)
        content = _as_csv(source, _merged(sheet, merges), decimal)
    others = [quoted(other) for other in book.sheet_names if other != name]
    note = f"read the sheet {quoted(name)}; --sheet chooses another: {listed(others)}"
    return Text(source, content, (note,) if others and wanted is None else ()), decimal


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except (TableError, KeyboardInterrupt, SystemExit):
        raise
    except calamine.PasswordError:
        raise TableError(f"{source}: {_LOCKED}") from None
    except BaseException as error:  # a panic in Rust is no Exception
        if "limit exceeded" in str(error):
            cause = f"the sheet is too large ({error}); clear any cells far from the table"
        else:
            cause = (
                "the file is damaged, encrypted or not a workbook (xlsx, xls, ods): "
                f"{quoted(str(error), 100)}; open it in a spreadsheet and save it again"
            )
        raise TableError(f"{source}: {cause}") from None


def _checked_parts(source: str, data: bytes) -> list[str]:
    """The names in the archive, once it is known to be a whole workbook of a safe size."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        size = sum(part.file_size for part in archive.infolist())
        if size > min(MAX_BYTES, max(MAX_PACKING * len(data), 20_000_000)):
            raise TableError(
                f"{source}: the file unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}, "
                f"or {MAX_PACKING} times its own size"
            )
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"bad checksum in {damaged}")
        manifest = "META-INF/manifest.xml"
        if manifest in names and b"encryption-data" in archive.read(manifest):
            raise TableError(f"{source}: {_LOCKED}")
        if not any(re.search(r"(?i)workbook\.(?:xml|bin)$|^content\.xml$", n) for n in names):
            raise TableError(
                f"{source}: the file is a zip archive or a document, not a workbook "
                "(xlsx, xls, ods); unpack it, or save the table as CSV"
            )
    return names


def _named(source: str, book: calamine.CalamineWorkbook, wanted: str | int) -> str:
    names = book.sheet_names
    if isinstance(wanted, str):
        if wanted in names:
            return wanted
        for name in names:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
    for number, name in enumerate(names, 1):
        if str(number) == str(wanted):
            return name
    known = listed([quoted(name) for name in names], 100)
    raise TableError(f"{source}: there is no sheet {quoted(str(wanted))}; the sheets are {known}")


def _only_table(source: str, book: calamine.CalamineWorkbook) -> str:
    """The one visible sheet with rows of values, or else the one with anything in it."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    used: list[str] = []
    tables: list[str] = []
    for about in book.sheets_metadata:
        is_visible = about.visible == calamine.SheetVisibleEnum.Visible
        if is_visible and about.typ == calamine.SheetTypeEnum.WorkSheet and len(tables) < 2:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.start is not None:
                used.append(about.name)
            rows = (row for row in sheet.iter_rows() if any(is_value(cell_of(c)) for c in row))
            if sheet.height > 1 and list(islice(rows, 1)):
                tables.append(about.name)
    if len(candidates := tables or used) == 1:
        return candidates[0]
    known = listed([quoted(name) for name in book.sheet_names], 100)
    cause = "several sheets could hold the table" if candidates else "no visible sheet has cells"
    raise TableError(f"{source}: {cause}; choose one with --sheet: {known}")


def _ods_merges(data: bytes, name: str) -> list[Merge]:
    """Calamine has the merged cells of every format but this one."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        content = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return []
    merges: list[Merge] = []
    row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag == f"{_ODS}table-row":
            column = 0
            for cell in element:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    merges.append(((row, column), (row + height - 1, column)))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            element.clear()
        elif element.tag == f"{_ODS}table":
            if element.get(f"{_ODS}name") == name:
                break
            merges, row = [], 0
    return merges


def _merged(sheet: calamine.CalamineSheet, merges: list[Merge]) -> Iterator[list[Any]]:
    """The rows from the sheet's first. A cell merged down over several rows belongs to each."""
    assert sheet.start is not None
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            starts.setdefault(top, []).append((left - sheet.start[1], bottom))
    spanning: dict[int, tuple[Any, int]] = {}  # by column: the value, and its last row
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        if row.count("") == len(row):
            yield []
            continue
        for column, (value, bottom) in spanning.items():
            if number <= bottom:
                row[column] = value
        for column, bottom in starts.get(number, ()):
            spanning[column] = row[column], bottom
        yield row


def _as_csv(source: str, rows: Iterator[list[Any]], decimal: str | None) -> str:
    def spelled(value: object) -> str:
        if isinstance(value, calamine.CellError):
            return value.value
        cell = cell_of(value)
        return cell.replace(".", ",") if decimal == "," and type(value) is float else cell

    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(spelled, row))
        if buffer.tell() > MAX_BYTES:
            raise TableError(f"{source}: the sheet has more than {MAX_BYTES:,} characters")
    return buffer.getvalue()
