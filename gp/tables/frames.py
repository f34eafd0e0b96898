"""From whatever a Python user calls a table to a `Table`."""

import os
from collections import Counter
from typing import Any

from gp.tables.messages import TableError, quoted
from gp.tables.reader import read_table
from gp.tables.table import Table


def as_table(data: Any) -> Table:
    """`data` is a file's path, a `Table`, a DataFrame, or a mapping from names to columns."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    if not hasattr(data, "keys"):
        raise TableError(
            "expected a file's path, a DataFrame or a mapping from names to columns, "
            f"not {type(data).__name__}"
        )
    for name, count in Counter(map(str, data)).items():
        if count > 1:
            raise TableError(f"table: {count} columns are called {quoted(name)}")
    return Table.from_columns({str(name): data[name] for name in data})
