"""No row is dropped, moved or merged in silence."""

import csv
import io
from random import Random
from statistics import mean, median, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.tables import TableError


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x,y\n1,2\n3,4\n", [0, 1]),
        ("Title\n\nx,y\n\n1,2\n,\n\n3,4\n\n", [0, -1, -1, 1]),
        ("x\n1\n\n3\n", [0, -1, 1]),
        ('x\n1\n""\n3\n', [0, -1, 1]),
        ("x,y\n1,2\nNA,NA\n3,4\n", [0, 1, 2]),
        ("x,y\n1,2\n# rinsed\nx,y\n3,4\n", [0, -1, -1, 1]),
        ('"the\nkind",y\n"a\n\nb",1\n\nc,2\n"d\ne",3\n', [0, -1, 1, 2]),
    ],
)
def test_sheet_rows_count_as_a_spreadsheet_does(read, text, rows):
    assert read(text).sheet_rows.tolist() == rows


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "label", ["#1001", "# 7", "#N/A", "//srv/a", "#ff0000", '"#1, left"', '"#a\nb"']
)
@pytest.mark.parametrize("separator", ",;\t")
def test_a_marked_row_with_the_tables_cells_is_data(read, separator, label, place):
    labels = ["A7", "B2"]
    labels.insert(place, label)
    rows = [("order", "x"), *zip(labels, "124", strict=True)]
    table = read("".join(separator.join(row) + "\n" for row in rows))
    assert (table.numbers("x").tolist(), table.notes) == ([1, 2, 4], ())


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("#1,1\n#2,2\n#3,4\n", [1, 2, 4]),
        ("#1,1\nB,2\n#3,4\n", [1, 2, 4]),
        ("#id,x\n#1,1\nB,2\n#3,4\n", [1, 2, 4]),
        ("Orders\n\nid;x\n#1;1\n#2;2\n# the end\n", [1, 2]),
        ("id x\nA 1\n#2 2\n# 3\nB 4\n", [1, 2, 4]),
        ('id,note,x\nA,a,1\n#2,"b\nc",2\nB,d,4\n', [1, 2, 4]),
        ('note,z,x\n"# 2 was cloudy\nend",0.5,1\nend,1.5,2\n', [1, 2]),
        ("id,x\n# 1,1\n# 2,2\n", [1, 2]),
        ("order,x\n1001,1\n#1002,2\n1003,4\n", [1, 2, 4]),
        ("t,x\n1.5,1\n#ЗНАЧ!,2\n3,4\n", [1, 2, 4]),
        pytest.param("id,x\n" + "A,1\n" * 1500 + "#2,2\n", [1] * 1500 + [2], id="late"),
        # These have not the table's cells.
        ("#Version: 1.0\n#gain 3\n5 1\n#gain 4\n6 2\n", [1, 2]),
        ("#rate,100\nid,x\nA,1\nB,2\n", [1, 2]),
        ("id,x\nA,1\n# rinsed, then dried\n#rinsed,\nB,2\n", [1, 2]),
        ('id,x\nA,1\n# a,"stray\nB,2\n"C",4\n', [1, 2, 4]),
        ("id,x\nA,1\n#,B,9\nC,2\n", [1, 2]),
        ("t,x\n#1,9\n#2.5,9\n3.5,1\n# 4,9\n5,2\n", [1, 2]),
        ("t,x\n3,1\n# 4,9\n#4.5,9\n5,2\n", [1, 2]),
        ("day,x\n2024-01-01,1\n#2024-01-02,9\n2024-01-03,2\n", [1, 2]),
    ],
)
def test_rows_and_comments_are_told_apart(read, text, values):
    assert read(text).numbers("last").tolist() == values


def orders(name, place, label):
    labels = ["1000", "1002", "1003"]
    labels.insert(place, label)
    return f"{name},x\n" + "".join(f"{label},{x}\n" for x, label in enumerate(labels, 5))


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("label", ["#1001", "#A7", "#1001-2"])
@pytest.mark.parametrize("name", ["Bestellung", "PO", "t"])
def test_a_marked_code_among_whole_numbers_is_a_row_under_any_name(read, name, label, place):
    table = read(orders(name, place, label))
    assert table.numbers("x").tolist() == [5, 6, 7, 8]
    with pytest.raises(TableError, match=f"line {place + 2}: '{label}'.*commented out"):
        table.numbers(name)


@pytest.mark.parametrize("label", ["#1001", "# 1001"])
@pytest.mark.parametrize("name", ["order", "Invoice No.", "OrderID", "job #"])
def test_the_mark_before_an_orders_number_is_no_part_of_it(read, name, label):
    assert read(orders(name, 1, label)).numbers(name).tolist() == [1000, 1001, 1002, 1003]


