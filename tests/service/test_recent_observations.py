"""The land's memory in service: what a forecast sees, when it waits, and what it keeps."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests import world
from tidings import api
from tidings.cli import main
from tidings.concepts.months import Month
from tidings.service.polling import poll
from tidings.store.home import Home

TABLE = world.remembering_series(last="2021-06")


@pytest.fixture(scope="module")
def model(sst_record, tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    TABLE.to_csv(folder / "series.csv")
    files = [
        "--sst",
        sst_record,
        "--observed",
        folder / "series.csv",
        "--home",
        folder,
        "--out",
        folder / "memory",
    ]
    assert not main(["train", "--until", "2020-12", *map(str, files)])
    return folder / "memory"


@pytest.fixture
def run(tidings, stored, model, sst_record, tmp_path):
    """Forecasts June 2021 from a table, in a home of its own.

    Returns Dry Flats's next month, and the bulletin.
    """

    def forecast(table):
        home = tmp_path / f"home{len(list(tmp_path.iterdir()))}"
        options = ["--sst", sst_record, "--month", "2021-06", "--model", model, "--home", home]
        if table is not None:
            table.to_csv(tmp_path / "observed.csv")
            options += ["--observed", tmp_path / "observed.csv"]
        page = Path(tidings("run", *options).out.strip()).read_text()
        return stored("--home", home, "--site", "Dry Flats", "--window", 1, "--lead", 1)[0], page

    return forecast


def changed(month, value, site="Dry Flats"):
    table = TABLE.copy()
    table.loc[month, site] = value
    return table


def test_later_observations_widen_the_range_and_the_bulletin_says_what_was_used(run):
    (fresh, late, absent), pages = zip(*map(run, (TABLE, TABLE[:-1], None)), strict=True)
    assert [one["observed_to"] for one in (fresh, late, absent)] == ["2021-06", "2021-05", None]
    assert fresh["sd"] < 0.9 * late["sd"] < 0.85 * absent["sd"] and absent["land"] == 0
    said = ("observations there up to June 2021.", "up to May 2021, a month behind", "uses the ocean alone")
    assert all(words in page for words, page in zip(said, pages, strict=True))
    assert fresh["trend"] + fresh["ocean"] + fresh["land"] == pytest.approx(fresh["departure"], abs=3e-6)
    assert fresh["land"] != 0


@pytest.mark.parametrize(
    ("table", "observed_to"),
    [
        (changed("2021-06", np.nan), "2021-05"),
        (changed("2021-06", 9.0), "2021-05"),
        (changed(slice("2021-05", "2021-06"), np.nan), None),
        (changed(slice("2020-08", "2021-04"), np.nan), None),
        (changed("2021-03", np.nan), "2021-06"),
        (TABLE.assign(**{"Dry Flats": TABLE["Dry Flats"] + 4})["2016-01":], None),
    ],
    ids=["late", "a slip", "two months late", "too few", "a gap", "another scale"],
)
def test_each_site_falls_back_by_itself(run, table, observed_to):
    forecast, page = run(table)
    assert forecast["observed_to"] == observed_to and "up to June 2021" in page
    if observed_to == "2021-05":
        assert forecast["p_warm"] == pytest.approx(run(TABLE[:-1])[0]["p_warm"], abs=0.03)


@pytest.mark.parametrize("hidden", [0, 1, 2])
def test_each_case_is_calibrated(tidings, model, sst_record, hidden):
    """Over the 480 months from 1980, with the last months of observations hidden from each forecast."""
    from tidings.concepts.months import Month
    from tidings.forecast.anomalies import as_maps
    from tidings.forecast.model import load_model
    from tidings.forecast.predict import predict
    from tidings.ingest.observed.reader import read_observed
    from tidings.ingest.readings import Request

    trained, observed = (
        load_model(model),
        read_observed(model.parent / "series.csv", Request(Month.of(1900, 1))),
    )
    errors = []
    for month in world.span("1980-01", "2019-12")[::3]:
        sst = as_maps(world.sst_map(month), np.array([month]))
        found = predict(trained, sst, [()], observed.until(month - hidden)).isel(time=0, horizon=-3)
        assert (found.delay == hidden).all()
        errors.append((observed.at(np.array(month + 1)) - found["mean"].values) / found.sd.values)
    assert 0.85 < np.std(errors) < 1.05


@pytest.fixture
def observed(service, tidings, model, home_path, providers):
    """The service has the model, and reads its observations from a table that this sets."""

    def save(table):
        table.to_csv(home_path / "observed.csv")

    settings = (
        (home_path / "tidings.toml").read_text().replace(f"{providers.url}/gistemp.nc.gz", "observed.csv")
    )
    (home_path / "tidings.toml").write_text(settings)
    tidings("models", "use", model)
    return save


def june(stored):
    return {(row["revision"], row["observed_to"]) for row in stored("--all", "--from", "2021-06")}


def test_a_poll_waits_for_observations_and_issues_when_they_come(observed, stored, mail, today, tidings):
    observed(TABLE[:-1])
    assert "Waiting until 2021-07-16" in poll(Home())
    assert june(stored) == set() and not mail.messages
    tidings("status")
    today("2021-07-14")
    observed(TABLE)
    poll(Home())
    assert june(stored) == {(1, "2021-06")} and len(mail.messages) == 1


def test_on_the_16th_it_issues_with_what_it_has_and_later_ones_revise_nothing(
    observed, stored, mail, today, providers
):
    observed(TABLE[:-1])
    today("2021-07-16")
    poll(Home())
    observed(changed("2021-06", -2.5))
    poll(Home())
    assert june(stored) == {(1, "2021-05")}
    providers.revised = {"2021-06": 0.01}
    poll(Home())
    assert june(stored) == {(1, "2021-05"), (2, "2021-06")} and len(mail.messages) == 1


def test_run_never_waits(observed, tidings, stored):
    observed(TABLE[:-1])
    tidings("run")
    assert june(stored) == {(1, "2021-05")}


def test_a_forecast_is_repeated_and_explained_after_its_source_is_revised(
    observed, tidings, stored, home_path
):
    observed(TABLE)
    tidings("run")
    grid, forecast = api.grid(window=1), stored("--site", "Dry Flats", "--lead", 3)[0]
    observed(changed("2021-06", -2.5))
    shutil.rmtree(home_path / "grids")
    tidings("run")
    assert api.grid(window=1).identical(grid)
    np.testing.assert_allclose(api.recent_observations(), TABLE[-60:], atol=1e-6)
    why = api.relevance("Dry Flats")
    assert float(why.sum()) + why.land == pytest.approx(forecast["departure"] - forecast["trend"], abs=1e-5)


def test_a_forecast_withdrawn_for_a_wrong_observation_can_be_made_again(observed, tidings, stored):
    observed(changed("2021-06", -2.5))
    tidings("run")
    tidings("withdraw", "2021-06", "--reason", "A typing slip")
    observed(TABLE)
    tidings("run")
    tidings("release", "2021-06")
    assert {row["revision"] for row in stored()} == {2}


def test_local_sst_fetches_no_observations_that_nobody_named(
    tidings, stored, sst_record, providers, configure
):
    tidings("run", "--sst", sst_record, "--month", "2021-05")
    assert stored()[0]["observed_to"] is None
    providers.first = Month.of(2019, 1)
    configure(providers.settings)
    tidings("run", "--sst", sst_record, "--month", "2021-06")
    assert stored()[-1]["observed_to"] == "2021-06"
