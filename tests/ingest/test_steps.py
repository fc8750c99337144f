"""A value is read as a month's only if it is one."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

RAIN = ("--predictand", "rainfall", "--units", "mm")
QUANTITIES = {"rainfall": ("precip", "mm"), "temperature": ("tas", "degC")}


def stamps(frequency, first="1990-01-01"):
    return pd.date_range(first, "1995-12-31", freq=frequency)


def values_at(days):
    return np.random.default_rng(0).uniform(18, 24, len(days)).round(1)


MONTHS = stamps("MS")
DEKADS = stamps("D")[stamps("D").day.isin([1, 11, 21])]


def netcdf(days, ends=None, predictand="rainfall", *, is_grid=True, **attrs):
    name, unit = QUANTITIES[predictand]
    series = xr.DataArray(values_at(days), {"time": days}, attrs={"units": unit} | attrs)
    dataset = (series.expand_dims(lat=[1.0, 1.5], lon=[36.0, 36.5]) if is_grid else series).to_dataset(
        name=name
    )
    if ends is not None:
        dataset["time_bnds"] = ("time", "nv"), np.column_stack([days, ends])
        dataset.time.attrs["bounds"] = "time_bnds"
    dataset.time.encoding["units"] = "days since 1960-01-01"
    return bytes(dataset.to_netcdf(engine="netcdf4"))


def table(days, title="Voi", **others):
    return pd.DataFrame({"date": days, **others, title: values_at(days)}).to_csv(index=False)


def months_after(days, count):
    return days + pd.DateOffset(months=count)


NETCDF = {
    "running, by bounds": (MONTHS, months_after(MONTHS, 3), {}, "each cover 3 months"),
    "quarters, by bounds": (stamps("QS"), months_after(stamps("QS"), 3), {}, "each cover 3 months"),
    "running, by name": (MONTHS, None, {"long_name": "3-month total"}, "says '3-month'"),
    "running, with months' bounds": (
        MONTHS,
        months_after(MONTHS, 1),
        {"long_name": "Running mean of monthly values"},
        "says 'running'",
    ),
    "running, by method": (MONTHS, None, {"cell_methods": "time: sum (interval: 3 months)"}, "3 months"),
    "quarters, by spacing": (stamps("QS"), None, {}, "a value every 3 months"),
    "pairs of months": (stamps("2MS"), None, {}, "a value every 2 months"),
    "years, by spacing": (stamps("YS"), None, {}, "one value a year"),
    "years, by name": (stamps("YS"), None, {"long_name": "Annual mean"}, "each whole year"),
    "years, by unit": (stamps("YS"), None, {"units": "mm/year"}, "Give a value for each month"),
    "one dekad a month": (MONTHS, MONTHS + pd.Timedelta(days=10), {}, "cover 10 days"),
}


@pytest.mark.parametrize("case", NETCDF)
@pytest.mark.parametrize(("predictand", "is_grid"), [("rainfall", True), ("temperature", False)])
def test_other_steps_in_netcdf_are_refused_by_their_period(inspect, case, predictand, is_grid):
    days, ends, attrs, cause = NETCDF[case]
    content = netcdf(days, ends, predictand, is_grid=is_grid, **attrs)
    assert cause in inspect(content, "--predictand", predictand, name="a.nc", fails=True).err


@pytest.mark.parametrize(("days", "apart"), [(DEKADS, 10), (stamps("5D"), 5), (stamps("W"), 7)])
def test_a_grid_of_short_steps_is_refused_by_their_length(inspect, days, apart):
    assert f"{apart} days apart" in inspect(netcdf(days), *RAIN, name="a.nc", fails=True).err


@pytest.mark.parametrize("frequency", ["5D", "W"])
def test_a_stations_pentads_and_weeks_are_refused(inspect, frequency):
    content = netcdf(stamps(frequency), None, "temperature", is_grid=False)
    assert "not for weeks or pentads" in inspect(content, name="a.nc", fails=True).err


def test_a_stations_dekads_with_bounds_add_up(series):
    content = netcdf(DEKADS, [*DEKADS[1:].values, np.datetime64("1996-01-01")], is_grid=False)
    totals = values_at(DEKADS).reshape(-1, 3).sum(1)
    assert series(content, *RAIN, name="a.nc").iloc[:, 0].tolist() == pytest.approx(totals)


@pytest.mark.parametrize(
    ("days", "attrs"), [(stamps("QS"), {}), (stamps("YS-JUL"), {"long_name": "annual total"})]
)
def test_naming_a_season_does_not_make_one_of_quarters_or_years(inspect, days, attrs):
    refusal = inspect(netcdf(days, **attrs), *RAIN, "--season", "JJAS", name="a.nc", fails=True)
    assert "Give a value for each month" in refusal.err


@pytest.mark.parametrize(
    "words",
    [
        "Monthly mean of daily totals",
        "Rain, annual cycle kept",
        "Total over 1 month",
        "Level 3 monthly precipitation",
        "Version 2.3-monthly",
    ],
)
def test_other_words_leave_months_as_months(series, words):
    found = series(netcdf(MONTHS, long_name=words), *RAIN, name="a.nc")
    assert found.iloc[:, 0].tolist() == pytest.approx(values_at(MONTHS))


BY_YEAR = pd.DataFrame(values_at(MONTHS).reshape(-1, 12), range(1990, 1996), MONTHS[:12].strftime("%b"))
RUNNING = MONTHS.strftime("%b-") + months_after(MONTHS, 2).strftime("%b")
TABLES = {
    "quarters": (table(stamps("QS")), "a value every 3 months"),
    "years": (table(stamps("YS")), "one value a year"),
    "years, by title": (table(stamps("YS"), "Annual rainfall"), "each whole year"),
    "years alone": (table(stamps("YS").year).replace("date", "Year"), "has years, but no month column"),
    "a title": (table(MONTHS, "Rainfall, 3-month total", tmax=30), "says '3-month'"),
    "a caption": ("Three-month totals\n" + BY_YEAR.to_csv(), "says 'three-month totals'"),
    "a caption that goes on": ("Running mean of monthly rain\n" + table(MONTHS), "says 'running mean'"),
    "weeks": (table(MONTHS.year, Week=MONTHS.month).replace("date", "Year"), "a row for each week"),
    "first dekads": (table(MONTHS, Dekad=1), "only one dekad of each month"),
    "ends": (table(MONTHS, end_date=months_after(MONTHS, 3)), "each cover 3 months"),
    "an end that is absent": (
        table(MONTHS, end=months_after(MONTHS, 3).where(MONTHS[9] != MONTHS)),
        "is not a",
    ),
    "spans": (
        table(MONTHS.strftime("%Y-%m/") + months_after(MONTHS, 2).strftime("%m")),
        "each cover 3 months",
    ),
    "a column for each season": (BY_YEAR.set_axis(RUNNING[:12], axis=1).to_csv(), "titles are not months"),
    "a row for each season": (table(MONTHS.year, month=RUNNING).replace("date", "year"), "is not a month"),
}


@pytest.mark.parametrize("case", TABLES)
def test_other_steps_in_a_table_are_refused_by_their_period(inspect, case):
    content, cause = TABLES[case]
    assert cause in inspect(content, *RAIN, fails=True).err


JUNES = stamps("YS-JUN")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (table(JUNES), ["--season", "JJAS"]),
        (table(JUNES.strftime("%Y-06/09")), []),
        (table(JUNES.strftime("%Y-06/%Y-09")), []),
        (table(JUNES, To=JUNES.strftime("%Y-09-30")), []),
        (table(JUNES, To=JUNES.strftime("%Y-10-01")), []),
        (table(JUNES, To=JUNES.strftime("Sep %Y")), []),
        (table(JUNES, To=JUNES.strftime("%Y-09-30")) + "Total,,120\n", []),
        (table(JUNES.strftime("%Y-09-30"), start=JUNES).replace("date", "end"), []),
    ],
    ids=range(8),
)
def test_a_table_of_one_season_a_year(series, content, options):
    totals = dict(zip(JUNES.strftime("%Y-06/%Y-09"), values_at(JUNES), strict=True))
    assert series(content, *RAIN, *options).to_dict() == {"Voi": totals}


@pytest.mark.parametrize(
    "content",
    [
        "Rain, and its 12-month running mean\n" + table(MONTHS, **{"12-month mean": values_at(MONTHS) + 1}),
        table(MONTHS, end=MONTHS + pd.offsets.MonthEnd()),
        "Closed for a 6-month spell\n" + table(MONTHS),
    ],
    ids=["beside a running mean", "with ends", "under a note"],
)
def test_months_stay_months(series, content):
    assert series(content, *RAIN).to_dict("list") == {"Voi": list(values_at(MONTHS))}


def test_two_rainy_seasons_a_year_are_read_as_those(inspect):
    starts = MONTHS[MONTHS.month.isin([3, 10])]
    assert "Mar–May, Oct–Dec" in inspect(netcdf(starts, months_after(starts, 3)), *RAIN, name="a.nc").out


@pytest.mark.parametrize("title", ["last_updated", "End date"])
def test_a_date_that_is_no_periods_end_changes_nothing(inspect, title):
    plain, with_a_date = table(MONTHS), table(MONTHS, **{title: "2024-03-05"})
    assert inspect(with_a_date, *RAIN, "--format", "csv").out == inspect(plain, *RAIN, "--format", "csv").out


def test_a_gauge_with_a_few_readings_is_a_site(inspect):
    new = [""] * (len(MONTHS) - 3) + [12.3, 45.1, 7.0]
    content = table(MONTHS, title="Station 1", **{"Station 2": new})
    assert "1995-12,7" in inspect(content, *RAIN, "--format", "csv").out