@pytest.mark.parametrize("first", ["q,n.d.,<0.1", "z,#DIV/0!,#VALUE!", "z,ND,ND", "w,lost,low"])
def test_a_first_row_with_words_for_values_does_not_replace_the_header(read, first):
    table = read(f"the site,lead,zinc\n{first}\nq,2,3\nw,3,4\ne,4,9\n")
    assert (table.names, len(table)) == (("the site", "lead", "zinc"), 4)


def test_a_marked_row_among_text_is_data(read):
    assert read("id,kind\nA,oak\n#2,elm\n# so, so\nB,ash\n").labels("id") == ["A", "#2", "B"]


LINES = ["rinsed", "# 2 was cloudy", "", "x,note,y", "4,5,6", "1;2;3;4", '"', "// a", "Total,1,2"]


@given(
    notes=st.lists(st.lists(st.sampled_from(LINES), max_size=4), min_size=2, max_size=5),
    separator=st.sampled_from(",;\t "),
    place=st.integers(0, 2),
)
def test_a_quoted_cell_may_hold_any_lines(read, notes, separator, place):
    notes = ["\n".join([*lines, "end"]) for lines in notes]
    rows = [["x", "y"], *([i + 0.5, 7] for i in range(len(notes)))]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(place, note)
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    table = read(file.getvalue())
    assert table.labels("note") == [note.strip() for note in notes]
    assert table.sheet_rows.tolist() == list(range(len(notes)))


def test_ditto_marks_that_join_two_rows_are_reported(read):
    assert "line 3 holds lines" in read('x,k,y\n1,a,2\n2,",4\n3,",6\n').notes[0]


GROUPS = [[(1.25, 30), (2.5, 41), (4.12, 17)], [(3.5, 12), (7.25, 95), (1.75, 23), (2.02, 60)]]
DATA = [x for group in GROUPS for x, _ in group]


def sheet(label, statistic, on_top=False, grand=None):
    def summary(label, rows):
        return [(label, *(round(statistic(column), 2) for column in zip(*rows, strict=True)))]

    rows = []
    for name, group in zip(["North", "South"], GROUPS, strict=True):
        data, total = [(name, *row) for row in group], summary(label.format(name), group)
        rows += total + data if on_top else data + total
    rows += summary(grand, GROUPS[0] + GROUPS[1]) if grand is not None else []
    return "site,x,y\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize(
    ("label", "statistic"),
    [
        *((label, sum) for label in ["Subtotal", "SUB-TOTAL", "total:", "{} Total", "Sum of {}"]),
        *((label, sum) for label in ["Summe", "Итого", "小計", "Σ"]),
        *((label, mean) for label in ["Mean", "{} Average", "avg.", "Moyenne"]),
        ("Median", median),
        ("Max", max),
        ("Std. dev.", stdev),
    ],
)
def test_labelled_summaries_are_not_data(read, label, statistic, on_top):
    table = read(sheet(label, statistic, on_top, grand=label.format("All")))
    assert table.numbers("x").tolist() == DATA
    assert table.sheet_rows.tolist() == [0, 1, 2, -1, 3, 4, 5, 6]
    assert "skipped lines" in table.notes[0]


@pytest.mark.parametrize(
    "label", ["N Total", "SE Total", "Max Average", "Total of the shops to the north of town"]
)
def test_a_groups_name_does_not_hide_its_total(read, label):
    x, y = (1.5, 2.5) if "Average" in label else (3, 5)
    text = f"k,x,y\na,1.25,2.12\na,1.75,2.88\n{label},{x},{y}\nb,7.5,1.25\n"
    assert read(text).numbers("x").tolist() == [1.25, 1.75, 7.5]


@pytest.mark.parametrize("label", ["Total", "{} Total"])
def test_a_subtotal_may_have_more_ratios_than_sums(read, label):
    table = read(
        "site,units,price,margin\nNorth,12,2.5,0.31\nNorth,30,4.1,0.22\nNorth,7,3.3,0.4\n"
        f"{label.format('North')},49,3.59,0.26\nSouth,25,1.9,0.12\nSouth,18,5.2,0.35\n"
        f"{label.format('South')},43,3.28,0.27\n"
    )
    assert table.numbers("units").tolist() == [12, 30, 7, 25, 18]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("label", ["Subtotal", "subtotal resection"])
def test_a_category_called_subtotal_is_data(read, label, seed):
    random = Random(seed)
    rows = [
        f"{random.choice([label, 'Gross total', 'Biopsy'])},{random.randint(20, 80)},"
        f"{random.uniform(1, 60):.1f}"
        for _ in range(40)
    ]
    table = read("\n".join(["surgery,age,months", *rows]))
    assert len(table) == 40
    assert table.notes[0].startswith("kept lines")


