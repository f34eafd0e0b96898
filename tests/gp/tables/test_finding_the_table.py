"""However a table is saved, and whatever stands around it, the same columns come out."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.tables import read_table

ROWS = "1.5,2,30\n-4,5.25,60\n7,8,90.5\n"
CLEAN = "x,y,z\n" + ROWS
COLUMNS = {"x": [1.5, -4, 7], "y": [2, 5.25, 8], "z": [30, 60, 90.5]}
SPACED = CLEAN.replace(",", " ")

SAME = {
    "aligned": "   x     y     z\n 1.5     2    30\n  -4  5.25    60\n   7     8  90.5\n",
    "aligned with tabs": "x\t\ty\tz\n1.5\t2\t30\n-4\t\t5.25\t60\n7\t8\t\t90.5\n",
    "spaces in the header, tabs below": "x y z\n" + ROWS.replace(",", "\t"),
    "spaces around commas": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": "x,y,z\n" + ROWS.replace("\n", ",\n"),
    "trailing separator on the header": "x,y,z,\n" + ROWS,
    "empty columns": ",,x,,y,z\n,,1.5,,2,30\n,,-4,,5.25,60\n,,7,,8,90.5\n",
    "named empty column": "x,y,z,remarks\n" + ROWS.replace("\n", ",\n"),
    "empty rows": "\n,,\nx,y,z\n\n1.5,2,30\n , ,\n-4,5.25,60\n  \n7,8,90.5\n,,\n",
    "quoted decimal commas": 'x,y,z\n"1,5",2,30\n-4,"5,25",60\n7,8,"90,5"\n',
    "title": "Run 3 of 2024\n" + CLEAN,
    "title with as many commas": "Pump test, left bank, March\n" + CLEAN,
    "title with as many words": "Second pump test\n" + SPACED,
    "title with commas over semicolons": "a, b, c, d\n" + CLEAN.replace(",", ";"),
    "padded title": "Pump test,,\n,,\n" + CLEAN,
    "settings": "Rate,100\nGain,2.5\nDate,2024-01-01\n\n" + CLEAN,
    "padded settings": "Rate,100,\nGain,2.5,\n" + CLEAN,
    "many settings": "".join(f"Key{i},{i}\n" for i in range(40)) + CLEAN,
    "percent comments": "% made by hand\n% in 2024\n" + SPACED,
    "group names": "in,in,out\n" + CLEAN,
    "sparse group names": "inputs,,output\n" + CLEAN,
    "units": "x,y,z\nm,kg/s,°C\n" + ROWS,
    "bracketed units": "x,y,z\n[furlong],,(apples)\n" + ROWS,
    "no units": "x,y,z\n,-,-\n" + ROWS,
    "unknown units": "x,y,z\nfurlongs,knots,m\n" + ROWS,
    "comments": '# a "note, here\nx,y,z\n1.5,2,30\n#9,9,9\n-4,5.25,60\n7,8,90.5\n# end\n',
    "comments after rows": "x y z\n1.5 2 30 # first try\n-4 5.25 60\n7 8 90.5\n",
    "commented header": "# made by hand\n# x y z\n" + ROWS.replace(",", " "),
    "commented header and units": "#x,y,z\n#m,s,kg\n" + ROWS,
    "repeated header": "x,y,z\n1.5,2,30\n\ufeffx,y,z\n-4,5.25,60\n7,8,90.5\n",
    "total": CLEAN + "Total,15.25,180.5\n",
    "total without a label": CLEAN + ",15.25,180.5\n",
    "footnotes": CLEAN + "\nSource: our lab, 2024\nMeasured twice,,\n",
    "row count": SPACED + "(3 rows)\n",
    "markdown": "```\n| x | y | z |\n|---|---|---|\n|1.5|2|30|\n|-4|5.25|60|\n|7|8|90.5|\n```\n",
    "R row names": '"x" "y" "z"\n"1" 1.5 2 30\n"2" -4 5.25 60\n"3" 7 8 90.5\n',
    "pandas index": pd.DataFrame(COLUMNS).to_csv(),
    "pandas printout": pd.DataFrame(COLUMNS).to_string(),
    "end-of-file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("way", SAME)
def test_each_way_of_saving_gives_the_clean_table(read, contents, way):
    assert contents(read(SAME[way])) == COLUMNS


@pytest.mark.parametrize("way", ["title", "units", "comments", "repeated header", "total"])
def test_a_skipped_line_is_reported(read, way):
    assert any("skipped" in note and "line" in note for note in read(SAME[way]).notes)


def test_a_clean_file_has_no_notes(read):
    assert read(CLEAN).notes == ()


NAMES = ["flow (m3/s)", "if", "pi", "2nd", "V", "v", "T °C", "a,b", "größe", "m", "s"]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-99, 99).map(float)


@given(
    names=st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True),
    separator=st.sampled_from([",", ";", "\t", "|", " ", "   "]),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    title=st.sampled_from([[], ["# note"], ["Results", ""]]),
    has_header=st.booleans(),
    data=st.data(),
)
def test_what_is_saved_is_read_back_exactly(
    read, contents, names, separator, decimal, line_end, encoding, title, has_header, data
):
    row = st.lists(NUMBERS, min_size=len(names), max_size=len(names))
    rows = [[0.25] * len(names), *data.draw(st.lists(row, max_size=5))]
    cells = [[repr(x).removesuffix(".0").replace(".", decimal) for x in row] for row in rows]
    lines = [
        separator.join(f'"{cell}"' if separator[0] in cell else cell for cell in line)
        for line in ([names, *cells] if has_header else cells)
    ]
    table = read(line_end.join(title + lines).encode(encoding))
    expected = names if has_header else [str(i + 1) for i in range(len(names))]
    assert contents(table) == dict(zip(expected, np.transpose(rows).tolist(), strict=True))
    assert table.line(0) == len(title) + has_header + 1


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("x\n1,5\n2\n3,25\n", {"x": [1.5, 2, 3.25]}),
        ("flow rate\n1.5\n2\n", {"flow rate": [1.5, 2]}),
        ("flow rate\n1,5\n2,5\n", {"flow rate": [1.5, 2.5]}),
        ("start time\n6:00 AM\n6:00 PM\n", {"start time": [0.25, 0.75]}),
        ("1\n2\n", {"1": [1, 2]}),
        ("1,2\n3,4\n", {"1": [1, 3], "2": [2, 4]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("x,kind\n1,a\n", {"x": [1], "kind": ["a"]}),
        ("1.5,a\n2,b\n", {"1": [1.5, 2], "2": ["a", "b"]}),
        ("a,b\nred,big\nblue,small\n", {"a": ["red", "blue"], "b": ["big", "small"]}),
        ("site,y\nplot 1,5\nplot 2,6\n", {"site": ["plot 1", "plot 2"], "y": [5, 6]}),
        ("site y\nA 1,5\nB 2,5\n", {"site": ["A", "B"], "y": [1.5, 2.5]}),
        ("site;y\na, b;1,5\nc, d;2\n", {"site": ["a, b", "c, d"], "y": [1.5, 2]}),
        ("tags,y\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": [1, 2]}),
        ("t, s;v, m/s\n1,5;2,5\n3,5;4,5\n", {"t, s": [1.5, 3.5], "v, m/s": [2.5, 4.5]}),
        ("t (s) flow (m3/s)\n1 2\n3 4\n", {"t (s)": [1, 3], "flow (m3/s)": [2, 4]}),
        ("city      n\nNew York  1\nOslo      2\n", {"city": ["New York", "Oslo"], "n": [1, 2]}),
        ("name,2019,2020\na,1.5,2\n", {"name": ["a"], "2019": [1.5], "2020": [2]}),
        ("0,1,2\n0.5,2.5,1\n", {"0": [0.5], "1": [2.5], "2": [1]}),
        ("0,1\n0.5,2.5\n", {"1": [0, 0.5], "2": [1, 2.5]}),
        (",0,1\n0,0.5,2\n1,3,4\n", {"0": [0.5, 3], "1": [2, 4]}),
        ("x,x,,x_2\n1,2,3,4\n", {"x": [1], "x_3": [2], "3": [3], "x_2": [4]}),
        ("#,y\n1,2\n2,3\n", {"#": [1, 2], "y": [2, 3]}),
        ("id,y\n#1,2\n#2,3\n", {"id": ["#1", "#2"], "y": [2, 3]}),
        ("x,y\n#N/A,2\n1,\n3,4\n", {"x": [None, 1, 3], "y": [2, None, 4]}),
        ("x,y\nNA,NA\n1,2\n3,4\nNA,\n", {"x": [None, 1, 3, None], "y": [None, 2, 4, None]}),
        ("k,y\na,\nb,2\nc,\n", {"k": ["a", "b", "c"], "y": [None, 2, None]}),
        ("k,y\na,NA\nb,2\nsite c,\n", {"k": ["a", "b", "site c"], "y": [None, 2, None]}),
        ("k,y\ntotal,1\npart,2\ntotal,3\n", {"k": ["total", "part", "total"], "y": [1, 2, 3]}),
        ("k,y\nb,1\nc,2\nTotal,3\n", {"k": ["b", "c"], "y": [1, 2]}),
        ("x,y\n1,1\n2,2\n3,3\n6,6\n", {"x": [1, 2, 3, 6], "y": [1, 2, 3, 6]}),
        ("@relation r\n@data\n1,2\n3,4\n", {"1": [1, 3], "2": [2, 4]}),
        ("NA,y\n1,2\n3,4\n", {"NA": [1, 3], "y": [2, 4]}),
        ('"flow\n(l/s)",y\n1,2\n', {"flow (l/s)": [1], "y": [2]}),
    ],
)
def test_small_and_odd_tables(read, contents, text, columns):
    assert contents(read(text)) == columns


def test_the_user_has_the_last_word_on_the_header(read, contents):
    assert contents(read("10,20\n1,2\n", header=True)) == {"10": [1], "20": [2]}
    assert contents(read("a,b\nc,d\n", header=False)) == {"1": ["a", "c"], "2": ["b", "d"]}
    assert not read("10,20\n1,2\n").has_header


def test_lines_count_comments_blanks_and_breaks_in_cells(read):
    table = read('# note\nk,y\n\n"two\nlines",1\nb,2\n')
    assert [table.line(0), table.line(1)] == [4, 6]


def test_a_long_table_keeps_every_row_in_order(read):
    table = read("x;y\n" + "".join(f"{i};{i},5\n" for i in range(25_000)) + "Total;1\n")
    assert table.numbers("y").tolist() == [i + 0.5 for i in range(25_000)]
    assert table.line(24_999) == 25_001


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_like_a_file(tmp_path, contents):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert contents(read_table(pipe)) == COLUMNS
