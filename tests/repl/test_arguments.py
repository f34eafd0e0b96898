"""Nothing on the command line is dropped in silence."""

import pytest

from repl.commands.arguments import parser


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit d --target y --target z", "--target takes one value, but was given both 'y' and 'z'"),
        ("fit d --target y --tar=z", "--target"),
        ("fit d --target y --output a --output b", "--output"),
        ("predict m d --sheet a --sheet b", "--sheet"),
        ("predict m d --header --no-header", "--header or --no-header, not both"),
    ],
)
def test_two_values_for_one_flag_are_refused(capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        parser().parse_args(line.split())
    assert message in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("fit d --target y --islands 4 --islands 2", "islands", 2),
        ("--seed 1 run s.scm --seed 2", "seed", 2),
        ("export m --to c --to python", "to", "python"),
    ],
)
def test_a_later_number_or_choice_overrides_an_earlier(line, name, value):
    assert getattr(parser().parse_args(line.split()), name) == value


def test_flags_that_take_lists_add_up():
    line = "fit d --target y --ignore a b --functions + - --ignore c --functions sin --target y"
    options = parser().parse_args(line.split())
    assert (options.ignore, options.functions) == (["a", "b", "c"], ["+", "-", "sin"])


@pytest.mark.parametrize(
    ("flags", "header"), [([], None), (["--header"], True), (["--no-header"], False)]
)
def test_the_header_flag_has_three_states(flags, header):
    assert parser().parse_args(["predict", "m", "d", *flags]).header is header


def test_named_numbers_add_up_and_a_name_may_hold_signs():
    flags = ["--class-weights", "<=50K=2, a,b=1e-1", "--class-weights", "c=3"]
    options = parser().parse_args(["fit", "d", "--target", "y", *flags])
    assert options.class_weights == {"<=50K": 2, "a,b": 0.1, "c": 3}


@pytest.mark.parametrize(
    "flag",
    ["--start=V", "--start=V=ten", "--start=V=1,V=2", "--start=V=nan", "--class-weights=a=0"],
)
def test_a_malformed_named_number_is_refused(capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        parser().parse_args(["fit", "d", "--target", "y", flag])
    assert f"argument {flag.partition('=')[0]}" in capsys.readouterr().err
