"""Where the table is: from the first records of a file to its header and its first row.

The columns that hold values (numbers, dates, true and false) tell the rest apart. A row has
values in them, a header has words in them, and a title leaves most of them blank.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from gp.tables.codes import are_codes
from gp.tables.columns import TRUTH
from gp.tables.dates import parse_date, parse_time
from gp.tables.dialect import COMMENT, SPACES, WIDE_SPACES, Dialect
from gp.tables.messages import counted, error_at, on_lines, quoted
from gp.tables.numerals import is_empty, is_number
from gp.tables.records import Record

_RULE = re.compile(r"[-=_+:─━\s]*")  # -----+-----
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-–%‰1$€£]|°.?|\w{1,4}(?:[/^·*]-?\w{1,4})+|\w{1,3}[²³]|[cdkm]?m[23]"
    r"|[pnuµμmcdhkMG]?(?:m|g|s|l|L|A|V|W|J|N|K|Pa|Hz|mol|bar|eV|Wh|Ω|Ohm|ohm|rad|pc)"
    r"|(?i:deg ?[cf]?|sec|min|h|hr|days?|years?|yr|ppm|ppb|rpm|psi|atm|db|ft|in|lbs?|units?|pcs"
    r"|usd|eur|gbp|a\.u\.)|[CF]"
)
_NO_VALUE = re.compile(r"[<>≤≥]=? ?(?:0[.,]\d+|LO[DQ])|#\S+[!?]|n\.[ad]\.|ND|BDL|TBD")
_NAME_WITH_UNIT = re.compile(r"[^\s(\[]+(?: ?(?:\([^()]*\)|\[[^\[\]]*\]))?(?!\S)|\S+")


@dataclass(frozen=True)
class Shape:
    width: int
    value_columns: frozenset[int]

    def fits(self, cells: Sequence[str]) -> bool:
        return len(cells) >= self.width and not "".join(cells[self.width :]).strip()

    def tally(self, cells: Sequence[str]) -> tuple[int, int]:
        """How many values, and how many words, `cells` has in the columns of values."""
        found = [cell for i, cell in enumerate(cells) if i in self.value_columns]
        values = sum(map(is_value, found))
        return values, sum(not is_empty(cell) for cell in found) - values


@dataclass(frozen=True)
class Layout:
    shape: Shape
    header: Record | None
    start: int  # the index of the first row among the records
    notes: tuple[str, ...]


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    if is_number(cell) or cell.strip().lower() in TRUTH:
        return True
    return parse_date(cell) is not None or parse_time(cell) is not None


def is_rule(cells: Sequence[str]) -> bool:
    return _RULE.fullmatch("".join(cells)) is not None and max(map(len, cells)) > 2


def filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def find_layout(
    source: str,
    head: list[Record],
    comments: list[tuple[int, str]],
    dialect: Dialect,
    header: bool | None,
) -> Layout:
    """Find the table in `head`, the first records. `header` is what the user says, if anything."""
    shape = _shape(head)
    used = {i for _, cells in head[len(head) // 2 :] for i, c in enumerate(cells) if c.strip()}
    used &= set(range(shape.width))
    first = _first_sure_row(head, shape)
    headings = {
        index: names
        for index, (_, cells) in enumerate(head[:first])
        if (names := _as_names(cells, head[first:], shape, used, dialect)) is not None
    }
    notes: list[str] = []
    found: Record | None = None
    if headings and header is not False:
        index = _choose_heading(headings, head, shape, dialect)
        found, start = (head[index][0], headings[index]), index + 1
        above = head[:index]
        while start < first and (is_rule(head[start][1]) or _may_be_units(head[start][1], shape)):
            if not is_rule(head[start][1]):
                notes.append(f"skipped line {head[start][0]} as units: {show(head[start][1])}")
            start += 1
    else:
        start = first
        while start > 0 and _may_be_row(head[start - 1][1], shape, header):
            start -= 1
        above = head[:start]
        if header is not False:
            found = _commented_header(comments, head[start:], shape, used, dialect)
        if found is not None:
            notes.append(f"took the names from the comment on line {found[0]}")
        elif header is not False:
            if header or _first_row_is_header(source, head[start:], shape):
                found, start = head[start], start + 1
                if not header:
                    notes.append(f"took line {found[0]} as the header; if not, give --no-header")
            elif above and len(filled(above[-1][1])) > 1 and not dialect.spaced:
                _refuse_misfit_header(source, above[-1], head[start], shape)
    for line, cells in above:
        if len(cells) > 1 and all(map(is_number, cells)) and found and line + 1 < found[0]:
            cause = f"numbers come before the header on line {found[0]}; keep one table in a file"
            raise error_at(source, line, cause + ", or start such lines with # to skip them")
    if above := [record for record in above if not is_rule(record[1])]:
        lines = on_lines([line for line, _ in above])
        notes.insert(0, f"skipped {lines} above the table: {show(above[-1][1])}")
    if found is None:
        notes.append("no header: the columns go by number, from 1")
    else:
        shape = Shape(max(shape.width, extent(found[1])), shape.value_columns)
    return Layout(shape, found, start, tuple(notes))


def show(cells: Sequence[str]) -> str:
    return quoted(" ".join(filled(cells)))


def _shape(head: list[Record]) -> Shape:
    counts = [sum(map(is_value, cells)) for _, cells in head]
    votes: Counter[int] = Counter()
    only_settings = True
    for i, (_, cells) in enumerate(head):
        wider_header = only_settings and not counts[i] and len(cells) > 2
        if wider_header and any(counts[i + 1 : i + 2]) and len(head[-1][1]) == len(cells):
            votes.clear()  # however many settings came before, they are not the table
        only_settings = only_settings and _is_setting(cells)
        votes[len(cells)] += 1 + 10 * min(counts[i], 2)
    length = votes.most_common(1)[0][0]
    rows = [cells for (_, cells), n in zip(head, counts, strict=True) if n and len(cells) == length]
    lead = [0] * length
    for cells in rows[len(rows) // 4 :]:  # a long preamble is at the start
        for i, cell in enumerate(cells):
            lead[i] += 3 if is_value(cell) else 0 if is_empty(cell) or COMMENT.match(cell) else -2
    width = max((extent(cells) for _, cells in head if len(cells) == length), default=length)
    return Shape(
        width,
        frozenset(
            i for i in range(length) if lead[i] > 0 and not are_codes([row[i] for row in rows])
        ),
    )


def _is_setting(cells: Sequence[str]) -> bool:
    return extent(cells) <= 2 and not is_value(cells[0])


def _first_sure_row(head: list[Record], shape: Shape) -> int:
    """The index of the first record that can be nothing but a row."""
    if not shape.value_columns:  # all text: the header is the first full line
        most = max(len(filled(cells)) for _, cells in head)
        wide = (i for i, (_, cells) in enumerate(head) if len(filled(cells)) >= most - (most > 2))
        return min(next(wide) + 1, len(head) - 1)
    tallies = [shape.tally(cells) if shape.fits(cells) else (0, 0) for _, cells in head]
    counts = sorted(len(filled(cells)) for (_, cells), t in zip(head, tallies, strict=True) if t[0])
    usual = counts[len(counts) // 2] if counts else 0
    sure = [
        i
        for i, (values, words) in enumerate(tallies)
        if values and not words and 2 * len(filled(head[i][1])) > usual
    ] or [next((i for i, (values, _) in enumerate(tallies) if values), len(head) - 1)]
    # Settings such as "Rate,100" can pass for rows, until a real header follows them.
    for i, (values, words) in enumerate(tallies):
        full = len(filled(head[i][1]))
        if words and not values and full >= usual:
            if i <= sure[0]:
                break
            settings = all(_is_setting(cells) for _, cells in head[:i])
            set_off = full > 2 or head[i][0] > head[i - 1][0] + 1
            if settings and set_off and sure[-1] > i:
                return next(index for index in sure if index > i)
            break
    return sure[0]


def _as_names(
    cells: list[str], rows: list[Record], shape: Shape, used: set[int], dialect: Dialect
) -> list[str] | None:
    """The column names, if `cells` can be the header of `rows`."""
    if is_rule(cells):
        return None
    if len(cells) == shape.width - 1 > 1 and _has_row_names(rows, dialect):
        cells = ["", *cells]  # R gives no name to the column of row names
    values, words = shape.tally(cells)
    if shape.value_columns and (values or not any(c.strip() and not is_value(c) for c in cells)):
        return None
    if len(cells) < shape.width or (extent(cells) > shape.width and dialect.spaced):
        return None
    if extent(cells) > max(len(row) for _, row in rows):
        return None
    if shape.value_columns and not words and all(map(is_empty, cells[1:])) and len(cells) > 1:
        return None
    named = sum(bool(cells[i].strip()) for i in used)
    unnamed_index = len(used) == 2 and not cells[0].strip() and named == 1
    return cells if 2 * named > len(used) or unnamed_index else None


def _has_row_names(rows: list[Record], dialect: Dialect) -> bool:
    if dialect.separator == "," or len(rows) < 2:  # the extra cell may be half of 1,5
        return False
    names = [cells[0] for _, cells in rows]
    numbered = names == [str(i) for i in range(1, len(names) + 1)]
    numbered |= names == [str(i) for i in range(len(names))]
    return numbered or (len(set(names)) == len(names) and not any(map(is_value, names)))


def _choose_heading(
    headings: dict[int, list[str]], head: list[Record], shape: Shape, dialect: Dialect
) -> int:
    """The last line of names, unless it is the units or a bad first row of the one above."""
    index = max(headings)
    while index - 1 in headings and head[index][0] == head[index - 1][0] + 1:
        upper, lower = filled(headings[index - 1]), filled(headings[index])
        if len(set(upper)) < len(upper) and len(set(lower)) == len(lower):
            break  # names of groups of columns
        if len(upper) == len(set(upper)) == shape.width and _is_like_a_row(head, index, shape):
            index -= 1
            continue
        if len(upper) < len(lower) and _share_of_units(headings[index], shape) <= 0.5:
            break  # the same, in merged cells
        # A title has spaces in it, so a line without any needs less to show that it is the header.
        terse = not dialect.spaced and shape.width > 1 and " " not in "".join(upper)
        if terse:
            is_below = len(shape.value_columns) == 1 or _may_be_units(headings[index], shape)
        else:
            is_below = _share_of_units(headings[index], shape) > 0.5
        if not (is_below or len(lower) < len(upper)):
            break
        index -= 1
    return index


def _is_like_a_row(head: list[Record], index: int, shape: Shape) -> bool:
    """Whether a line of words has stand-ins for values, or a label that the rows below have too."""
    cells = head[index][1]
    if any(
        _NO_VALUE.fullmatch(cell.strip())
        for i, cell in enumerate(cells)
        if i in shape.value_columns
    ):
        return True
    rows = (row for _, row in head[index + 1 :] if shape.fits(row) and shape.tally(row)[0])
    return any(a.strip() and a == b for row in rows for a, b in zip(cells, row, strict=False))


def _share_of_units(cells: Sequence[str], shape: Shape) -> float:
    found = filled([cell for i, cell in enumerate(cells) if i in shape.value_columns])
    if all(map(is_empty, found)) or any(is_value(cell) and cell != "1" for cell in found):
        return 0.0
    return sum(_UNIT.fullmatch(cell) is not None for cell in found) / len(found)


def _may_be_units(cells: Sequence[str], shape: Shape) -> bool:
    """Whether the line below the header has a unit, and no value but the 1 of a pure number."""
    if set(filled(cells)) <= {"-", "–"}:
        return True
    units = [cell for cell in filled(cells) if _UNIT.fullmatch(cell) and cell not in ("1", "-")]
    values, words = shape.tally(cells)
    return bool(units) and words >= values and _share_of_units(cells, shape) > 0


def _may_be_row(cells: list[str], shape: Shape, header: bool | None) -> bool:
    """Whether a record just above the rows of a table with no line of names belongs to them."""
    if all(is_value(cell) or is_empty(cell) for cell in cells):
        return not is_rule(cells)
    if not shape.fits(cells):
        return False
    mostly_filled = 2 * len(filled(cells)) > shape.width
    if header is False or not shape.value_columns:
        return mostly_filled
    values, words = shape.tally(cells)
    return values > 0 and (mostly_filled or not words)


def _commented_header(
    comments: list[tuple[int, str]],
    rows: list[Record],
    shape: Shape,
    used: set[int],
    dialect: Dialect,
) -> Record | None:
    """The header in the last comment above the rows, where NumPy and gnuplot put it."""
    above = [(n, text) for n, text in comments if n < rows[0][0] and re.search(r"\w", text)]
    for line, text in above[:-3:-1]:
        if text.startswith("```"):
            continue
        is_name = re.match(r'"|#(?:[,;\t|]| of )', text)  # as in "#,x,y" and "# of cells,y"
        cells = dialect.split(text if is_name else text.lstrip("#/ "))
        names = _as_names(
            regroup(cells, text.lstrip("#/ "), shape, dialect), rows, shape, used, dialect
        )
        if names is None:
            break
        if line == above[0][0] or _share_of_units(names, shape) <= 0.5:
            return line, names
    return None


def regroup(cells: list[str], line: str, shape: Shape, dialect: Dialect) -> list[str]:
    """Split a line of names with spaces in them, such as `flow (m3/s)`, to suit the rows."""
    if len(cells) == shape.width or not (dialect.spaced or dialect.separator == "\t"):
        return cells
    ways = Dialect(WIDE_SPACES).split(line), _NAME_WITH_UNIT.findall(line)
    return next((w for w in (*ways, Dialect(SPACES).split(line)) if len(w) == shape.width), cells)


def _first_row_is_header(source: str, rows: list[Record], shape: Shape) -> bool:
    """Whether the first row is a header with numbers among its names, such as years."""
    line, cells = rows[0]
    if len(rows) == 1:
        return not any(map(is_value, cells))
    _, words = shape.tally(cells)
    numbers = [cell.strip() for cell in cells if is_value(cell)]
    if not words:  # among rows of whole numbers, a series can come about by chance
        below = [cell for _, row in rows[1:20] for cell in filled(row) if is_value(cell)]
        whole = sum(cell.lstrip("-").isdecimal() for cell in below)
        unlike_rows = 2 * whole <= len(below) or not cells[0].strip()
        return len(cells) > 2 and _is_series(cells) and unlike_rows
    if words > len(numbers) or _is_series(cells):
        return True
    raise error_at(
        source,
        line,
        f"{show(cells)} has both words and numbers above columns of numbers; "
        "give --header if it names the columns, or --no-header if it is data",
    )


def _is_series(cells: Sequence[str]) -> bool:
    """Whether the numbers in `cells` step evenly, as do years, wavelengths and pandas' 0, 1, 2."""
    numbers = [cell for cell in filled(cells) if is_value(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in numbers):
        return False
    first, *steps = int(numbers[0]), *{int(b) - int(a) for a, b in pairwise(numbers)}
    if len(steps) > 1 or steps[0] <= 0:
        return False
    return (first, steps[0]) == (0, 1) or 1800 <= first <= 2200 or (first > 1 and len(numbers) > 3)


def _refuse_misfit_header(source: str, above: Record, row: Record, shape: Shape) -> None:
    line, cells = above
    if shape.fits(cells) or any(map(is_value, cells)) or is_rule(cells):
        return
    raise error_at(
        source,
        line,
        f"the header has {counted(extent(cells), 'name')}, but line {row[0]} has "
        f"{counted(shape.width, 'cell')}; put quotes around cells that contain the separator, "
        "or give --no-header if this line is a title",
    )


def regroup_names(head: list[Record], lines: dict[int, str], dialect: Dialect) -> list[Record]:
    """`head`, with `regroup` applied to the lines above the first value."""
    shape = _shape(head)
    head = list(head)
    for index, (number, cells) in enumerate(head):
        if shape.fits(cells) and shape.tally(cells)[0]:
            break
        head[index] = number, regroup(cells, lines[number], shape, dialect)
    return head
