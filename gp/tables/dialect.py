"""Which character separates the cells of a file.

Separators that the rows of numbers lack are ruled out, as are commas that are decimal marks.
CleverCSV chooses among those that remain, and the `csv` module does the splitting.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from gp.tables.dates import parse_date, parse_time
from gp.tables.messages import TableError, error_at
from gp.tables.numerals import EMPTY_LABELS, is_number
from gp.tables.text import Text

SPACES = " "
WIDE_SPACES = "  "  # two or more, between cells that have single spaces in them
ONE_COLUMN = "\0"  # never met, since `Text.lines` removes it

MAX_LINE = 2_000_000
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 200_000

# A spreadsheet's error value, such as #N/A or #DIV/0!, starts like a comment.
COMMENT = re.compile(r'\s*(?:"?#(?!N/?[AV]\b|[A-Z/0]+[!?]|#+"?[,;\t])|//|```)')
LABEL_WITH_MARK = re.compile(r'\s*"?(?:#|//)[\w¡¿]')  # #1001, #ff0000, //server
_TRAILING_COMMENT = re.compile(r"(?<=\d)\s+#\s.*")
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"(?![^\s,;|])')
_NUMBER_TOKEN = re.compile(r"(?<![^\s,;|\"])[-+−$]?\.?\d[-+\d.eE%]*(?![^\s,;|\"])")
_COMMA_NUMBER = re.compile(r"(?<![^\s;|])[^\w\s,;|]{0,2}[\d.]+(?:,\d{3})*,\d[^\s,;|]*(?![^\s;|])")
_SPACED_CELL = {
    SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)'),
    WIDE_SPACES: re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+(?: [^ \t\n]+)*)'),
}


@dataclass(frozen=True)
class Dialect:
    separator: str
    of_workbook: bool = False  # lines are numbered as the sheet's rows are

    @property
    def spaced(self) -> bool:
        return self.separator in _SPACED_CELL

    def split(self, line: str) -> list[str]:
        if not self.spaced:
            if '"' not in line and len(line) <= csv.field_size_limit():
                return line.rstrip("\n").split(self.separator)
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        if "#" in line and '"' not in line:
            line = _TRAILING_COMMENT.sub("", line)
        if self.separator == SPACES and '"' not in line and line.isascii():
            return line.split()
        cells = _SPACED_CELL[self.separator].findall(line)
        return [bare or inner.replace('""', '"') for inner, bare in cells]


def detect_dialect(text: Text, decimal: str | None) -> Dialect:
    lines: list[str] = []
    marked: list[str] = []  # the last lines, if they start like #1001: they may be the only rows
    for line in _sample(text):
        if not lines and (declared := SEP_LINE.match(line)) and declared[1] != '"':
            return Dialect(declared[1])
        if not line.strip():
            if len(lines) == 1:  # a title, so not the name of a lone column of numbers like 1,5
                decimal = decimal or "."
        elif not COMMENT.match(line):
            lines.append(line.strip(" "))
            marked.clear()
        elif LABEL_WITH_MARK.match(line):
            marked.append(line)
    if not lines and not any(map(_NUMBER_TOKEN.search, marked)):
        raise TableError(f"{text.source}: the file is empty or has only comments")
    if len(marked) < len(lines) - 2:
        marked.clear()
    return Dialect(_separator(lines + marked, decimal))


def _sample(text: Text) -> list[str]:
    """The first records, each on one line."""
    lines: list[str] = []
    count = size = 0
    for number, line in enumerate(text.lines(), 1):
        if len(line) > MAX_LINE:
            cause = f"the line is longer than the limit of {MAX_LINE:,} characters"
            raise error_at(text.source, number, cause)
        if line.strip() and not COMMENT.match(line):
            count, size = count + 1, size + len(line)
        lines.append(line)
        if count >= SAMPLE_LINES or (size > SAMPLE_CHARACTERS and count > 10):
            break
        if count and number > 20 * SAMPLE_LINES:
            break
    return _QUOTED_CELL.sub(_on_one_line, "".join(lines)).split("\n")[:-1]


def _on_one_line(cell: re.Match[str]) -> str:
    return '"text"' if "\n" in cell[0] else cell[0]


def _separator(lines: list[str], decimal: str | None) -> str:
    # Lines vote by their count of numbers, so that titles and footnotes have little say.
    weights = [0.1 + len(_NUMBER_TOKEN.findall(line)) for line in lines]
    bare = [_QUOTED.sub("q", line) for line in lines]

    def is_common(mark: str) -> bool:
        return 2 * sum(w for w, line in zip(weights, bare, strict=True) if mark in line) >= sum(
            weights
        )

    candidates = [mark for mark in "\t;|," if is_common(mark)]
    if "," in candidates and _commas_are_in_numbers(bare, decimal):
        candidates.remove(",")
    if len(candidates) > 1:
        return _ask_clevercsv(lines, candidates)
    rows = [line for line, weight in zip(lines, weights, strict=True) if weight > 1] or lines
    if candidates == ["\t"]:  # tabs may only line the columns up, as spaces do
        spaced = _regularity(rows, SPACES) == 1 and _regularity(rows, "\t") < 1
        return SPACES if spaced else "\t"
    if candidates:
        return candidates[0]
    if not is_common(" ") or _is_one_column(lines):
        return ONE_COLUMN
    wide = all(WIDE_SPACES in row for row in rows)
    if wide and _regularity(rows, WIDE_SPACES) == 1:
        cells = [cell for row in rows[-20:] for cell in Dialect(WIDE_SPACES).split(row)]
        if not any(" " in cell and all(map(is_number, cell.split())) for cell in cells):
            ragged = _regularity(rows, SPACES) < 1
            return WIDE_SPACES if ragged or any(" " in cell for cell in cells) else SPACES
    return SPACES


def _commas_are_in_numbers(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are those of `1,5;2,5` or `1,5 2,5`, and not those of `1,2,3`."""
    with_commas = [line for line in lines if "," in line]
    usual = Counter(line.count(",") for line in with_commas).most_common(1)[0][0]
    left = [line for line in with_commas if "," in _COMMA_NUMBER.sub("0", line)]
    if 2 * len(left) > len(with_commas):
        return False
    if any(all(mark in line for line in with_commas[-20:][1:-3] or lines[-1:]) for mark in ";\t|"):
        return True
    spaced = [line for line in with_commas if " " in line and all(map(is_number, line.split()))]
    if spaced and 2 * len(spaced) >= len(with_commas):
        return True
    if any(line.count(",") == usual for line in left):
        return False  # a header that the commas split as they split the rows
    if all(" " in line for line in with_commas):
        return True
    # 1,5 alone on its line is one number if a single name stands above it.
    named = "," not in lines[0] and (is_number(lines[1]) or lines[1] in EMPTY_LABELS)
    alone = decimal == "," or (decimal is None and usual == 1 and named)
    return alone and all(map(is_number, with_commas))


