"""What cannot be read gets a `TableError` with its cause and place, and no other exception."""

import contextlib
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gp.tables import TableError, read_table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# only this\n", "only comments"),
        (",,\n,,\n", "no cells"),
        ("x,y\n", "line 1: .*no rows"),
        ("x,y\n1,2\n3\n4,5\n", "line 3: 1 cell where the table has 2 columns"),
        ("x,y\n1,2\n3,4\n5\n", "line 4: 1 cell"),
        ("x,y\n1\n3,4\n5,6\n", "line 2: 1 cell"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: 3 cells"),
        ("x,y\n1,2,3\n6,7\n", "line 2: 3 cells"),
        ("x,y\n1,2\n3,4\n\nu,v,w\n5,6,1\n", "line 5: 3 cells"),
        ("x,y\n1,2\n\nu,v,w\n5,6,1\n7,8,9\n2,3,4\n", "line 2: .*one table"),
        ("x y\n1 2\n3\n4 5\n", "line 3: 1 cell"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1: the header has 2 names"),
        ('x,k\n1,"a\n2,b\n3,c\n', "line 2: a quotation mark"),
        ("1.5,oops\n2,3\n4,5\n", "line 1: .*--no-header"),
        ("Dear all,\nthe samples came today and\nwe will start soon.\nBest\n", "line .* table"),
        (b"PK\x03\x04\x14\x00", "xlsx"),
        (b"\xef\xbb\xbf", "empty"),
        ("x,y\n1,2\n".encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ("α,y\n1,2\n".encode("utf-16-be"), "UTF-16 with no byte-order mark"),
        ('x,k\n1,"a\n2,"b"\n3,c\n', "line 2: a quotation mark"),
        ('x,k\n1,a\n2,"b\n', "line 3: a quotation mark"),
        ('x k\n1 "a\n2 "b"\n3 c\n', "line 2: a quotation mark"),
        pytest.param("x,k\n1,a\n2," + "b" * 140_000, "line 3: .*limit", id="long cell"),
        (gzip.compress(b"x,y\n1,2\n", mtime=0), "compressed"),
        (bytes(range(256)) * 3, "binary"),
        ('[{"x": 1, "y": 2}]', "JSON"),
        ("<!DOCTYPE html>\n<p>Not found", "HTML"),
        pytest.param("x\n" + "1" * 2_000_001, "line 2: .*limit", id="long line"),
        pytest.param("1," * 20_001, "line 1: .*limit of 20,000 columns", id="many columns"),
    ],
)
def test_the_message_names_the_file_and_the_cause(read, content, message):
    with pytest.raises(TableError, match=f"data.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("text", "line"),
    [("x,y\noops,2\n3,4\n5,6\n", 2), ("x,y\n1,2\n3,4\noops,6\n", 4), ("x\n1\n2\noops\n", 4)],
)
def test_a_stray_word_at_either_end_is_not_taken_for_a_title_or_a_note(read, text, line):
    with pytest.raises(TableError, match=f"line {line}: 'oops'"):
        read(text).numbers("x")


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(TableError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="cannot read"):
        read_table(tmp_path)


@pytest.mark.parametrize("limit", ["gp.tables.text.MAX_BYTES", "gp.tables.body.MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limit, 3)
    with pytest.raises(TableError, match="limit of 3"):
        read("x,y\n1,2\n3,4\n")


PIECES = [*',,;\t |"\n\n\n\r#-%é\0', "1", "2.5", "x", "NA", "Total", "1/2/2024", "---", "sep=", "m"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.binary(max_size=40),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([None, True, False]),
)
def test_any_file_gives_a_sound_table_or_a_table_error(read, content, decimal, header):
    with contextlib.suppress(TableError):
        table = read(content, decimal=decimal, header=header)
        assert len(set(table.names)) == len(table.names) > 0
        assert {len(table.labels(name)) for name in table.names} == {len(table)}
        for name in table.names:
            table.numbers(name)