@pytest.mark.parametrize(
    "side", [["mean,", "4.4,"], ["Total,", "22,"], ["Grand total,22", ","], ["n,5", "Mean,4.4"]]
)
def test_a_summary_beside_the_table_costs_no_row(read, side):
    rows = zip(["a,3", "b,2", "c,7", "d,1", "e,9"], [*side, ",", ",", ","], strict=True)
    table = read("k,x,,\n" + "".join(f"{row},{beside}\n" for row, beside in rows))
    assert table.numbers("x").tolist() == [3, 2, 7, 1, 9]


@pytest.mark.parametrize("cells", ["x,90,95", ",3.3,4.4"])
def test_subtotals_that_do_not_add_up_are_still_no_category(read, cells):
    group = f"a,x,1,2\na,x,7,9\nSubtotal,{cells}\n"
    assert len(read("k,j,x,y\n" + group + group + group)) == 6


@pytest.mark.parametrize("grand", [None, "", "Grand Total"])
@pytest.mark.parametrize("label", ["", "{}", "Osszesen"])
def test_sums_are_known_by_their_arithmetic(read, label, grand):
    assert read(sheet(label, sum, grand=grand)).numbers("x").tolist() == DATA


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x,y\n1,2\n2,5\nSubtotal,7\n3,4\n", [2, 5, 4]),
        ("x,y\nTotal,11\n1,2\n2,5\n3,4\n", [2, 5, 4]),
        ("k,y\nTotal,11\na,2\nb,5\nc,4\n", [2, 5, 4]),
        ("k,y\na,2\nb,5\nc,5\nSum,12\nMean,4\nMin,2\nn,3\n\nSource: us\n", [2, 5, 5]),
        ("k,y\na,0.33\nb,0.33\nc,0.33\nTotal,1.00\n", [0.33] * 3),
        ("k,y\na,20\nb,50\nc,40\nTotal,105\n", [20, 50, 40]),
        ("k,year,y\na,2020,2\nb,2020,5\nTotal,2020,7\na,2021,4\nTotal,2021,4\n", [2, 5, 4]),
        ("k,x,y\na,1,2\nb,2,5\nc,6,2\n,3,3\n", [2, 5, 2]),
        ("k,y\na,1\nb,2\nTotal,3\nc,4\n", [1, 2, 4]),
        ("k,x,y\na,1,3\nb,2,5\nc,3,7\nAverage,2,5\nd,4,9\n", [3, 5, 7, 9]),
        (
            "k,x,y\na,7,21\n,7,21\nb,30,50\nb,12,44\n,42,94\nc,9,3\nc,61,8\n,70,11\n",
            [21, 50, 44, 3, 8],
        ),
        ("k,y\na,31\na,25\n,56\nb,12\nb,40\n,52\n", [31, 25, 12, 40]),
        ("k,y\nTotal Recall,3\nb,50\nc,40\nTotal,93\n", [3, 50, 40]),
    ],
)
def test_summaries_in_other_shapes(read, text, values):
    table = read(text)
    assert table.numbers("y").tolist() == values
    assert any("skipped" in note for note in table.notes)


def test_a_column_is_judged_without_its_totals_labels(read):
    table = read(
        "year,ok,y\n2020,true,21\n2020 Total,,21\n2021,false,95\n2021 Total,,95\nAll,Sum,116\n"
    )
    assert table.numbers("year").tolist() == [2020, 2021]
    assert table.numbers("ok").tolist() == [1, 0]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("label", ["Total", "Mean"])
def test_a_row_that_is_only_named_like_a_total_stays_with_a_note(read, label, place):
    rows = ["Shell,10,31", "BP,25,17", "Eni,14,44"]
    rows.insert(place, f"{label},12,20")
    table = read("\n".join(["firm,x,y", *rows]))
    assert table.labels("firm")[place] == label
    assert f"kept line {place + 2} ('{label} 12 20')" in table.notes[0]


@pytest.mark.parametrize("seed", range(20))
def test_no_row_of_ordinary_data_is_taken_for_a_total(read, seed):
    random = Random(seed)
    kinds = ["Poor", "Average", "Good", "Max", "Total N", "all", ""]
    rows = [
        f"{random.choice(kinds)},{random.randint(0, 9)},{random.randint(-5, 5)}" for _ in range(60)
    ]
    assert len(read("\n".join(["kind,x,y", *rows]))) == 60


@pytest.mark.parametrize(
    "series", [[2**i for i in range(50)], [1, *(2**i for i in range(12))], range(21)]
)
def test_no_term_of_a_series_is_taken_for_a_total(read, series):
    assert len(read("x,y\n" + "".join(f"{x},{3 * x}\n" for x in series))) == len(series)
