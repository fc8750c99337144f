"""The awkward files in the data folder, each against the values in its EXPECTED.md."""

import io
import re

import pandas as pd
import pytest

LAKESIDE, PRAIRIE, COLD = [-6.11, 22.61, -4.0], [0.61, 26.22, 0.17], [-10.7, 20.6, -11.4]
ROUNDED, INDEX, DUTCH = [-6.1, 22.6, -4.0], [-0.33, 0.01, -0.41], [2.1, 17.3, 0.8]
ONE_SERIES = {
    "hundredths_caption.txt": INDEX,
    "hundredths_table.txt": INDEX,
    "confidence_limits.csv": [5.77, -0.84, 0.74],
    "cpt_fahrenheit.tsv": LAKESIDE,
    "caption_fahrenheit.csv": LAKESIDE,
    "tenths_caption.txt": DUTCH,
    "tenths_yyyy_and_year.txt": DUTCH,
    "weather_columns.csv": ROUNDED,
    "one_point.nc": PRAIRIE,
    "year_in_title.txt": ROUNDED,
    "untitled_year_column.dat": ROUNDED,
    "flag_columns.csv": COLD,
    "parameter_several.csv": LAKESIDE,
    "spanish_months.csv": [20.6, 18.5, 20.0],
}
DATES = ["1981-01", "1981-07", "2010-12"]


@pytest.fixture
def series(tidings, data):
    def read(name, *options):
        out = tidings("inspect", data / "awkward" / name, "--format", "csv", *options).out
        return pd.read_csv(io.StringIO(out), index_col="month")

    return read


@pytest.mark.parametrize("name", ONE_SERIES)
def test_one_series_and_no_other(series, name):
    assert series(name).loc[DATES].T.values.tolist() == [pytest.approx(ONE_SERIES[name], abs=0.006)]


@pytest.mark.parametrize("name", ["cpt_stations.tsv", "stations_2.nc", "jahr_monat.txt"])
def test_two_stations(series, tidings, data, name):
    table = series(name)
    assert table.loc[DATES].T.values.tolist() == [
        pytest.approx(one, abs=0.006) for one in (LAKESIDE, PRAIRIE)
    ]
    if not name.startswith("jahr"):
        assert re.search(r"Lakeside +41.5°N", tidings("inspect", data / "awkward" / name).out)


@pytest.mark.parametrize(
    "name", ["fill_1e20_stored_99.9", "fill_double_stored_float", "date_yyyymmdd", "expver_dimension"]
)
def test_grids(series, name):
    cell = series(f"{name}.nc").iloc[:, 0]
    assert cell[DATES].tolist() == pytest.approx(PRAIRIE, abs=0.006)
    assert cell.index[cell.isna()].tolist() == (["1990-07", "1995-08", "2003-06"] if "fill" in name else [])


@pytest.mark.parametrize(
    ("name", "advice", "first"),
    [
        ("unmarked_fahrenheit.csv", "--units F", -6.11),
        ("tenths_cold.csv", "--units 0.1C", -10.7),
        ("station_yyyy_mm.txt", "--predictand tmax", -1.1),
        ("long_tmax_tmin.csv", "--predictand tmax", 26.1),
        ("rain_mm_a_day.csv", "--predictand rainfall", 213.9),
    ],
)
def test_the_first_advice_gives_the_right_values(series, tidings, data, name, advice, first):
    said = tidings("inspect", data / "awkward" / name, fails=True).err
    assert re.search(r"--\w+ [\w.]*\w", said)[0] == advice
    table = series(name, *advice.split())
    assert table.loc["1981-01"].get("Nairobi", table.iloc[0, 0]) == pytest.approx(first, abs=0.006)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("end_stamps_lost_bounds.nc", "time bounds"),
        ("zip_named_nc.nc", "zip file"),
        ("station_semicolons_901.txt", "MO_TT.*--variable"),
    ],
)
def test_refusals(tidings, data, name, cause):
    assert re.search(cause, tidings("inspect", data / "awkward" / name, fails=True).err)


def test_a_named_column(series):
    assert (
        series("station_semicolons_901.txt", "--variable", "mo_tt").loc[DATES].iloc[:, 0].tolist() == LAKESIDE
    )


@pytest.mark.parametrize("name", ["stations.xlsx", "stations_lon_lat_rows.csv"])
def test_the_same_stations(series, name):
    pd.testing.assert_frame_equal(series(name), series("stations.csv"))


def test_days_become_months(series):
    assert series("daily.csv").loc["1981-01", "Nairobi"] == pytest.approx(20.59, abs=0.006)


def test_a_small_grid_across_greenwich_stays_small(series, tidings, data):
    assert series("across_greenwich_3.nc").shape[1] == 9
    refusal = tidings(
        "inspect", data / "awkward/across_greenwich_3.nc", "--site", "Astana=51.2,71.4", fails=True
    )
    assert "no values at Astana" in refusal.err


def test_slips_are_named(tidings, data):
    out = tidings("inspect", data / "awkward/stations_with_slips.csv").out
    assert re.findall(r"(\w+, [-\d]+):.*(?:left out|steps)", out) == [
        "Nairobi, 2005-03",
        "Kisumu, 2010-07",
        "Voi, 2012-01",
    ]
    assert "Nothing looks wrong" in tidings("inspect", data / "awkward/stations.csv").out


@pytest.mark.parametrize(
    ("name", "sites", "total"),
    [
        ("two_gauges_in_turn.csv", ["Low Farm", "High Ridge"], 202.3),
        ("actual_beside_normal.csv", ["Actual"], 37.0),
        ("coded_rate_and_sum.csv", ["PRECTOTCORR"], 102.61),
        ("coded_parameters.csv", ["PRECTOTCORR"], 102.61),
        ("areas_by_year.csv", ["UPPER VELDA", "KORRIN COAST", "MARL & TESSA"], 246.9),
        ("cdt_dekadal.csv", ["Belka", "Torun_Hill"], 31.9),
        ("year_and_day_of_year.csv", ["PRECTOTCORR"], 115.8),
    ],
)
def test_rainfall(series, name, sites, total):
    table = series(name, "--predictand", "rainfall", *["--units", "mm"] * name.startswith(("areas", "cdt")))
    assert (list(table), table.loc["1984-05"].iloc[0]) == (sites, pytest.approx(total, abs=0.006))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("three_month_totals.nc", "each cover 3 months"), ("yearly_or_seasonal_totals.nc", "each whole year")],
)
def test_a_refusal_names_the_period(tidings, data, name, cause):
    assert cause in tidings("inspect", data / "awkward" / name, "--predictand", "rainfall", fails=True).err


@pytest.mark.parametrize(
    ("name", "cause", "advice", "month", "value"),
    [
        ("prefixed_months.csv", "Jan to Dec", "--columns year,Jan-Dec", "1984-05", 37.0),
        ("month_year_no_header.dat", "has no header", "--columns month,year,value", "1984-05", 134.6),
        ("comments_no_header.dat", "has no header", "--columns year,Jan-Dec", "1981-07", 22.61),
        ("month_in_words.csv", "no month column", "--date-column Year,Statistics", "1981-07", 22.61),
    ],
)
def test_a_declared_layout(series, tidings, data, name, cause, advice, month, value):
    rain = ["--predictand", "rainfall", "--units", "mm"] * (month == "1984-05")
    refusal = tidings("inspect", data / "awkward" / name, *rain, fails=True).err
    assert cause in refusal and advice.removesuffix("Year,Statistics") in refusal
    assert series(name, *rain, *advice.split()).loc[month].tolist() == [value]
