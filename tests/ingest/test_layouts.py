"""A known series, written in each layout and unit, must be read back as it was."""

import calendar
import io
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

SITES = {"Bjørnøya": (74.5, 19.0), "Nairobi": (-1.25, 36.75), "Yakutsk": (62.0, 129.5)}
LAT, LON = np.array(list(SITES.values())).T
# What a temperature in °C reads in each unit, and how a file names the unit.
UNITS = {
    "°C": lambda c: c,
    "°F": lambda c: (c * 1.8 + 32).round(2),
    "K": lambda c: (c + 273.15).round(2),
    "0.1 °C": lambda c: (c * 10).round(),
}


def known(seed, gaps=0.03):
    draw = np.random.default_rng(seed)
    months = pd.period_range(f"{draw.integers(1950, 2000)}-01", periods=12 * draw.integers(6, 12), freq="M")
    cycle = -np.cos(np.asarray(months.month - 1) * np.pi / 6)[:, None]
    values = np.array([-2, 19, -9]) + cycle * np.array([7, 1, 29]) + draw.normal(0, 1, (len(months), 3))
    values[1:-1][draw.random((len(months) - 2, 3)) < gaps] = np.nan
    return pd.DataFrame(values.round(1), pd.Index(months.astype(str), name="month"), list(SITES))


def days_of(table):
    """Days that average to their month."""
    days = pd.date_range(table.index[0], pd.Period(table.index[-1]).end_time)
    wobble = np.select([days.day == 3, days.day == 4], [2, -2])[:, None]
    return (table.loc[days.strftime("%Y-%m")] + wobble).round(2).set_axis(days.rename("date"))


def long(table):
    return table.reset_index().melt(table.index.name, var_name="station", value_name="tmean")


def year_and_month(table):
    stamps = pd.to_datetime(table.index)
    return table.set_axis(pd.MultiIndex.from_arrays([stamps.year, stamps.month], names=["Year", "Month"]))


def stations(table, unit):
    return xr.Dataset(
        {"tas": (("time", "station"), table.values, {"units": unit})},
        {
            "time": pd.to_datetime(table.index).values,
            "name": ("station", list(SITES), {"cf_role": "timeseries_id"}),
            "y": ("station", LAT, {"standard_name": "latitude"}),
            "x": ("station", LON, {"standard_name": "longitude"}),
        },
        {"featureType": "timeSeries"},
    )


def ragged(table, unit):
    whole = stations(table, unit)
    return whole.drop_dims("time").assign(
        tas=("obs", table.values.T.ravel(), {"units": unit}),
        time=("obs", np.tile(whole.time.values, 3)),
        row_size=("station", [len(table)] * 3, {"sample_dimension": "obs"}),
    )


def workbook(table, unit):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["From our archive"]}).to_excel(book, sheet_name="About", index=False)
        dated = table.set_axis(pd.to_datetime(table.index)).add_suffix(f" ({unit})")
        dated.to_excel(book, sheet_name="Data", startrow=2)
    return file.getvalue()


def cpt(table, unit):
    tags = f"cpt:field=tmean, cpt:nrow={len(table)}, cpt:ncol=3, cpt:row=T, cpt:col=station, cpt:units={unit}"
    places = pd.DataFrame([LON, LAT], ["cpt:X", "cpt:Y"], list(SITES))
    body = pd.concat([places, table]).to_csv(sep="\t", na_rep="-999.")
    return f"xmlns:cpt=http://iri.columbia.edu/CPT/v10/\ncpt:nfields=1\n{tags}, cpt:missing=-999.\n{body}"


def positions_in_rows(table, unit):
    places = pd.DataFrame([LON, LAT], ["LON", "LAT"], list(SITES))
    return f"Monthly means in ({unit.replace('K', 'kelvins')})\n" + pd.concat([places, table]).to_csv(
        index_label="ID"
    )


def positions_in_columns(table, unit):
    rows = long(table).assign(rain=40, wind_speed=3, flag="E", unit=unit)
    return rows.assign(lat=np.repeat(LAT, len(table)), lon=np.repeat(LON, len(table))).to_csv(index=False)


