"""No row is dropped, moved or merged in silence."""

import pytest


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
