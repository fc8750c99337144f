"""A table that does not show its layout is refused with an option, and read rightly with it."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

from tidings.cli import build_parser
from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS
from tidings.ingest.readings import Request
from tidings.service.sources import ObservedSource
from tidings.store.home import Home

MONTHS = pd.date_range("1990-01", periods=72, freq="MS")
VALUES = np.random.default_rng(0).uniform(18, 24, MONTHS.size).round(1)
DATES = MONTHS.strftime("%Y-%m")
IN_TURN = np.repeat(["Low Farm", "High Ridge"], 36)
BY_YEAR = pd.DataFrame(VALUES.reshape(-1, 12), range(1990, 1996))


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def without_header(text):
    return text.partition("\n")[2]


ITALIAN = table(Anno=MONTHS.year, Mese=MONTHS.month, Voi=VALUES)
DECLARED = {
    "year and month": (ITALIAN, "--date-column anno,MESE"),
    "by number": (ITALIAN, "--date-column 1,2"),
    "only the year": (ITALIAN.replace("Mese", "Month"), "--date-column Anno"),
    "named months": (
        table(Voi=VALUES, Year=MONTHS.year, When=MONTHS.strftime("%b")),
        "--date-column Year,When",
    ),
    "two dates": (table(Date="2021-05-06", Measured=DATES, tavg=VALUES), "--date-column Measured"),
    "no header": (without_header(table(a=DATES, b=VALUES)), "--columns date,Voi"),
    "a line about the station": (
        "77012 12.34 -3.21 Voi\n"
        + without_header(table(a=MONTHS.month, b=MONTHS.year, c=0, d=VALUES, e=-999)).replace(",", " "),
        "--columns month,year,,Voi",
    ),
    "years with no header": (BY_YEAR.to_csv(header=False), "--columns year,Jan-Dec"),
    "years under a caption": ("Voi, as typed\n" + BY_YEAR.to_csv(header=False), "--columns year,Jan-Dec"),
    "unknown months": (BY_YEAR.add_prefix("T_").to_csv(index_label="Any"), "--columns year,Jan-Dec"),
    "observers": (table(month=DATES, Observer=IN_TURN, Voi=VALUES), "--site-column none"),
}
SAVED = {
    "plain": lambda text: text,
    "by a spreadsheet": lambda text: (
        "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    ),
    "with a title and empty rows": lambda text: "OUR RECORDS\n\n" + text.upper().replace("\n", "\n\n"),
}


@pytest.mark.parametrize("case", DECLARED)
def test_the_refusal_names_the_option_that_settles_it(inspect, series, case):
    content, options = DECLARED[case]
    assert options.split()[0] in inspect(content, fails=True).err
    for save in SAVED.values():
        found = series(save(content), *options.split())
        assert (list(found.index), found.T.values.tolist()) == (list(DATES), [list(VALUES)])


def test_the_header_row_counts_as_an_editor_or_a_spreadsheet_does(inspect, series):
    content = "Our records\n\n" + table(Quando=DATES, Voi=VALUES).replace("\n", "\nchecked,twice\n", 1)
    book = io.BytesIO()
    rows = [line.partition(",")[::2] for line in content.splitlines()]
    pd.DataFrame(rows).to_excel(book, header=False, index=False)
    for name, saved in {"a.csv": content, "a.xlsx": book.getvalue()}.items():
        assert series(saved, "--header-row", 3, name=name).to_dict("list") == {"Voi": list(VALUES)}
    assert "nothing in row 2" in inspect(content, "--header-row", 2, fails=True).err


def test_a_header_may_follow_a_long_preamble(series):
    content = "A note\n" * 500 + table(month=DATES, Voi=VALUES)
    assert series(content, "--header-row", 501).Voi.tolist() == list(VALUES)


def test_a_caption_gives_the_units_of_declared_columns(series):
    content = "In degrees Fahrenheit\n" + without_header(table(a=DATES, b=VALUES * 1.8 + 32))
    assert series(content, "--columns", "date,Voi").Voi.tolist() == pytest.approx(VALUES)


@pytest.mark.parametrize(
    ("columns", "sites"),
    [
        ({"Pluviometro": IN_TURN}, ["Low Farm", "High Ridge"]),
        ({"Gauge code": np.repeat(["A1", "B2"], 36)}, ["A1", "B2"]),
        ({"Station No.": np.repeat([101, 102], 36)}, ["101", "102"]),
        ({"Name": "Estate", "Gauge": IN_TURN}, ["Low Farm", "High Ridge"]),
        ({"Region": "Coast", "Post": IN_TURN}, ["Low Farm", "High Ridge"]),
    ],
)
def test_gauges_in_turn_are_never_one_series(inspect, series, columns, sites):
    content = table(Year=MONTHS.year, Month=MONTHS.month, **columns, tavg=VALUES)
    advice = inspect(content, fails=True).err.partition("If so, give ")[2].partition(". If not")[0]
    found = series(content, *shlex.split(advice))
    assert {site: found[site].dropna().tolist() for site in found} == {
        sites[0]: list(VALUES[:36]),
        sites[1]: list(VALUES[36:]),
    }


def test_names_that_stand_only_in_their_first_rows_are_not_passed_over(inspect):
    names = np.where(np.arange(72) % 36, "", IN_TURN)
    assert "may be different sites" in inspect(table(month=DATES, Post=names, tavg=VALUES), fails=True).err


def test_a_stations_few_whole_readings_are_not_its_numbers(series):
    readings = (VALUES / 3).round() + 15
    assert series(table(month=DATES, **{"Station A": readings}))["Station A"].tolist() == list(readings)


def test_monday_does_not_make_a_row_the_header(series):
    days = pd.date_range("1990-01-01", "1990-01-31")
    content = table(date=days, weekday=days.strftime("%a"), Voi=[51.5] + [20.5] * 30)
    assert series(content).to_dict("list") == {"Voi": [21.5]}


def test_a_row_of_units_may_stand_under_unknown_titles(series):
    content = table(Anno=MONTHS.year, Mese=MONTHS.month, Giorno=1, Voi=VALUES * 1.8 + 32)
    found = series(content.replace("\n", "\n,-,-,°F\n", 1), "--date-column", "Anno,Mese,Giorno")
    assert found.Voi.tolist() == pytest.approx(VALUES)


def test_names_whose_dates_recur_need_no_option(series):
    content = table(Post=np.repeat(["A1", "B2"], 72), month=np.tile(DATES, 2), tavg=[*VALUES, *VALUES[::-1]])
    assert series(content).to_dict("list") == {"A1": list(VALUES), "B2": list(VALUES[::-1])}


@pytest.mark.parametrize(
    "column",
    [
        {"Season": np.where(MONTHS.month < 6, "wet", "dry")},
        {"Label": MONTHS.strftime("%B %Y")},
        {"Remarks": IN_TURN},
        {"mflag": np.resize(["", "", "E", "", "S"], 72)},
        {"Network": "national"},
        {"Checked": ["yes"] + [""] * 71},
    ],
)
def test_text_that_cannot_name_sites_needs_no_option(series, column):
    assert series(table(month=DATES, **column, Voi=VALUES)).to_dict("list") == {"Voi": list(VALUES)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--date-column Year", "no column 'Year' for --date-column: its titles are 'Anno', 'Mese', 'Voi'"),
        ("--date-column 1,2 --site-column 4", "no column '4' for --site-column"),
        ("--date-column 1,1", "Name one column of dates"),
        ("--date-column Voi", "is not a month"),
        ("--date-column 1,2 --site-column 2", "both the dates and the sites"),
        ("--columns year,Jan-Dec", "has 3 columns, and --columns has 13"),
        ("--header-row 0", "from 1 to"),
    ],
)
def test_a_declaration_that_does_not_fit_is_refused(inspect, options, cause):
    assert cause in inspect(ITALIAN, *options.split(), fails=True).err


@pytest.mark.parametrize(
    "command",
    [
        "inspect a",
        "train --out a",
        "hindcast --from 2000-01 --to 2000-02 --out a",
        "reproduce",
        "backtest",
        "run",
        "verify",
        "backfill 2000-01 2000-02",
    ],
)
def test_every_command_that_reads_observations_takes_a_layout(command):
    arguments = build_parser().parse_args([*command.split(), "--date-column", "a,b", "--site-column", "c"])
    assert (arguments.date_column, arguments.site_column) == (("a", "b"), "c")


def test_training_reads_the_declared_layout(tidings, tmp_path, sst_record):
    (tmp_path / "a.csv").write_text(ITALIAN)
    files = ["--observed", tmp_path / "a.csv", "--sst", sst_record, "--out", tmp_path / "model"]
    assert (
        "The record of Voi is too short" in tidings("train", *files, "--date-column", "1,2", fails=True).err
    )


@pytest.mark.parametrize(
    ("predictand", "settings"),
    [
        ("temperature", '[sources]\nobserved = "a.csv"\nobserved_date_column = "Anno,Mese"'),
        ("tmax", '[sources]\nobserved = "a.csv"\nobserved_date_column = [1, 2]\nobserved_header_row = 1'),
        (
            "rainfall",
            '[predictands.rainfall]\nobserved = "a.csv"\nobserved_units = "mm"\n'
            'observed_columns = ["year", "month", "Voi"]\nobserved_site_column = "none"',
        ),
    ],
)
def test_the_settings_declare_a_layout(configure, home_path, predictand, settings):
    configure(settings)
    (home_path / "a.csv").write_text(ITALIAN)
    observed = ObservedSource(Home()).read(Request(Month.of(1950, 1), PREDICTANDS[predictand]))
    assert (observed.sites, observed.values[:, 0].tolist()) == (("Voi",), list(VALUES))