LAYOUTS = {
    "wide.csv": lambda table, unit: table.add_suffix(f" ({unit})").to_csv(sep=";", decimal=","),
    "long.csv": lambda table, unit: (
        long(table).rename(columns={"tmean": f"Mean temperature [{unit}]"}).to_csv()
    ),
    "daily.csv": lambda table, unit: days_of(table).add_suffix(f" ({unit})").to_csv(date_format="%d/%m/%Y"),
    "spaced.txt": lambda table, unit: (
        f"Our stations, 1950 to 2020\nValues in {unit.replace('K', 'kelvins')}\n\n"
        + year_and_month(table).reset_index().to_string(index=False, na_rep="-999")
    ),
    "book.xlsx": workbook,
    "placed rows.csv": positions_in_rows,
    "placed columns.csv": positions_in_columns,
    "placed.tsv": cpt,
    "placed.nc": lambda table, unit: bytes(stations(table, unit).to_netcdf(engine="netcdf4")),
    "placed ragged.nc": lambda table, unit: bytes(ragged(table, unit).to_netcdf(engine="netcdf4")),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(("seed", "unit"), list(enumerate(UNITS)))
def test_what_is_written_is_read(series, inspect, name, seed, unit):
    table = known([seed, len(name)])
    content = LAYOUTS[name](UNITS[unit](table), unit)
    pd.testing.assert_frame_equal(series(content, name=name), table, check_like=True, atol=0.006)
    if name.startswith("placed") and not seed:
        assert re.search(r"Nairobi +1.25°S 36.75°E", inspect(content, name=name).out)


@pytest.mark.parametrize("unit", ["°F", "0.1 °C"])
def test_an_unmarked_scale_is_refused_everywhere_and_the_advice_works(
    inspect, series, tidings, tmp_path, unit
):
    table = known(1)
    content = UNITS[unit](table).to_csv()
    refusal = inspect(content, fails=True).err
    files = ["--observed", tmp_path / "series.csv", "--sst", tmp_path, "--out", tmp_path / "out.csv"]
    for command in (["train"], ["hindcast", "--from", "2000-01", "--to", "2000-12"]):
        assert tidings(*command, *files, fails=True).err == refusal
    advice = re.search(r"--units [\w.]*\w", refusal)[0].split()
    pd.testing.assert_frame_equal(series(content, *advice), table, atol=0.006)
    assert "--units K" not in inspect(content, "--units", "K", fails=True).err


def test_a_plausible_value_is_never_a_gap(series):
    desert = (known(2, gaps=0)[["Nairobi"]] * 1.8 + 64).assign(
        Nairobi=lambda t: t.Nairobi.mask(t.index == t.index[9], 99.9)
    )
    assert series(desert.to_csv(), "--units", "F").iloc[9, 0] == pytest.approx(37.72, abs=0.01)
    tenths = (known(2, gaps=0) * 10).round()
    tenths.iloc[0, 0] = -99
    assert series(tenths.to_csv(), "--units", "0.1C").iloc[0, 0] == -9.9


def test_large_anomalies_stay_anomalies(inspect):
    table = known(3)
    assert (
        "as anomalies"
        in inspect((table - table.groupby(table.index.str[-2:]).transform("mean") + 4).round(2).to_csv()).out
    )
    assert "as anomalies" not in inspect(table.to_csv()).out


@pytest.mark.parametrize(
    ("missing", "has_mean"),
    [
        ([], True),
        (range(1, 21, 2), True),
        (range(1, 23, 2), False),
        (range(5, 9), True),
        (range(5, 10), False),
    ],
)
def test_the_completeness_rules_for_days(series, missing, has_mean):
    days = pd.DataFrame({"Voi": 21.0}, pd.date_range("2000-01-01", "2000-03-31", name="date"))
    content = days.drop([pd.Timestamp(2000, 2, day) for day in missing]).to_csv()
    assert series(content).Voi.notna().tolist() == [True, has_mean, True]
    totals = series(content, "--predictand", "rainfall", "--units", "mm").Voi
    assert totals.fillna(0).tolist() == [31 * 21, 0 if missing else 29 * 21, 31 * 21]


def test_rainfall_is_never_read_as_temperature(inspect):
    rain = (known(5).abs() * 3).add_suffix(" precipitation (mm)").to_csv()
    assert "--predictand rainfall" in inspect(rain, fails=True).err
    assert "mm a month" in inspect(rain, "--predictand", "rainfall").out


def test_a_slip_is_left_out_of_a_grid_as_of_a_table(series, inspect):
    table = known(6, gaps=0)[["Nairobi"]]
    table.iloc[40] = 2.0
    axes = {"time": pd.to_datetime(table.index).values, "lat": [-1.25, -0.75], "lon": [36.75, 37.25]}
    grid = xr.DataArray(np.tile(table.values[..., None], (2, 2)), axes, name="tas", attrs={"units": "degC"})
    for name, content in {"a.csv": table.to_csv(), "a.nc": bytes(grid.to_netcdf(engine="netcdf4"))}.items():
        assert series(content, name=name).iloc[:, 0].isna().tolist() == [at == 40 for at in range(len(table))]
        assert f"{table.index[40]}: 2.0 °C is an outlier" in inspect(content, name=name).out


def test_a_name_stays_text_in_a_spreadsheet(series):
    assert series(known(7).rename(columns={"Nairobi": "=SUM(A1)"}).to_csv()).columns[1] == "'=SUM(A1)"


@pytest.mark.parametrize("name", ["long.csv", "placed rows.csv", "placed columns.csv"])
def test_the_order_of_the_columns_does_not_matter(series, name):
    table = known(8)
    lines = LAYOUTS[name](table, "°C").splitlines()
    mirrored = "\n".join(",".join(line.split(",")[::-1]) for line in lines)
    pd.testing.assert_frame_equal(series(mirrored), table, check_like=True)


def test_a_value_that_looks_like_a_decimal_year_is_a_value(series):
    rain = known(9, gaps=0).abs() * 10
    rain.iloc[7, 0], rain.iloc[-1, 1] = 1987.65, 1234.56
    found = series(rain.to_csv(), "--predictand", "rainfall", "--units", "mm")
    pd.testing.assert_frame_equal(found, rain)


RAIN = ("--predictand", "rainfall")


def rainfall(seed, wettest=300):
    """Whole millimetres at the three sites, with no gaps."""
    table = known(seed, gaps=0)
    return table.assign(
        **{
            site: np.random.default_rng([seed, at]).integers(5, wettest, len(table))
            for at, site in enumerate(SITES)
        }
    ).astype(float)


def by_year(series):
    stamps = pd.to_datetime(series.index)
    table = series.set_axis(pd.MultiIndex.from_arrays([stamps.year.rename("Year"), stamps.month])).unstack()
    return table.set_axis(calendar.month_abbr[1:], axis=1)


def sheets(**tables):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        for title, table in tables.items():
            table.to_excel(book, sheet_name=title)
    return file.getvalue()


@pytest.mark.parametrize("form", ["{:,.0f}", "{:,.1f}", "{:,.1f} mm"])
@pytest.mark.parametrize("marks", [",.", ".,", "\xa0,"])
def test_a_thousands_separator_is_no_decimal_mark(series, form, marks):
    table = rainfall(1, wettest=2500)
    typed = table.map(lambda value: form.format(value).translate(str.maketrans(",.", marks)))
    pd.testing.assert_frame_equal(
        series(typed.to_csv(sep=";"), *RAIN, "--units", "mm"), table, check_dtype=False
    )


def test_three_decimals_are_no_thousands(series):
    table = (rainfall(2) + 0.125).add_suffix(" (mm)")
    assert series(table.to_csv(sep=";", decimal=","), *RAIN).values.tolist() == table.values.tolist()


@pytest.mark.parametrize(
    ("unit", "factor"),
    [("cm", 0.1), ("mm x 10", 10), ("hundredths of an inch", 100 / 25.4), ("inches", 1 / 25.4)],
)
def test_rainfall_in_other_units(series, unit, factor):
    table = rainfall(3)
    found = series(f"Rainfall in {unit}\n{(table * factor).to_csv()}", *RAIN)
    pd.testing.assert_frame_equal(found, table, check_dtype=False, atol=0.01)


def test_an_unknown_unit_in_netcdf_is_named_and_the_advice_works(inspect, series):
    table = rainfall(4)
    rates = table.div(pd.to_datetime(table.index).days_in_month, axis=0) / 1000
    content = bytes(stations(rates, "m").rename(tas="tp").to_netcdf(engine="netcdf4"))
    assert "are in m/day" in inspect(content, *RAIN, name="era5.nc", fails=True).err
    found = series(content, *RAIN, "--units", "m/day", name="era5.nc")
    pd.testing.assert_frame_equal(found, table, check_dtype=False, atol=0.01)


@pytest.mark.parametrize("title", ["Total", "Mean", "Station number", "precipitation_hours (h)", "Q_RR"])
def test_a_column_about_the_sites_is_no_site(series, title):
    table = rainfall(5)
    found = series(table.assign(**{title: table.sum(axis=1)}).to_csv(), *RAIN, "--units", "mm")
    assert list(found) == list(SITES)


def test_two_letter_titles_are_states_among_states_and_quantities_among_others(series):
    table = known(6)
    assert list(series(table.set_axis(["TX", "TN", "OH"], axis=1).to_csv())) == ["TX", "TN", "OH"]
    station = table.set_axis(["TX", "TN", "QTN"], axis=1).to_csv()
    assert list(series(station, "--predictand", "tmin")) == ["TN"]


def test_blanks_in_an_aligned_table_keep_their_columns(series):
    table = known(7, gaps=0)[["Nairobi"]]
    table.iloc[[0, 1, 17, -1, -2, -3]] = np.nan
    years = by_year(table.Nairobi).assign(win=1.5, spr=2.5, ann=3.5)
    found = series(years.reset_index().to_string(index=False, na_rep=""), name="Nairobi.txt")
    pd.testing.assert_frame_equal(found.dropna(), table.dropna())


@pytest.mark.parametrize(("first", "month"), [(9, "Oct"), (6, "Jul"), (11, "Dec")])
def test_rows_that_span_two_years_are_refused(inspect, first, month):
    years = by_year(known(8).Nairobi)
    assert f"begin with '{month}'" in inspect(years[np.roll(years.columns, -first)].to_csv(), fails=True).err


def dekads_of(table):
    """Totals that add up to their month."""
    days = days_of(table).index
    days = days[days.day.isin([1, 11, 21])]
    return (
        table.loc[days.strftime("%Y-%m")].mul(np.resize([0.5, 0.25, 0.25], len(days)), axis=0).set_axis(days)
    )


def dated_by(table, **columns):
    return pd.DataFrame(columns).join(table.reset_index(drop=True)).to_csv(index=False)


DEKADS = {
    "first days": lambda days: {"date": days},
    "last days": lambda days: {
        "date": days[1:].append(days[-1:] + pd.offsets.MonthBegin()) - pd.Timedelta(days=1)
    },
    "seven digits": lambda days: {"ID": days.year * 1000 + days.month * 10 + days.day // 10 + 1},
    "of the month": lambda days: {"Year": days.year, "Month": days.month, "Dekad": days.day // 10 + 1},
    "of the year": lambda days: {"Year": days.year, "Dekad": 3 * days.month + days.day // 10 - 2},
}


@pytest.mark.parametrize("dating", DEKADS)
def test_dekads_add_up_to_a_month_that_has_all_three(series, dating):
    table = rainfall(9)
    dekads = dekads_of(table)
    dekads.iloc[4, 0] = table.iloc[1, 0] = np.nan
    read = series(dated_by(dekads, **DEKADS[dating](dekads.index)), *RAIN, "--units", "mm")
    pd.testing.assert_frame_equal(read, table, check_dtype=False)


def test_a_dekads_rate_or_temperature_counts_by_its_days(series):
    dekads = dekads_of(known(9, gaps=0)).Nairobi
    dekads[:] = np.resize([10, 10, 13.1], len(dekads)) + np.repeat(np.arange(len(dekads) // 3) % 5, 3)
    assert series(dekads.to_csv()).iloc[0, 0] == pytest.approx(11.1)
    assert series(dekads.to_csv(), *RAIN, "--units", "mm/day").iloc[0, 0] == pytest.approx(344.1)


def test_days_of_the_year_are_dates(series, inspect):
    table = known(4, gaps=0)
    days = days_of(table)
    content = dated_by(days, YEAR=days.index.year, DOY=days.index.dayofyear)
    pd.testing.assert_frame_equal(series(content), table, atol=0.006)
    assert "line 2: 'DOY' must be from 1" in inspect(content.replace(",1,", ",0,", 1), fails=True).err


def test_a_column_of_names_gives_the_sites_and_one_of_remarks_does_not(series):
    table = known(5, gaps=0)
    gauges = pd.concat({site: by_year(table[site]) for site in SITES}, names=["Gauge"])
    pd.testing.assert_frame_equal(series(gauges.to_csv()), table)
    years = by_year(table.Nairobi)
    years.insert(0, "Status", ["final"] * (len(years) - 1) + ["provisional"])
    assert series(years.to_csv()).values.ravel().tolist() == table.Nairobi.tolist()


def test_a_normal_or_other_units_are_no_second_site(series, inspect):
    oslo = known(6, gaps=0).Nairobi
    normal = oslo.groupby(oslo.index.str[5:]).transform("mean").round(1)
    content = pd.DataFrame({"Oslo": oslo, "LTA": normal, "Normal": oslo + 1}).to_csv()
    assert list(series(content)) == ["Oslo", "Normal"]  # a town in Illinois
    assert "'LTA' is the same every year" in inspect(content).out
    both = pd.DataFrame({"Oslo (°C)": oslo, "Oslo (°F)": UNITS["°F"](oslo)})
    assert series(both.to_csv()).values.ravel().tolist() == oslo.tolist()


@pytest.mark.parametrize(
    ("typed", "total"),
    [("T", 60), ("tr", 60), ("-0.1", 60), ("-9.9", None), ("999.9", None), ("99.9", 159.9)],
)
def test_a_trace_is_no_rain_and_a_code_is_not_summed(series, typed, total):
    days = pd.DataFrame({"Voi (mm)": "2"}, pd.date_range("2000-12-01", "2001-02-28", name="date"))
    days.loc["2001-01-05"] = typed
    assert series(days.to_csv(), *RAIN).Voi["2001-01"] == pytest.approx(total or np.nan, nan_ok=True)


def test_sheets_may_each_hold_a_quantity_or_a_span_of_years(series, inspect):
    table = known(10)
    by_quantity = sheets(Tmax=table + 4, Tmin=table - 4)
    pd.testing.assert_frame_equal(series(by_quantity, "--predictand", "tmin", name="a.xlsx"), table - 4)
    assert "--predictand tmax" in inspect(by_quantity, name="a.xlsx", fails=True).err
    pd.testing.assert_frame_equal(series(sheets(Early=table[:40], Late=table[40:]), name="a.xlsx"), table)
    assert "for the same months" in inspect(sheets(Old=table, New=table + 1), name="a.xlsx", fails=True).err


def test_a_sheet_that_is_not_read_is_named(inspect):
    table = known(11)
    content = sheets(Data=table, Voi=by_year(table.Nairobi).T)
    assert "a.xlsx, sheet 'Voi' has no" in inspect(content, name="a.xlsx").out


def test_facts_about_the_stations_may_stand_under_the_header_of_a_table_that_is_set_in(series, inspect):
    table = known(12)
    facts = pd.DataFrame([[1028, 63740, 24959], LAT, LON], ["WMO No.", "Latitude", "Longitude"], list(SITES))
    lines = pd.concat([facts.astype(str).replace(r"\.0$", "", regex=True), table]).to_csv(index_label="Month")
    content = "".join(f",{line}\n" for line in [*lines.splitlines(), "Max,1,2,3"])
    pd.testing.assert_frame_equal(series(content), table)
    assert re.search(r"Nairobi +1.25°S 36.75°E", inspect(content).out)


def test_an_aligned_title_may_have_spaces(series):
    table = known(13, gaps=0)[["Nairobi", "Yakutsk"]]
    rows = "".join(f"{month}   {one:13}   {other}\n" for month, one, other in table.itertuples())
    assert list(series(f"Month     Dar es Salaam   Yakutsk\n{rows}")) == ["Dar es Salaam", "Yakutsk"]


def test_two_places_of_one_name_are_not_joined(inspect):
    rows = long(known(14)[["Nairobi"]]).assign(lat=-1.25, lon=36.75)
    rows.loc[40:, "lon"] = 20.0
    assert "two places called 'Nairobi'" in inspect(rows.to_csv(index=False), fails=True).err


def test_a_footer_does_not_give_the_units(series):
    table = known(15)
    content = f"In degrees Celsius\n{table.to_csv()}\nMultiply by 1.8 and add 32 for °F\n"
    pd.testing.assert_frame_equal(series(content), table)


def test_rainfall_without_a_unit_is_refused(inspect):
    assert "Give --units mm, mm/day or in" in inspect(rainfall(16).to_csv(), *RAIN, fails=True).err


@pytest.mark.parametrize("typed", ["{} cm", "{} in", "{}K"])
def test_a_column_of_nearly_numbers_is_an_error_and_no_remark(inspect, typed):
    table = rainfall(17)
    table["Bjørnøya"] = table["Bjørnøya"].map(typed.format)
    assert (
        "under 'Bjørnøya' is not a number" in inspect(table.to_csv(), *RAIN, "--units", "mm", fails=True).err
    )


def test_minus_infinity_is_no_trace(inspect):
    table = rainfall(19)
    table.iloc[5, 0] = -np.inf
    assert "is not a number" in inspect(table.to_csv(), *RAIN, "--units", "mm", fails=True).err


def test_a_table_of_years_may_be_mirrored(series):
    table = known(18)[["Nairobi"]]
    years = by_year(table.Nairobi).reset_index().assign(site="Nairobi")
    pd.testing.assert_frame_equal(series(years.iloc[:, ::-1].to_csv(index=False)), table)


def test_a_date_format_in_a_caption_is_no_unit(series):
    table = rainfall(20)
    found = series(f"Rainfall in mm, first typed as M/D/Y\n{table.to_csv()}", *RAIN)
    pd.testing.assert_frame_equal(found, table, check_dtype=False)
