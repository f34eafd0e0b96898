from hypothesis import given
from hypothesis import strategies as st

from sexpr import SchemeError, Symbol, read, write
from sexpr.syntax.numerals import parse_number
from sexpr.syntax.reader import read_program
from sexpr.values.data import FALSE, NIL, TRUE, Bytevector, Char, String, Vector, cons, make_list
from sexpr.values.equality import equal
from sexpr.values.numbers import ratio
from sexpr.values.numerals import format_number
from sexpr.values.places import Source
from sexpr.values.pretty import pretty

numbers = st.integers() | st.floats() | st.builds(ratio, st.integers(), st.integers(1))
atoms = st.one_of(
    numbers,
    st.sampled_from([TRUE, FALSE, NIL]),
    st.text().map(String),
    (st.text() | st.text("+-.1e/#i@nfa0")).map(Symbol),
    st.characters(codec="utf-8").map(Char),
    st.binary().map(lambda octets: Bytevector(bytearray(octets))),
)
data = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner).map(make_list) | st.lists(inner).map(Vector) | st.builds(cons, inner, inner)
    ),
)


@given(data)
def test_what_is_written_reads_back(datum):
    assert equal(read(write(datum)), datum)


@given(data, st.integers(20, 80))
def test_what_is_pretty_printed_reads_back(datum, width):
    assert equal(read(pretty(datum, width)), datum)


@given(numbers, st.sampled_from([2, 8, 10, 16]))
def test_numbers_survive_in_every_radix(number, radix):
    assert equal(parse_number(format_number(number, radix), radix), number)


PIECES = [
    *"()[]'`,@.\"|\\#; \n",
    "#(",
    "#u8(",
    "#;",
    "#|",
    "|#",
    "#0=",
    "#0#",
    "#\\",
    "a",
    "1",
    "#e",
]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_data_or_a_located_error(text):
    try:
        forms = read_program(Source("text", text))
    except SchemeError as error:
        assert 0 <= error.place.offset < len(text)
    else:
        assert all(equal(read(write(datum)), datum) for datum, _ in forms)
