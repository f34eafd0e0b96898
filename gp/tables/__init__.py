"""Data tables, read as people save or type them.

A file passes through `text` (bytes to lines), `dialect` (lines to records), `layout` (where the
table starts), `body` (its rows) and `columns` (cells to values, with `numerals` and `dates`).
`reader` joins these steps, and `table` is the result.
"""

from gp.tables.frames import as_table
from gp.tables.messages import TableError
from gp.tables.reader import read_table
from gp.tables.table import Table

__all__ = ["Table", "TableError", "as_table", "read_table"]