def _is_one_column(lines: list[str]) -> bool:
    """Whether the spaces are those of `31 Jan 2024` or `New York` below a single name."""
    rows = lines[1:]
    if rows and all(parse_date(row) or parse_time(row) is not None for row in rows):
        return len(lines[0].split()) != len(rows[0].split()) or rows[0].lower().endswith("m")
    words_only = not any(_NUMBER_TOKEN.search(row) for row in rows)
    return " " not in lines[0] and words_only and _regularity(rows, SPACES) < 1


def _regularity(lines: list[str], separator: str) -> float:
    """The share of lines that have the commonest number of cells."""
    try:
        widths = Counter(len(Dialect(separator).split(line)) for line in lines)
    except csv.Error:
        return 0.0
    return max(widths.values(), default=0) / max(len(lines), 1)


def _ask_clevercsv(lines: list[str], candidates: list[str]) -> str:
    from clevercsv import Detector

    # It favours many cells over regular rows, so it chooses only among the most regular.
    regularity = {mark: _regularity(lines, mark) for mark in candidates}
    best = [mark for mark in candidates if regularity[mark] == max(regularity.values())]
    sample = "\n".join(line[:1000] for line in lines[-30:])
    found = Detector().detect(sample, delimiters=best)
    return str(found.delimiter) if found is not None and found.delimiter in best else best[0]
