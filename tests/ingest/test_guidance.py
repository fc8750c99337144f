"""Files of dynamical models' forecasts."""

import numpy as np
import pytest
import xarray as xr

from tests import dynamical
from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.predictands import RAINFALL
from tidings.errors import InputError
from tidings.ingest import guidance
from tidings.ingest.guidance import Run
from tidings.ingest.observed import guidance_files

RUN = Run(Month.of(2000, 9), Period.parse("2000-10/12"))


def read(path, *seasons):
    return guidance_files.read(path, path.name, RAINFALL, [periods.season(one) for one in seasons])


def by_month(dataset):
    months = xr.concat([dataset.prec + change for change in (5, -1, 0, 1)], "L")
    lead = ("L", [0.5, 1.5, 2.5, 3.5], {"units": "months"})
    return months.assign_coords(L=lead).assign_attrs(units="mm/day").to_dataset()


LAYOUTS = {
    "as served": lambda dataset: dataset,
    "the ensemble mean": lambda dataset: dataset.mean("M", keep_attrs=True),
    "in another order": lambda dataset: dataset.transpose("X", "L", "Y", "M", "S").sortby("Y", False),
    "a lead for each month": by_month,
    "an empty member": lambda dataset: dataset.reindex(M=[1.0, 2, 3, 4]),
    "one start": lambda dataset: dataset.isel(S=15),
    "metres a second": lambda dataset: (dataset.prec / 86_400_000).assign_attrs(units="m/s").to_dataset(),
}


@pytest.mark.parametrize("layout", [*LAYOUTS, "CPT"])
def test_every_layout_gives_the_ensemble_mean_of_the_season(layout, tmp_path):
    if layout == "CPT":
        path = dynamical.write_cpt(tmp_path / "model.tsv")
    else:
        path = dynamical.write(tmp_path / "model.nc", LAYOUTS[layout](dynamical.iri()))
    a_day = 6 + dynamical.members(2000, 1, 1).mean(0)
    np.testing.assert_allclose(read(path).map_of(RUN), a_day * 30.4, rtol=1e-4)


def test_a_lead_that_does_not_say_its_length_needs_a_season_around_it(tmp_path):
    dataset = dynamical.iri()
    del dataset.L.attrs["pointwidth"]
    path = dynamical.write(tmp_path / "model.nc", dataset)
    assert RUN in read(path, "Oct-Dec").maps
    with pytest.raises(InputError, match=r"reaches November.*not the middle of Jun"):
        read(path, "Jun-Sep")


def test_a_start_after_the_first_counts_as_the_next_months(tmp_path):
    path = dynamical.write_cpt(tmp_path / "model.tsv")
    path.write_text(path.read_text().replace("-09-01T", "-09-02T"))
    assert read(path).starts == "1 October"


@pytest.mark.parametrize(
    ("file", "name"),
    [("ond_cfsv2_2021.nc", "cfsv2"), ("SEAS5.PRCP_f2026.tsv", "SEAS5"), ("CanCM4i-hindcast.nc", "CanCM4i")],
)
def test_a_model_is_named_by_its_file(file, name):
    assert guidance.name_from(file) == name


def test_inspect_tells_the_starts_the_period_the_years_and_the_units(tidings, tmp_path):
    dataset = dynamical.iri([*range(1985, 1999), *range(2000, 2021)])
    dataset.prec[0] = 0
    told = tidings("inspect", dynamical.write(tmp_path / "model.nc", dataset)).out
    assert "will not be used: October–December 1985." in told
    for fact in ("1 September", "Oct–Dec", "1985", "2020", "mm/day", "It lacks 1999."):
        assert fact in told


def test_forecasts_and_observations_are_not_taken_for_each_other(tidings, sst_record, tmp_path):
    forecast = dynamical.write(tmp_path / "model.nc", dynamical.iri())
    land = dynamical.write(tmp_path / "land.nc", dynamical.observed())
    train = ["train", "--predictand", "rainfall", "--sst", sst_record, "--out", tmp_path / "model"]
    for path in (forecast, dynamical.write_cpt(tmp_path / "model.tsv")):
        assert "--guidance" in tidings(*train, "--observed", path, fails=True).err
    assert "--observed" in tidings(*train, "--observed", land, "--guidance", land, fails=True).err


def test_the_real_files(data):
    cancm4i = read(data / "guidance/jjas_cancm4i.tsv")
    assert (cancm4i.starts, cancm4i.seasons, cancm4i.years) == ("1 May", "Jun–Sep", list(range(1980, 2022)))
    files = [read(data / f"guidance/{name}.nc", "Oct-Dec") for name in ("ond_cfsv2", "ond_cfsv2_2021")]
    (past, newest) = guidance.by_model(guidance.joined(files))["cfsv2"]
    assert (past.starts, past.seasons, newest.years, newest.grid) == (
        "1 September",
        "Oct–Dec",
        [2021],
        past.grid,
    )
