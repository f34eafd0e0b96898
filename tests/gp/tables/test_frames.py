"""A value from Python, NumPy or pandas means what it would mean in a file."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import gp
from gp.tables import TableError, as_table

MOMENTS = pd.to_datetime(["1970-01-02 06:00", None, "1969-12-31 00:00"])
DAYS = [1.25, None, -1]
SPANS = pd.to_timedelta(["6h", None, "-36h"])
COLUMNS = {
    **{unit: (MOMENTS.as_unit(unit), "date", DAYS) for unit in ("s", "ms", "us", "ns")},
    "zoned": (MOMENTS.tz_localize("UTC").tz_convert("Asia/Kolkata"), "date", DAYS),
    "categorical dates": (pd.Categorical(MOMENTS), "date", DAYS),
    "objects": (MOMENTS.astype(object), "date", DAYS),
    "dates": (
        [date(1970, 1, 3), None, datetime(1970, 1, 1, 12, tzinfo=UTC)],
        "date",
        [2, None, 0.5],
    ),
    "spans": (SPANS, "number", [0.25, None, -1.5]),
    "times": ([time(18), None, time(0)], "number", [0.75, None, 0]),
    "nullable integers": (pd.array([1, None, 3], "Int64"), "number", [1, None, 3]),
    "nullable truths": (pd.array([True, None, False], "boolean"), "number", [1, None, 0]),
    "truths": (np.array([True, False, True]), "number", [1, 0, 1]),
    "strings": (pd.array(["a", None, "b"], "string"), "text", ["a", "", "b"]),
    "categories": (pd.Categorical(["a", None, "b"]), "text", ["a", "", "b"]),
    "decimals": ([Decimal("1.5"), pd.NA, Decimal("1E+3")], "number", [1.5, None, 1000]),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_frame_means_what_its_file_means(read, contents, case):
    values, kind, expected = COLUMNS[case]
    frame = pd.DataFrame({"x": values, "y": [0.5, 1.5, 3.5]})
    for table in (as_table(frame), read(frame.to_csv(index=False))):
        assert (table.kind("x"), contents(table)["x"]) == (kind, expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array(["1970-02", "NaT"], "datetime64[M]"), [31, None]),
        ([np.datetime64("1970-01-02T06", "ns"), np.datetime64("NaT")], [1.25, None]),
        (np.array([2, "NaT"], "timedelta64[W]"), [14, None]),
        ([timedelta(days=400, hours=6)], [400.25]),
        (np.ma.masked_equal([1, -999], -999), [1, None]),
        (range(2), [0, 1]),
        (np.array([b"oak", b"elm"]), ["oak", "elm"]),
    ],
)
def test_a_mapping_takes_any_sequence(contents, values, expected):
    assert contents(as_table({"x": values})) == {"x": expected}


def test_an_experiment_counts_a_frames_dates_in_days():
    frame = pd.DataFrame({"day": pd.date_range("1970-01-02", periods=3, unit="ns"), "y": [1, 2, 3]})
    assert gp.score(gp.experiment(["day"], ["+"], gp.regression(frame, "y")), "day") == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "2 columns are called 'x'"),
        ({"x": 3}, "'x' is not a sequence"),
        ({"x": np.eye(2)}, "'x' is not a sequence"),
        (np.eye(2), "not ndarray"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(TableError, match=message):
        as_table(data)
