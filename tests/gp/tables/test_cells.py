"""Cells become the numbers, dates and labels that their writer meant."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.tables import TableError
from gp.tables.numerals import is_empty, parse_number, parse_numbers


def column(*cells):
    return "k;x\n" + "".join(f"row{i};{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["−2.5", "3-", "(4)", "１２"], [-2.5, -3, -4, 12]),
        (["1.5D+02", "1e−2", ".5", "+5."], [150, 0.01, 0.5, 5]),
        (["1.1%", "50 %", "0"], [0.011, 0.5, 0]),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4]),
        (["TRUE", "false", "True", ""], [1, 0, 1, None]),
        (["1", "NA", "nan", "NULL", "#N/A", "n/a", "-", "?"], [1] + [None] * 7),
        (["2024-01-31", "2024/1/31", "31.01.2024", "31 Jan 2024", "Jan 31, 2024"], [19753] * 5),
        (["31/01/2024", "01/02/2024"], [19753, 19754]),
        (["1/31/24", "2/1/24", ""], [19753, 19754, None]),
        (["1970-01-02T07:00+01:00", "1970-01-02 6:00 PM"], [1.25, 1.75]),
        (["6:00", "18:00:00", "6:00 PM", "12 a.m.", "12:00\u202fpm"], [0.25, 0.75, 0.75, 0, 0.5]),
        (["36:00:00", "-6:00", "1 day, 6:00:00", "-2 days +12:00:00"], [1.5, -0.25, 1.25, -1.5]),
        (["1:26.4", "0:01:26,4"], [0.001, 0.001]),
        (["1E3", "2E3", "1500", "007"], [1000, 2000, 1500, 7]),
        (["05", "5", "12"], [5, 5, 12]),
    ],
)
def test_spellings(read, contents, cells, values):
    assert contents(read(column(*cells)))["x"] == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "oops", "3"], "line 3: 'oops' in column 'x' is not a number"),
        (["oops", "2", "3"], "line 2: 'oops'"),
        (["1", "2", "oops"], "line 4: 'oops'"),
        (["1", "#DIV/0!", "3"], "line 3: '#DIV/0!'"),
        (["1", "1_0", "3"], "line 3: '1_0'"),
        (["1", "-inf"], "line 3: '-inf' .* not a finite number"),
        (["1", "1e999"], "line 3: .* not a finite number"),
        (["5", "1,234"], "line 3: '1,234' .* ambiguous.*--decimal"),
        (["1.5", "2.5", "3,5"], "line 4: '3,5' .* decimal mark"),
        (["5%", "7"], "line 3: '7' .* same unit as '5%'"),
        (["$5", "€7"], "line 3: '€7' .* same unit"),
        (["1.250", "950"], "line 2: '1.250' .* ambiguous.*--decimal"),
        (["1", "2", "3O", "4", "1E3"], "line 4: '3O'"),
        (["9:30", "9:45", "noon"], "line 4: 'noon' .* not a time"),
        (["1/31/75", "1/31/55"], "line 3: '1/31/55' .* century"),
        (["red", "blue"], "line 2: 'red' .* text"),
        (["01/02/2024", "03/04/2024"], "line 2: '01/02/2024' .* ambiguous"),
        (["31/01/2024", "30/01/2024", "01/29/2024"], "line 4: .* swaps the day and month"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "line 4: .* not a date"),
    ],
)
def test_a_bad_cell_is_an_error_only_when_its_column_is_used(read, cells, message):
    table = read(column(*cells))
    assert len(table.labels("k")) == len(cells)
    with pytest.raises(TableError, match=message):
        table.numbers("x")


def test_the_decimal_mark_comes_from_the_user_or_another_column(read):
    assert read(column("1,234"), decimal=",").numbers("x")[0] == 1.234
    assert read(column("1,234"), decimal=".").numbers("x")[0] == 1234
    assert read("x;y\n1,234;0,5\n").numbers("x")[0] == 1.234
    assert read("x;y\n1,234;0.5\n").numbers("x")[0] == 1234


@pytest.mark.parametrize(
    "cells",
    [
        ["1E3", "1E2", "2E1", "1A3"],
        ["1A3", "1E3", "1e3", "10E2"],
        ["1D10", "1E10", "1D11"],
        ["1E3", "2E3", "1D3"],
        ["007", "7", "12", "13"],
        ["01", "02", "1", "A1"],
        ["1:10", "1:20", "1:40", "1:80"],
        ["1E3"] * 5000 + ["1A3"] + ["2E3"] * 5000,
    ],
    ids=lambda cells: " ".join(cells[:4]),
)
def test_codes_are_text_and_keep_their_spelling(read, cells):
    for header, name in (("well,y\n", "well"), ("", "1")):
        if header or (len(cells) < 10 and ":" not in cells[0]):
            table = read(header + "".join(f"{cell},0.5\n" for cell in cells))
            assert (table.kind(name), table.labels(name)) == ("text", cells)


def test_a_code_keeps_its_spelling_among_numbers(read):
    cells = ["1E3", "007", "12", "12345678901234567890", "12345678901234567891"]
    assert read(column(*cells)).labels("x") == cells


def test_times_come_with_their_unit(read):
    assert "as days" in read(column("9:30", "10:15")).notes[0]


def test_labels_have_one_spelling(read):
    table = read("n,t,b\n1.0, Su\u0308d ,TRUE\n2.50,Süd,false\n,NA,\n1e0,None,True\n")
    assert table.labels("n") == ["1", "2.5", "", "1"]
    assert table.labels("t") == ["Süd", "Süd", "", "None"]
    assert table.labels("b") == ["true", "false", "", "true"]


def test_labels_that_differ_in_case_stay_apart_with_a_note(read):
    table = read("gene,y\nAa,1\naa,2\n")
    assert table.labels("gene") == ["Aa", "aa"]
    assert "'Aa' and 'aa'" in table.notes[0]


@given(st.from_regex(r"-?[0-9]{1,25}\.[0-9]{0,25}(e-?[0-9]{1,3})?", fullmatch=True))
def test_numbers_round_as_float_does(cell):
    assert parse_number(cell, ".").value == float(cell)
    assert parse_number(cell.replace(".", ","), ",").value == float(cell)


@given(
    st.lists(
        st.text("0123.,-+e_ ", max_size=5) | st.sampled_from(["NA", "nan", "-inf"]), max_size=3
    ),
    st.sampled_from(".,"),
)
def test_the_fast_path_agrees_with_the_plain_one(cells, decimal):
    plain = [parse_number(cell, decimal) for cell in cells]
    fast = parse_numbers(cells, decimal)
    np.testing.assert_array_equal(fast.values, [n.value if n else math.nan for n in plain])
    assert list(fast.words) == [
        not n and not is_empty(c) for n, c in zip(plain, cells, strict=True)
    ]


@pytest.mark.parametrize(
    "times", ["58:30 59:10 1:01:05", "3:45 4:10 0:50 1:02:03", "1:27 1:26.4 1:28.1"]
)
def test_a_time_that_may_be_minutes_and_seconds_is_not_taken_for_hours(read, times):
    with pytest.raises(TableError, match=r"line 2: .* is ambiguous: .*hours:minutes:seconds"):
        read("t\n" + "\n".join(times.split())).numbers("t")


@pytest.mark.parametrize("times", ["6:00 9:15:30 18:00", "6:00 5:59:30", "6:00 1:01:05 0:30"])
def test_times_of_day_may_leave_out_their_seconds(read, times):
    assert read("t\n" + "\n".join(times.split())).numbers("t")[0] == 0.25
