"""A rule's past, from the command line."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from scipy.stats import mannwhitneyu

from tests import world
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.skill import backtests

DRY = ["--predictand", "rainfall", "--season", "Dec-Feb", "--below", "p20", "--chance", "30%"]
SPAN = ["--from", "2000-01", "--to", "2019-12", "--refit-years", 10]


@pytest.fixture
def backtest(tidings, sst_record):
    def run(observed, *options, **how):
        return tidings("backtest", "--sst", sst_record, "--observed", observed, *options, **how)

    return run


@pytest.fixture
def years(backtest):
    return lambda *options: pd.DataFrame(json.loads(backtest(*options, "--format", "json").out))


@pytest.fixture
def gauges(rain_model):
    return rain_model.parent / "gauges.xlsx"


def test_it_is_the_hindcast_and_never_the_stored_past(
    years, tidings, gauges, sst_record, rain_model, tmp_path
):
    tidings("backfill", "2000-10", "2000-10", "--model", rain_model, "--sst", sst_record)
    table = years(gauges, "--site", "kisumu", *DRY, *SPAN)
    out = ["--sst", sst_record, "--observed", gauges, "--out", tmp_path / "h.csv"]
    tidings("hindcast", *DRY[:-2], "--lead", 3, *SPAN, *out)
    same = pd.read_csv(tmp_path / "h.csv").query("site == 'Kisumu'")
    assert table.sst_month.tolist() == [f"{year}-10" for year in range(2000, 2020)]
    for ours, theirs in (("threshold", "below"), ("chance", "chance_below"), ("observed", "observed")):
        assert table[ours].tolist() == pytest.approx(same[theirs].tolist(), abs=1e-3)
    names = {
        (True, True): "hit",
        (False, True): "miss",
        (True, False): "false alarm",
        (False, False): "quiet",
    }
    assert table.outcome.tolist() == [
        names[row.chance >= 0.3, row.observed < row.threshold] for row in table.itertuples()
    ]
    assert {"hit", "quiet"} <= set(table.outcome)


def test_later_years_change_no_threshold_or_chance(years, tmp_path):
    months = world.span("1970-01", "2020-12")
    table = pd.DataFrame(
        world.rain(months, [-1, 1]).round(1), pd.Index(map(str, months), name="month"), ["A", "B"]
    )
    results = []
    for factor in (1, 1.3):
        table.loc["2010-01":] *= factor
        table.to_csv(tmp_path / "rain.csv")
        results.append(years(tmp_path / "rain.csv", "--site", "A", "--units", "mm", *DRY, *SPAN))
    before, after = results
    assert after.threshold.equals(before.threshold) and after.chance[:10].equals(before.chance[:10])
    assert (after.observed[10:] > before.observed[10:]).all()


def test_the_table_the_workbook_and_the_report_agree(backtest, years, gauges, tmp_path):
    rule = [gauges, "--site", "Kisumu", *DRY, *SPAN, "--lead", "3,5"]
    table = years(*rule)
    count = table.outcome.value_counts().reindex(backtests.OUTCOMES, fill_value=0)
    bad, alerts = count["hit"] + count["miss"], count["hit"] + count["false alarm"]
    text = backtest(*rule, "--report", tmp_path / "report").out
    page = (tmp_path / "report/index.html").read_text()
    backtest(*rule, "--out", tmp_path / "years.xlsx")
    book = openpyxl.load_workbook(tmp_path / "years.xlsx")
    assert [row[5] for row in book["Years"].values] == ["outcome", *table.outcome] and len(table) == 20
    for said in (text, page, str(list(book["About"].values))):
        assert (
            "from the ocean of August or October" in said
            and f"With {bad} bad years, there are too few" in said
        )
        for share in (f"{count['hit']} of {bad}", f"{count['false alarm']} of {alerts}", f"{alerts} of 20"):
            assert f"{share}, or " in said
    assert "will look better than it is" in page and page.count("<img") == 2
    assert all(f"(lead {lead})" in page for lead in range(2, 8))


def test_of_several_leads_a_year_shows_the_first_that_fired():
    period = Period(Month.of(2000, 12), 3)
    cases = [
        backtests.Case(period.centre.plus(-lead), period, 1, chance, 0.2, 0, True)
        for lead, chance in ((5, 0.1), (4, 0.3), (3, 0.5), (2, 0.2))
    ]
    assert [backtests.yearly(cases, level)[0].lead for level in (0.3, 0.4, 0.6)] == [4, 3, 3]


@pytest.mark.parametrize("seed", range(5))
def test_the_roc_area_is_mann_and_whitneys(seed):
    random = np.random.default_rng(seed)
    chances = random.uniform(0, 0.6, 30).round(1 + seed)
    was_bad = random.uniform(size=30) < chances
    cases = [
        backtests.Case(Month(24000 + 12 * at), Period(Month(24002 + 12 * at), 3), 1, *own)
        for at, own in enumerate(
            (chance, 0.2, 0, bool(bad)) for chance, bad in zip(chances, was_bad, strict=True)
        )
    ]
    area = backtests.roc_area(cases)
    pairs = was_bad.sum() * (~was_bad).sum()
    assert area.value == pytest.approx(mannwhitneyu(chances[was_bad], chances[~was_bad]).statistic / pairs)
    assert area.low < area.value < area.high


def test_a_region_and_a_group(years, gauges, configure, tmp_path):
    configure('[[groups]]\nname = "Mix"\nweights = { Mombasa = 3, Nairobi = 1 }')
    regions = world.write_regions(tmp_path / "r.geojson", {"West": shapely.box(34, -1, 35.5, 1)})
    short = [*DRY, "--from", "2015-01", "--to", "2016-12"]
    seen = {
        site: years(gauges, "--site", site, *short).observed
        for site in ("Mix", "Mombasa", "Nairobi", "Kisumu")
    }
    assert seen["Mix"].tolist() == pytest.approx(
        (0.75 * seen["Mombasa"] + 0.25 * seen["Nairobi"]).tolist(), abs=0.01
    )
    assert years(gauges, "--site", "West", "--regions", regions, *short).observed.equals(seen["Kisumu"])


@pytest.fixture
def land(tmp_path):
    world.gistemp("1970-01", "2020-12").sel(lat=slice(36, 48), lon=slice(-96, -80)).to_netcdf(
        tmp_path / "land.nc"
    )
    return tmp_path / "land.nc"


def test_a_town_is_tested_at_its_station_or_else_as_its_area(backtest, years, land, tmp_path):
    rule = [
        land,
        "--site",
        "Chicago",
        "--season",
        "Jun-Aug",
        "--chance",
        "0.4",
        "--from",
        "2010-01",
        "--to",
        "2019-12",
    ]
    assert "and not of Chicago itself" in backtest(*rule, "--above", "p80").out
    assert "has only anomalies" in backtest(*rule, "--above", "24C", "--actual", fails=True).err

    reports = world.write_climat(tmp_path / "reports.txt", "2003-03", "2020-12")
    table = years(*rule, "--above", "p50", "--stations", reports).set_index("sst_month")
    assert table.index.tolist() == [f"{year}-04" for year in range(2015, 2020)], (
        "2010 has too few reports before it"
    )

    def summer(year):
        return np.mean([world.measured("Chicago", Month.of(year, number))[0] for number in (6, 7, 8)])

    assert table.observed["2017-04"] == pytest.approx(summer(2017), abs=1e-3)
    assert table.threshold.iloc[0] == pytest.approx(np.mean(list(map(summer, range(2003, 2015)))), abs=0.5)
    assert "weather station" in table.forecast_for.iloc[0] and set(table.units) == {"°C"}


def test_degree_days_are_the_mirror_of_temperature(years, land):
    rule = [land, "--site", "Chicago", "--season", "Nov-Mar", "--chance", "15%", *SPAN]
    cold = years(*rule, "--below", "p20")
    heating = years(*rule, "--predictand", "hdd", "--above", "p80")
    assert heating.chance.tolist() == pytest.approx(cold.chance.tolist(), abs=0.005)
    assert heating.outcome.equals(cold.outcome) and heating.observed.between(1500, 4000).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--site", "Kisumu", *DRY[:-2]], "A rule needs --chance"),
        (["--site", "Kisumu", *DRY, "--above", "p80"], "Give one threshold"),
        (["--site", "Kisumu", *DRY, "--lead", 1], "There is no lead 1"),
        (["--site", "Oslo", *DRY], "There is no forecast for Oslo"),
        (["--site", "Lodwar", *DRY, "--from", "2018-01"], "too little there"),
        (["--site", "Kisumu", *DRY, "--from", "1980-01"], "too short"),
        (["--trigger", "Dry"], "There is no trigger 'Dry'"),
    ],
)
def test_a_rule_that_cannot_be_tested(backtest, gauges, options, words):
    assert words in backtest(gauges, *options, fails=True).err


def test_zimbabwes_droughts(tidings, data):
    files = [
        "--sst",
        data / "sst/cobe2_ersst_4deg_1950-2022.nc",
        "--observed",
        data / "skill/rain_countries.csv",
    ]
    span = ["--from", "1990-01", "--to", "2018-12", "--units", "mm", "--format", "json"]
    table = pd.DataFrame(json.loads(tidings("backtest", "--site", "ZWE", *DRY, *files, *span).out))
    assert len(table) == 29 and table.query("outcome == 'hit'").sst_month.tolist() == ["1991-10", "2015-10"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("file", "predictand", "unit"), [("rain_countries", "rainfall", "mm"), ("globe", "temperature", "C")]
)
def test_the_tails_are_reliable(tidings, data, tmp_path, file, predictand, unit):
    files = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", data / f"skill/{file}.csv"]
    job = ["--predictand", predictand, "--units", unit, "--from", "1995-01", "--to", "2019-12", "--lead", 3]
    for tail in (10, 20):
        tidings(
            "hindcast",
            *files,
            *job,
            f"--below=p{tail}",
            f"--above=p{100 - tail}",
            "--out",
            tmp_path / "h.csv",
        )
        table = pd.read_csv(tmp_path / "h.csv").dropna(subset=["observed", "below"])
        for chance, happened in (
            (table.chance_below, table.observed < table.below),
            (table.chance_above, table.observed > table.above),
        ):
            gaps = (happened - chance).groupby(chance // 0.1).agg(["mean", "size"]).query("size >= 1000")
            assert len(gaps) >= 2 and gaps["mean"].abs().max() <= 0.05
