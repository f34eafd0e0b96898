"""A workbook gives the table that its CSV gives, or a refusal that names the cause."""

import contextlib
import csv
import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from odf import opendocument, table, text

from gp.tables import TableError
from repl.cli import execute

FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx(sheets, merges=(), hidden=()):
    """`merges` holds the first row, the last row and the column of cells merged downwards."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for top, bottom, column in merges:
            sheet.merge_cells(None, top + 1, column + 1, bottom + 1, column + 1)
    return saved(book)


def xls(sheets, merges=()):
    book = xlwt.Workbook()
    styles = {kind: xlwt.easyxf(num_format_str=form) for kind, form in FORMATS.items()}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                style = styles.get(type(value), xlwt.Style.default_style)
                if value is not None:
                    is_span = type(value) is timedelta
                    sheet.write(r, c, value / timedelta(1) if is_span else value, style)
        for top, bottom, column in merges:
            sheet.merge(top, bottom, column, column)
    return saved(book)


def ods_cell(value):
    match value:
        case None:
            return table.TableCell()
        case bool():
            return table.TableCell(valuetype="boolean", booleanvalue=str(value).lower())
        case int() | float():
            return table.TableCell(valuetype="float", value=repr(value))
        case date():
            return table.TableCell(valuetype="date", datevalue=value.isoformat())
        case time():
            return table.TableCell(valuetype="time", timevalue=f"{value:PT%HH%MM%SS}")
        case timedelta():
            return table.TableCell(valuetype="time", timevalue="PT{}H{}M{}S".format(*hms(value)))
    cell = table.TableCell(valuetype="string")
    for line in value.split("\n"):
        cell.addElement(text.P(text=line))
    return cell


def ods(sheets, merges=()):
    book = opendocument.OpenDocumentSpreadsheet()
    heights = {(top, column): bottom - top + 1 for top, bottom, column in merges}
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for r, row in enumerate(rows):
            sheet.addElement(line := table.TableRow())
            for c, value in enumerate(row or [None]):
                line.addElement(cell := ods_cell(value))
                if (r, c) in heights:
                    cell.setAttribute("numberrowsspanned", heights[r, c])
    return saved(book)


def hms(span):
    seconds = int(span.total_seconds())
    return f"{seconds // 3600:02}", f"{seconds // 60 % 60:02}", f"{seconds % 60:02}"


def as_csv(rows, is_german, encoding):
    def shown(value):
        match value:
            case bool():
                return str(value).upper()
            case float() if is_german:
                return repr(value).replace(".", ",")
            case datetime() if is_german:
                return f"{value:%d.%m.%Y %H:%M:%S}"
            case date() if is_german:
                return f"{value:%d.%m.%Y}"
            case time() if not is_german:
                return f"{value:%I:%M:%S %p}"
            case timedelta():
                return ":".join(hms(value))
        return value

    file, width = io.StringIO(), max(map(len, rows))
    padded = [[*map(shown, row), *[None] * (width - len(row))] for row in rows]
    csv.writer(file, delimiter=";" if is_german else ",").writerows(padded)
    return file.getvalue().encode(encoding)


WRITERS = [xlsx, xls, ods]
CELLS = {
    "mass (µg)": st.floats(-1e9, 1e9).map(lambda x: float(f"{x:.15g}")),
    "n": st.integers(-999, 999),
    "day": st.dates(date(1950, 1, 1), date(2100, 1, 1)),
    "taken": st.integers(0, 10**9).map(lambda s: datetime(1990, 1, 1) + timedelta(seconds=s)),
    "clock": st.times().map(lambda t: t.replace(microsecond=0, fold=0)),
    "lasted": st.integers(0, 10**6).map(lambda s: timedelta(seconds=s)),
    "ok": st.booleans(),
    "site": st.sampled_from(["Süd", "a, b", "two\n# lines", 'the "old" one', "#7", "1A3"]),
}


@settings(max_examples=60, phases=[Phase.generate])  # shrinking five files takes minutes
@given(
    names=st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4, unique=True),
    title=st.sampled_from([[], [["Pump test"], []], [[], [], ["Rate", 100], []]]),
    margin=st.integers(0, 2),
    has_gap=st.booleans(),
    has_total=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    data=st.data(),
)
def test_a_csv_and_a_workbook_give_one_result(
    read, contents, names, title, margin, has_gap, has_total, encoding, data
):
    drawn = data.draw(st.lists(st.tuples(*(CELLS[n] for n in names)), min_size=3, max_size=6))
    body = [[*cells, f"s{i}", i * i + 0.25] for i, cells in enumerate(drawn)]
    header, ys = [*names, "sample", "y"], [row[-1] for row in body]
    clean = contents(read(as_csv([header, *body], False, "utf-8")))
    assert (list(clean), clean["y"]) == (header, ys)
    places = list(range(len(body)))
    if has_total:
        body.insert(2, [*[None] * len(names), "Total", sum(ys[:2])])
        places.insert(2, -1)
    if has_gap:
        body.insert(1, [])
        places.insert(1, -1)
    rows = [[None] * margin + row for row in [*title, header, *body]]
    files = [as_csv(rows, is_german, encoding) for is_german in (False, True)]
    for file in files + [write({"Data": rows}) for write in WRITERS]:
        found = read(file)
        assert (contents(found), found.sheet_rows.tolist()) == (clean, places)


@pytest.mark.parametrize("write", [xls, ods])  # openpyxl itself writes only 16 digits
def test_numbers_keep_every_bit(read, write):
    values = [0.1 + 0.2, 1.234, 1e-300, 2.0**70]
    assert read(write({"S": [["x"], *([x] for x in values)]})).numbers("x").tolist() == values


@pytest.mark.parametrize("write", WRITERS)
def test_numbers_kept_as_text_do_not_change_the_true_ones(read, write):
    rows = [["x", "y"], [1.234, 1], ["2,5", "2"], ["3,75", 3]]
    assert read(write({"S": rows})).numbers("x").tolist() == [1.234, 2.5, 3.75]
    book = write({"S": [["x"], [1.5], ["1,234"]]})
    assert read(book, decimal=",").numbers("x").tolist() == [1.5, 1.234]
    with pytest.raises(TableError, match=r"line 3: '1,234' .* ambiguous"):
        read(book).numbers("x")


def test_an_error_value_is_named_with_its_row(read, contents):
    found = read(
        xlsx({"S": [[], ["x", "k", "y"], [1, "a\nb", "#N/A"], ["#DIV/0!", "c", 2], [3, "d", 4]]})
    )
    assert found.labels("y") == ["", "2", "4"]
    with pytest.raises(TableError, match="line 4: '#DIV/0!'"):
        found.numbers("x")


@pytest.mark.parametrize("write", WRITERS)
def test_a_merged_cell_belongs_to_each_of_its_rows(read, contents, write):
    rows = [
        ["site", "flow"],
        [None, "in", "out"],
        ["A", 1, 2],
        [None, 3, 5],
        ["B", 4, 9],
        [None, 6, 1],
    ]
    rows = [[], *([None, *row] for row in rows)]
    found = read(write({"Empty": [], "S": rows}, merges=[(1, 2, 1), (3, 4, 1)]))
    assert contents(found) == {"site": ["A", "A", "B", ""], "in": [1, 3, 4, 6], "out": [2, 5, 9, 1]}


FIRST, SECOND = [["x", "y"], [1, 2], [3, 4]], [["x", "y"], [5, 6], [7, 8]]


@pytest.mark.parametrize("write", WRITERS)
def test_the_only_sheet_with_a_table_is_read_and_named(read, write):
    found = read(write({"About": [["By us"], ["Do not edit"]], "Data": FIRST, "Sheet3": []}))
    assert found.numbers("x").tolist() == [1, 3]
    assert "read the sheet 'Data'" in found.notes[0]


@pytest.mark.parametrize("write", WRITERS)
def test_among_several_tables_the_user_chooses(read, write):
    book = write({"2": FIRST, "Run B": SECOND, "Blank": []})
    for sheet, first in [("Run B", 5), ("run b", 5), (2, 5), ("2", 1), ("1", 1)]:
        assert read(book, sheet=sheet).numbers("x")[0] == first
    for sheet, message in [
        (None, "--sheet: '2', 'Run B'"),
        ("C", "no sheet 'C'; the sheets are '2', 'Run B'"),
        ("Blank", "'Blank' is empty"),
    ]:
        with pytest.raises(TableError, match=message):
            read(book, sheet=sheet)


def test_a_hidden_sheet_is_read_only_by_name(read):
    book = xlsx({"Data": FIRST, "Old": SECOND}, hidden=["Old"])
    assert [read(book, sheet=sheet).numbers("x")[0] for sheet in (None, "Old")] == [1, 5]


def test_a_text_file_has_no_sheets(read):
    with pytest.raises(TableError, match="no sheet 'Data'"):
        read("x,y\n1,2\n", sheet="Data")


def test_the_commands_and_scheme_take_a_sheet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    line = [["x", "y"], *([x, 2 * x] for x in range(1, 21))]
    (tmp_path / "b.xlsx").write_bytes(xlsx({"Old": line, "New": SECOND}))
    (tmp_path / "s.scm").write_text('(display (table-column (read-csv "b.xlsx" #f "New") \'x))')
    fit = "fit b.xlsx --sheet Old --target y --generations 0 --workers 1 --pick line --output m.scm"
    assert execute(fit.split()) == 0
    capsys.readouterr()
    assert execute(["predict", "m.scm", "b.xlsx", "--sheet", "2"]) == 0
    assert list(map(float, capsys.readouterr().out.split()[1:])) == pytest.approx([10, 14])
    assert execute(["run", "s.scm"]) == 0
    assert capsys.readouterr().out.strip() == "(5.0 7.0)"


def archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return file.getvalue()


def far_apart():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved(book)


REFUSED = {
    "damaged": lambda: xlsx({"S": FIRST})[:-300],
    "not a workbook": lambda: xls({"S": FIRST})[:700],
    "unpack it": lambda: archive({"data.csv": "x,y\n1,2\n"}),
    "unpacks to 30,000,000 bytes": lambda: archive({"xl/workbook.xml": bytes(30_000_000)}),
    "too large": far_apart,
    "without a password": lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
    "is encrypted": lambda: archive(
        {"content.xml": "?", "META-INF/manifest.xml": "<manifest:encryption-data/>"}
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_workbook_that_cannot_be_read_is_refused(read, cause):
    with pytest.raises(TableError, match=f"data.csv: .*{cause}"):
        read(REFUSED[cause]())


@pytest.mark.parametrize("write", [xlsx, ods])
def test_a_changed_byte_never_changes_a_value(read, contents, write):
    book = write({"S": FIRST})
    for place in range(0, len(book), 53):
        with contextlib.suppress(TableError):
            found = read(book[:place] + bytes([book[place] ^ 0x55]) + book[place + 1 :])
            assert contents(found) == {"x": [1, 3], "y": [2, 4]}
