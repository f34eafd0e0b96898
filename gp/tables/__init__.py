"""Data tables, read as people save or type them.

A file passes through `text` or `workbook` (bytes to lines), `dialect` and `records` (lines to
records, less `comments`), `layout` (where the table starts), `body` (its rows), `columns` (cells
to values, with `numerals`, `dates` and `codes`) and `totals` (with `sums` and `summaries`).
`reader` joins these steps, and `table` is the result. Values from Python come in through `frames`
and `typed`.
"""

from gp.tables.frames import as_table
from gp.tables.messages import TableError
from gp.tables.reader import read_table
from gp.tables.table import Table

__all__ = ["Table", "TableError", "as_table", "read_table"]
