"""Hindcasts that blend in dynamical models."""

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from tests import dynamical, world


@pytest.fixture
def hindcast(tidings, sst_record, tmp_path):
    """October–December of 2010 to 2019, as if live."""
    land = dynamical.write(tmp_path / "land.nc", dynamical.observed())

    def run(*guidance, options=(), observed=land, predictand="rainfall", fails=False):
        given = []
        for name, dataset in zip(("alpha", "beta"), guidance, strict=False):
            given += ["--guidance", dynamical.write(tmp_path / f"{name}.nc", dataset)]
        done = tidings(
            *["hindcast", "--predictand", predictand, "--sst", sst_record, "--observed", observed, *given],
            *["--season", "Oct-Dec", "--lead", 3, "--from", "2010-08", "--to", "2019-08", *options],
            *["--out", tmp_path / "hindcast.csv"],
            fails=fails,
        )
        return done.err if fails else pd.read_csv(tmp_path / "hindcast.csv")

    return run


def error(table):
    return ((table.q50 - table.observed) ** 2).mean()


def test_skilled_guidance_helps_within_an_honest_range_and_noise_changes_little(hindcast):
    alone, blend, noise = hindcast(), hindcast(dynamical.iri()), hindcast(dynamical.iri(skill=0))
    assert error(blend) < 0.6 * error(alone) and error(noise) < 1.02 * error(alone)
    assert 0.72 < blend.observed.between(blend.q10, blend.q90).mean() < 0.9


def test_later_guidance_changes_no_earlier_forecast_and_a_missing_year_goes_without(hindcast):
    changed = dynamical.iri()
    changed.prec.values[list(dynamical.YEARS).index(2012) :] += np.linspace(-1, 1, dynamical.LON.size)
    before, after = (
        hindcast(dynamical.iri()),
        hindcast(changed.drop_isel(S=list(dynamical.YEARS).index(2017))),
    )
    pd.testing.assert_frame_equal(before[before.sst_month < "2012"], after[after.sst_month < "2012"])
    assert abs(before.q50 - after.q50)[before.sst_month == "2012-08"].max() > 10
    alone, is_missing = hindcast(), before.sst_month == "2017-08"
    np.testing.assert_allclose(after[is_missing][["q10", "q90"]], alone[is_missing][["q10", "q90"]], 1e-4)


@pytest.mark.parametrize(
    ("guidance", "words"),
    [
        ({"start": 10}, ["alpha.nc starts on 1 October", "no start after 1 Sep"]),
        ({"years": range(2010, 2020)}, ["only 10 of the 15 years"]),
        ({"is_rain": False}, ["not a forecast of rainfall"]),
    ],
)
def test_guidance_that_does_not_fit_is_refused(hindcast, guidance, words):
    said = hindcast(dynamical.iri(**guidance), fails=True)
    assert [one for one in words if one not in said] == []


def test_guidance_for_another_season_or_place_is_refused(hindcast):
    dataset = dynamical.iri()
    later = dataset.assign_coords(L=dataset.L.copy(data=[3.5]))
    said = hindcast(later, fails=True)
    assert "forecasts Nov–Jan" in said and "a forecast of Oct–Dec" in said
    far = dataset.assign_coords(X=dataset.X.copy(data=dynamical.LON + 90))
    assert "covers none of the sites" in hindcast(far, fails=True)


def test_a_year_is_named_as_unsound_by_its_map_around_the_sites(hindcast, caplog):
    near = dynamical.iri()
    shifted = [near.assign_coords(X=near.X.copy(data=dynamical.LON + east)) for east in (0, 26, 52, 78)]
    wide = xr.concat(shifted, "X")
    wide.prec.values[dynamical.YEARS.index(1995), ..., : dynamical.LON.size] *= 92
    wide.prec.values[dynamical.YEARS.index(1996), ..., 2 * dynamical.LON.size :] = np.nan
    hindcast(wide)
    assert [line for line in caplog.messages if "not used" in line] == [
        "The guidance alpha for October–December 1995 is unlike its other years, and is not used."
    ]


@pytest.mark.parametrize("kind", ["stations", "regions", "countries", "temperature"])
def test_it_serves_every_kind_of_site(kind, hindcast, tmp_path):
    cells, options = dynamical.observed().precip, {}
    if kind == "regions":
        shapes = {"West": shapely.box(34, -4, 37, 2), "East": shapely.box(38, -4, 41, 2)}
        options["options"] = ["--regions", world.write_regions(tmp_path / "regions.json", shapes)]
    elif kind == "temperature":
        land = dynamical.write(tmp_path / "warmth.nc", dynamical.observed(is_rain=False))
        options = {"observed": land, "predictand": kind}
    else:
        table = cells.sel(lat=0.5, lon=[34.5, 38.5]).to_pandas().rename_axis("month")
        table.columns = ["UGA", "KEN"] if kind == "countries" else ["Hill", "Plain"]
        positions = "LAT,0.5,0.5\nLON,34.5,38.5\n" if kind == "stations" else ""
        (tmp_path / "own.csv").write_text(table.to_csv().replace("\n", f"\n{positions}", 1))
        options = {"observed": tmp_path / "own.csv", "options": ["--units", "mm"]}
    guidance = dynamical.iri(is_rain=kind != "temperature")
    assert error(hindcast(guidance, **options)) < 0.7 * error(hindcast(**options))


def test_the_report_sets_the_predictors_side_by_side(hindcast, tmp_path):
    hindcast(dynamical.iri(), dynamical.iri(seed=2), options=["--report", tmp_path / "report"])
    scores = pd.read_csv(tmp_path / "report/predictors.csv", index_col=["score", "forecast"]).loc["rpss"]
    assert scores.low["Blend"] > 0.2 > 0.05 > scores.value["Ocean alone"]
    assert scores.low["Guidance alone"] > 0.2
    page = (tmp_path / "report/index.html").read_text()
    assert "The dynamical models help here." in page and "alpha" in page and "beta" in page


@pytest.mark.long
def test_the_monsoon_has_its_skill(data, tidings, tmp_path):
    tidings(
        *["hindcast", "--predictand", "rainfall", "--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc"],
        *[
            "--observed",
            data / "guidance/jjas_observed.tsv",
            "--guidance",
            data / "guidance/jjas_cancm4i.tsv",
        ],
        *["--units", "mm", "--lead", 3, "--cross-validate", "--from", "1980-04", "--to", "2020-04"],
        *["--out", tmp_path / "monsoon.csv", "--report", tmp_path / "report"],
    )
    scores = pd.read_csv(tmp_path / "report/predictors.csv", index_col=["score", "forecast"])
    assert scores.value["rpss", "Blend"] >= 0.02
