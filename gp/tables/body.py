"""From the records below the header to the cells of each column.

Every record becomes a row, is skipped with a note (a repeated header, a footnote), or
is an error. The cells of a column are packed into a few long strings, since ten million separate
strings would take 700 MB.
"""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

from gp.tables.layout import Layout, Shape, extent, filled, is_rule, is_value, show
from gp.tables.messages import TableError, counted, error_at, on_lines
from gp.tables.numerals import is_empty
from gp.tables.records import Record

MAX_CELLS = 100_000_000

_FOOTER_RECORDS = 100
_BATCH_CELLS = 20_000
_STATISTIC = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|mean|average|median|min|max|count|std|sd|stdev)\b.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Body:
    packs: list[list[str]]  # for each column, runs of cells joined by NUL
    lines: "array[int]"
    notes: list[str]

    def cells(self, column: int) -> list[str]:
        return "\0".join(self.packs[column]).split("\0")


def read_body(source: str, above: list[Record], rest: Iterable[Record], layout: Layout) -> Body:
    """Collect `rest`. The records `above` it are skipped if they come again."""
    shape = layout.shape
    body = Body([[] for _ in range(shape.width)], array("q"), [])
    headings = {tuple(filled(cells)) for _, cells in above if not shape.tally(cells)[0]}
    starts = {cells[0] for _, cells in above}
    repeats: list[int] = []
    batch: list[Record] = []
    size = _FOOTER_RECORDS + max(_BATCH_CELLS // shape.width, 50)
    for record in rest:
        cells = record[1]
        if cells[0] in starts and tuple(filled(cells)) in headings:
            repeats.append(record[0])
        elif len(cells) == shape.width or not is_rule(cells):
            batch.append(record)
        if len(batch) == size:  # the last records wait, as they may turn out to be the footer
            _pack(source, batch[:-_FOOTER_RECORDS], body, layout)
            del batch[:-_FOOTER_RECORDS]
    if repeats:
        body.notes.append(f"skipped the repeated header on {on_lines(repeats)}")
    end = _footer_start(batch, shape)
    if footer := batch[end:]:
        lines = on_lines([line for line, _ in footer])
        body.notes.append(f"skipped {lines} below the table: {show(footer[0][1])}")
    _pack(source, batch[:end], body, layout)
    return body


def _pack(source: str, batch: list[Record], body: Body, layout: Layout) -> None:
    if not batch:
        return
    width = layout.shape.width
    for line, cells in batch:
        if len(cells) != width and not layout.shape.fits(cells):
            raise _ragged(source, line, cells, batch, layout)
    body.lines.extend([line for line, _ in batch])
    if len(body.lines) * width > MAX_CELLS:
        raise TableError(f"{source}: the table has more than the limit of {MAX_CELLS:,} cells")
    columns = zip(*[cells for _, cells in batch], strict=False)
    for packs, column in zip(body.packs, columns, strict=False):
        packs.append("\0".join(column))


def _ragged(
    source: str, line: int, cells: list[str], batch: list[Record], layout: Layout
) -> TableError:
    width = layout.shape.width
    count = len(cells) if len(cells) < width else extent(cells)
    cause = f"{counted(count, 'cell')} where the table has {counted(width, 'column')}"
    misfits = sum(not layout.shape.fits(other) for _, other in batch)
    if not layout.shape.value_columns or misfits > max(3, len(batch) // 2):
        advice = "the file does not look like one table"
    elif count < width:
        advice = "write NA for a missing value, or start the line with # to skip it"
    else:
        advice = "put quotes around a cell that contains the separator"
    return error_at(source, line, f"{cause}: {show(cells)}; {advice}")


def _footer_start(batch: list[Record], shape: Shape) -> int:
    end = len(batch)
    while end > 1:
        line, cells = batch[end - 1]
        if not _is_footer(cells, line > batch[end - 2][0] + 1, shape):
            break
        end -= 1
    return end


def _is_footer(cells: list[str], set_off: bool, shape: Shape) -> bool:
    """Whether the last record is a total or a note. `set_off` says that a gap comes before it."""
    if is_rule(cells):
        return True
    position = next(i for i, cell in enumerate(cells) if cell.strip()) if filled(cells) else 0
    label = cells[position].strip()
    among_values = position in shape.value_columns
    if not shape.value_columns or is_empty(label) or is_value(label):
        return False
    if _STATISTIC.fullmatch(label) and (among_values or not shape.fits(cells)):
        return True  # where it could also be a row, `totals` checks the arithmetic
    values, words = shape.tally(cells)
    prose = label.count(" ") >= (1 if among_values else 2) or ":" in label
    if not shape.fits(cells):
        return among_values or not values
    if len(filled(cells)) == 1:
        return set_off or prose or (among_values and shape.width > 1)
    if words > 1 and not values:
        return set_off or label.endswith(":")
    return among_values and label.endswith(":")
