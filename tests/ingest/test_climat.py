"""CLIMAT reports, and the checks on them."""

import numpy as np
import pandas as pd
import pytest

from tests import world
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.geography import stations
from tidings.ingest.observed import climat, station_checks

MONTH = Month.of(2020, 12)
# Position by position as in DWD's description. Temperatures are −1.6, 0.0 and −3.7 °C, with 116 mm on 15
# days.
REPORT = "2020;12;01001;1;10064;2;10075;3;1;016;027;4;0;000;1;037;5;047;6;0116;5;15;;;;8;00;00;0;0;9;00;00"


def values(line):
    reports = climat.parse([line])
    return [reports[name].loc[MONTH, "WMO01001"] for name in ("temperature", "rainfall")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", [-1.6, 116]),
        (";", ",", [-1.6, 116]),
        ("01001;1;10064;2;10075;3;1;016", "1001;1;10064;2;10075;3;1;16", [-1.6, 116]),
        ("0116;5;15", "9999;0;00", [-1.6, 0]),
        ("0116", "////", [-1.6, np.nan]),
        ("3;1;016", "3;;016", [np.nan, 116]),
        ("3;1;016", "3;1;160", [np.nan, 116]),  # far below its own minimum
        ("0116", "0004", [-1.6, np.nan]),  # on 15 wet days
        ("8;00;00;0;0;9;00;00", "8;00;20;0;0;9;00;20", [np.nan, np.nan]),  # most days are missing
    ],
)
def test_a_report(old, new, expected):
    assert values(REPORT.replace(old, new)) == pytest.approx(expected, nan_ok=True)


def test_a_line_that_is_cut_off_gives_no_wrong_value():
    for end in range(len(REPORT)):
        if not climat.parse([REPORT[:end]])["rainfall"].empty:
            assert all(np.isnan(value) or value in (-1.6, 116) for value in values(REPORT[:end]))


def test_real_files(data):
    reports = climat.read(sorted((data / "samples/climat").glob("CLIMAT*")))
    for predictand, name in ((TEMPERATURE, "temperature"), (RAINFALL, "rain")):
        known = pd.read_csv(data / f"stations/stations_{name}.csv", index_col="month").loc["2020-12"]
        both = pd.concat(
            [known, station_checks.screened(reports[predictand.name], predictand).loc[MONTH]], axis=1
        ).dropna()
        assert len(both) > 1800 and np.allclose(both.iloc[:, 0], both.iloc[:, 1])


def usual(predictand, months, prefix="WMO10"):
    """Germany's stations, each at its normal."""
    table = stations.table(predictand)
    ids = [name for name in table.rows if name.startswith(prefix)]
    return pd.DataFrame(
        {name: stations.with_id(name, predictand).normal[np.array(months) % 12] for name in ids}, months
    )


def test_a_slip_is_left_out_and_a_heat_wave_stays():
    reports = usual(TEMPERATURE, list(map(int, world.span("2021-04", "2021-07"))))
    reports.iloc[2] += 7
    reports.iloc[0, 5] *= -1
    reports.iloc[3, 9] += 10
    assert np.argwhere(station_checks.screened(reports, TEMPERATURE).isna()).tolist() == [[0, 5], [3, 9]]


def test_years_in_tenths_of_a_millimetre_are_left_out_even_if_the_neighbours_slip_too():
    reports = usual(RAINFALL, list(map(int, world.span("2019-01", "2021-12"))))
    reports.iloc[24:] *= 10
    reports.iloc[5, 0] *= 10
    is_left_out = station_checks.screened(reports, RAINFALL).isna().to_numpy()
    assert is_left_out[24:].all() and np.argwhere(is_left_out[:20]).tolist() == [[5, 0]]
